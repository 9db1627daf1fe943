{% block run %}
{% if analysis.vector %}
const int32_t* const events = {{ k.array(kernel.events) }};
const int32_t count = events[{{ k.size(kernel.events) }} - 1];
if (!count) return;
{{ k.scalar_code }}
FOR_EACH(place, count) {
    const int32_t idx = events[place];
    {{ k.vector_code | indent(4) }}
}
{% endif %}
{% endblock %}
