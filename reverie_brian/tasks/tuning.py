"""Choose a series reservoir's input wiring and its readout by cross-validation, on training frames alone."""

from typing import Any

import numpy as np

from reverie_brian.engine import choose_target
from reverie_brian.engine.host.workers import in_threads
from reverie_brian.reservoir import Reservoir
from reverie_brian.reservoir.driver import DIRECT
from reverie_brian.reservoir.ridge import Ridge
from reverie_brian.reservoir.training import standard_scale

# Each setting is tried in turn, with the best of the earlier ones.
CHOICES: dict[str, tuple[float, ...]] = {"delay_scale": (2, 4, 8, 16), "input_synapses": (3, 12)}
_NEURONS, _FRAMES = 400, 4000  # the trials are small, so that tuning takes only seconds
_CLEARLY_BETTER = 0.9  # times the linear model's squared error


def fall_back(reservoir: Reservoir, linear: Ridge) -> list[int]:
    """Give a fitted readout the linear model's weights for each target on which it is not clearly better.

    A small lead in validation seldom lasts once a series drifts. The result lists those targets.
    """
    n_taps = len(linear.weights) // reservoir.n_in
    if reservoir.readout is None or reservoir.input_delay + 1 < n_taps:
        return []
    ridge = reservoir.readout.ridge
    columns = np.flatnonzero(ridge.errors > _CLEARLY_BETTER * linear.errors)
    # The linear model has each input's frames together, the oldest first.
    by_delay = (
        linear.weights.reshape(reservoir.n_in, n_taps, -1)[:, ::-1]
        .swapaxes(0, 1)
        .reshape(linear.weights.shape)
    )
    first = len(ridge.weights) - reservoir.n_in * (reservoir.input_delay + 1)
    ridge.weights[:, columns] = 0
    ridge.weights[first : first + len(by_delay), columns] = by_delay[:, columns] / DIRECT
    ridge.intercept[columns] = linear.intercept[columns]
    return list(map(int, columns))


def tuned_settings(
    inputs: np.ndarray, targets: np.ndarray, washout: int, options: dict[str, Any]
) -> dict[str, float]:
    """The best values for those of CHOICES that `options` leave open."""
    if any(options.get(name) is not None for name in ("w", "w_in", "w_out")):
        return {}
    target = choose_target(options.get("target"))
    _, spread = standard_scale(targets)
    scaled = targets / spread  # each counts alike

    def small(settings: dict[str, float]) -> Reservoir:
        changed: dict[str, Any] = {**options, **settings, "n_neurons": _NEURONS, "target": target}
        return Reservoir(**changed)

    def error(reservoir: Reservoir) -> float:
        readout = reservoir.fit(inputs[-_FRAMES:], scaled[-_FRAMES:], washout=washout).readout
        return readout.ridge.validation_error if readout else np.inf

    best, lowest = dict[str, float](), np.inf
    for name in [name for name in CHOICES if name not in options]:
        trials = [best | {name: value} for value in CHOICES[name]]
        errors = in_threads(error, list(map(small, trials)), target)
        for trial, found in zip(trials, errors, strict=True):
            if found < lowest:
                best, lowest = trial, found
    return best
