"""Time-series tasks for the reservoir, always beside a persistence or majority baseline and a linear one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import compress

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from reverie_brian.engine import check_seed
from reverie_brian.engine.host.workers import in_threads
from reverie_brian.engine.simulated_model import build
from reverie_brian.errors import InputError
from reverie_brian.io.arrays import checked_series
from reverie_brian.io.series import Series
from reverie_brian.reservoir import Reservoir
from reverie_brian.reservoir.examples import indicator
from reverie_brian.reservoir.ridge import Ridge, stretches
from reverie_brian.reservoir.training import segment_means, standard_scale
from reverie_brian.rules import checked_number
from reverie_brian.tasks import future
from reverie_brian.tasks.options import Option, Options
from reverie_brian.tasks.signals import delay_line, nrmse
from reverie_brian.tasks.tuning import fall_back, tuned_settings

WASHOUT = 50  # frames
_FEWEST_HELD_OUT = 5  # frames


@dataclass(frozen=True)
class SeriesResult:
    """What `forecast` and `classify` return.

    Attributes
    ----------
    scores : DataFrame
        A row for each `model`, the reservoir first, with its `nrmse` or its `accuracy` on the held-out data.
    actual : ndarray
        The held-out targets as (frames, targets), or the held-out labels.
    predicted : dict of ndarray
        Each model's predictions of those.
    reservoir : Reservoir
        The trained reservoir.
    tuned : dict
        The settings that cross-validation chose.
    future : DataFrame or None
        With `ahead`, a row for each target's `column` and each number of frames `ahead`. It has the
        `forecast`, and the ends of its 95% interval in `low` and `high`.
    linear_columns : list of int
        The targets, by their column's number, for which the neurons were no clear help in validation. For
        those, the reservoir's readout is the linear model.
    """

    scores: pd.DataFrame
    actual: np.ndarray
    predicted: dict[str, np.ndarray]
    reservoir: Reservoir
    tuned: dict[str, float] = field(default_factory=dict)
    future: pd.DataFrame | None = None
    linear_columns: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class _Outcome:
    """What came of training one reservoir."""

    predicted: np.ndarray
    linear_columns: list[int] = field(default_factory=list)


def forecast(
    inputs: ArrayLike,
    targets: ArrayLike | None = None,
    *,
    horizon: int = 1,
    ahead: int = 0,
    test_fraction: float = 0.2,
    preset: str = "series",
    **options: Option,
) -> SeriesResult:
    """Train a reservoir to predict a time series, and score it on the last part, beside its controls.

    The controls are the same reservoir with no recurrence and with no input delays, a linear model of 20
    frames of input, and persistence, which repeats the last target that would be known.

    Parameters
    ----------
    inputs : array_like
        The series in any units, flat or as (frames, channels). At least 100 frames must be left to train on.
    targets : array_like, optional
        What to predict, with a value or a row for each frame. By default it is the inputs.
    horizon : int
        How many frames ahead to predict. With `targets` it may be 0, which infers them from the inputs.
    ahead : int
        Also forecast so many frames past the end of the series, up to 1,000.
    test_fraction : float
        The fraction of the frames, at the end, that is held out.
    preset : str
        The reservoir's preset. With `"series"`, `delay_scale` and `input_synapses` are chosen by
        cross-validation on the training part, unless they are given.
    **options
        Any other argument of `Reservoir`, such as `n_neurons`, `seed` and `target`.

    Returns
    -------
    SeriesResult
        It has each model's error in `scores`, the held-out part in `actual` and `predicted`, the trained
        `reservoir`, the settings that were `tuned`, and any forecast past the end in `future`.

    Examples
    --------
    The logistic map is a curve, which a linear model cannot follow.

    >>> import reverie_brian as rb
    >>> x = [0.3]
    >>> for _ in range(200):
    ...     x.append(4 * x[-1] * (1 - x[-1]))
    >>> small = {"n_neurons": 30, "input_delay": 0, "delay_scale": 2, "input_synapses": 1}
    >>> result = rb.forecast(x, target="numpy", **small)
    >>> result.scores.round(1)
               model  nrmse
    0      reservoir    0.0
    1  no recurrence    0.0
    2         linear    1.0
    3    persistence    1.5
    """
    all_inputs = checked_series("The input", inputs, "channels")
    horizon = checked_number("horizon", horizon, integer=True, low=1 if targets is None else 0)
    if targets is None:
        all_targets = all_inputs
    else:
        all_targets = checked_series("targets", targets, "outputs", len(all_inputs))
    ahead = checked_number("ahead", ahead, integer=True, low=0, high=future.MOST_AHEAD)

    # Row t of `given` is to predict row t of `wanted`.
    wanted = all_targets[horizon:]
    given = all_inputs[: len(wanted)]
    last_known = np.roll(all_targets, max(horizon, 1), axis=0)[horizon:]
    split = _checked_split(wanted, test_fraction)
    if ahead:
        future.check_room(len(all_inputs), split + horizon, ahead, WASHOUT)

    options = {"n_in": given.shape[1], "preset": preset, **options}
    tuned = tuned_settings(given[:split], wanted[:split], WASHOUT, options) if preset == "series" else {}
    options.update(tuned)
    taps = delay_line(_standardised(given, given[:split]))
    linear = Ridge.fit(taps[WASHOUT:split], wanted[WASHOUT:split], stretches(split - WASHOUT), apart=True)

    def train(reservoir: Reservoir) -> _Outcome:
        reservoir.fit(given[:split], wanted[:split], washout=WASHOUT)
        linear_columns = fall_back(reservoir, linear)
        return _Outcome(reservoir.predict(given[split:]), linear_columns)

    reservoir = build(Reservoir, options)
    outcomes = _with_controls(train, reservoir, options)
    predicted = {model: outcome.predicted for model, outcome in outcomes.items()}
    predicted["linear"] = linear.predict(taps[split:])
    predicted["persistence"] = last_known[split:]
    actual = wanted[split:]
    errors = [(model, nrmse(values, actual)) for model, values in predicted.items()]
    beyond = None
    if ahead:
        fresh = build(Reservoir, options)
        beyond = future.beyond_the_end(fresh, all_inputs, all_targets, split + horizon, ahead, WASHOUT)
    scores = pd.DataFrame(errors, columns=["model", "nrmse"])
    linear_columns = outcomes["reservoir"].linear_columns
    return SeriesResult(scores, actual, predicted, reservoir, tuned, beyond, linear_columns)


def _checked_split(targets: np.ndarray, test_fraction: float) -> int:
    """The first held-out frame."""
    split = round(len(targets) * (1 - _checked_fraction(test_fraction)))
    n_held_out = len(targets) - split
    if split < 2 * WASHOUT or n_held_out < _FEWEST_HELD_OUT:
        raise InputError(
            f"The series is too short. It gives {split} frames to train on and {n_held_out} to test "
            f"on, but these need {2 * WASHOUT} and {_FEWEST_HELD_OUT}."
        )
    constant = np.flatnonzero(np.ptp(targets[split:], axis=0) == 0)
    if len(constant):
        raise InputError(
            f"Target {constant[0] + 1} is constant over the held-out frames, so its error has no scale. "
            "Leave it out, with --predict or --column NAME=ignore."
        )
    return split


def classify(
    sequences: Sequence[ArrayLike],
    labels: ArrayLike,
    *,
    held_out: ArrayLike | None = None,
    test_fraction: float = 0.2,
    preset: str = "classify",
    **options: Option,
) -> SeriesResult:
    """Train a reservoir to label whole sequences, and score it on some that are held out.

    The readout takes each neuron's mean trace over each third of a sequence. Its controls are the same
    reservoir with no recurrence, a linear model of the inputs' own means over those thirds, and always
    guessing the commonest class.

    Parameters
    ----------
    sequences : list of array_like
        Each sequence in any units, flat or as (frames, channels). Their lengths may differ.
    labels : array_like
        A number or a text for each sequence. There must be at least two classes.
    held_out : array_like of bool, optional
        For each sequence, whether to test on it. By default a random part of each class is held out.
    test_fraction : float
        The size of that part, as a fraction of the class.
    preset : str
        The reservoir's preset.
    **options
        Any other argument of `Reservoir`, such as `n_neurons` and `target`. `seed` also fixes which sequences
        are held out.

    Returns
    -------
    SeriesResult
        It has each model's accuracy in `scores`, the held-out labels in `actual` and `predicted`, and the
        trained `reservoir`.

    Examples
    --------
    >>> import numpy as np
    >>> import reverie_brian as rb
    >>> ramp = np.linspace(-1, 1, 6)
    >>> noise = np.random.default_rng(0).normal(0, 0.2, (20, 6))
    >>> sequences = list(np.array([ramp, -ramp] * 10) + noise)
    >>> labels = ["up", "down"] * 10
    >>> rb.classify(sequences, labels, n_neurons=40, connection_probability=0.2, target="numpy").scores
                 model  accuracy
    0        reservoir       1.0
    1    no recurrence       1.0
    2           linear       1.0
    3  commonest class       0.5
    """
    checked = [checked_series(f"Sequence {k}", sequence, "channels") for k, sequence in enumerate(sequences)]
    members, class_list = indicator(labels, len(checked))
    classes = np.asarray(class_list)
    answers = classes[members.argmax(axis=1)]
    if held_out is None:
        held_out = _part_of_each_class(answers, test_fraction, check_seed(options.get("seed", 0)))
    is_test = np.asarray(held_out, bool)
    if is_test.shape != answers.shape or is_test.all() or not is_test.any():
        raise InputError("There must be sequences both to train on and to test on. Give more of each class.")
    is_training = ~is_test
    training = list(compress(checked, is_training))
    test = list(compress(checked, is_test))

    def train(reservoir: Reservoir) -> _Outcome:
        reservoir.fit(training, answers[is_training])
        return _Outcome(np.asarray(reservoir.predict(test)))

    options = {"n_in": checked[0].shape[1], "preset": preset, **options}
    reservoir = build(Reservoir, options)
    outcomes = _with_controls(train, reservoir, options)
    predicted = {model: outcome.predicted for model, outcome in outcomes.items()}

    frames = _standardised(np.vstack(checked), np.vstack(training))
    means = segment_means(iter([frames]), np.array([len(sequence) for sequence in checked]))
    linear = Ridge.fit(means[is_training], members[is_training], folds=np.arange(len(training)))
    predicted["linear"] = classes[linear.predict(means[is_test]).argmax(axis=1)]
    commonest = class_list[members[is_training].sum(axis=0).argmax()]
    predicted["commonest class"] = np.full(len(test), commonest)
    actual = answers[is_test]
    accuracies = [(model, np.mean(guesses == actual)) for model, guesses in predicted.items()]
    return SeriesResult(pd.DataFrame(accuracies, columns=["model", "accuracy"]), actual, predicted, reservoir)


def _part_of_each_class(labels: np.ndarray, fraction: float, seed: int) -> np.ndarray:
    """For each sequence, whether it falls in a random fraction of its class."""
    draws = pd.Series(np.random.default_rng(seed).random(len(labels)))
    quantile_in_class = draws.groupby(labels).rank(pct=True)
    return np.asarray(quantile_in_class <= _checked_fraction(fraction) + 1e-9)  # rounding must not lose one


def run_series(
    series: Series,
    *,
    predict: Sequence[str] | str = (),
    inputs: Sequence[str] | str = (),
    horizon: int | None = None,
    ahead: int = 0,
    test_fraction: float = 0.2,
    preset: str | None = None,
    **options: Option,
) -> tuple[SeriesResult, list[str]]:
    """Classify a file's labelled sequences, or forecast its series. Also names what is predicted.

    Columns named in `predict` are inferred from the others or, with a `horizon`, forecast from all.
    With none named, every column is forecast one frame ahead. `inputs` names the only columns to read.
    """
    predicted = _columns(series, predict)
    named_inputs = _columns(series, inputs)
    readable = named_inputs or list(series.values)
    if series.sequences is not None and series.labels is not None:
        if predict or ahead or horizon is not None:
            raise InputError("The file holds labelled sequences, so there is no column or horizon to choose.")
        sequences = [frames.to_numpy() for _, frames in series.values[readable].groupby(series.sequences)]
        result = classify(
            sequences,
            series.labels,
            held_out=series.held_out,
            test_fraction=test_fraction,
            preset="classify" if preset is None else preset,
            **options,
        )
        return result, ["label"]
    others = [name for name in readable if name not in predicted]
    # A target's own past is a fair input only if the prediction lies ahead of it.
    can_infer = bool(predicted and others) and set(named_inputs).isdisjoint(predicted)
    if horizon is None:
        horizon = 0 if can_infer and not ahead else 1
    if horizon == 0 and not can_infer:
        raise InputError(
            "With a horizon of 0, some columns must be predicted and only others left as inputs."
        )
    read = readable if horizon else others
    predicted = predicted or read
    result = forecast(
        series.values[read],
        series.values[predicted],
        horizon=horizon,
        ahead=ahead,
        test_fraction=test_fraction,
        preset="series" if preset is None else preset,
        **options,
    )
    return result, predicted


def _columns(series: Series, names: Sequence[str] | str) -> list[str]:
    """The columns with these names, each once."""
    listed = [names] if isinstance(names, str) else names
    return list(dict.fromkeys(series.column(name) for name in listed))


def _with_controls(
    train: Callable[[Reservoir], _Outcome], reservoir: Reservoir, options: Options
) -> dict[str, _Outcome]:
    """Train the reservoir that the options made, and the same with no recurrence and with no input delays."""
    reservoirs = {"reservoir": reservoir}
    # A control loses one of the user's matrices, which may be all that gave the size.
    same: Options = {**options, "n_neurons": reservoir.n_neurons}
    if reservoir.connection_probability or options.get("w") is not None:
        reservoirs["no recurrence"] = build(Reservoir, {**same, "connection_probability": 0, "w": None})
    if reservoir.input_delay:
        reservoirs["no delays"] = build(Reservoir, {**same, "input_delay": 0, "w_in": None})
    trained = in_threads(train, list(reservoirs.values()), reservoir.target)
    outcomes = dict(zip(reservoirs, trained, strict=True))
    # A reservoir with no recurrence is its own control.
    return {"reservoir": outcomes["reservoir"], "no recurrence": outcomes["reservoir"]} | outcomes


def _standardised(frames: np.ndarray, training: np.ndarray) -> np.ndarray:
    centre, spread = standard_scale(training)
    return np.asarray((frames - centre) / spread)


def _checked_fraction(fraction: float) -> float:
    return float(checked_number("test_fraction", fraction, positive=True, high=0.99))
