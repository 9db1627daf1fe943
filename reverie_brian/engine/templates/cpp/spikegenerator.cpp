{# USES_VARIABLES { _spikespace, neuron_index, _timebins, _period_bins, t_in_timesteps, N } #}
{% extends 'common_group.cpp' %}
{% block shape %}one thread{% endblock %}
{% block maincode %}
    const int64_t _bin = {{ _period_bins }} > 0 ? {{ t_in_timesteps }} % {{ _period_bins }} : {{ t_in_timesteps }};
    const int64_t _total = {{ length._timebins }};
    int64_t _first = 0;
    for (int64_t _end = _total; _first < _end;) {
        const int64_t _middle = (_first + _end) / 2;
        if ({{ _timebins }}[_middle] < _bin) _first = _middle + 1; else _end = _middle;
    }
    int32_t _count = 0;
    for (; _first + _count < _total && {{ _timebins }}[_first + _count] == _bin; _count++)
        {{ _spikespace }}[_count] = {{ neuron_index }}[_first + _count];
    {{ _spikespace }}[{{ value.N }}] = _count;
{% endblock %}
