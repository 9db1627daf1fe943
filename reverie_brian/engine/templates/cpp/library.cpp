{# The whole model as one translation unit, each code object in its own namespace. #}
{% include 'dialect.h' %}

{% include 'prelude.h' %}

// A row of a feed or a record, copied between the caller's table and a variable.
struct _Transfer { char* table; char* variable; int64_t bytes; };

{% include 'host.h' %}

{{ brian_support }}

template <typename T> _INLINE int int_(T value) { return (int)value; }

{% for block in blocks %}
namespace _block{{ loop.index0 }} {
{{ block.code }}
}
{% endfor %}

// Takes steps first to end - 1 of a run. Feeds come first in `transfers`, then records.
template <typename Team>
_STEP_LOOP void _take_steps(void* const* arguments, int64_t step, int64_t first, int64_t end, int64_t every,
                            const _Transfer* transfers, int n_feeds, int n_transfers, Team&& team)
{
    for (int64_t done = first, row = first / every, phase = first % every; done < end; done++, step++) {
        for (const _Transfer* t = transfers; phase == 0 && t < transfers + n_feeds; t++)
            _transfer(t->variable, t->table + row * t->bytes, *t);
{% include 'step.h' %}

        if (++phase < every) continue;
        for (const _Transfer* t = transfers + n_feeds; t < transfers + n_transfers; t++)
            _transfer(t->table + row * t->bytes, t->variable, *t);
        row++, phase = 0;
    }
}

{% include 'launch.h' %}
