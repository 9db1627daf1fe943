"""A pathway's synapses, sorted into one row for each delay and source."""

from collections.abc import Callable

import numpy as np
from brian2.synapses.synapses import SynapticPathway

from reverie_brian.engine.codegen.arguments import Value
from reverie_brian.engine.storage import deferred_counts

# How a row's synapses lie in memory; templates/delay_line.h has the same numbers.
SCATTERED, CONSECUTIVE, DENSE = range(3)
_BATCH = 1 << 18  # synapses that are examined at once, to keep temporary arrays small


def table_size(delays: np.ndarray, depth: int, n_sources: int) -> int:
    return (len(delays) + depth) * n_sources


class Rows:
    """Row r fills the places from `offsets[r]` to `offsets[r + 1]`.

    At each place, `others` has the neuron at the other end, and `order` the synapse, if not that same number.
    """

    def __init__(
        self, pathway: SynapticPathway, start: int, n_sources: int, delays: np.ndarray, delay_of: np.ndarray
    ) -> None:
        self.start, self.n_sources, self.delays = start, n_sources, delays
        self.other_range = int(getattr(pathway.target, "start", 0)), len(pathway.target)
        self.order: np.ndarray | None = None
        self.others = pathway.synapse_targets.get_value().view()  # a new object, so a GPU copies it anew
        counts = deferred_counts(pathway.synapse_sources)
        if counts is None or len(delays) != 1:
            rows = pathway.synapse_sources.get_value() - np.int32(start)
            if len(delays) > 1:
                rows = rows + delay_of * n_sources
            counts = np.bincount(rows, minlength=len(delays) * n_sources)
            if np.any(rows[1:] < rows[:-1]):
                keys = rows.astype(np.uint16) if len(counts) <= 2**16 else rows  # NumPy sorts these by radix
                self.order = np.argsort(keys, kind="stable").astype(np.int32)
                self.others = self.others[self.order]
        self.offsets = np.append(0, np.cumsum(counts)).astype(np.int32)
        self._is_dense = self._within_rows(lambda step: step == 1)
        self._is_sorted = self._is_dense or self._within_rows(lambda step: step >= 0)

    def of(self, delay_number: int, sources: np.ndarray) -> np.ndarray:
        return sources + (delay_number * self.n_sources - self.start)

    def synapses(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The synapses of these rows, and how many each has."""
        ends = self.offsets[1:][rows]
        lengths = ends - self.offsets[rows]
        places = (ends - lengths.cumsum()).repeat(lengths)
        places += np.arange(len(places))
        return (places if self.order is None else self.order[places]), lengths

    def fields(self) -> list[Value]:
        layout = SCATTERED if self.order is not None else DENSE if self._is_dense else CONSECUTIVE
        row_length = len(self.others) // len(self.offsets) + 1
        sizes = [
            self.start,
            self.n_sources,
            *self.other_range,
            len(self.delays),
            layout,
            self._is_sorted,
            row_length,
        ]
        order = self.offsets[:0] if self.order is None else self.order
        return [*map(int, sizes), len(self.others), self.delays, self.offsets, order, self.others]

    def _within_rows(self, holds: Callable[[np.ndarray], np.ndarray]) -> bool:
        """Whether this holds for each step from one synapse's other neuron to the next one's in a row."""
        for first in range(0, len(self.others), _BATCH):
            breaks = np.flatnonzero(~holds(np.diff(self.others[first : first + _BATCH + 1]))) + first + 1
            if np.any(self.offsets[np.searchsorted(self.offsets, breaks.astype(np.int32))] != breaks):
                return False
        return True
