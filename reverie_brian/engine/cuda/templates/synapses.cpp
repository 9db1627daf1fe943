{% block push %}
{% set line = k.line() %}
const int32_t* const events = {{ k.array(kernel.events) }};
const int32_t size = {{ k.size(kernel.events) }} - 1, total = events[size];
if (size == {{ line }}.n_sources) {
    int32_t* const slot = {{ line }}.spikes(step, 0);
    FOR_EACH(place, total) slot[place] = events[place];
    if (IS_FIRST_THREAD) slot[size] = total;
} else if (IS_FIRST_THREAD) {
    {{ line }}.push(step, events, total);
}
{% endblock %}

{% block run %}
{% set line = k.line() %}
{{ k.scalar_code }}
const auto visit = [&](int32_t idx, int32_t own, int32_t other) {
    {{ k.vector_code | indent(4) }}
};
Share share = {thread, threads};
if ({{ line }}.has_waiting(step)) {  // a synapse may then come twice in this step
    if (!IS_FIRST_THREAD) return;
    {{ line }}.visit_waiting(step, {}, visit);
    share = {0, 1};
}
walk_rows({{ line }}, step, share, visit);
{% endblock %}
