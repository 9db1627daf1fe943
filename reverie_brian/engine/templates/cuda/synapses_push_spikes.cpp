{# USES_VARIABLES { _queue } #}
{% extends 'common_group.cpp' %}
{% block maincode %}
    const int32_t* const _events = {{ get_array_name(eventspace_variable) }};
    const int32_t _size = {{ length[eventspace_variable.name] }} - 1, _total = _events[_size];
    int32_t* const _slot = _queue.spikes(_step, 0);
    if (_size == _queue.n_sources) {
        _FOR_EACH(_k, _total) _slot[_k] = _events[_k];
        _FOR_EACH(_k, 1) _slot[_size] = _total;
    } else {
        _FOR_EACH(_k, 1) _queue.push(_step, _events, _total);
    }
{% endblock %}
