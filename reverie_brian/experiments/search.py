"""Least squares over a rule's free parameters, with many parameter sets in each run of the model."""

from typing import Any

import numpy as np

from reverie_brian.experiments.candidates import Candidate
from reverie_brian.experiments.dataset import Dataset
from reverie_brian.experiments.prediction import as_in_experiments
from reverie_brian.synapses.exact import TrainBatch

_STEP = 1e-7  # of a finite difference, as a fraction of the range
_SAMPLES_PER_PARAMETER = 120


class Search:
    """Works in the unit cube. A range of positive values over a factor of ten or more is logarithmic.

    One survey of the cube serves every later search, whichever rows it leaves out or data it resamples.
    """

    def __init__(self, candidate: Candidate, data: Dataset, target: str, rng: np.random.Generator) -> None:
        self.names, self.size = list(candidate.free), len(candidate.free)
        self.low, self.high = np.reshape(list(candidate.free.values()), (-1, 2)).T
        self.is_log = (self.low > 0) & (self.high >= 10 * self.low)
        self._ratio = np.where(self.is_log, self.high / np.where(self.is_log, self.low, 1), 2)
        # One run gives a point and its whole gradient.
        self._batch = TrainBatch(as_in_experiments(candidate.rule), data.trains, self.size + 1, target)
        count = max(_SAMPLES_PER_PARAMETER * self.size, 1)
        strata = np.tile(np.arange(count), (self.size, 1))
        cube = (rng.permuted(strata, axis=1).T + 0.5) / count  # a Latin hypercube
        own = candidate.rule.numbers
        known = [own, *(own | preset.values for preset in candidate.rule.declaration.presets.values())]
        starts = [self.to_cube([values[name] for name in self.names]) for values in known]
        # An amplitude whose range begins at 0 may be small, so the survey leans that way.
        self.survey = np.vstack([*starts, np.where(self.low == 0, cube**2.5, cube)])
        self.surveyed = self.predict(self.survey)

    def to_values(self, points: np.ndarray) -> np.ndarray:
        values = np.where(
            self.is_log, self.low * self._ratio**points, self.low + (self.high - self.low) * points
        )
        return np.asarray(np.clip(values, self.low, self.high))

    def to_cube(self, values: list[float]) -> np.ndarray:
        inside = np.clip(values, self.low, self.high)
        ratios = np.where(self.is_log, inside, 1) / np.where(self.is_log, self.low, 1)
        logarithmic = np.log(ratios) / np.log(self._ratio)
        linear = (inside - self.low) / (self.high - self.low)
        return np.asarray(np.clip(np.where(self.is_log, logarithmic, linear), 0, 1))

    def predict(self, points: np.ndarray) -> np.ndarray:
        """The predictions for each point. One that overflows counts as a very bad one."""
        width, values = self.size + 1, self.to_values(points)
        padded = np.vstack([values, values[:1].repeat(-len(values) % width, axis=0)])
        parts = [
            self._batch.run(dict(zip(self.names, padded[first : first + width].T, strict=True)))[1]
            for first in range(0, len(padded), width)
        ]
        return np.clip(np.nan_to_num(np.vstack(parts)[: len(points)], nan=1e6), -1e6, 1e6)

    def linearised(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The prediction, and its derivatives as (protocols, parameters)."""
        steps = np.where(point < 0.5, _STEP, -_STEP)
        predictions = self.predict(np.vstack([point, point + np.diag(steps)]))
        return predictions[0], (predictions[1:] - predictions[0]).T / steps

    def best(self, dw: np.ndarray, weights: np.ndarray, n_starts: int, also: list[np.ndarray]) -> np.ndarray:
        """The point with the least weighted squares, descending from the survey's best and from `also`."""
        if not self.size:
            return np.zeros(0)
        ranked = np.argsort(np.square((self.surveyed - dw) * weights).sum(axis=1), kind="stable")
        ends = [self._descend(start, dw, weights) for start in [*also, *self.survey[ranked[:n_starts]]]]
        return np.asarray(min(ends, key=lambda end: end.cost).x)

    def _descend(self, start: np.ndarray, dw: np.ndarray, weights: np.ndarray) -> Any:
        from scipy.optimize import least_squares  # slow to import

        latest: dict[str, np.ndarray] = {}

        def residuals(point: np.ndarray) -> np.ndarray:
            prediction, latest["slopes"] = self.linearised(point)
            return np.asarray((prediction - dw) * weights)

        def jacobian(point: np.ndarray) -> np.ndarray:
            # SciPy asks for it only at the point that it has just tried.
            return np.asarray(latest["slopes"] * weights[:, None])

        return least_squares(
            residuals, start, jacobian, (0, 1), x_scale="jac", ftol=1e-5, xtol=1e-7, max_nfev=100
        )
