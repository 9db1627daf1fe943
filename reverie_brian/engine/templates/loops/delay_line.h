// A view of a pathway's rows of synapses and its ring of recent spikes. delay_line.py describes them.
enum { _SCATTERED, _CONSECUTIVE, _DENSE };
enum { _LOOK_AHEAD = 24 };  // synapses, for prefetching

// The sources whose rows a pathway visits in one turn.
struct _Tile { int32_t first, size; };
static const _Tile _WHOLE = {0, INT32_MAX};

struct _DelayLine {
    int32_t start, n_sources, other_start, n_others, n_delays, depth, layout, sorted, row_length;
    const int32_t *delays, *offsets, *order, *others;
    int32_t* ring;

    _METHOD _DelayLine() {}

    _METHOD explicit _DelayLine(void* const* arrays)
    {
        const int32_t* const shape = (const int32_t*)arrays[0];
        start = shape[0], n_sources = shape[1], other_start = shape[2], n_others = shape[3];
        n_delays = shape[4], depth = shape[5], layout = shape[6], sorted = shape[7], row_length = shape[8];
        delays = (const int32_t*)arrays[1], offsets = (const int32_t*)arrays[2];
        order = (const int32_t*)arrays[3], others = (const int32_t*)arrays[4];
        ring = (int32_t*)arrays[5];
    }

    // The spikes of `age` steps ago. Element n_sources counts them.
    _METHOD int32_t* spikes(int64_t step, int32_t age) const
    {
        return ring + ((step - age) & (depth - 1)) * (n_sources + 1);
    }

    // Keeps those of a group's spikes that belong to this subgroup.
    _METHOD void push(int64_t step, const int32_t* events, int32_t total) const
    {
        int32_t *const slot = spikes(step, 0), count = 0;
        for (int32_t k = 0; k < total; k++)
            if (events[k] >= start && events[k] < start + n_sources) slot[count++] = events[k];
        slot[n_sources] = count;
    }

    // Where the synapses of one source and the k-th delay begin; the next element is where they end.
    _METHOD const int32_t* row(int32_t k, int32_t source) const
    {
        return offsets + (int64_t)k * n_sources + (source - start);
    }

    // Roughly how many synapses this step reaches, and exactly 0 if no spike is due.
    _METHOD int64_t synapses_due(int64_t step, _Tile tile) const
    {
        int64_t rows = 0;
        for (int32_t k = 0; k < n_delays; k++) rows += spikes(step, delays[k])[n_sources];
        return rows && tile.size < n_sources ? 1 + rows * row_length * tile.size / n_sources : rows * row_length;
    }

    // Whether threads can share each row. In a short dense row they would prefetch each other's lines.
    _METHOD bool divisible() const { return sorted && (layout != _DENSE || row_length >= 4096); }

    // Cuts a sorted row down to the synapses whose other neuron lies from low up to high.
    _METHOD void narrow(int32_t& first, int32_t& end, int32_t low, int32_t high) const
    {
        const int32_t from = low == other_start ? first : place_of(low, first, end);
        if (high != other_start + n_others) end = place_of(high, first, end);
        first = from;
    }

    // A guess and a short walk touch less memory than a bisection.
    _METHOD int32_t place_of(int32_t neuron, int32_t first, int32_t end) const
    {
        int32_t place = first + (int32_t)((end - first) * ((double)(neuron - other_start) / n_others));
        while (place > first && others[place - 1] >= neuron) place--;
        while (place < end && others[place] < neuron) place++;
        return place;
    }
};
