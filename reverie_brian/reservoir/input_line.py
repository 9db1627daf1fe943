"""The inputs' recent past, from which each delayed synapse takes its value."""

import numpy as np

from reverie_brian.engine import require_memory


class InputLine:
    """Brian2's delays postpone an event and not a value, so each tick's inputs are kept here."""

    def __init__(self, n_in: int, frames: int, ticks_per_frame: int, dtype: np.dtype) -> None:
        require_memory(frames * ticks_per_frame * n_in * dtype.itemsize, "The input delays")
        self.past = np.zeros((frames * ticks_per_frame, n_in), dtype)
        self._delays = ticks_per_frame * np.arange(frames + 1)

    def taps(self, inputs: np.ndarray, ages: np.ndarray | None = None) -> np.ndarray:
        """For each tick, every input at every delay. `ages` are the ticks since each one's trial began."""
        if not len(self.past):
            return inputs
        require_memory(2 * inputs.nbytes * len(self._delays), "The delayed inputs")
        rows = len(self.past) + np.arange(len(inputs))[:, None] - self._delays
        found = np.vstack([self.past, inputs]).take(rows, axis=0)
        if ages is not None:
            found[ages[:, None] < self._delays] = 0
        return found.reshape(len(inputs), found.shape[1] * found.shape[2])

    def advance(self, inputs: np.ndarray) -> None:
        """Add these ticks to the past, and drop as many of the oldest."""
        depth = len(self.past)
        if depth:
            self.past[:] = np.vstack([self.past, inputs[-depth:]])[-depth:]
