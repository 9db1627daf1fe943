{% block run %}
{{ k.scalar_code }}
{% if analysis.vector %}
const int32_t size = {{ k.value('N') }};
{% set parallel = analysis.independent('_idx') %}
team.run({{ '(int64_t)size * %d / 8' % analysis.cost() if parallel else 0 }}, [=](int part, int parts) {
    const int32_t first = boundary(size, part, parts), end = boundary(size, part + 1, parts);
    {{ 'SIMD' if parallel }}
    for (int32_t idx = first; idx < end; idx++) {
        {{ k.vector_code | indent(8) }}
    }
});
{% endif %}
{% endblock %}
