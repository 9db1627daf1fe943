{# USES_VARIABLES { _queue } #}
{% extends 'common_group.cpp' %}
{% block maincode %}
    {% set own, other = neuron_indices[pathway.prepost] %}
    {{ scalar_code|autoindent }}
    for (int32_t _k = 0; _k < _queue.n_delays; _k++) {
        const int32_t* const _spikes = _queue.spikes(_step, _queue.delays[_k]);
        for (int32_t _s = 0, _count = _spikes[_queue.n_sources]; _s < _count; _s++) {
            const int32_t {{ own }} = _spikes[_s];
            const int32_t _first = _queue.row(_k, {{ own }})[0], _end = _queue.row(_k, {{ own }})[1];
            {% if independent('_idx', other) %}
            if (_queue.layout == _DENSE && _end - _first >= 8) {
                const int64_t _shift = (int64_t)_queue.others[_first] - _first;
                _SIMD
                for (int64_t _idx = _first; _idx < _end; _idx++) {
                    const int64_t {{ other }} = _idx + _shift, _vectorisation_idx = _idx;
                    {{ vector_code|autoindent }}
                }
                continue;
            }
            {% endif %}
            for (int32_t _place = _first; _place < _end; _place++) {
                const int32_t _idx = _queue.layout == _SCATTERED ? _queue.order[_place] : _place;
                const int32_t {{ other }} = _queue.others[_place], _vectorisation_idx = _idx;
                {{ vector_code|autoindent }}
            }
        }
    }
{% endblock %}
