"""Time-series tasks for the reservoir, always beside a persistence or majority baseline and a linear one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from reverie_brian.engine.host.workers import in_threads
from reverie_brian.errors import InputError
from reverie_brian.io.arrays import checked_series
from reverie_brian.io.series import Series
from reverie_brian.reservoir import Reservoir
from reverie_brian.reservoir.ridge import Ridge, stretches
from reverie_brian.reservoir.training import indicator, segment_means, standard_scale
from reverie_brian.rules import checked_number
from reverie_brian.tasks import future
from reverie_brian.tasks.tuning import fall_back, tuned_settings

WASHOUT, DELAY_LINE = 50, 20  # frames


def narma10(frames: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Uniform inputs, and the tenth-order series of Atiya and Parlos 2000 that each one leads to."""
    rng = np.random.default_rng(seed)
    while True:
        u, y = rng.uniform(0, 0.5, frames + 100), np.zeros(frames + 101)
        for t in range(9, frames + 100):
            y[t + 1] = min(
                0.3 * y[t] + 0.05 * y[t] * y[t - 9 : t + 1].sum() + 1.5 * u[t - 9] * u[t] + 0.1, 10
            )
        if y.max() < 10:  # now and then the recurrence diverges, and is drawn again
            return u[100:], y[101:]


def nrmse(predicted: np.ndarray, actual: np.ndarray) -> float:
    """The root-mean-square error over the standard deviation, averaged over any columns."""
    return float(np.mean(np.sqrt(np.mean(np.square(predicted - actual), axis=0)) / np.std(actual, axis=0)))


def delay_line(inputs: np.ndarray, taps: int = DELAY_LINE) -> np.ndarray:
    """Each frame's inputs beside those of the frames before it."""
    columns = inputs.reshape(len(inputs), -1)
    padded = np.vstack([np.tile(columns[0], (taps - 1, 1)), columns])
    return np.lib.stride_tricks.sliding_window_view(padded, taps, axis=0).reshape(len(inputs), -1)


@dataclass(frozen=True)
class SeriesResult:
    scores: pd.DataFrame  # a row for each model
    actual: np.ndarray  # the held-out targets or labels
    predicted: dict[str, np.ndarray]
    reservoir: Reservoir
    tuned: dict[str, float] = field(default_factory=dict)  # the settings that cross-validation chose
    future: pd.DataFrame | None = None  # column, ahead, forecast, low, high
    linear_columns: list[int] = field(
        default_factory=list
    )  # the targets for which the readout is the linear model


def forecast(
    inputs: Any,
    targets: Any = None,
    *,
    horizon: int = 1,
    ahead: int = 0,
    test_fraction: float = 0.2,
    preset: str = "series",
    **options: Any,
) -> SeriesResult:
    """Predict the targets (by default the inputs) `horizon` frames ahead, and score the last part.

    Persistence repeats the last target that would be known. The linear model reads 20 frames of input.
    `ahead` also forecasts so many frames past the end. `options` go to `Reservoir`. With the preset `series`,
    the input wiring that they leave open is chosen on the training part.
    """
    inputs = checked_series("The input", inputs, "channels")
    horizon = checked_number("horizon", horizon, integer=True, low=1 if targets is None else 0)
    targets = inputs if targets is None else checked_series("targets", targets, "outputs", len(inputs))
    ahead = checked_number("ahead", ahead, integer=True, low=0, high=future.MOST_AHEAD)
    whole = inputs, targets
    known = np.roll(targets, max(horizon, 1), axis=0)[horizon:]
    inputs, targets = inputs[: max(len(inputs) - horizon, 0)], targets[horizon:]
    split = round(len(inputs) * (1 - _checked_fraction(test_fraction)))
    if split < 2 * WASHOUT or len(inputs) - split < 5:
        raise InputError(
            f"The series is too short. It gives {split} frames to train on and {len(inputs) - split} to test "
            f"on, but these need {2 * WASHOUT} and 5."
        )
    if len(constant := np.flatnonzero(np.ptp(targets[split:], axis=0) == 0)):
        raise InputError(
            f"Target {constant[0] + 1} is constant over the held-out frames, so its error has no scale. "
            "Leave it out, with --predict or --column NAME=ignore."
        )

    if ahead:
        future.check_room(len(whole[0]), split + horizon, ahead, WASHOUT)
    options = {"n_in": inputs.shape[1], "preset": preset, **options}
    tuned = tuned_settings(inputs[:split], targets[:split], WASHOUT, options) if preset == "series" else {}
    options |= tuned

    taps = delay_line(_standardised(inputs, inputs[:split]))
    linear = Ridge.fit(taps[WASHOUT:split], targets[WASHOUT:split], stretches(split - WASHOUT), apart=True)
    fallen_back: dict[Reservoir, list[int]] = {}

    def trained(reservoir: Reservoir) -> np.ndarray:
        fallen_back[reservoir] = fall_back(
            reservoir.fit(inputs[:split], targets[:split], washout=WASHOUT), linear
        )
        return reservoir.predict(inputs[split:])

    reservoir, predicted = _with_control(trained, options)
    predicted |= {"linear": linear.predict(taps[split:]), "persistence": known[split:]}
    scores = pd.DataFrame(
        [(name, nrmse(y, targets[split:])) for name, y in predicted.items()], columns=["model", "nrmse"]
    )
    beyond = (
        future.beyond_the_end(Reservoir(**options), *whole, split + horizon, ahead, WASHOUT)
        if ahead
        else None
    )
    return SeriesResult(scores, targets[split:], predicted, reservoir, tuned, beyond, fallen_back[reservoir])


def classify(
    sequences: Sequence[Any],
    labels: Any,
    *,
    held_out: Any = None,
    test_fraction: float = 0.2,
    preset: str = "classify",
    **options: Any,
) -> SeriesResult:
    """Learn the labels of (frames, channels) sequences, and score those held out (a part of each class).

    The linear model reads the inputs' own means over the same segments. `options` go to `Reservoir`.
    """
    sequences = [
        checked_series(f"Sequence {k}", sequence, "channels") for k, sequence in enumerate(sequences)
    ]
    members, classes = indicator(labels, len(sequences))
    labels = np.asarray(classes)[members.argmax(axis=1)]
    if held_out is None:
        order = pd.Series(np.random.default_rng(options.get("seed", 0)).random(len(labels))).groupby(labels)
        held_out = order.rank(pct=True) <= _checked_fraction(test_fraction) + 1e-9
    held_out = np.asarray(held_out, bool)
    if held_out.shape != labels.shape or held_out.all() or not held_out.any():
        raise InputError("There must be sequences both to train on and to test on. Give more of each class.")
    train, test = ([sequences[k] for k in np.flatnonzero(part)] for part in (~held_out, held_out))

    def trained(reservoir: Reservoir) -> np.ndarray:
        return reservoir.fit(train, labels[~held_out]).predict(test)

    reservoir, predicted = _with_control(
        trained, {"n_in": sequences[0].shape[1], "preset": preset, **options}
    )
    frames = _standardised(np.vstack(sequences), np.vstack(train))
    means = segment_means(iter([frames]), np.array(list(map(len, sequences))))
    linear = Ridge.fit(means[~held_out], members[~held_out], np.arange(len(train)))
    predicted["linear"] = np.asarray(classes)[linear.predict(means[held_out]).argmax(axis=1)]
    predicted["commonest class"] = np.full(len(test), classes[members[~held_out].sum(axis=0).argmax()])
    scores = pd.DataFrame(
        [(n, np.mean(y == labels[held_out])) for n, y in predicted.items()], columns=["model", "accuracy"]
    )
    return SeriesResult(scores, labels[held_out], predicted, reservoir)


def run_series(
    series: Series,
    *,
    predict: Sequence[str] | str = (),
    inputs: Sequence[str] | str = (),
    horizon: int | None = None,
    ahead: int = 0,
    **options: Any,
) -> tuple[SeriesResult, list[str]]:
    """Classify a file's labelled sequences, or forecast its series. Also names what is predicted.

    Columns named in `predict` are inferred from the others or, with a `horizon`, forecast from all.
    With none named, every column is forecast one frame ahead. `inputs` names the only columns to read.
    """
    names, read = (
        list(dict.fromkeys(map(series.column, [own] if isinstance(own, str) else own)))
        for own in (predict, inputs)
    )
    if series.sequences is not None:
        if predict or ahead or horizon is not None:
            raise InputError("The file holds labelled sequences, so there is no column or horizon to choose.")
        sequences = [
            frames.to_numpy()
            for _, frames in series.values[read or list(series.values)].groupby(series.sequences)
        ]
        return classify(sequences, series.labels, held_out=series.held_out, **options), ["label"]
    others = [name for name in read or series.values if name not in names]
    # A target's own past is a fair input only if the prediction lies ahead of it.
    can_infer = bool(names and others) and set(read).isdisjoint(names)
    if horizon is None:
        horizon = 0 if can_infer and not ahead else 1
    if horizon == 0 and not can_infer:
        raise InputError(
            "With a horizon of 0, some columns must be predicted and only others left as inputs."
        )
    read = (read or list(series.values)) if horizon else others
    names = names or read
    return forecast(series.values[read], series.values[names], horizon=horizon, ahead=ahead, **options), names


def _with_control(
    trained: Callable[[Reservoir], np.ndarray], options: dict[str, Any]
) -> tuple[Reservoir, dict[str, np.ndarray]]:
    """The reservoir, and its predictions beside those with no recurrence, and with no input delays."""
    reservoir = Reservoir(**options)
    reservoirs = {"reservoir": reservoir}

    def control(**changes: Any) -> Reservoir:
        return Reservoir(**options | changes)

    if reservoir.connection_probability or options.get("w") is not None:
        reservoirs["no recurrence"] = control(connection_probability=0, w=None)
    if reservoir.input_delay:
        reservoirs["no delays"] = control(input_delay=0, w_in=None)
    found = dict(
        zip(reservoirs, in_threads(trained, list(reservoirs.values()), reservoir.target), strict=True)
    )
    return reservoir, {"reservoir": found["reservoir"], "no recurrence": found["reservoir"]} | found


def _standardised(frames: np.ndarray, training: np.ndarray) -> np.ndarray:
    centre, spread = standard_scale(training)
    return np.asarray((frames - centre) / spread)


def _checked_fraction(fraction: float) -> float:
    return float(checked_number("test_fraction", fraction, positive=True, high=0.99))
