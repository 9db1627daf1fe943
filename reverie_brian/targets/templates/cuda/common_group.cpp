{# One code object is one kernel, after an optional second that clears what the first adds to. #}
{{ support_code_lines }}
{{ hashdefine_lines }}

{% set _kernels = [("_clear", self.clear())] * (self.clear() != "") + [('_kernel', self.maincode())] %}
{% for name, body in _kernels %}
__global__ void {{ name }}(void* const* _arguments, const int64_t _step)
{
    {{ declarations|autoindent }}
    const int32_t _vectorisation_idx = -1;
{{ body }}
}
{% endfor %}

static void _run(void* const* _arguments, const int64_t _step, _Team&, _Tile)
{
    {% for name, _ in _kernels %}
    {{ name }}<<<{{ '1, 1' if serial or self.shape() == 'one thread' else '_blocks, 256' }}>>>(_arguments, _step);
    {% endfor %}
}
{% if false %}{% block clear %}{% endblock %}{% block shape %}{% endblock %}{% block maincode %}{% endblock %}{% endif %}
