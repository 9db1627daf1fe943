{# USES_VARIABLES { _queue } #}
{% extends 'common_group.cpp' %}
{% block maincode %}
    const int32_t* const _events = {{ get_array_name(eventspace_variable) }};
    _queue.push(_step, _events, _events[{{ length[eventspace_variable.name] }} - 1]);
{% endblock %}
