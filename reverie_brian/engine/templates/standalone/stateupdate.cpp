{# USES_VARIABLES { N } #}
{# ALLOWS_SCALAR_WRITE #}
{% extends 'brian/stateupdate.cpp' %}
{% block maincode %}
const int32_t _vectorisation_idx = -1;
{% include 'stateupdate.h' %}
{% endblock %}
