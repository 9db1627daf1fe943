// A view of the arrays that delay_line.py lays out.
enum { _SCATTERED, _CONSECUTIVE, _DENSE };

struct _DelayLine {
    int32_t start, n_sources, n_delays, depth, layout;
    const int32_t *delays, *offsets, *order, *others;
    int32_t* ring;

    _METHOD explicit _DelayLine(void* const* arrays)
    {
        const int32_t* shape = (const int32_t*)arrays[0];
        start = shape[0], n_sources = shape[1], n_delays = shape[2], depth = shape[3], layout = shape[4];
        delays = (const int32_t*)arrays[1], offsets = (const int32_t*)arrays[2];
        order = (const int32_t*)arrays[3], others = (const int32_t*)arrays[4];
        ring = (int32_t*)arrays[5];
    }

    // The spikes of `age` steps ago. Element n_sources counts them.
    _METHOD int32_t* spikes(int64_t step, int32_t age) const
    {
        return ring + (depth == 1 ? 0 : (step + depth - age) % depth * (n_sources + 1));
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
};
