{# USES_VARIABLES { N } #}
{% extends 'common_group.cpp' %}
{% block maincode %}
    {{ scalar_code|autoindent }}
    int32_t* const _events = {{ get_array_name(eventspace_variable) }};
    const int32_t _size = {{ value.N }};
    int32_t _count = 0;
    // Testing a block first and collecting afterwards lets the test be vectorised.
    for (int32_t _first = 0; _first < _size; _first += 256) {
        const int32_t _length = _size - _first < 256 ? _size - _first : 256;
        int32_t _crossed[256], _any = 0;
        #pragma omp simd reduction(|:_any)
        for (int32_t _k = 0; _k < _length; _k++) {
            const int32_t _idx = _first + _k, _vectorisation_idx = _idx;
            {{ vector_code|autoindent }}
            _crossed[_k] = _cond != 0;
            _any |= _crossed[_k];
        }
        for (int32_t _k = 0; _any && _k < _length; _k++) {
            _events[_count] = _first + _k;
            _count += _crossed[_k];
        }
    }
    _events[_size] = _count;
    {% if _uses_refractory %}
    for (int32_t _k = 0; _k < _count; _k++) {
        {{ not_refractory }}[_events[_k]] = false;
        {{ lastspike }}[_events[_k]] = {{ t }};
    }
    {% endif %}
{% endblock %}
