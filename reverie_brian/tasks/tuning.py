"""Choose a series reservoir's input wiring and its readout by cross-validation, on training frames alone."""

import numpy as np

from reverie_brian.engine.host.workers import in_threads
from reverie_brian.engine.simulated_model import build
from reverie_brian.reservoir import Reservoir
from reverie_brian.reservoir.driver import DIRECT
from reverie_brian.reservoir.ridge import Ridge
from reverie_brian.reservoir.training import standard_scale
from reverie_brian.tasks.options import Options

# Each setting is tried in turn, with the best of the earlier ones.
CHOICES: dict[str, tuple[float, ...]] = {"delay_scale": (2, 4, 8, 16), "input_synapses": (3, 12)}
# The trials are small, so that tuning takes only seconds.
_NEURONS = 400
_FRAMES = 4000
_CLEARLY_BETTER = 0.9  # times the linear model's squared error


def fall_back(reservoir: Reservoir, linear: Ridge) -> list[int]:
    """Give a fitted readout the linear model's weights for each target on which it is not clearly better.

    A small lead in validation seldom lasts once a series drifts. The result lists those targets.
    """
    n_taps = len(linear.weights) // reservoir.n_in
    if reservoir.readout is None or reservoir.input_delay + 1 < n_taps:
        return []
    ridge = reservoir.readout.ridge
    if ridge.target_errors is None or linear.target_errors is None:
        raise ValueError("A loaded readout has no validation errors to compare.")
    columns = np.flatnonzero(ridge.target_errors > _CLEARLY_BETTER * linear.target_errors)
    # The linear model has each input's frames together, the oldest first.
    by_input = linear.weights.reshape(reservoir.n_in, n_taps, -1)
    newest_first = np.flip(by_input, axis=1)
    # The readout's last features are the delayed inputs: all with no delay, then all of one frame ago.
    by_delay = newest_first.swapaxes(0, 1).reshape(linear.weights.shape)
    first = len(ridge.weights) - reservoir.n_in * (reservoir.input_delay + 1)
    ridge.weights[:, columns] = 0
    ridge.weights[first : first + len(by_delay), columns] = by_delay[:, columns] / DIRECT
    ridge.intercept[columns] = linear.intercept[columns]
    return columns.tolist()


def tuned_settings(
    inputs: np.ndarray, targets: np.ndarray, washout: int, options: Options
) -> dict[str, float]:
    """The best values for those of CHOICES that `options` leave open."""
    if any(options.get(name) is not None for name in ("w", "w_in", "w_out")):
        return {}
    _, spread = standard_scale(targets)
    scaled = targets / spread  # each counts alike

    def validation_error(reservoir: Reservoir) -> float:
        readout = reservoir.fit(inputs[-_FRAMES:], scaled[-_FRAMES:], washout=washout).readout
        return readout.ridge.validation_error if readout else np.inf

    best: dict[str, float] = {}
    lowest = np.inf
    for name, choices in CHOICES.items():
        if name in options:
            continue
        trials = [best | {name: value} for value in choices]
        reservoirs = [build(Reservoir, {**options, **trial, "n_neurons": _NEURONS}) for trial in trials]
        errors = in_threads(validation_error, reservoirs, reservoirs[0].target)
        for trial, error in zip(trials, errors, strict=True):
            if error < lowest:
                best = trial
                lowest = error
    return best
