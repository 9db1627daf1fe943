{# USES_VARIABLES { N } #}
{% extends 'common_group.cpp' %}
{% block clear %}
    _FOR_EACH(_k, 1) {{ get_array_name(eventspace_variable) }}[{{ value.N }}] = 0;
{% endblock %}
{% block maincode %}
    {{ scalar_code|autoindent }}
    int32_t* const _events = {{ get_array_name(eventspace_variable) }};
    _FOR_EACH(_idx, {{ value.N }}) {
        const int32_t _vectorisation_idx = _idx;
        {{ vector_code|autoindent }}
        if (!_cond) continue;
        _events[atomicAdd(_events + {{ value.N }}, 1)] = _idx;
        {% if _uses_refractory %}
        {{ not_refractory }}[_idx] = false;
        {{ lastspike }}[_idx] = {{ t }};
        {% endif %}
    }
{% endblock %}
