{# USES_VARIABLES { _n_sources, _n_targets, delay, _source_dt } #}
{% extends 'brian/synapses_push_spikes.cpp' %}
{% block before_code %}
if (!_pathway_of<&{{ owner.name }}>().lay_out(
        {{ get_array_name(owner.synapse_sources, access_data=False) }}, {{ get_array_name(owner.synapse_targets, access_data=False) }},
        {{ get_array_name(variables['delay'], access_data=False) }}, {{ _source_dt }}, /*size*/ {{ owner.source.start }}, /*size*/ {{ owner.source.stop }})) {
    {{ super() }}
}
{% endblock %}
{% block maincode %}
_Pathway& _pathway = _pathway_of<&{{ owner.name }}>();
if (_pathway.direct) {
    const int32_t* const _events = {{ get_array_name(eventspace_variable) }};
    _pathway.line.push(++_pathway.step, _events, _events[_num{{ eventspace_variable.name }} - 1]);
} else {
    {{ super() }}
}
{% endblock %}
