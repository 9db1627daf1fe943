"""A seeded network with no random numbers at run time, so that any two devices must agree on it."""

import numpy as np
from brian2 import NeuronGroup, SpikeGeneratorGroup, Synapses, ms, second


def every_feature(seed):
    """Subgroups, repeated pairs, each kind of delay, several pathways, a custom event, a sum, two clocks."""
    rng = np.random.default_rng(seed)
    n = int(rng.integers(30, 60))
    cells = NeuronGroup(
        n,
        """
        dv/dt = (drive + 0.01 * total - v) / tau : 1 (unless refractory)
        drive : 1
        total : 1
        count : integer
        warm : integer
        slow : second
        """,
        threshold="v > 1",
        reset="v = 0; count += 1",
        refractory=1.5 * ms,
        events={"warming": "v > 0.8"},
        method="euler",
        namespace={"tau": 5 * ms},
    )
    cells.drive, cells.v = rng.uniform(0.9, 3, n), rng.random(n)
    cells.run_on_event("warming", "warm += 1")
    cells.run_regularly("slow += t * v", dt=0.5 * ms, when="end")
    given = SpikeGeneratorGroup(3, [0, 1, 2, 0], [0, 1, 1, 4.3] * ms, period=7 * ms)

    dense = Synapses(given, cells, "w : 1", on_pre="v += w; w *= 0.99", delay=0.7 * ms)
    dense.connect()
    dense.w = rng.uniform(0, 0.2, 3 * n)

    scattered = Synapses(
        cells[5:],
        cells[2:20],
        "w : 1\ndx/dt = -x / (9 * ms) : 1 (event-driven)\nheard : integer\ntotal_post = w : 1 (summed)",
        on_pre={"pre": "v_post += 0.05 * w; x += 1", "echo": "heard += 1 + i"},
        on_post="w = clip(w + 0.01 * x - 0.002 * j, 0, 1)",
        on_event={"echo": "warming"},
    )
    scattered.connect(i=rng.integers(n - 5, size=300), j=rng.integers(18, size=300))
    scattered.w, scattered.pre.delay = rng.random(300), rng.integers(30, size=300) * 0.1 * ms
    scattered.post.delay = 0.3 * ms

    sparse = Synapses(cells, cells, "uses : integer", on_pre="warm_post += 2; uses += 1")
    sparse.connect(j="k for k in range(i % 3, N_post, 3)")
    empty = Synapses(cells, cells, on_pre="v += 1")
    empty.connect(False)

    probes = [(cells, name) for name in ("v", "count", "warm", "slow", "total")]
    probes += [(dense, "w"), (scattered, "w"), (scattered, "heard"), (sparse, "uses")]
    return [cells, given, dense, scattered, sparse, empty], probes


class _Generator(SpikeGeneratorGroup):
    trains = None

    def __getitem__(self, part):
        """Brian2 has no subgroups of a generator, so this is another one, which runs with it."""
        self.contained_objects.append(generator(self.trains[part]))
        return self.contained_objects[-1]


def generator(trains):
    """A group that fires at these times, in seconds."""
    units = np.repeat(np.arange(len(trains)), list(map(len, trains)))
    group = _Generator(len(trains), units, np.concatenate(trains) * second)
    group.trains = trains
    return group
