"""A synaptic pathway's spikes in transit, and the synapses that each one reaches."""

from typing import Any

import numpy as np

from reverie_brian.errors import InputError

# How a row's synapses lie in memory; templates/cpp/delay_line.h has the same numbers.
SCATTERED, CONSECUTIVE, DENSE = range(3)


class DelayLine:
    """Stands in for Brian2's spike queue on every target, with all its state in plain arrays.

    A ring keeps the source's latest spikes. The synapses form one row for each (delay, source), so a
    step looks up the spikes of each delay and walks their rows: nothing is queued for each synapse.
    """

    def __init__(self, start: int, stop: int) -> None:
        self.start, self.n_sources = start, stop - start
        self.ring = np.zeros((1, self.n_sources + 1), np.int32)  # the last column counts the spikes
        self.delays: np.ndarray = np.zeros(0, np.int32)

    def lay_out(self, pathway: Any) -> None:
        """Sort the pathway's synapses into rows."""
        self.step = pathway.clock.variables["timestep"].get_value()
        self.is_subgroup = pathway.source.variables[pathway.eventspace_name].size > self.n_sources + 1
        steps = np.floor(pathway.variables["delay"].get_value() / pathway.clock.dt_ + 0.5)
        if not np.all((steps >= 0) & (steps < 2**31)):
            raise InputError(f"The delays of {pathway.name!r} must be finite and not negative.")
        delays, delay_of = np.unique(steps.astype(np.int32), return_inverse=True)
        if not np.array_equal(delays, self.delays):
            if self.ring[:, -1].any() and self.delays.any():
                raise InputError(f"The delays of {pathway.name!r} cannot change with spikes in transit.")
            self.delays = delays
            self.ring = np.zeros((delays.max(initial=0) + 1, self.n_sources + 1), np.int32)

        self.order: np.ndarray | None = None
        self.others = pathway.synapse_targets.get_value()
        sources = pathway.synapse_sources.device.arrays[pathway.synapse_sources]
        if sources.counts is not None and len(delays) == 1:
            self.offsets = np.append(0, np.cumsum(sources.counts)).astype(np.int32)
        else:
            rows = sources.data + delay_of * self.n_sources if len(delays) > 1 else sources.data
            if np.any(rows[1:] < rows[:-1]):
                self.order = np.argsort(rows, kind="stable").astype(np.int32)
                rows, self.others = rows[self.order], self.others[self.order]
            first_rows = np.arange(len(delays) * self.n_sources + 1, dtype=rows.dtype) + self.start
            self.offsets = np.searchsorted(rows, first_rows).astype(np.int32)
        self.layout = SCATTERED if self.order is not None else DENSE if self._dense() else CONSECUTIVE

    def _dense(self) -> bool:
        """Whether every row reaches a run of neighbouring neurons, so that its loop can be vectorised."""
        filled = np.flatnonzero(np.diff(self.offsets))
        first, last = self.offsets[filled], self.offsets[filled + 1] - 1
        if np.any(self.others[last] - self.others[first] != last - first):
            return False
        return bool(np.isin(np.flatnonzero(np.diff(self.others) != 1), last).all())

    def arrays(self) -> list[np.ndarray]:
        """The fields of `_DelayLine` in generated code."""
        shape = np.array(
            [self.start, self.n_sources, len(self.delays), len(self.ring), self.layout], np.int32
        )
        order = self.offsets[:0] if self.order is None else self.order
        return [shape, self.delays, self.offsets, order, self.others, self.ring]

    # What Brian2's NumPy templates call.

    def push(self, spikes: np.ndarray) -> None:
        if self.is_subgroup:
            spikes = spikes[(spikes >= self.start) & (spikes < self.start + self.n_sources)]
        slot = self.ring[int(self.step[0]) % len(self.ring)]
        slot[: len(spikes)], slot[-1] = spikes, len(spikes)

    def peek(self) -> np.ndarray:
        step, due = int(self.step[0]), []
        for k, delay in enumerate(self.delays.tolist()):
            slot = self.ring[(step - delay) % len(self.ring)]
            if slot[-1]:
                due.append(slot[: slot[-1]] + (k * self.n_sources - self.start))
        if not due:
            return self.offsets[:0]
        rows = due[0] if len(due) == 1 else np.concatenate(due)
        ends = self.offsets[1:][rows]
        lengths = ends - self.offsets[rows]
        places = (ends - lengths.cumsum()).repeat(lengths)
        places += np.arange(len(places))
        return places if self.order is None else self.order[places]

    def advance(self) -> None:
        self.ring[(int(self.step[0]) + 1) % len(self.ring), -1] = 0  # a step with no spikes pushes nothing

    def prepare(self, *already_laid_out: object) -> None:
        pass

    def get_capsule(self) -> None:
        pass
