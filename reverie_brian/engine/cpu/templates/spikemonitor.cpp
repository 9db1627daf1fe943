{% block full %}{{ monitor.full(k) }}{% endblock %}
{% block run %}
{{ monitor.first(k) }}
{{ monitor.events(k) }}
{{ k.scalar_code }}
int32_t rows = 0;
FOR_EACH(place, total) {
    const int32_t idx = events[place];
    if (idx < start || idx >= stop) continue;
    {{ k.vector_code | indent(4) }}
    {% for name in kernel.recording.columns %}
    {{ monitor.column(k, name) }}[first + rows] = {{ k.result('_to_record_' + name) }};
    {% endfor %}
    {{ k.array('count') }}[idx - start]++, rows++;
}
{{ monitor.finish(k, 'rows') }}
{% endblock %}
