{# One code object is one function. It owns no state: every array and number arrives in _arguments. #}
{{ support_code_lines }}
{{ hashdefine_lines }}

static __attribute__((noinline)) void _run(void* const* _arguments, const int64_t _step, _Team& _team, const _Tile _tile)
{
    {{ declarations|autoindent }}
    const int32_t _vectorisation_idx = -1;
    {% block maincode %}{% endblock %}
}
