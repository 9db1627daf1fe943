{# USES_VARIABLES { N } #}
{# ALLOWS_SCALAR_WRITE #}
{% extends 'common_group.cpp' %}
{% block maincode %}
    {{ scalar_code|autoindent }}
    const int32_t _count = {{ value.N }};
    {{ '_SIMD' if independent('_idx') }}
    _FOR_EACH(_idx, _count) {
        const int32_t _vectorisation_idx = _idx;
        {{ vector_code|autoindent }}
    }
{% endblock %}
