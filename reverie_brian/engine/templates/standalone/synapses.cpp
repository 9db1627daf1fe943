{# USES_VARIABLES { _synaptic_pre } #}
{% extends 'brian/synapses.cpp' %}
{% block maincode %}
_Pathway& _pathway = _pathway_of<&{{ pathway.name }}>();
if (_pathway.direct) {
    if (_pathway.step <= 1024) _pathway.visits += _pathway.line.synapses_due(_pathway.step, _WHOLE);
    if (_pathway.step == 1024) { %LEAD% }
    const _DelayLine _queue = _pathway.line;
    const _Tile _tile = _WHOLE;
    const int64_t _step = _pathway.step;
    const int32_t _vectorisation_idx = -1;
    {% include 'synapses.h' %}

} else {
    {{ super() }}
}
{% endblock %}
{% block after_code %}
_pathway_of<&{{ pathway.name }}>().put_back();
{% endblock %}
