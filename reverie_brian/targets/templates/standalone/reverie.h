#pragma once
#include <stdlib.h>
#include <vector>
#include "brianlib/stdint_compat.h"
{% include 'dialect.h' %}

{% include 'prelude.h' %}


inline _Team& _shared_team()
{
    static _Team team(getenv("REVERIE_BRIAN_THREADS") ? atoi(getenv("REVERIE_BRIAN_THREADS")) : 1);
    return team;
}

// Owns the arrays behind a _DelayLine, for a program that makes its synapses itself.
struct _Pathway {
    _DelayLine line;
    bool direct = false, queued = false;
    int64_t step = 0;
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
        order.assign(in_order ? 0 : n + _LOOK_AHEAD, 0), others.assign(in_order ? 0 : n, 0);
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
};

class SynapticPathway;

template <SynapticPathway*> _Pathway& _pathway_of()
{
    static _Pathway pathway;
    return pathway;
}
