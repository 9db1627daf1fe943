{# USES_VARIABLES { N } #}
{% extends 'brian/threshold.cpp' %}
{% block maincode %}
const int32_t _vectorisation_idx = -1;
{% set rare = independent('_idx') and not _uses_refractory and rare_draw(lines(vector_code)) %}
{% if rare %}
// With steady, low chances, stride from one candidate to the next and keep each by its own share.
if (%STEADY%) {
    {{ scalar_code|autoindent }}
    const int32_t _size = {{ value.N }};
    const auto _chance_of = [&](int32_t _idx) -> double {
        {{ lines(vector_code).replace('const char _cond = ' + rare[0], 'return')|autoindent }}
    };
    static double _highest = 0, _stride;
    for (int32_t _idx = 0; _draw_step == 0 && _idx < _size; _idx++) _highest = fmax(_highest, _chance_of(_idx));
    if (_draw_step == 0) _stride = 1 / log1p(-_highest);
    if (_highest > 0 && _highest < 0.02) {
        int32_t *const _events = {{ get_array_name(eventspace_variable) }}, _count = 0;
        double _place = -1;
        for (int32_t _k = 0;; _k++) {
            const _Words _words = _threefry({{ rare.stream }}, _k);
            if ((_place += 1 + floor(log((_words.a + 0.5) / 4294967296.0) * _stride)) >= _size) break;
            if (_words.b / 4294967296.0 * _highest < _chance_of(_place)) _events[_count++] = _place;
        }
        _events[_size] = _count;
        goto _done;
    }
}
{% endif %}
{
{% include 'threshold.h' %}

}
_done:;
{% endblock %}
