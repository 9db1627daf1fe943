{# USES_VARIABLES { N } #}
{% extends 'common_group.cpp' %}
{% block maincode %}{% include 'threshold.h' %}{% endblock %}
