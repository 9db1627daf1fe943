{% block run %}
if (!IS_FIRST_THREAD) return;
const int32_t* const bins = {{ k.array('_timebins') }};
const int64_t period = {{ k.value('_period_bins') }}, bin = period > 0 ? step % period : step;
int32_t next = {{ k.array('_lastindex') }}[0], count = 0;
if (period > 0 && next > 0 && bins[next - 1] >= bin) next = 0;
const int32_t room = {{ k.size('_spikespace') }} - 1;
for (; next < {{ k.size('_timebins') }} && bins[next] <= bin && count < room; next++)
    {{ k.array('_spikespace') }}[count++] = {{ k.array('neuron_index') }}[next];
{{ k.array('_spikespace') }}[room] = count, {{ k.array('_lastindex') }}[0] = next;
{% endblock %}
