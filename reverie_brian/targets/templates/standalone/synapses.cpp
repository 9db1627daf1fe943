{# USES_VARIABLES { _synaptic_pre } #}
{% extends 'brian/synapses.cpp' %}
{% block maincode %}
const _Pathway& _pathway = _pathway_of<&{{ pathway.name }}>();
if (_pathway.direct) {
    const _DelayLine _queue = _pathway.line;
    const int64_t _step = _pathway.step;
    const int32_t _vectorisation_idx = -1;
    {% include 'synapses.h' %}

} else {
    {{ super() }}
}
{% endblock %}
