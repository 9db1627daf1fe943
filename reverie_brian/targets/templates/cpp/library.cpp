{# The whole model as one translation unit, each code object in its own namespace. #}
{% include 'dialect.h' %}

{% include 'prelude.h' %}

{{ brian_support }}

{% for block in blocks %}
namespace _block{{ loop.index0 }} {
{{ block.code }}
}
{% endfor %}

// Takes steps first to end - 1 of a run. Feeds come first in `transfers`, then records.
extern "C" int advance(void* const* arguments, int64_t* step, int64_t first, int64_t end, int64_t every,
                       const _Transfer* transfers, int n_feeds, int n_transfers)
{
    for (int64_t done = first, row = first / every, phase = first % every; done < end; done++, ++*step) {
        for (const _Transfer* t = transfers; phase == 0 && t < transfers + n_feeds; t++)
            _transfer(t->variable, t->table + row * t->bytes, t->bytes);
        {% for block in blocks %}
        {{ 'if (*step %% %d == 0) ' % block.period if block.period > 1 }}_block{{ loop.index0 }}::_run(arguments + {{ block.offset }}, *step);
        {% endfor %}
        if (++phase < every) continue;
        for (const _Transfer* t = transfers + n_feeds; t < transfers + n_transfers; t++)
            _transfer(t->table + row * t->bytes, t->variable, t->bytes);
        row++, phase = 0;
    }
    return _finish();
}
