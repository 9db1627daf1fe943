"""The arrays of synapses and monitors, which take no memory until they are written."""

import numpy as np
from brian2.core.variables import ArrayVariable
from numpy.typing import ArrayLike, DTypeLike

Shape = int | tuple[int, ...]
Index = int | slice | np.ndarray | tuple[int | slice, ...]


def is_fixed(variable: ArrayVariable) -> bool:
    """Whether only Brian2's own set-up changes it, and only through the device."""
    return bool(variable.read_only and variable.constant)


def is_untouched(variable: ArrayVariable) -> bool:
    """Whether a dynamic array is known to hold nothing but the zeros that it grew with."""
    stored = variable.device.arrays[variable]
    return isinstance(stored, GrowingArray) and not stored.is_exposed


def deferred_counts(variable: ArrayVariable) -> np.ndarray | None:
    stored = variable.device.arrays[variable]
    return stored.counts if isinstance(stored, GrowingArray) else None


class GrowingArray:
    """Stands in for Brian2's dynamic arrays, which fill every element as they grow.

    It also keeps a view valid for as long as the view lives. Those of Brian2 2.10 point to freed memory once
    their object is gone. It grows along its first axis.
    """

    def __init__(self, shape: Shape, dtype: DTypeLike) -> None:
        self.held = self.room = np.zeros(shape, dtype)
        self.is_exposed = False  # whether anyone has been given its values
        self.counts: np.ndarray | None = None  # while set, the array stands for counts[k] copies of each k

    @property
    def data(self) -> np.ndarray:
        self.is_exposed = True
        if self.counts is not None:
            ends, self.counts = np.cumsum(self.counts), None
            np.add.at(self.held, ends[ends < len(self.held)], 1)
            np.cumsum(self.held, out=self.held, dtype=self.held.dtype)
        return self.held

    @property
    def shape(self) -> tuple[int, ...]:
        return self.held.shape

    def take(self, values: np.ndarray) -> None:
        self.held = self.room = values
        self.is_exposed = True

    def defer(self, counts: np.ndarray) -> None:
        self.counts = counts

    def resize(self, shape: Shape) -> None:
        rows, *rest = shape if isinstance(shape, tuple) else (shape,)
        rows, old = int(np.asarray(rows).item()), self.held if self.counts is None else self.data
        if tuple(rest) != old.shape[1:]:  # a stored monitor of other elements is being restored
            self.take(np.zeros((rows, *rest), old.dtype))
            return
        if rows > len(self.room):  # doubling, because connect() grows it once for each source
            self.room = np.zeros((max(rows, 2 * len(self.room)), *rest), old.dtype)
            if self.is_exposed:
                self.room[: len(old)] = old
        elif rows < len(old):  # new room, so that a view of a trial's record outlasts restore()
            self.room = old[:rows].copy()
        self.held = self.room[:rows]

    resize_along_first = resize

    def __getitem__(self, index: Index) -> np.ndarray:
        return self.data[index]

    def __setitem__(self, index: Index, values: ArrayLike) -> None:
        self.data[index] = values

    def __len__(self) -> int:
        return len(self.held)

    def __reduce__(self) -> tuple[type, tuple[Shape, DTypeLike], np.ndarray]:
        return GrowingArray, (0, self.held.dtype), self.data

    __setstate__ = take
