"""The data for a trained readout, checked: one series, trials of a series, or labelled sequences."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from reverie_brian.errors import InputError
from reverie_brian.io.arrays import checked_series
from reverie_brian.reservoir.boundaries import places_in_sequences, starts_of

type Data = ArrayLike | Sequence[ArrayLike]  # one array, or one for each sequence
type Label = bool | int | float | str

_FEWEST_FRAMES = 10


@dataclass(frozen=True)
class Examples:
    frames: np.ndarray  # the inputs of all the sequences, end to end
    lengths: np.ndarray | None  # of the sequences, or None for one series
    wanted: np.ndarray  # a row for each kept frame or, if there are classes, for each sequence
    kept: np.ndarray | slice  # which frames or sequences those are
    is_flat: bool  # whether the targets were flat arrays, as the predictions will then be
    classes: list[Label] | None = None


def checked_examples(inputs: Data, targets: Data, n_in: int, washout: int) -> Examples:
    """Tell which of the three kinds of data these are."""
    if are_trials(inputs, n_in) and _holds_arrays(targets):
        return _trials(items_of(inputs), items_of(targets), n_in, washout)
    if holds_sequences(inputs):
        frames, lengths = joined(items_of(inputs), n_in)
        members, classes = indicator(targets, len(lengths))
        return Examples(frames, lengths, members, slice(None), is_flat=True, classes=classes)
    frames = checked_series("The input", inputs, n_in)
    wanted = checked_series("targets", targets, "outputs", len(frames))
    if len(frames) - washout < _FEWEST_FRAMES:
        raise InputError(f"fit needs at least {_FEWEST_FRAMES} frames after the washout of {washout}.")
    kept = slice(washout, None)
    return Examples(frames, None, wanted[kept], kept, is_flat=np.asarray(targets).ndim == 1)


def _trials(inputs: list[ArrayLike], targets: list[ArrayLike], n_in: int, washout: int) -> Examples:
    if len(inputs) != len(targets):
        raise InputError(f"There are {len(inputs)} trials, but targets for {len(targets)}.")
    frames, lengths = joined(inputs, n_in)
    n_out = checked_series("The targets of trial 0", targets[0], "outputs").shape[1]
    wanted = [
        checked_series(f"The targets of trial {k}", own, n_out, int(lengths[k]))
        for k, own in enumerate(targets)
    ]
    kept = places_in_sequences(starts_of(lengths)) >= washout
    if kept.sum() < _FEWEST_FRAMES or lengths.min() <= washout:
        raise InputError(
            f"fit leaves out the first {washout} frames of each trial, which must all be longer, "
            f"and needs {_FEWEST_FRAMES} more in all. The shortest has {lengths.min()}. "
            "Pass a smaller washout."
        )
    return Examples(frames, lengths, np.vstack(wanted)[kept], kept, is_flat=np.ndim(targets[0]) == 1)


def items_of(data: Data) -> list[ArrayLike]:
    """What a loop over it gives, which is nothing for a single number."""
    return list(data) if isinstance(data, Iterable) and np.iterable(data) else []


def holds_sequences(inputs: Data) -> bool:
    """Whether its first item is a table of frames."""
    if not isinstance(inputs, Iterable):
        return False
    try:
        return np.ndim(next(iter(inputs))) == 2
    except (TypeError, ValueError, StopIteration):  # a scalar array, ragged rows, or no items
        return False


def are_trials(inputs: Data, n_in: int) -> bool:
    """With one input, a trial may be flat. A row of one series then has just one number."""
    if holds_sequences(inputs):
        return True
    return n_in == 1 and isinstance(inputs, list | tuple) and any(np.size(own) > 1 for own in inputs)


def _holds_arrays(data: Data) -> bool:
    return any(np.ndim(item) > 0 for item in items_of(data))


def joined(sequences: Iterable[ArrayLike], n_in: int) -> tuple[np.ndarray, np.ndarray]:
    """Their frames end to end, and their lengths."""
    checked = [checked_series(f"Sequence {k}", sequence, n_in) for k, sequence in enumerate(sequences)]
    lengths = np.array([len(sequence) for sequence in checked])
    if not lengths.all():
        raise InputError(f"Sequence {lengths.argmin()} is empty.")
    return np.vstack(checked), lengths


def indicator(labels: Data, count: int) -> tuple[np.ndarray, list[Label]]:
    """A column of zeros and ones for each class, and the classes."""
    if _holds_arrays(labels):
        raise InputError(
            "Classifying takes one label for each sequence. For a target in each frame, use fit()."
        )
    given = np.asarray(labels)
    if given.dtype.kind not in "biuf":
        given = given.astype(str)
    has_gaps = given.dtype.kind == "f" and np.isnan(given).any()
    if given.shape != (count,) or has_gaps:
        raise InputError(f"There are {count} sequences, so there must be {count} labels, with none missing.")
    classes, numbers = np.unique(given, return_inverse=True)
    if len(classes) < 2:
        raise InputError("Classifying needs at least two classes.")
    return np.eye(len(classes))[numbers], classes.tolist()
