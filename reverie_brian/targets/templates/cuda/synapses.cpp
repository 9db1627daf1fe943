{# USES_VARIABLES { _queue } #}
{% extends 'common_group.cpp' %}
{% block maincode %}
    {% set own, other = neuron_indices[pathway.prepost] %}
    {{ scalar_code|autoindent }}
    // A block takes a spike, and its threads take that spike's synapses.
    for (int32_t _k = _queue.n_delays - 1; _k >= 0; _k--) {
        const int32_t* const _spikes = _queue.spikes(_step, _queue.delays[_k]);
        for (int32_t _s = blockIdx.x; _s < _spikes[_queue.n_sources]; _s += gridDim.x) {
            const int32_t {{ own }} = _spikes[_s];
            const int32_t* const _row = _queue.row(_k, {{ own }});
            for (int32_t _place = _row[0] + threadIdx.x; _place < _row[1]; _place += blockDim.x) {
                const int32_t _idx = _queue.layout == _SCATTERED ? _queue.order[_place] : _place;
                const int32_t {{ other }} = _queue.others[_place], _vectorisation_idx = _idx;
                {{ without_index_loads(vector_code)|autoindent }}
            }
        }
    }
{% endblock %}
