        {% for group, tiling in turns %}
        {% if tiling %}
        {
            const int32_t* const shape = (int32_t*)arguments[{{ tiling.shape }}];
            const int32_t tiles = (shape[1] - shape[0] + shape[2] - 1) / shape[2], stripes = tiles < shape[3] ? tiles : shape[3];
            const auto walk = [=](void* const* own, int32_t first, int32_t stride, _Team& helpers) {
                for (int32_t tile = first; tile < tiles; tile += stride) {
                    {% for k in group %}
                    _block{{ k }}::_run(own + {{ blocks[k].offset - tiling.span.start }}, step, helpers, _Tile{shape[0] + tile * shape[2], shape[2]});
                    {% endfor %}
                }
            };
            int64_t due = 0, summed = 0;
            {% for queue in tiling.queues %}
            due += tiles >= 4 ? _DelayLine(arguments + {{ queue }}).synapses_due(step, _WHOLE) : 0;
            {% endfor %}
            {% for _, _, extra in tiling.sums %}
            summed += stripes * *(int64_t*)arguments[{{ extra }}];
            {% endfor %}
            // With enough work, threads take whole stripes of tiles, and each stripe sums into arrays of its own.
            if (due <= 16 * summed + 30000) walk(arguments + {{ tiling.span.start }}, 0, 1, team);
            else {
                team.run(due, [=](int part, int parts) {
                    _Team alone(1);
                    void* own[{{ tiling.span | length }}];
                    memcpy(own, arguments + {{ tiling.span.start }}, sizeof own);
                    for (int32_t stripe = part; stripe < stripes; stripe += parts) {
                        {% for type, places, extra in tiling.sums %}
                        {% for place in places %}
                        own[{{ place - tiling.span.start }}] = ({{ type }}*)arguments[{{ extra + 1 }}] + stripe * *(int64_t*)arguments[{{ extra }}];
                        {% endfor %}
                        {% endfor %}
                        walk(own, stripe, stripes, alone);
                    }
                });
                {% for type, places, extra in tiling.sums %}
                _gather(({{ type }}*)arguments[{{ places[0] }}], ({{ type }}*)arguments[{{ extra + 1 }}], stripes, *(int64_t*)arguments[{{ extra }}]);
                {% endfor %}
            }
        }
        {% else %}
        if (step % {{ blocks[group[0]].period }} == 0) _block{{ group[0] }}::_run(arguments + {{ blocks[group[0]].offset }}, step, team, _WHOLE);
        {% endif %}
        {% endfor %}
