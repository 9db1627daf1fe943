"""A ridge readout of the traces: for a time series, or for the classes of whole sequences."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self, TypedDict

import numpy as np

from reverie_brian.engine import require_memory
from reverie_brian.errors import InputError
from reverie_brian.io.archive import Archive
from reverie_brian.io.arrays import checked_series
from reverie_brian.reservoir.boundaries import places_in_sequences, starts_of
from reverie_brian.reservoir.examples import (
    Data,
    Examples,
    Label,
    are_trials,
    holds_sequences,
    items_of,
    joined,
)
from reverie_brian.reservoir.ridge import Ridge, stretches

MAX_FEATURES = 4096  # a larger reservoir is read at a random sample of its neurons
SEGMENTS = 3  # a sequence's features are the mean traces over each of so many equal parts

# From frames and the lengths of any sequences in them, what is read in each frame, some frames at a time.
type Tracer = Callable[[np.ndarray, np.ndarray | None], Iterator[np.ndarray]]


class ReadoutHeader(TypedDict):
    """What a saved file holds of a trained readout, besides its arrays."""

    classes: list[Label] | None
    flat: bool
    penalty: float
    error: float


@dataclass(frozen=True)
class TrainedReadout:
    """Inputs are standardised with the training data's mean and deviation, so their units do not matter."""

    centre: np.ndarray
    spread: np.ndarray
    ridge: Ridge
    classes: list[Label] | None
    flat: bool  # whether the targets were one flat array

    @classmethod
    def fit(cls, tracer: Tracer, examples: Examples) -> Self:
        centre, spread = standard_scale(examples.frames)
        parts = tracer((examples.frames - centre) / spread, examples.lengths)
        if examples.classes is not None and examples.lengths is not None:
            features = segment_means(parts, examples.lengths)
            ridge = Ridge.fit(features, examples.wanted, folds=np.arange(len(features)))
        else:
            features = np.vstack(list(parts))[examples.kept]
            ridge = Ridge.fit(features, examples.wanted, folds=stretches(len(features)), apart=True)
        return cls(centre, spread, ridge, examples.classes, examples.is_flat)

    def predict(self, tracer: Tracer, inputs: Data) -> np.ndarray | list[np.ndarray]:
        n_in = len(self.centre)
        if self.classes is not None:
            if not holds_sequences(inputs):
                raise InputError("This readout classifies sequences. Give a list of (frames, n_in) arrays.")
            frames, lengths = joined(items_of(inputs), n_in)
            features = segment_means(tracer(self._standardised(frames), lengths), lengths)
            return np.asarray(self.classes)[self.ridge.predict(features).argmax(axis=1)]
        if are_trials(inputs, n_in):
            frames, lengths = joined(items_of(inputs), n_in)
            return np.split(self._outputs(tracer, frames, lengths), np.cumsum(lengths)[:-1])
        return self._outputs(tracer, checked_series("The input", inputs, n_in), None)

    def stored(self) -> tuple[ReadoutHeader, dict[str, np.ndarray]]:
        ridge = self.ridge
        header = ReadoutHeader(
            classes=self.classes, flat=self.flat, penalty=ridge.penalty, error=ridge.validation_error
        )
        arrays = {"centre": self.centre, "spread": self.spread}
        return header, arrays | {"ridge": ridge.weights, "intercept": ridge.intercept}

    @classmethod
    def restored(cls, archive: Archive) -> Self:
        header = archive.entry("readout", dict)
        ridge = Ridge(archive.array("ridge"), archive.array("intercept"), header["penalty"], header["error"])
        return cls(archive.array("centre"), archive.array("spread"), ridge, header["classes"], header["flat"])

    def _standardised(self, frames: np.ndarray) -> np.ndarray:
        return np.asarray((frames - self.centre) / self.spread)

    def _outputs(self, tracer: Tracer, frames: np.ndarray, lengths: np.ndarray | None) -> np.ndarray:
        parts = [self.ridge.predict(features) for features in tracer(self._standardised(frames), lengths)]
        outputs = np.vstack(parts) if parts else np.zeros((0, len(self.ridge.intercept)))
        return outputs[:, 0] if self.flat else outputs


def check_room_to_fit(examples: Examples, n_features: int) -> None:
    rows = len(examples.frames) if examples.classes is None else SEGMENTS * len(examples.wanted)
    require_memory(32 * rows * n_features, "This fit")


def standard_scale(frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each channel's mean and standard deviation, which is taken as 1 if the channel is constant."""
    return frames.mean(axis=0), np.where(np.ptp(frames, axis=0) > 0, frames.std(axis=0), 1)


def segment_means(parts: Iterator[np.ndarray], lengths: np.ndarray) -> np.ndarray:
    """Each sequence's mean over each of its segments, from its frames in any number of parts."""
    from scipy.sparse import csc_array

    owner = np.repeat(np.arange(len(lengths)), lengths)  # each frame's sequence
    place = places_in_sequences(starts_of(lengths))
    # A frame counts towards a segment by how much of the segment's time it covers.
    segments = np.arange(SEGMENTS)
    begins = SEGMENTS * place / lengths[owner]
    ends = SEGMENTS * (place + 1) / lengths[owner]
    from_segment_to_begin = begins[:, None] - segments
    from_segment_to_end = ends[:, None] - segments
    covered = from_segment_to_end.clip(0, 1) - from_segment_to_begin.clip(0, 1)
    # `shares` has a row for each segment of each sequence, and a column for each frame.
    rows = SEGMENTS * owner[:, None] + segments
    shares = csc_array((covered.ravel(), rows.ravel(), SEGMENTS * np.arange(len(owner) + 1)))
    total = 0.0
    done = 0
    for part in parts:
        total += shares[:, done : done + len(part)] @ part
        done += len(part)
    return np.reshape(total, (len(lengths), -1))
