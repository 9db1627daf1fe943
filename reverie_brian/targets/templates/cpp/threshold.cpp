{# USES_VARIABLES { N } #}
{% extends 'common_group.cpp' %}
{% block maincode %}
    {% set lines = vector_code | join('\n') if vector_code is not string else vector_code %}
    {% set rare = rare_draw(lines) %}
    {{ scalar_code|autoindent }}
    int32_t* const _events = {{ get_array_name(eventspace_variable) }};
    const int32_t _size = {{ value.N }};
    int32_t _count = 0;
    // Testing a block first and collecting afterwards lets the test be vectorised.
    for (int32_t _first = 0; _first < _size; _first += 512) {
        const int32_t _length = _size - _first < 512 ? _size - _first : 512;
        uint8_t _crossed[512 + 8];
        {% if rare %}
        union { uint32_t words[128]; uint8_t bytes[512]; } _lead;
        _SIMD
        for (int32_t _k = 0; _k < (_length + 7) / 8; _k++) {
            const _Words _words = _leads({{ rare.stream }}, _first + 8 * _k);
            _lead.words[2 * _k] = _words.a, _lead.words[2 * _k + 1] = _words.b;
        }
        {% endif %}
        _SIMD
        for (int64_t _k = 0; _k < _length; _k++) {
            const int64_t _idx = _first + _k, _vectorisation_idx = _idx;
            {{ (lines.replace(rare[0], '(_lead.bytes[_k] * (_real)(1.0 / 256)) <') if rare else lines)|autoindent }}
            _crossed[_k] = _cond != 0;
        }
        memset(_crossed + _length, 0, 8);
        for (int32_t _k = 0; _k < _length; _k += 8) {
            uint64_t _eight;
            for (memcpy(&_eight, _crossed + _k, 8); _eight; _eight &= _eight - 1) {
                const int32_t _idx = _first + _k + __builtin_ctzll(_eight) / 8, _vectorisation_idx = _idx;
                {% if rare %}
                {{ lines|autoindent }}
                if (!_cond) continue;  // the leading byte let it through, but the whole draw does not
                {% endif %}
                _events[_count++] = _idx;
            }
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
