{# USES_VARIABLES { N } #}
{# ALLOWS_SCALAR_WRITE #}
{% extends 'common_group.cpp' %}
{% block maincode %}
    {{ scalar_code|autoindent }}
    _FOR_EACH(_idx, {{ value.N }}) {
        const int32_t _vectorisation_idx = _idx;
        {{ vector_code|autoindent }}
    }
{% endblock %}
