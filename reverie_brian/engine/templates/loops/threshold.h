{% set parallel = independent('_idx') %}
{% set rare = parallel and rare_draw(lines(vector_code)) %}
{{ scalar_code|autoindent }}
int32_t* const _events = {{ get_array_name(eventspace_variable) }};
const int32_t _size = {{ value.N }};
int32_t _ends[_MOST_THREADS], *const _end_of = _ends;
const int _parts_used = _team.run({{ '_size < 256 ? 0 : (int64_t)_size * %d / 8' % (cost(vector_code) + 2) if parallel else 0 }}, [=](int _part, int _parts) {
    // Each part lists its events from its own first place on. From 256 neurons up, that is a multiple of 8.
    const int32_t _begin = _boundary(_size, _part, _parts), _end = _boundary(_size, _part + 1, _parts);
    int32_t _count = _begin;
    // Testing a block first and collecting afterwards lets the test be vectorised.
    for (int32_t _first = _begin; _first < _end; _first += 512) {
        const int32_t _length = _end - _first < 512 ? _end - _first : 512;
        uint8_t _crossed[512 + 32];
        {% if rare %}
        union { uint32_t words[128]; uint8_t bytes[512]; } _lead;
        _SIMD
        for (int32_t _k = 0; _k < (_length + 7) / 8; _k++) {
            const _Words _words = _leads({{ rare.stream }}, _first + 8 * _k);
            _lead.words[2 * _k] = _words.a, _lead.words[2 * _k + 1] = _words.b;
        }
        {% endif %}
        {{ '_SIMD' if parallel }}
        for (int64_t _k = 0; _k < _length; _k++) {
            const int64_t _idx = _first + _k, _vectorisation_idx = _idx;
            {{ (lines(vector_code).replace(rare[0], '(_lead.bytes[_k] * (_real)(1.0 / 256)) <') if rare else vector_code)|autoindent }}
            _crossed[_k] = _cond != 0;
        }
        memset(_crossed + _length, 0, 32);
        for (int32_t _k = 0; _k < _length; _k += 32) {
            for (uint32_t _bits = _as_bits(_crossed + _k); _bits; _bits &= _bits - 1)
                _events[_count++] = _first + _k + __builtin_ctz(_bits);
        }
    }
    {% if rare %}
    // The leading byte has let these through. Now take the whole draw.
    const int32_t _candidates = _count;
    _count = _begin;
    for (int32_t _first = _begin; _first < _candidates; _first += 64) {
        const int32_t _length = _candidates - _first < 64 ? _candidates - _first : 64;
        int32_t _crossed[64];
        _SIMD
        for (int32_t _k = 0; _k < _length; _k++) {
            const int32_t _idx = _events[_first + _k], _vectorisation_idx = _idx;
            {{ vector_code|autoindent }}
            _crossed[_k] = _cond != 0;
        }
        for (int32_t _k = 0; _k < _length; _k++) _events[_count] = _events[_first + _k], _count += _crossed[_k];
    }
    {% endif %}
    _end_of[_part] = _count;
});
int32_t _count = _ends[0];
for (int _part = 1; _part < _parts_used; _part++)
    for (int32_t _k = _boundary(_size, _part, _parts_used); _k < _ends[_part]; _k++) _events[_count++] = _events[_k];
_events[_size] = _count;
{% if _uses_refractory %}
for (int32_t _k = 0; _k < _count; _k++) {
    {{ not_refractory }}[_events[_k]] = false;
    {{ lastspike }}[_events[_k]] = {{ t }};
}
{% endif %}
