"""A synaptic pathway's spikes in transit, and the synapses that each one reaches."""

from collections.abc import Callable
from typing import Any

import numpy as np

from reverie_brian.engine.machine import require_memory
from reverie_brian.errors import InputError

# How a row's synapses lie in memory; templates/loops/delay_line.h has the same numbers.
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
            depth = 1 << int(delays.max(initial=0)).bit_length()  # a power of two needs no division
            require_memory(4 * (depth + len(delays)) * self.n_sources, f"The delays of {pathway.name!r}")
            self.ring = np.zeros((depth, self.n_sources + 1), np.int32)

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
        self.fields: list[np.ndarray] = []
        self.other_range = getattr(pathway.target, "start", 0), len(pathway.target)

    def arrays(self) -> list[np.ndarray]:
        """The fields of `_DelayLine` in generated code."""
        if self.fields:
            return self.fields
        layout, order = SCATTERED, self.order
        if order is None:
            layout = DENSE if self._within_rows(lambda step: step == 1) else CONSECUTIVE
            order = self.offsets[:0]
        sizes = (self.start, self.n_sources, *self.other_range, len(self.delays), len(self.ring))
        is_sorted = layout == DENSE or self._within_rows(lambda step: step >= 0)
        row_length = len(self.others) // len(self.offsets) + 1
        shape = np.array([*sizes, layout, is_sorted, row_length], np.int32)
        self.fields = [shape, self.delays, self.offsets, order, self.others, self.ring]
        return self.fields

    def _within_rows(self, holds: Callable[[np.ndarray], np.ndarray]) -> bool:
        """Whether this holds for each step from one synapse's other neuron to the next one's in a row."""
        for first in range(0, len(self.others), 1 << 18):
            breaks = np.flatnonzero(~holds(np.diff(self.others[first : first + (1 << 18) + 1]))) + first + 1
            if np.any(self.offsets[np.searchsorted(self.offsets, breaks.astype(np.int32))] != breaks):
                return False
        return True

    def recent(self, step: int) -> list[np.ndarray]:
        """The ring's rows for the spikes that are still in transit before this step, oldest first."""
        return [self.ring[(step - age) % len(self.ring)] for age in range(self.delays.max(initial=0), 0, -1)]

    # What Brian2's NumPy templates call.

    def push(self, spikes: np.ndarray) -> None:
        if self.is_subgroup:
            spikes = spikes[(spikes >= self.start) & (spikes < self.start + self.n_sources)]
        slot = self.ring[int(self.step[0]) % len(self.ring)]
        slot[: len(spikes)], slot[-1] = spikes, len(spikes)

    def peek(self) -> np.ndarray:
        step, due = int(self.step[0]), []
        for k, delay in reversed(list(enumerate(self.delays.tolist()))):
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
