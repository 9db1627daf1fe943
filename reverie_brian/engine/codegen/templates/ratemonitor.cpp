{% block full %}{{ monitor.full(k) }}{% endblock %}
{% block run %}
if (!IS_FIRST_THREAD) return;
{{ monitor.first(k) }}
{{ monitor.events(k) }}
const int32_t count = stop - start == {{ k.size(kernel.events) }} - 1 ? total : count_between(events, total, start, stop);
{{ monitor.column(k, 't') }}[first] = {{ k.value('_clock_t') }};
{{ monitor.column(k, 'rate') }}[first] = count / {{ k.value('_clock_dt') }} / {{ k.value('_num_source_neurons') }};
{{ monitor.finish(k, 1) }}
{% endblock %}
