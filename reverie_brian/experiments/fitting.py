"""Fit one form of one rule to one data set."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reverie_brian.engine import check_seed, choose_target
from reverie_brian.errors import unknown
from reverie_brian.experiments.candidates import Candidate, Freedom
from reverie_brian.experiments.dataset import DataLike, Dataset, load_data
from reverie_brian.experiments.likelihood import Measurements, Noise
from reverie_brian.experiments.prediction import ManySets
from reverie_brian.experiments.search import Cube, Optimum, Search
from reverie_brian.experiments.stimuli import Stimuli
from reverie_brian.rules import Rule, RuleLike, checked_number, load_rule
from reverie_brian.synapses.batches import Trains

RESAMPLES = 200
_NEAR_BOUND = 1e-4  # as a fraction of the range
_VARIANCE_OF_A_RANGE = 1 / 12


@dataclass(frozen=True)
class Fit:
    """A rule with the values that fit one data set best, and how well they do. `fit` and `compare` make them.

    Attributes
    ----------
    rule : Rule
        The rule with its fitted values.
    parameters : DataFrame
        A row for each fitted `parameter`: its `value`, the `lower` and `upper` end of the search, and the
        95% interval from `ci_low` to `ci_high`, all in its `unit`. `flag` says if it is on a bound or not
        determined.
    prediction : DataFrame
        A row for each of the data's: its `label`, the measured `dw` and `sem`, the fitted `model`, and that
        fit's 95% band from `low` to `high`. Cross-validation adds the `held_out` prediction.
    error : float
        E, the mean square of the residuals in SEMs.
    cv_error : float
        E, with each protocol predicted by a fit to all the others. It is NaN without cross-validation.
    chi2 : float
        −2 log likelihood, less a constant. With exact SEMs it is the usual χ².
    aicc : float
        The criterion that ranks it, lowest first. It is NaN if there are too many parameters to test.
    p_fit : float
        The chance of so poor a fit if the rule were true. It is NaN if the data do not show their noise.
    sem : ndarray
        For each row, the SEM of its mean as it was used, which may have been estimated.
    samples : dict of ndarray
        Each fitted parameter's values in the refits to resampled data, in SI units.
    resampled_aicc : ndarray
        The criterion of each of those refits.
    candidate : Candidate
        The version of the rule that was fitted, with the bounds of its `free` parameters in SI units.
    optimum : Optimum
        How the search ended: its number of `starts`, and the `confirmations` among them of the best fit.
    target : str
        Where the generated code ran.

    Examples
    --------
    >>> import pandas as pd
    >>> import reverie_brian as rb
    >>> table = pd.DataFrame({"dt_ms": [10, 30, -10, -30], "dw": [0.33, 0.1, -0.22, -0.12]})
    >>> table = table.assign(sem=0.05, repetitions=10, frequency_hz=1)
    >>> fit = rb.fit("pair", table, bootstrap=0, target="numpy")
    >>> fit.name, fit.n_parameters, fit.converged
    ('pair', 2, True)
    >>> fit.prediction["model"].round(2).tolist()
    [0.33, 0.1, -0.22, -0.12]
    """

    candidate: Candidate
    rule: Rule
    prediction: pd.DataFrame
    parameters: pd.DataFrame
    sem: np.ndarray
    chi2: float
    aicc: float
    p_fit: float
    error: float
    cv_error: float
    optimum: Optimum
    samples: dict[str, np.ndarray]
    resampled_aicc: np.ndarray
    target: str

    @property
    def name(self) -> str:
        """The rule's name. In a comparison, its variants, pairing and form follow."""
        return self.candidate.name

    @property
    def n_parameters(self) -> int:
        """The number of parameters that were fitted."""
        return len(self.parameters)

    @property
    def converged(self) -> bool:
        """Whether several descents reached the best fit, and the last round found none better."""
        return self.optimum.converged

    def predict_with_refits(self, trains: Trains) -> tuple[np.ndarray, np.ndarray]:
        """Predict other protocols with the fitted values, and with those of every refit.

        Parameters
        ----------
        trains : sequence of (ndarray, ndarray)
            Each protocol's presynaptic and postsynaptic spike times in seconds, as in `Dataset.trains`.

        Returns
        -------
        best : ndarray
            The relative change under each protocol.
        refits : ndarray
            The changes that the refits predict, as (resamples, protocols). Their spread is the uncertainty.
        """
        values = {name: np.append(self.rule.numbers[name], refits) for name, refits in self.samples.items()}
        changes = ManySets(self.rule, Stimuli(trains), self.target).predict(
            values, 1 + len(self.resampled_aicc)
        )
        return changes[0], changes[1:]


def fit(
    rule: RuleLike,
    data: DataLike,
    *,
    form: str | None = None,
    fixed: Mapping[str, object] | None = None,
    free: Sequence[str] = (),
    bounds: Mapping[str, object] | None = None,
    cross_validate: bool = False,
    bootstrap: int = RESAMPLES,
    seed: int = 0,
    target: str | None = None,
) -> Fit:
    """Fit one rule to one data set, by maximum likelihood.

    With exact SEMs, that minimises χ² = Σ ((dw − model) / sem)². The parameters that are fitted are those
    with a `fit` range in the rule's file, and those in `free` or `bounds`, less those that are `fixed`. The
    rule keeps its own pairing and variants. A search that has not converged gives a warning.

    Parameters
    ----------
    rule : Rule, str or path
        A rule, the name of a built-in one, or a TOML file.
    data : Dataset, DataFrame, str or path
        The experiments, as `load_data` takes or gives them.
    form : str, optional
        One of the rule's restricted forms, such as the triplet rule's 'minimal'.
    fixed : dict, optional
        Values to hold, by the parameter's name, such as `{"tau_y": "114 ms", "pairing": "all"}`.
    free : sequence of str
        Parameters to fit that are normally held. Each is sought within a factor of ten of its value,
        unless the rule's file gives it a range.
    bounds : dict, optional
        Parameters to fit, each with its low and high end, such as `{"tau_x": ("10 ms", "500 ms")}`.
    cross_validate : bool
        Whether to work out `cv_error`, for which each protocol is predicted by a fit to the others.
    bootstrap : int
        The number of resamples of the data that are refitted, for the 95% intervals. It should be at least
        39, and 0 skips them.
    seed : int
        The seed of the search and of the resamples.
    target : {'numpy', 'cpp', 'cuda'}, optional
        Where the generated code runs. By default it is the quickest that works.

    Returns
    -------
    Fit
        The rule with its fitted values, their intervals, and how well it fits.

    Examples
    --------
    >>> import pandas as pd
    >>> import reverie_brian as rb
    >>> table = pd.DataFrame({"dt_ms": [10, 30, -10, -30], "dw": [0.33, 0.1, -0.22, -0.12]})
    >>> table = table.assign(sem=0.05, repetitions=10, frequency_hz=1)
    >>> fit = rb.fit("pair", table, bootstrap=0, target="numpy")
    >>> print(fit.parameters[["parameter", "value"]].round(3))
      parameter  value
    0    a_plus   0.06
    1   a_minus   0.03
    """
    rule = load_rule(rule)
    data = load_data(data)
    forms = rule.declaration.forms
    if form is not None and form not in forms:
        raise unknown(f"form of {rule.name}:", form, forms)
    candidate = Freedom.of([rule], fixed, free, bounds).candidate(
        rule, rule.name, forms[form] if form else {}
    )
    bootstrap = checked_bootstrap(bootstrap)
    seed = check_seed(seed)
    measured = Measurements.of(data)
    search = Search(candidate, data.protocols, choose_target(target))
    optimum = search.optimum(measured, seed)
    noise = measured.noise(optimum.misfit, search.cube.size)
    study = Study(data, measured, noise, measured.means + noise.draw(bootstrap, seed))
    found = study.assess(search, optimum, cross_validate)
    if not found.converged:
        warnings.warn(f"The search for {found.name} has not converged. Try another seed.", stacklevel=2)
    return found


def checked_bootstrap(resamples: int) -> int:
    return checked_number("bootstrap", resamples, integer=True, low=0, high=100_000)


def central_95(samples: np.ndarray, estimate: np.ndarray) -> np.ndarray:
    """The low and the high end for each column. They take in the estimate, even if that lies on a bound."""
    if not len(samples):
        return np.full((2, *estimate.shape), np.nan)
    low, high = np.quantile(samples, [0.025, 0.975], axis=0, method="weibull")
    return np.array([np.minimum(low, estimate), np.maximum(high, estimate)])


@dataclass(frozen=True)
class Study:
    """A data set, with the noise and the resamples by which all its fits are judged."""

    data: Dataset
    measured: Measurements
    noise: Noise
    resamples: np.ndarray  # (resamples, means)

    def error(self, model: np.ndarray) -> float:
        """E. Without error bars, every cell counts by itself."""
        measured = self.measured
        scatter = self.noise.sems[0] / measured.sems[0]
        squares = np.square((model - measured.means) / self.noise.sems).sum() + measured.within / scatter**2
        return float(squares / measured.n_values)

    def assess(self, search: Search, optimum: Optimum, cross_validate: bool) -> Fit:
        measured = self.measured
        cube = search.cube
        rows = self.measured.of_row
        penalty = measured.penalty(cube.size)
        is_testable = not math.isnan(penalty)
        # Data that a rule can match in many ways put no interval on it.
        resamples = self.resamples if is_testable else np.empty((0, len(measured)))
        refits = search.refit(optimum, measured, resamples)
        low, high = central_95(refits.predictions, optimum.model)
        prediction = self.data.table[["label", "dw", "sem"]].assign(model=optimum.model[rows])
        prediction = prediction.assign(low=low[rows], high=high[rows])
        cv_error = math.nan
        if cross_validate and measured.fewest_left_in > cube.size:
            held_out = self._held_out(search, optimum)
            prediction["held_out"] = held_out[rows]
            cv_error = self.error(held_out)

        slopes = search.slopes(optimum.point)[:, measured.protocols].T / self.noise.sems[:, None]
        values = dict(zip(cube.names, cube.to_values(optimum.point).tolist(), strict=True))
        chi2 = float(measured.deviance(optimum.misfit))
        p_fit = measured.p_value(optimum.model, _n_fitted(optimum.point, slopes)) if is_testable else math.nan
        return Fit(
            candidate=search.candidate,
            rule=search.candidate.rule.with_values(values),
            prediction=prediction,
            parameters=_parameter_table(search.candidate.rule, cube, optimum.point, slopes, refits.points),
            sem=self.noise.sems[rows],
            chi2=chi2,
            aicc=chi2 + penalty,
            p_fit=p_fit,
            error=self.error(optimum.model),
            cv_error=cv_error,
            optimum=optimum,
            samples=cube.named(refits.points),
            resampled_aicc=measured.deviance(refits.costs) + penalty,
            target=search.target,
        )

    def _held_out(self, search: Search, optimum: Optimum) -> np.ndarray:
        """Each mean as it is predicted by a fit to all the other protocols, or the other trains."""
        measured = self.measured
        used = measured.used_in_folds
        refits = search.refit(optimum, measured, np.broadcast_to(measured.means, used.shape), used)
        return np.asarray(refits.predictions[measured.folds, np.arange(len(measured))])


def _is_on_bound(point: np.ndarray) -> np.ndarray:
    return np.asarray(np.minimum(point, 1 - point) < _NEAR_BOUND)


def _n_fitted(point: np.ndarray, slopes: np.ndarray) -> float:
    """The degrees of freedom that a fit has used. A parameter on a bound, or of no effect, uses none."""
    strengths = np.linalg.svd(slopes[:, ~_is_on_bound(point)], compute_uv=False) ** 2 * _VARIANCE_OF_A_RANGE
    return float(np.sum(strengths / (1 + strengths)))


def _parameter_table(
    rule: Rule, cube: Cube, best: np.ndarray, slopes: np.ndarray, refits: np.ndarray
) -> pd.DataFrame:
    # Standard errors in the unit cube, from the curvature of χ². The floor keeps a flat direction finite.
    _, singular, directions = np.linalg.svd(
        np.vstack([slopes, 1e-6 * np.eye(cube.size)]), full_matrices=False
    )
    errors = np.sqrt(np.square(directions.T / singular).sum(axis=1))
    values = cube.to_values(best)
    intervals = central_95(cube.to_values(refits), values)
    rows = []
    for k, name in enumerate(cube.names):
        parameter = rule.declaration.parameters[name]
        low = cube.low[k]
        high = cube.high[k]
        is_on_bound = _is_on_bound(best)[k]
        flags = ["on a bound"] if is_on_bound else []
        if cube.is_log[k]:
            is_loose = errors[k] * math.log(high / low) > 1  # worse than a factor of e
        else:
            is_loose = errors[k] > 0.25 or (not is_on_bound and errors[k] * (high - low) > abs(values[k]))
        if is_loose:
            flags.append("not determined")
        value, *numbers = (parameter.bare(number) for number in (values[k], low, high, *intervals[:, k]))
        rows.append((name, value, parameter.unit, *numbers, "; ".join(flags)))
    return pd.DataFrame(
        rows, columns=["parameter", "value", "unit", "lower", "upper", "ci_low", "ci_high", "flag"]
    )
