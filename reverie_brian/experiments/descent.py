"""Levenberg and Marquardt's least squares in the unit cube, for many starting points at once.

SciPy solves one problem at a time, which would give the generated code too little to do in each call.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

_STEP = 1e-7  # of a finite difference
_DAMPINGS = np.array([0.03, 1, 30])  # each step is tried with these multiples of the last damping
_GRACE = 5  # steps before a start may be given up
_PATIENCE = 30  # steps that it gets to catch up
_STUCK = 1e8  # a damping at which no step is left to try

Model = Callable[[np.ndarray], np.ndarray]
# For predictions, and each one's problem: the residuals, and their derivatives by the predictions.
Residuals = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class Ends:
    points: np.ndarray
    predictions: np.ndarray
    costs: np.ndarray


def slopes_at(model: Model, points: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """The predictions' derivatives, as (points, parameters, predictions)."""
    count, size = points.shape
    steps = np.where(points < 0.5, _STEP, -_STEP)
    moved = points[:, None, :] + steps[:, :, None] * np.eye(size)
    changes = (
        model(moved.reshape(count * size, size)).reshape(count, size, predictions.shape[1])
        - predictions[:, None, :]
    )
    return np.asarray(changes / steps[:, :, None])


def descend(
    model: Model,
    residuals: Residuals,
    starts: np.ndarray,
    tolerance: float,
    most_steps: int,
    to_beat: float | None = None,
) -> Ends:
    """Problem k begins at starts[k], and ends when a step lowers its sum of squares by less than `tolerance`.

    With `to_beat`, the starts are rivals on one problem. One that lags too far for its pace is given up.
    """
    points = starts.copy()
    predictions = model(starts)
    active = np.arange(len(points))
    costs = np.square(residuals(predictions, active)[0]).sum(axis=1)
    damping = np.full(len(points), 0.01)
    pace = np.zeros(len(points))
    if points.shape[1] == 0:  # nothing is free
        return Ends(points, predictions, costs)
    for step in range(most_steps):
        values, derivatives = residuals(predictions[active], active)
        jacobian = slopes_at(model, points[active], predictions[active]) * derivatives[:, None, :]
        dampings = damping[active, None] * _DAMPINGS
        tried, promised = _steps(points[active], jacobian, values, dampings)
        outcomes = model(tried.reshape(-1, points.shape[1]))
        tried_costs = np.square(residuals(outcomes, active.repeat(len(_DAMPINGS)))[0]).sum(axis=1)
        best = tried_costs.reshape(dampings.shape).argmin(axis=1) + np.arange(len(active)) * len(_DAMPINGS)
        gains = costs[active] - tried_costs[best]

        better = active[gains > 0]
        taken = best[gains > 0]
        points[better] = tried.reshape(-1, points.shape[1])[taken]
        predictions[better] = outcomes[taken]
        costs[better] = tried_costs[taken]
        damping[active] *= 1e3
        damping[better] = np.maximum(dampings.ravel()[taken], 1e-9)
        is_over = np.where(gains > 0, gains, promised) < tolerance
        pace[active] = np.maximum(gains, pace[active] / 2)
        if to_beat is not None and step >= _GRACE:
            within_reach = costs[active] - _PATIENCE * pace[active]
            is_over |= within_reach > min(to_beat, costs.min()) + 100 * tolerance
        active = active[~is_over & (damping[active] < _STUCK)]
        if not len(active):
            break
    return Ends(points, predictions, costs)


def _steps(
    points: np.ndarray, jacobian: np.ndarray, values: np.ndarray, dampings: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The next point for each damping, and the gain that the slopes promise for the shortest step."""
    gradient = np.einsum("pkm,pm->pk", jacobian, values)
    is_pushed_out = ((points <= 0) & (gradient > 0)) | ((points >= 1) & (gradient < 0))
    is_free = ~is_pushed_out
    jacobian = jacobian * is_free[:, :, None]
    gradient = gradient * is_free
    curvature = jacobian @ jacobian.transpose(0, 2, 1)
    diagonal = np.einsum("pkk->pk", curvature)
    # The floor keeps a parameter that hardly matters from being thrown to the end of its range.
    scales = diagonal + 1e-8 * diagonal.max(axis=1, keepdims=True) + 1e-30
    damped = (
        curvature[:, None]
        + dampings[:, :, None, None] * (scales[:, :, None] * np.eye(points.shape[1]))[:, None]
    )
    steps = -np.linalg.solve(damped, gradient[:, None, :, None])[..., 0]
    return np.clip(points[:, None] + steps, 0, 1), -2 * np.einsum("pk,pk->p", steps[:, -1], gradient)
