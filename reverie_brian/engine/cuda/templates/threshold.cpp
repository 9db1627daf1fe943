{# Threads list events in any order. If anything depends on the order, they list them apart, and sort them. #}
{% block clear_survey %}
{% if analysis.is_rare_event %}
if (IS_FIRST_THREAD) {{ k.scratch('highest', 1, 'float64') }}[0] = 0;
{% endif %}
{% endblock %}

{% block survey %}
{% if analysis.is_rare_event %}
{{ k.scalar_code }}
double highest = 0;
FOR_EACH(idx, {{ k.value('N') }}) {
    {{ k.vector_code | indent(4) }}
    highest = {{ k.result('_chance') }} > highest ? {{ k.result('_chance') }} : highest;
}
// Positive doubles have the order of their bits.
if (highest > 0) atomicMax((unsigned long long*){{ k.scratch('highest', 1, 'float64') }}, (unsigned long long)__double_as_longlong(highest));
{% endif %}
{% endblock %}

{% block clear %}
if (IS_FIRST_THREAD) {{ k.scratch('unsorted', kernel.events.size, 'int32') if ordered else k.array(kernel.events) }}[{{ k.value('N') }}] = 0;
{% endblock %}

{% block run %}
{{ k.scalar_code }}
int32_t* const events = {{ k.scratch('unsorted', kernel.events.size, 'int32') if ordered else k.array(kernel.events) }};
const int32_t size = {{ k.value('N') }};
const auto emit = [&](int32_t idx) {
    events[atomicAdd(events + size, 1)] = idx;
    {% if kernel.options._uses_refractory %}
    {{ k.array('not_refractory') }}[idx] = false, {{ k.array('lastspike') }}[idx] = {{ k.value('t') }};
    {% endif %}
};
{% if analysis.is_rare_event %}
const auto chance = [&](int32_t idx) -> {{ k.result_type('_chance') }} {
    {{ k.vector_code | indent(4) }}
    return {{ k.result('_chance') }};
};
const double highest = {{ k.scratch('highest', 1, 'float64') }}[0];
if (highest > HIGHEST_CEILING) {
    FOR_EACH(idx, size) if (uniform({{ k.stream() }}, idx) < chance(idx)) emit(idx);
} else {
    FOR_EACH(segment, (size + SEGMENT - 1) / SEGMENT) {
        const Ceiling ceiling(highest);
        const auto gap = [&](int32_t number) { return draw_gap({{ k.stream() }}, segment * SEGMENT + number, ceiling); };
        stride_through(segment * SEGMENT, size, ceiling, gap, chance, emit);
    }
}
{% else %}
FOR_EACH(idx, size) {
    {{ k.vector_code | indent(4) }}
    if ({{ k.result('_cond', 'bool') }}) emit(idx);
}
{% endif %}
{% endblock %}

{% block sort %}
{% if ordered %}
const int32_t* const unsorted = {{ k.scratch('unsorted', kernel.events.size, 'int32') }};
const int32_t size = {{ k.value('N') }}, total = unsorted[size];
FOR_EACH(place, total) {{ k.array(kernel.events) }}[count_between(unsorted, total, 0, unsorted[place])] = unsorted[place];
if (IS_FIRST_THREAD) {{ k.array(kernel.events) }}[size] = total;
{% endif %}
{% endblock %}
