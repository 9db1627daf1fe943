{# The whole model as one translation unit, each code object in its own namespace. #}
{% include 'dialect.h' %}

{% include 'prelude.h' %}

{% include 'host.h' %}

{{ brian_support }}

template <typename T> _INLINE int int_(T value) { return (int)value; }

// A row of a feed or a record, copied between the caller's table and a variable.
struct _Transfer { char* table; char* variable; int64_t bytes; };

{% for block in blocks %}
namespace _block{{ loop.index0 }} {
{{ block.code }}
}
{% endfor %}

// Takes steps first to end - 1 of a run. Feeds come first in `transfers`, then records.
extern "C" int advance(void* const* arguments, int64_t* step, int64_t first, int64_t end, int64_t every,
                       const _Transfer* transfers, int n_feeds, int n_transfers, int threads)
{
    _Team team(threads);
    for (int64_t done = first, row = first / every, phase = first % every; done < end; done++, ++*step) {
        for (const _Transfer* t = transfers; phase == 0 && t < transfers + n_feeds; t++)
            _transfer(t->variable, t->table + row * t->bytes, t->bytes);
        {% for group, shape in turns %}
        {% if group | length > 1 %}
        for (int32_t *shape = (int32_t*)arguments[{{ shape }}], low = shape[0]; low < shape[1]; low += shape[2]) {
            {% for k in group %}
            _block{{ k }}::_run(arguments + {{ blocks[k].offset }}, *step, team, _Tile{low, shape[2]});
            {% endfor %}
        }
        {% else %}
        if (*step % {{ blocks[group[0]].period }} == 0) _block{{ group[0] }}::_run(arguments + {{ blocks[group[0]].offset }}, *step, team, _WHOLE);
        {% endif %}
        {% endfor %}
        if (++phase < every) continue;
        for (const _Transfer* t = transfers + n_feeds; t < transfers + n_transfers; t++)
            _transfer(t->table + row * t->bytes, t->variable, t->bytes);
        row++, phase = 0;
    }
    return _finish();
}
