{# USES_VARIABLES { N } #}
{% extends 'common_group.cpp' %}
{% block maincode %}
    {{ scalar_code|autoindent }}
    {% set total = get_array_name(_target_var) %}
    for (int32_t _k = 0; _k < {{ value[_target_size_name] }}; _k++)
        {{ total }}[{{ _target_start }} + _k] = 0;
    for (int32_t _idx = 0, _count = {{ value.N }}; _idx < _count; _idx++) {
        const int32_t _vectorisation_idx = _idx;
        {{ vector_code|autoindent }}
        {{ total }}[{{ get_array_name(_index_var) }}[_idx]] += _synaptic_var;
    }
{% endblock %}
