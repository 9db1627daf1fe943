"""Sequences that are laid end to end in one array: where each begins, and each element's place in its own."""

import numpy as np


def starts_of(lengths: np.ndarray) -> np.ndarray:
    """For each element, whether it is the first of its sequence. No length may be 0."""
    starts = np.zeros(lengths.sum(), bool)
    starts[np.cumsum(lengths) - lengths] = True
    return starts


def places_in_sequences(starts: np.ndarray) -> np.ndarray:
    """For each element, how many come before it in its own sequence."""
    indices = np.arange(len(starts))
    latest_start = np.maximum.accumulate(np.where(starts, indices, 0))
    return np.asarray(indices - latest_start)
