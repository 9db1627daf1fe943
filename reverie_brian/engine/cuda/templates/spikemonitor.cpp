{% block full %}{{ monitor.full(k) }}{% endblock %}
{% block run %}
{{ monitor.first(k) }}
{{ monitor.events(k) }}
const bool is_whole = stop - start == {{ k.size(kernel.events) }} - 1;
{{ k.scalar_code }}
FOR_EACH(place, total) {
    const int32_t idx = events[place];
    if (idx < start || idx >= stop) continue;
    const int64_t row = first + (is_whole ? place : count_between(events, place, start, stop));
    {{ k.vector_code | indent(4) }}
    {% for name in kernel.recording.columns %}
    {{ monitor.column(k, name) }}[row] = {{ k.result('_to_record_' + name) }};
    {% endfor %}
    add_atomically({{ k.array('count') }} + idx - start, 1);
}
{{ monitor.finish(k, '(is_whole ? total : count_between(events, total, start, stop))') }}
{% endblock %}
