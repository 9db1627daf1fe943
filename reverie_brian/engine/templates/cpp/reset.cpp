{# USES_VARIABLES { N } #}
{% extends 'common_group.cpp' %}
{% block maincode %}
    {{ scalar_code|autoindent }}
    const int32_t* const _events = {{ get_array_name(eventspace_variable) }};
    const int32_t _count = _events[{{ value.N }}];
    _FOR_EACH(_k, _count) {
        const int32_t _idx = _events[_k], _vectorisation_idx = _idx;
        {{ vector_code|autoindent }}
    }
{% endblock %}
