{# USES_VARIABLES { _queue } #}
{% extends 'common_group.cpp' %}
{% block maincode %}
    {% set own, other = neuron_indices[pathway.prepost] %}
    {{ scalar_code|autoindent }}
    // The threads divide among the delays, then among a delay's spikes, then among a spike's synapses.
    const _Share _all = {_thread, _threads};
    const _Split _delays(_all, _queue.n_delays, 1);
    for (int32_t _turn = _delays.first; _turn < _queue.n_delays; _turn += _delays.stride) {
        const int32_t _k = _queue.n_delays - 1 - _turn;
        const int32_t* const _spikes = _queue.spikes(_step, _queue.delays[_k]);
        const int32_t _count = _spikes[_queue.n_sources];
        const _Split _rows(_delays.part, _count, _queue.row_length < 32 ? _queue.row_length : 32);
        for (int32_t _s = _rows.first; _s < _count; _s += _rows.stride) {
            const int32_t {{ own }} = _spikes[_s];
            const int32_t* const _row = _queue.row(_k, {{ own }});
            for (int32_t _place = _row[0] + _rows.part.thread, _end = _row[1]; _place < _end; _place += _rows.part.threads) {
                const int32_t _idx = _queue.layout == _SCATTERED ? _queue.order[_place] : _place;
                const int32_t {{ other }} = _queue.others[_place], _vectorisation_idx = _idx;
                {{ without_index_loads(vector_code)|autoindent }}
            }
        }
    }
{% endblock %}
