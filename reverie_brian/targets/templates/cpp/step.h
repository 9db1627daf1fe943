        {% for group, shape in turns %}
        {% if group | length > 1 %}
        for (int32_t *shape = (int32_t*)arguments[{{ shape }}], low = shape[0]; low < shape[1]; low += shape[2]) {
            {% for k in group %}
            _block{{ k }}::_run(arguments + {{ blocks[k].offset }}, step, team, _Tile{low, shape[2]});
            {% endfor %}
        }
        {% else %}
        if (step % {{ blocks[group[0]].period }} == 0) _block{{ group[0] }}::_run(arguments + {{ blocks[group[0]].offset }}, step, team, _WHOLE);
        {% endif %}
        {% endfor %}
