{# USES_VARIABLES { _queue } #}
{% extends 'common_group.cpp' %}
{% block maincode %}{% include 'synapses.h' %}{% endblock %}
