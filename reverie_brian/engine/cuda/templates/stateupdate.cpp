{% block run %}
{{ k.scalar_code }}
FOR_EACH(idx, {{ k.value('N') }}) {
    {{ k.vector_code | indent(4) }}
}
{% endblock %}
