{% set own, other = neuron_indices[pathway.prepost] %}
{% set body = without_index_loads(vector_code) %}
{# Threads divide the neurons of one side, the postsynaptic if they may, so each keeps its own synapses. #}
{% set sides = [other, own] if pathway.prepost == 'pre' else [own, other] %}
{% set divided = sides[0] if independent('_idx', sides[0]) else sides[1] if independent('_idx', sides[1]) else none %}
{{ scalar_code|autoindent }}
const int64_t _due = _queue.synapses_due(_step, _tile) * {{ 1 + cost(vector_code) // 16 }};
if (_due) _team.run({{ '_queue.divisible() ? _due : 0' if divided == other else '_due' if divided else 0 }}, [=](int _part, int _parts) {
    {% set base, count = ('_queue.other_start', '_queue.n_others') if divided == other else ('_queue.start', '_queue.n_sources') %}
    const int32_t _low = {{ base }} + _boundary({{ count }}, _part, _parts);
    const int32_t _high = {{ base }} + _boundary({{ count }}, _part + 1, _parts);
    // The longest delay comes first, as in Brian2's own queue.
    for (int32_t _k = _queue.n_delays - 1; _k >= 0; _k--) {
        const int32_t* const _spikes = _queue.spikes(_step, _queue.delays[_k]);
        for (int32_t _s = 0, _count = _spikes[_queue.n_sources]; _s < _count; _s++) {
            const int32_t {{ own }} = _spikes[_s];
            if ((uint32_t)({{ own }} - _tile.first) >= (uint32_t)_tile.size) continue;
            int32_t _first = _queue.row(_k, {{ own }})[0], _end = _queue.row(_k, {{ own }})[1];
            {% if divided == other %}
            if (_parts > 1) _queue.narrow(_first, _end, _low, _high);
            {% else %}
            if ({{ own }} < _low || {{ own }} >= _high) continue;
            {% endif %}
            {% if independent('_idx', other) %}
            if (_queue.layout == _DENSE && _end - _first >= 8) {
                const int64_t _shift = (int64_t)_queue.others[_first] - _first;
                _SIMD
                for (int64_t _idx = _first; _idx < _end; _idx++) {
                    const int64_t {{ other }} = _idx + _shift, _vectorisation_idx = _idx;
                    {{ body|autoindent }}
                }
                continue;
            }
            {% endif %}
            __builtin_prefetch(_queue.row(_k, _spikes[_s + 4 < _count ? _s + 4 : _s]));
            // The next spike's row lies far away in memory, so fetch it while this one is worked on.
            const int32_t* const _next = _queue.row(_k, _spikes[_s + 1 < _count ? _s + 1 : _s]);
            int64_t _ahead = _next[0] + (_first - _queue.row(_k, {{ own }})[0]);
            if (_queue.layout == _SCATTERED) {
                // Its places are needed for that, so they are fetched a spike earlier still.
                const int32_t* const _later = _queue.row(_k, _spikes[_s + 2 < _count ? _s + 2 : _s]);
                for (int64_t _line = _later[0] + (_ahead - _next[0]), _stop = _line + 128; _line < _stop && _line < _later[1]; _line += 16)
                    __builtin_prefetch(_queue.order + _line), __builtin_prefetch(_queue.others + _line);
                for (int64_t _place = _first; _place < _end; _place++) {
                    const int64_t _soon = _place + _LOOK_AHEAD < _end ? _place + _LOOK_AHEAD : _ahead < _next[1] ? _ahead++ : _place;
                    {% for array in own_arrays %}
                    __builtin_prefetch({{ array }} + _queue.order[_soon]);
                    {% endfor %}
                    const int32_t _idx = _queue.order[_place], _vectorisation_idx = _idx;
                    const int32_t {{ other }} = _queue.others[_place];
                    {{ body|autoindent }}
                }
                continue;
            }
            for (int64_t _line = _first; _line < _end; _line += 16, _ahead += 16) {
                __builtin_prefetch(_queue.others + _ahead);
                {% for array in own_arrays %}
                __builtin_prefetch({{ array }} + _ahead);
                {% endfor %}
                {# A few statements cost less than the loop around them. Longer ones are not worth the compile time. #}
                {% if cost(vector_code) < 8 %}
                if (_line + 16 <= _end) {
                    #pragma GCC unroll {{ 16 if body.count(';') <= 4 else 4 }}
                    for (int _lane = 0; _lane < 16; _lane++) {
                        const int64_t _idx = _line + _lane;
                        const int32_t {{ other }} = _queue.others[_idx], _vectorisation_idx = _idx;
                        {{ body|autoindent }}
                    }
                    continue;
                }
                {% endif %}
                for (int64_t _idx = _line, _stop = _line + 16 < _end ? _line + 16 : _end; _idx < _stop; _idx++) {
                    const int32_t {{ other }} = _queue.others[_idx], _vectorisation_idx = _idx;
                    {{ body|autoindent }}
                }
            }
        }
    }
});
