"""A pathway's synapses, sorted into one row for each source and delay."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from brian2 import Group, Synapses
from brian2.core.variables import ArrayVariable

from reverie_brian.engine.codegen.arguments import Value
from reverie_brian.engine.storage import (
    BATCH,
    Runs,
    as_indices,
    compact_form,
    is_ascending,
    overlapping_batches,
    tally,
)

# How a row's synapses lie in memory; templates/delay_line.h has the same numbers.
SCATTERED, CONSECUTIVE, DENSE = range(3)


def table_size(delays: np.ndarray, depth: int, n_sources: int) -> int:
    return (len(delays) + depth) * n_sources


@dataclass(frozen=True)
class Wiring:
    """Each synapse's neuron on the rows' own side and on the other, and the other side's group."""

    sources: ArrayVariable
    targets: ArrayVariable
    target: Group


def index_type(target: Group) -> type[np.integer]:
    """How the neurons at the other end are numbered. Synapses onto synapses may yet grow in number."""
    is_small = not isinstance(target, Synapses) and getattr(target, "start", 0) + len(target) <= 2**16
    return np.uint16 if is_small else np.int32


class Rows:
    """Row r fills the places from `offsets[r]` to `offsets[r + 1]`. A source's rows are neighbours.

    At each place, `others` has the neuron at the other end, and `order` the synapse, if not that same number.
    """

    def __init__(
        self, wiring: Wiring, start: int, n_sources: int, delays: np.ndarray, delay_of: np.ndarray
    ) -> None:
        self.start, self.n_sources, self.delays = start, n_sources, delays
        self.other_range = int(getattr(wiring.target, "start", 0)), len(wiring.target)
        self.order: np.ndarray | None = None
        kind, form = index_type(wiring.target), compact_form(wiring.sources)
        if isinstance(form, Runs) and len(delays) == 1:
            counts = np.pad(form.counts[start : start + n_sources], (0, n_sources))[:n_sources]
            self.offsets = np.append(0, np.cumsum(counts)).astype(np.int32)
        else:
            rows = as_indices(wiring.sources)
            if len(delays) > 1:
                rows = rows.astype(np.int32) * np.int32(len(delays)) + delay_of.astype(np.int32)
            self.offsets, self.order = _sort(rows, start * len(delays), n_sources * len(delays))
        others = _others(wiring.targets, kind)
        self.others = others.view() if self.order is None else taken(others, self.order)  # new to a GPU
        self._is_dense = self._within_rows(lambda step: step == 1)
        self.is_sorted = self._is_dense or self._within_rows(lambda step: step >= 0)

    def of(self, delay_number: int, sources: np.ndarray) -> np.ndarray:
        return (sources - self.start) * len(self.delays) + delay_number

    def synapses(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The synapses of these rows, and how many each has."""
        ends = self.offsets[1:][rows]
        lengths = ends - self.offsets[rows]
        places = (ends - lengths.cumsum()).repeat(lengths)
        places += np.arange(len(places))
        return (places if self.order is None else self.order[places]), lengths

    @cached_property
    def longest(self) -> int:
        return int(np.diff(self.offsets).max(initial=0))

    @cached_property
    def is_one_to_one(self) -> bool:
        """Whether each source has one synapse, whose other neuron has the same number."""
        sources = np.arange(self.start, self.start + self.n_sources)
        return np.array_equal(self.offsets[:-1] + self.start, sources) and np.array_equal(
            self.others, sources
        )

    def cut_by_others(self, cuts: np.ndarray) -> np.ndarray:
        """For each cut and each sorted row, the first place whose other neuron is not below the cut."""
        low, ends = np.tile(self.offsets[:-1], (len(cuts), 1)), self.offsets[1:]
        low[-1], inner = ends, low[1:-1]
        for bit in reversed(range(self.longest.bit_length())):
            last = inner + ((1 << bit) - 1)
            is_below = (last < ends) & (self.others.take(last, mode="clip") < cuts[1:-1, None])
            inner += is_below.astype(np.int32) << bit
        return low

    def cut_by_sources(self, cuts: np.ndarray) -> np.ndarray:
        """The same where a whole row lies on the side of its source."""
        sources = np.arange(self.start, self.start + self.n_sources).repeat(len(self.delays))
        return np.where(sources < cuts[:, None], self.offsets[1:], self.offsets[:-1])

    def fields(self) -> list[Value]:
        layout = SCATTERED
        if self.order is None:
            layout = DENSE if self._is_dense else CONSECUTIVE
        row_length = len(self.others) // len(self.offsets) + 1
        sizes = [
            self.start,
            self.n_sources,
            *self.other_range,
            len(self.delays),
            layout,
            self.is_sorted,
            row_length,
        ]
        order = self.offsets[:0] if self.order is None else self.order
        return [*map(int, sizes), len(self.others), self.delays, self.offsets, 0, order, self.others]

    def _within_rows(self, holds: Callable[[np.ndarray], np.ndarray]) -> bool:
        """Whether this holds for each step from one synapse's other neuron to the next one's in a row."""
        for number, part in enumerate(overlapping_batches(self.others)):
            breaks = np.flatnonzero(~holds(np.diff(part.astype(np.int32)))) + number * BATCH + 1
            if np.any(self.offsets[np.searchsorted(self.offsets, breaks.astype(np.int32))] != breaks):
                return False
        return True


def _others(variable: ArrayVariable, kind: type[np.integer]) -> np.ndarray:
    form = compact_form(variable)
    if isinstance(form, Runs):
        return np.arange(len(form.counts), dtype=kind).repeat(form.counts)
    return as_indices(variable).astype(kind, copy=False)


def _sort(rows: np.ndarray, first_row: int, n_rows: int) -> tuple[np.ndarray, np.ndarray | None]:
    """Where each row begins, and the synapses in the order of their rows, unless they are in it already.

    It is a counting sort, a batch at a time, because sorting all at once takes 16 bytes for each synapse.
    """
    end, size = first_row + n_rows, max(BATCH, 4 * n_rows)
    offsets = np.append(0, np.cumsum(tally(rows, end)))
    if is_ascending(rows):
        return offsets[first_row:].astype(np.int32), None
    order, free = np.empty(len(rows), np.int32), offsets[:-1].copy()
    for first in range(0, len(rows), size):
        part = rows[first : first + size]
        counts = np.bincount(part, minlength=end)
        keys = part.astype(np.uint16, copy=False) if end <= 2**16 else part  # NumPy sorts these by radix
        places = (free - counts.cumsum() + counts).repeat(counts) + np.arange(len(part))
        order[places] = np.argsort(keys, kind="stable") + first
        free += counts
    return offsets[first_row:].astype(np.int32), order


def taken(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """`values[places]`. NumPy widens an array of indices before it uses it, so it gets a batch at a time."""
    found = np.empty(len(places), values.dtype)
    for first in range(0, len(places), BATCH):
        values.take(places[first : first + BATCH], out=found[first : first + BATCH], mode="clip")
    return found
