{# USES_VARIABLES { N } #}
{% extends 'common_group.cpp' %}
{% block clear %}
    _FOR_EACH(_k, {{ value[_target_size_name] }}) {{ get_array_name(_target_var) }}[{{ _target_start }} + _k] = 0;
{% endblock %}
{% block maincode %}
    {{ scalar_code|autoindent }}
    _FOR_EACH(_idx, {{ value.N }}) {
        const int32_t _vectorisation_idx = _idx;
        {{ vector_code|autoindent }}
        _brian_atomicAdd({{ get_array_name(_target_var) }} + {{ get_array_name(_index_var) }}[_idx], _synaptic_var);
    }
{% endblock %}
