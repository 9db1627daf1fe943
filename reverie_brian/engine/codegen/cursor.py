"""A count of steps that stands still while its owner is switched off, and ignores jumps in time."""

import numpy as np


class Cursor:
    """During a run the count is its clock's step plus `offset`, so generated code need not keep it."""

    def __init__(self, position: int = 0) -> None:
        self.position, self.offset = position, 0
        self._step = np.zeros(1, np.int64)

    def follow(self, step: np.ndarray) -> int:
        """Follow this clock's step from here on, and return the offset."""
        self._step, self.offset = step, self.position - step.item()
        return self.offset

    def stop_following(self) -> None:
        self.position = self._step.item() + self.offset

    def now(self) -> int:
        return int(self._step.item()) + self.offset
