{% set parallel = independent('_idx') %}
{{ scalar_code|autoindent }}
const int32_t _count = {{ value.N }};
_team.run({{ '(int64_t)_count * %d / 8' % cost(vector_code) if parallel else 0 }}, [=](int _part, int _parts) {
    const int32_t _first = _boundary(_count, _part, _parts), _end = _boundary(_count, _part + 1, _parts);
    {{ '_SIMD' if parallel }}
    for (int32_t _idx = _first; _idx < _end; _idx++) {
        const int32_t _vectorisation_idx = _idx;
        {{ vector_code|autoindent }}
    }
});
