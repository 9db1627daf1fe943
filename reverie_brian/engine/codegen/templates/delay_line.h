// A view of a pathway's rows of synapses and its ring of recent spikes. rows.py and delay_line.py describe them.
enum { SCATTERED, CONSECUTIVE, DENSE };

// The sources whose rows a pathway visits in one turn.
struct Tile {
    int32_t first = 0, size = INT32_MAX;

    METHOD bool has(int32_t source) const { return (uint32_t)(source - first) < (uint32_t)size; }
};

// A synapse that waits for a spike from before the last change of delays or connections.
struct Waiting { int32_t idx, own, other; };

struct DelayLine {
    int32_t start, n_sources, other_start, n_others, n_delays, layout, sorted, row_length, n_synapses;
    const int32_t *delays, *offsets, *order, *others;
    int32_t depth;
    int32_t* ring;
    int64_t* tally;
    int64_t n_turns;
    const int64_t* turns;
    const Waiting* waiting;
    int64_t offset, waiting_from;  // the line counts its own steps, as its clock's plus the offset

    METHOD explicit DelayLine(const Word* f)
        : start(f[0].integer), n_sources(f[1].integer), other_start(f[2].integer), n_others(f[3].integer),
          n_delays(f[4].integer), layout(f[5].integer), sorted(f[6].integer), row_length(f[7].integer),
          n_synapses(f[8].integer), delays((int32_t*)f[9].pointer), offsets((int32_t*)f[10].pointer),
          order((int32_t*)f[11].pointer), others((int32_t*)f[12].pointer), depth(f[13].integer),
          ring((int32_t*)f[14].pointer), tally((int64_t*)f[15].pointer), n_turns(f[16].integer),
          turns((int64_t*)f[17].pointer), waiting((Waiting*)f[18].pointer), offset(f[19].integer),
          waiting_from(f[20].integer) {}

    METHOD bool has_waiting(int64_t step) const { return step + offset - waiting_from < n_turns; }

    template <typename Visit> METHOD void visit_waiting(int64_t step, Tile tile, Visit visit) const
    {
        const int64_t* const turn = turns + (step + offset - waiting_from);
        for (const Waiting* w = waiting + turn[0]; w < waiting + turn[1]; w++)
            if (tile.has(w->own)) visit(w->idx, w->own, w->other);
    }

    // The spikes of `age` steps ago. Element n_sources counts them.
    METHOD int32_t* spikes(int64_t step, int32_t age) const
    {
        return ring + ((step + offset - age) & (depth - 1)) * (n_sources + 1);
    }

    // Keeps those of a group's spikes that belong to this subgroup.
    METHOD void push(int64_t step, const int32_t* events, int32_t total) const
    {
        int32_t *const slot = spikes(step, 0), count = 0;
        for (int32_t k = 0; k < total && count < n_sources; k++)
            if (events[k] >= start && events[k] < start + n_sources) slot[count++] = events[k];
        slot[n_sources] = count, *tally += count;
    }

    // Where the synapses of one source and the k-th delay begin; the next element is where they end.
    METHOD const int32_t* row(int32_t k, int32_t source) const
    {
        return offsets + (int64_t)k * n_sources + (source - start);
    }

    // Roughly how many synapses this step reaches, and exactly 0 if no spike is due.
    METHOD int64_t synapses_due(int64_t step, Tile tile) const
    {
        int64_t rows = 0;
        for (int32_t k = 0; k < n_delays; k++) rows += spikes(step, delays[k])[n_sources];
        return rows && tile.size < n_sources ? 1 + rows * row_length * tile.size / n_sources : rows * row_length;
    }

    // Whether threads can share each row. In a short dense row they would prefetch each other's lines.
    METHOD bool divisible() const { return sorted && (layout != DENSE || row_length >= 4096); }

    // Cuts a sorted row down to the synapses whose other neuron lies from low up to high.
    METHOD void narrow(int32_t& first, int32_t& end, int32_t low, int32_t high) const
    {
        const int32_t from = low == other_start ? first : place_of(low, first, end);
        if (high != other_start + n_others) end = place_of(high, first, end);
        first = from;
    }

    // A guess and a short walk touch less memory than a bisection.
    METHOD int32_t place_of(int32_t neuron, int32_t first, int32_t end) const
    {
        int32_t place = first + (int32_t)((end - first) * ((double)(neuron - other_start) / n_others));
        while (place > first && others[place - 1] >= neuron) place--;
        while (place < end && others[place] < neuron) place++;
        return place;
    }
};

INLINE int32_t count_between(const int32_t* events, int32_t total, int32_t start, int32_t stop)
{
    int32_t count = 0;
    for (int32_t k = 0; k < total; k++) count += events[k] >= start && events[k] < stop;
    return count;
}
