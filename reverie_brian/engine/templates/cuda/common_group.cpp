{# One code object is one function, after an optional second that clears what the first adds to. #}
{{ support_code_lines }}
{{ hashdefine_lines }}

{% for name, body in [("_clear", self.clear())] * (self.clear() != "") + [('_run', self.maincode())] %}
static __device__ __noinline__ void {{ name }}(void* const* _arguments, const int64_t _step)
{
    {% if serial or self.shape() == 'one thread' %}
    if (_THREAD) return;
    const int32_t _thread = 0, _threads = 1;
    {% else %}
    const int32_t _thread = _THREAD, _threads = _THREADS;
    {% endif %}
    {{ declarations|autoindent }}
    const int32_t _vectorisation_idx = -1;
{{ body }}
}
{% endfor %}
{% if false %}{% block clear %}{% endblock %}{% block shape %}{% endblock %}{% block maincode %}{% endblock %}{% endif %}
