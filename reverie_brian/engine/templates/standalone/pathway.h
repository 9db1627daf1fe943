// Owns the arrays behind a _DelayLine, for a program that makes its synapses itself.
struct _Pathway {
    _DelayLine line;
    bool direct = false, queued = false;
    int64_t step = 0, visits = 0;
    std::vector<int32_t> delays, offsets, order, others, ring;

    // False if Brian2's own queue must do the work: it alone can carry spikes into a changed network.
    template <typename Delay>
    bool lay_out(const std::vector<int32_t>& sources, const std::vector<int32_t>& targets,
                 const std::vector<Delay>& seconds, double dt, int32_t start, int32_t stop)
    {
        const int32_t n = sources.size(), n_sources = stop - start, n_seconds = seconds.size();
        const int32_t *const source = sources.data(), *const target = targets.data();
        int32_t shortest = n_seconds ? INT32_MAX : 0, longest = 0, depth = 1;
        for (int32_t k = 0; k < n_seconds; k++) {
            const int32_t steps = (int32_t)(seconds[k] / dt + 0.5);
            shortest = steps < shortest ? steps : shortest, longest = steps > longest ? steps : longest;
        }
        queued |= shortest < 0 || (longest > 0 && !{{ 'true' if single_run else 'false' }}) || (longest + 1.0) * n_sources > 1e8;
        if (!(direct = !queued)) return false;
        while (depth <= longest) depth *= 2;
        delays.clear();
        for (int32_t steps = shortest; steps <= longest; steps++) delays.push_back(steps);

        const auto row = [&](int32_t k) {
            const int32_t later = longest > shortest ? (int32_t)(seconds[k] / dt + 0.5) - shortest : 0;
            return later * n_sources + source[k] - start;
        };
        offsets.assign(delays.size() * n_sources + 2, 0);
        bool in_order = true, sorted = true, dense = true;
        int32_t lowest = n ? target[0] : 0, highest = lowest;
        for (int32_t k = 0, last = 0; k < n; k++) {
            const int32_t own = row(k);
            offsets[own + 2]++, in_order &= own >= last, last = own;
            lowest = target[k] < lowest ? target[k] : lowest, highest = target[k] > highest ? target[k] : highest;
        }
        for (size_t r = 2; r < offsets.size(); r++) offsets[r] += offsets[r - 1];
        order.assign(in_order ? 0 : n, 0), others.assign(in_order ? 0 : n, 0);
        // Filling a row moves its start on to its end, which is where `offsets` then has the next row's start.
        for (int32_t k = 0; k < n; k++) {
            const int32_t place = offsets[row(k) + 1]++;
            if (!in_order) order[place] = k, others[place] = target[k];
        }
        const int32_t* const other = in_order ? target : others.data();
        for (size_t r = 0; r + 2 < offsets.size(); r++)
            for (int32_t k = offsets[r] + 1; k < offsets[r + 1]; k++)
                sorted &= other[k] >= other[k - 1], dense &= other[k] == other[k - 1] + 1;
        ring.assign((size_t)depth * (n_sources + 1), 0);

        line.start = start, line.n_sources = n_sources, line.other_start = lowest, line.n_others = highest - lowest + 1;
        line.n_delays = delays.size(), line.depth = depth, line.sorted = sorted;
        line.layout = !in_order ? _SCATTERED : dense ? _DENSE : _CONSECUTIVE;
        line.row_length = n / (offsets.size() - 2) + 1;
        line.delays = delays.data(), line.offsets = offsets.data(), line.order = order.data();
        line.others = other, line.ring = ring.data();
        return true;
    }

    // Storage order. If this pathway is the busiest, the synapses' arrays take its order until the run ends.
    struct Column { void* data; size_t width; };
    std::vector<Column> moved;

    void lead(const std::vector<_Pathway*>& siblings, const std::vector<Column>& columns)
    {
        const int32_t n = others.size();  // 0 if the arrays are in this order already
        int64_t their_visits = 0;
        for (const _Pathway* sibling : siblings) their_visits += sibling->direct ? sibling->visits : visits;
        if (n < 50000 || 2 * visits < 3 * their_visits) return;
        std::vector<int32_t> position(n);
        for (int32_t place = 0; place < n; place++) position[order[place]] = place;
        for (_Pathway* sibling : siblings) {
            const bool scattered = sibling->line.layout == _SCATTERED;
            sibling->order.resize(n);
            int32_t* const theirs = sibling->order.data();
            for (int32_t place = 0; place < n; place++) theirs[place] = position[scattered ? theirs[place] : place];
            sibling->line.order = theirs, sibling->line.layout = _SCATTERED;
        }
        moved = columns, line.layout = _CONSECUTIVE;
        for (const Column& column : moved) move(column, position.data());
    }

    void put_back()
    {
        for (const Column& column : moved) move(column, order.data());
        moved.clear();
    }

    void move(const Column& column, const int32_t* to) const
    {
        char* const data = (char*)column.data;
        const size_t n = others.size(), width = column.width;
        const std::vector<char> old(data, data + n * width);
        for (size_t k = 0; k < n; k++)
            if (width == 4) memcpy(data + to[k] * width, old.data() + k * width, 4);
            else memcpy(data + to[k] * width, old.data() + k * width, width);
    }
};

class SynapticPathway;

template <SynapticPathway*> _Pathway& _pathway_of()
{
    static _Pathway pathway;
    return pathway;
}
