"""A growing array that takes no memory until it is written."""

import numpy as np
from numpy.typing import DTypeLike


class GrowingArray:
    """Stands in for Brian2's dynamic array, which fills every element as it grows."""

    def __init__(self, size: int, dtype: DTypeLike) -> None:
        self.held = self.room = np.zeros(size, dtype)
        self.counts: np.ndarray | None = None  # while set, the array stands for counts[k] copies of each k

    @property
    def data(self) -> np.ndarray:
        if self.counts is not None:
            ends, self.counts = np.cumsum(self.counts), None
            np.add.at(self.held, ends[ends < len(self.held)], 1)
            np.cumsum(self.held, out=self.held, dtype=self.held.dtype)
        return self.held

    def take(self, values: np.ndarray) -> None:
        self.held = self.room = values

    def defer(self, counts: np.ndarray) -> None:
        self.counts = counts

    def resize(self, size: int) -> None:
        old = self.data
        if size > len(self.room):  # doubling, because connect() grows it once for each source
            self.room = np.zeros(max(size, 2 * len(self.room)), old.dtype)
            self.room[: len(old)] = old
        old[size:] = 0
        self.held = self.room[:size]

    def __getitem__(self, index: object) -> np.ndarray:
        return np.asarray(self.data[index])  # type: ignore[call-overload]

    def __setitem__(self, index: object, values: object) -> None:
        self.data[index] = values  # type: ignore[call-overload]

    def __len__(self) -> int:
        return len(self.held)
