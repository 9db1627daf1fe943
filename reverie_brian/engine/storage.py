"""The arrays of synapses and monitors, which are held compactly until somebody looks at them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from brian2.core.variables import ArrayVariable, DynamicArrayVariable, Variable
from numpy.typing import ArrayLike, DTypeLike

Shape = int | tuple[int, ...]
BATCH = 1 << 16
_WORTH_SHRINKING = 10_000  # synapses
Index = int | slice | np.ndarray | tuple[int | slice, ...]


@dataclass(frozen=True)
class Uniform:
    """One value for every element."""

    value: np.ndarray

    def write_out(self, zeros: np.ndarray) -> None:
        if any(self.value.tobytes()):  # zeros that nobody writes take no memory
            zeros[...] = self.value


@dataclass(frozen=True)
class Runs:
    """`counts[k]` copies of each k in turn."""

    counts: np.ndarray

    def write_out(self, zeros: np.ndarray) -> None:
        ends = np.cumsum(self.counts)
        np.add.at(zeros, ends[ends < len(zeros)], 1)
        np.cumsum(zeros, out=zeros, dtype=zeros.dtype)


@dataclass(frozen=True)
class Narrow:
    """The values in a smaller type."""

    values: np.ndarray

    def write_out(self, zeros: np.ndarray) -> None:
        zeros[:] = self.values


Compact = Uniform | Runs | Narrow


def is_fixed(variable: ArrayVariable) -> bool:
    """Whether only Brian2's own set-up changes it, and only through the device."""
    return bool(variable.read_only and variable.constant)


def is_time_step(variable: object) -> bool:
    return isinstance(variable, ArrayVariable) and variable.name == "dt" and is_fixed(variable)


def aligned_zeros(size: int, dtype: DTypeLike) -> np.ndarray:
    """An array that begins on a cache line, so that no vector straddles two, with spare elements after it."""
    room = np.zeros(size + 80, dtype)
    first = -room.ctypes.data % 64 // room.itemsize
    return room[first : first + size]


def is_growing(variable: Variable) -> bool:
    """Whether it is a dynamic array of one of our devices."""
    return isinstance(variable, DynamicArrayVariable) and isinstance(
        variable.device.arrays.get(variable), GrowingArray
    )


def expect(variable: ArrayVariable, rows: int) -> None:
    if is_growing(variable):
        variable.device.arrays[variable].expected = rows


def compact_form(variable: ArrayVariable) -> Compact | None:
    """How a dynamic array is held, if that is not as a plain array."""
    return variable.device.arrays[variable].compact if is_growing(variable) else None


def same_everywhere(variable: ArrayVariable) -> np.ndarray | None:
    """Its one value, in an array of one, if a dynamic array is held as that."""
    form = compact_form(variable)
    return form.value if isinstance(form, Uniform) else None


def as_indices(variable: ArrayVariable) -> np.ndarray:
    """The values of `_synaptic_post`, say, in whichever integer type they are held."""
    form = compact_form(variable)
    return form.values if isinstance(form, Narrow) else variable.get_value()


def shrink_indices(sources: ArrayVariable, targets: ArrayVariable) -> None:
    """Hold a synapse object's arrays of neurons compactly. They are read-only, so old views stay right."""
    if not (is_growing(sources) and is_growing(targets)) or sources.size < _WORTH_SHRINKING:
        return
    first, second = (variable.device.arrays[variable] for variable in (sources, targets))
    if first.compact is None and is_ascending(first.held):
        edges = np.arange(first.held[-1] + 2, dtype=first.held.dtype)
        first.hold(Runs(np.diff(np.searchsorted(first.held, edges))))
    for stored in (first, second):
        if stored.compact is None and stored.held.max() < 2**16:
            stored.hold(Narrow(stored.held.astype(np.uint16)))


def is_ascending(values: np.ndarray) -> bool:
    return all(np.all(part[1:] >= part[:-1]) for part in overlapping_batches(values))


def tally(values: np.ndarray, size: int) -> np.ndarray:
    """How often each number below `size` occurs."""
    counts, step = np.zeros(size, np.int64), max(BATCH, 4 * size)
    for first in range(0, len(values), step):
        counts += np.bincount(values[first : first + step], minlength=size)
    return counts


def overlapping_batches(values: np.ndarray) -> Iterator[np.ndarray]:
    """Each ends with the next one's first value. Temporary arrays of their size stay in the cache."""
    for first in range(0, len(values), BATCH):
        yield values[first : first + BATCH + 1]


class GrowingArray:
    """Stands in for Brian2's dynamic arrays, which fill every element as they grow.

    It also keeps a view valid for as long as the view lives. Those of Brian2 2.10 point to freed memory once
    their object is gone. It grows along its first axis.
    """

    def __init__(self, shape: Shape, dtype: DTypeLike) -> None:
        self.held = self.room = np.zeros(shape, dtype)
        self.expected = 0  # rows, for which room is made the next time that it grows
        self.compact: Compact | None = Uniform(np.zeros(1, dtype))  # while set, `held` is untouched zeros

    @property
    def data(self) -> np.ndarray:
        if self.compact is not None:
            self.compact.write_out(self.held)
            self.compact = None
        return self.held

    @property
    def shape(self) -> tuple[int, ...]:
        return self.held.shape

    def take(self, values: np.ndarray) -> None:
        self.held = self.room = values
        self.compact = None

    def hold(self, compact: Compact) -> None:
        """Let go of the plain array, of which nobody may have a view that is to follow later changes."""
        if self.compact is None:
            self.held = self.room = np.zeros(self.held.shape, self.held.dtype)
        self.compact = compact

    def fill(self, value: ArrayLike) -> bool:
        """Give all elements one value, if that can be done without writing them."""
        if np.ndim(value) or not (isinstance(self.compact, Uniform) or not self.held.size):
            return False
        one = np.zeros(1, self.held.dtype)
        one[:] = value
        self.compact = Uniform(one) if self.held.size else self.compact
        return True

    def resize(self, shape: Shape) -> None:
        rows, *rest = shape if isinstance(shape, tuple) else (shape,)
        rows = int(np.asarray(rows).item())
        if (rows, *rest) == self.held.shape:
            return
        is_zero = isinstance(self.compact, Uniform) and not any(self.compact.value.tobytes())
        if not len(self.held):  # no view can show any of it
            self.held = self.room = self.room[:0].copy()
            self.compact, is_zero = Uniform(np.zeros(1, self.held.dtype)), True
        old = self.held if is_zero else self.data
        if tuple(rest) != old.shape[1:]:  # a stored monitor of other elements is being restored
            self.take(np.zeros((rows, *rest), old.dtype))
            return
        if rows > len(self.room):  # doubling, because connect() grows it once for each source
            self.room = np.zeros((max(rows, 2 * len(self.room), self.expected), *rest), old.dtype)
            self.expected = 0
            if not is_zero:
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
