"""Find the values of a rule's free parameters that fit best, and say whether the search has converged."""

from dataclasses import dataclass

import numpy as np

from reverie_brian.experiments.candidates import Candidate
from reverie_brian.experiments.descent import Ends, descend, slopes_at
from reverie_brian.experiments.likelihood import Measurements
from reverie_brian.experiments.prediction import ManySets
from reverie_brian.experiments.stimuli import Stimuli

_FIRST_STARTS = 16
_STARTS_BEFORE_EVOLVING = 512  # a search that needs so many has a rugged landscape
_ENOUGH_STARTS = 4096  # for one that has converged, however few of them reach the best
MOST_STARTS = 16384
_SURVEYED = 8  # points for each start
_SAME = 0.02  # two ends whose deviances differ by less are one optimum
_CONFIRMATIONS = 4  # descents that must reach the best optimum
_LEADERS = 6  # ends that are evolved in each round
_POOL = 256  # ends that are kept as starts for refits


class Cube:
    """A candidate's parameters as points in the unit cube.

    A range of positive values over a factor of ten or more is logarithmic.
    """

    def __init__(self, candidate: Candidate) -> None:
        self.names = list(candidate.free)
        self.size = len(candidate.free)
        self.low, self.high = np.reshape(list(candidate.free.values()), (-1, 2)).T
        self.is_log = (self.low > 0) & (self.high >= 10 * self.low)
        self._ratio = np.where(self.is_log, self.high / np.where(self.is_log, self.low, 1), 2)

    def to_values(self, points: np.ndarray) -> np.ndarray:
        linear = self.low + (self.high - self.low) * points
        return np.asarray(
            np.clip(np.where(self.is_log, self.low * self._ratio**points, linear), self.low, self.high)
        )

    def to_point(self, values: list[float]) -> np.ndarray:
        inside = np.clip(values, self.low, self.high)
        ratios = np.where(self.is_log, inside, 1) / np.where(self.is_log, self.low, 1)
        logarithmic = np.log(ratios) / np.log(self._ratio)
        linear = (inside - self.low) / (self.high - self.low)
        return np.asarray(np.clip(np.where(self.is_log, logarithmic, linear), 0, 1))

    def named(self, points: np.ndarray) -> dict[str, np.ndarray]:
        return dict(zip(self.names, self.to_values(points).T, strict=True))

    def survey(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """A Latin hypercube. An amplitude whose range begins at 0 may be small, so it leans that way."""
        strata = rng.permuted(np.tile(np.arange(count), (self.size, 1)), axis=1).T
        points = (strata + rng.random(strata.shape)) / count
        return np.where(self.low == 0, points**2.5, points)


@dataclass(frozen=True)
class Optimum:
    point: np.ndarray
    model: np.ndarray  # for each mean
    misfit: float
    starts: int
    confirmations: int  # the independent starts that ended here
    converged: bool
    pool: Ends


class Search:
    """One candidate on one list of protocols. It serves any measurements that were made under those."""

    def __init__(self, candidate: Candidate, stimuli: Stimuli, target: str) -> None:
        self.candidate = candidate
        self.cube = Cube(candidate)
        self.target = target
        self._sets = ManySets(candidate.rule, stimuli, target)

    def predict(self, points: np.ndarray) -> np.ndarray:
        """Each protocol's change for each point. One that overflows counts as a very bad one."""
        return np.clip(
            np.nan_to_num(self._sets.predict(self.cube.named(points), len(points)), nan=1e6), -1e6, 1e6
        )

    def slopes(self, point: np.ndarray) -> np.ndarray:
        """As (parameters, protocols)."""
        return np.asarray(slopes_at(self.predict, point[None], self.predict(point[None]))[0])

    def optimum(self, measured: Measurements, seed: int, most_starts: int = MOST_STARTS) -> Optimum:
        """Descend from twice as many starts in each round, until the rounds stop finding anything better.

        The fewer starts reach the best optimum, the likelier it is that a still narrower one is hidden.
        """
        rng = np.random.default_rng(seed)
        ends = self._descend(self._best_of(self._published_points(), measured, 2), measured, measured.means)
        reached = np.zeros(0)  # the deviances at which starts from the surveys ended
        while True:
            count = max(len(reached), _FIRST_STARTS)
            lowest = float(ends.costs.min())
            starts = self._best_of(self.cube.survey(_SURVEYED * count, rng), measured, count)
            starts = np.vstack([starts, self._starts_near(ends, measured, len(reached) // 4, rng)])
            found = self._descend(starts, measured, measured.means, to_beat=lowest)
            reached = np.append(reached, measured.deviance(found.costs[:count]))
            ends = _best_first([ends, found])
            if len(reached) >= _STARTS_BEFORE_EVOLVING:
                leaders = _leaders(found, measured)
                ends = _best_first([ends, *(self._evolve(point, measured, rng) for point in leaders)])
            near_best = measured.deviance(ends.costs[0]) + _SAME
            confirmations = int(np.sum(measured.deviance(ends.costs) < near_best))
            converged = confirmations >= _CONFIRMATIONS and bool(measured.deviance(lowest) < near_best)
            is_enough = len(reached) * np.mean(reached < near_best) ** 2 >= _FIRST_STARTS / 2
            if (converged and (is_enough or len(reached) >= _ENOUGH_STARTS)) or len(reached) >= most_starts:
                break
        n_starts = len(ends.costs)
        polished = self._descend(ends.points[:4], measured, measured.means, tolerance=1e-9, most_steps=300)
        ends = _best_first([polished, ends])
        # Ends that repeat one optimum would crowd out the others.
        kept = _distinct_optima(measured.deviance(ends.costs))[:_POOL]
        pool = Ends(ends.points[kept], ends.predictions[kept], ends.costs[kept])
        return Optimum(
            pool.points[0],
            pool.predictions[0],
            float(pool.costs[0]),
            n_starts,
            confirmations,
            converged,
            pool,
        )

    def refit(
        self, optimum: Optimum, measured: Measurements, means: np.ndarray, used: np.ndarray | None = None
    ) -> Ends:
        """The best point for each row of `means`, of which only those that are `used` count.

        Each is sought from the optimum, and from whichever other end of the search suits it best.
        """
        if not len(means):
            return Ends(optimum.pool.points[:0], means, np.zeros(0))
        used = np.ones(means.shape, bool) if used is None else used
        models = optimum.pool.predictions
        nearest = np.array(
            [
                np.square(measured.residuals(models, own)[0] * kept).sum(axis=1).argmin()
                for own, kept in zip(means, used, strict=True)
            ]
        )
        is_elsewhere = np.abs(optimum.pool.points[nearest] - optimum.point).max(axis=1, initial=0) > 0.01
        problems = np.append(np.arange(len(means)), np.flatnonzero(is_elsewhere))
        starts = optimum.pool.points[np.append(np.zeros(len(means), int), nearest[is_elsewhere])]
        ends = self._descend(starts, measured, means[problems], used[problems])
        order = np.lexsort((ends.costs, problems))
        best = order[np.searchsorted(problems[order], np.arange(len(means)))]
        return Ends(ends.points[best], ends.predictions[best], ends.costs[best])

    def _best_of(self, points: np.ndarray, measured: Measurements, count: int) -> np.ndarray:
        misfits = measured.misfit(self.predict(points)[:, measured.protocols])
        return points[np.argsort(misfits, kind="stable")[:count]]

    def _published_points(self) -> np.ndarray:
        """The rule's own values, and those of its presets."""
        rule = self.candidate.rule
        own = {name: rule.numbers[name] for name in self.cube.names}
        points = [self.cube.to_point(list(own.values()))]
        for preset in rule.declaration.presets.values():
            values = [float(preset.values.get(name, value)) for name, value in own.items()]
            points.append(self.cube.to_point(values))
        return np.array(points)

    def _starts_near(
        self, ends: Ends, measured: Measurements, count: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Starts near the best few optima, since a threshold can cut one valley into many."""
        best = _distinct_optima(measured.deviance(ends.costs))[:8]
        chosen = rng.choice(best, count)
        centres = ends.points[chosen]
        widths = 10 ** rng.uniform(-2, -0.7, (count, 1))
        return np.clip(centres + widths * rng.standard_normal(centres.shape), 0, 1)

    def _evolve(self, centre: np.ndarray, measured: Measurements, rng: np.random.Generator) -> Ends:
        """Follow a valley with a kink along its floor, on which slopes mislead a descent."""
        from scipy.optimize import differential_evolution  # slow to import

        def misfits(points: np.ndarray) -> np.ndarray:
            return measured.misfit(self.predict(points.T)[:, measured.protocols])

        near = np.clip(centre + 0.02 * rng.standard_normal((64, len(centre))), 0, 1)
        options = {"recombination": 0.95, "tol": 0, "atol": 1e-4, "polish": False, "updating": "deferred"}
        found = differential_evolution(
            misfits, [(0, 1)] * len(centre), maxiter=300, init=near, seed=rng, vectorized=True, **options
        )
        return self._descend(found.x[None], measured, measured.means)

    def _descend(
        self,
        starts: np.ndarray,
        measured: Measurements,
        means: np.ndarray,
        used: np.ndarray | bool = True,
        tolerance: float = 1e-4,
        most_steps: int = 50,
        to_beat: float | None = None,
    ) -> Ends:
        shape = (len(starts), len(measured))
        all_means = np.broadcast_to(means, shape)
        all_used = np.broadcast_to(used, shape)

        def residuals(models: np.ndarray, problems: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            values, derivatives = measured.residuals(models, all_means[problems])
            return values * all_used[problems], derivatives * all_used[problems]

        if not measured.has_errors:  # then the misfit is in the data's own units
            tolerance *= float(np.var(measured.means)) / 10 + 1e-12
        return descend(
            lambda points: self.predict(points)[:, measured.protocols],
            residuals,
            starts,
            tolerance,
            most_steps,
            to_beat,
        )


def _best_first(parts: list[Ends]) -> Ends:
    """All the ends, best first."""
    costs = np.concatenate([part.costs for part in parts])
    order = np.argsort(costs, kind="stable")
    points = np.vstack([part.points for part in parts])
    predictions = np.vstack([part.predictions for part in parts])
    return Ends(points[order], predictions[order], costs[order])


def _leaders(ends: Ends, measured: Measurements) -> list[np.ndarray]:
    """The best few ends that explain the data in different ways. Points far apart may predict alike."""
    ends = _best_first([ends])
    sems = measured.noise(float(ends.costs[0]), 0).sems
    is_left = np.ones(len(ends.costs), bool)
    leaders: list[np.ndarray] = []
    while is_left.any() and len(leaders) < _LEADERS:
        best = is_left.argmax()
        leaders.append(ends.points[best])
        is_left &= np.abs((ends.predictions - ends.predictions[best]) / sems).max(axis=1) > 1
    return leaders


def _distinct_optima(deviances: np.ndarray) -> np.ndarray:
    """Among rising deviances, the first of each that are much the same."""
    return np.asarray(np.unique((deviances - deviances[0]) // _SAME, return_index=True)[1])
