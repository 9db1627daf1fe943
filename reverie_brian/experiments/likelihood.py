"""The one likelihood by which rules are fitted and ranked: cells scatter normally around a rule's prediction.

Each protocol's variance is estimated from its own cells, so its mean lies a Student's t from the prediction.
Cells enter only through their mean, SEM and number, so a study gets the same result from either.
"""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from reverie_brian.errors import InputError
from reverie_brian.experiments.dataset import Dataset

_FEWEST_CELLS = 3  # with fewer, a mean's own SEM says too little
_ROUNDING = 1e-12
_FEWEST_LEFT = 3  # values beyond the parameters; with fewer, the small-sample term swamps any evidence
_EXACT = 1e9  # degrees of freedom that stand for an SEM which is taken as exact


@dataclass(frozen=True)
class Measurements:
    """A data set as means. Rows of one protocol that have no error bar are its cells, and give one mean."""

    of_row: np.ndarray  # for each row of the table, its mean
    protocols: np.ndarray  # the rest have an entry for each mean
    means: np.ndarray
    sems: np.ndarray
    freedom: np.ndarray  # the degrees of freedom of each SEM
    n: np.ndarray  # cells, or NaN
    is_borrowed: np.ndarray  # whether the mean has no usable SEM of its own
    # Without error bars, one scatter is estimated from the residuals, and the SEMs are in proportion to it.
    has_errors: bool
    within: float  # then, the cells' sum of squares about their own means
    n_values: int  # and how many numbers were given
    # The means that are held out together: a protocol's, or those of a whole train of pulses.
    folds: np.ndarray

    @classmethod
    def of(cls, data: Dataset) -> "Measurements":
        table = data.table
        _refuse_missing_changes(data)
        is_cell = table["sem"].isna() & ((table["n"] == 1) | (table["n"].isna() & table["sem"].isna().all()))
        # For a row that is already a mean: no protocol has such a number.
        own_group = -1 - np.arange(len(table))
        of_row = pd.factorize(np.where(is_cell, table["protocol"], own_group))[0]
        groups = table.groupby(of_row)
        are_cells = is_cell.groupby(of_row).first().to_numpy()
        n = np.where(are_cells, groups.size(), groups["n"].first())
        sems = np.where(are_cells, groups["dw"].sem(), groups["sem"].first())
        means = groups["dw"].mean().to_numpy()
        protocols = groups["protocol"].first().to_numpy()

        folds = pd.factorize(groups["train"].first())[0] if "train" in table else protocols

        has_spread = (n > 1) & ~np.isnan(sems)
        within = float(np.sum((sems**2 * n * (n - 1))[has_spread & (sems > _ROUNDING)]))
        pooled_freedom = int(np.sum(n[has_spread] - 1))
        is_usable = (sems > _ROUNDING) & (np.isnan(n) | (n >= _FEWEST_CELLS))
        has_errors = bool(np.any(is_usable & ~are_cells) or is_usable.sum() >= len(means) / 2)
        if not has_errors:
            if not within:  # rows that only repeat each other are one number, and no evidence of small noise
                n = np.where(are_cells, 1, n)
                pooled_freedom = 0
            sems = 1 / np.sqrt(np.nan_to_num(n, nan=1))
            freedom = np.full(len(means), _EXACT)
            n_values = len(means) + pooled_freedom
        else:
            freedom = np.where(is_usable & ~np.isnan(n), n - 1, _EXACT)
            sems = np.where(is_usable, sems, np.median(sems[is_usable]))
            if within:  # a mean of too few cells borrows the others' variance
                borrows = ~is_usable & ~np.isnan(n)
                sems = np.where(borrows, np.sqrt(within / pooled_freedom / n), sems)
                freedom = np.where(borrows, pooled_freedom, freedom)
            n_values = len(means)
        return cls(
            of_row=of_row,
            protocols=protocols,
            means=means,
            sems=sems,
            freedom=freedom,
            n=n,
            is_borrowed=~is_usable,
            has_errors=has_errors,
            within=0.0 if has_errors else within,
            n_values=n_values,
            folds=folds,
        )

    def __len__(self) -> int:
        return len(self.means)

    @property
    def n_protocols(self) -> int:
        return int(self.protocols.max()) + 1

    @property
    def used_in_folds(self) -> np.ndarray:
        """As (folds, means)."""
        return np.asarray(self.folds != np.arange(self.folds.max() + 1)[:, None])

    @property
    def fewest_left_in(self) -> int:
        """How many protocols remain when the largest fold is held out."""
        return min(len(np.unique(self.protocols[used])) for used in self.used_in_folds)

    @property
    def is_exact(self) -> np.ndarray:
        """Whether each SEM is taken as exact, for lack of n."""
        return np.asarray((self.freedom == _EXACT) & self.has_errors)

    def residuals(self, model: np.ndarray, means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Residuals whose squares add up to the misfit, and their derivatives by the model's values."""
        t = (model - means) / self.sems
        ratio = np.maximum(t**2 / self.freedom, 1e-300)
        shrink = np.sqrt((1 + 1 / self.freedom) * np.log1p(ratio) / ratio)
        return t * shrink, (1 + 1 / self.freedom) / (1 + ratio) / shrink / self.sems

    def misfit(self, model: np.ndarray, means: np.ndarray | None = None) -> np.ndarray:
        """Σ n log(1 + t² / (n − 1)), which is the usual χ² = Σ t² if the SEMs are exact."""
        return np.asarray(
            np.square(self.residuals(model, self.means if means is None else means)[0]).sum(axis=-1)
        )

    def deviance(self, misfit: np.ndarray | float) -> np.ndarray:
        """−2 log likelihood, less a constant that all rules share."""
        if self.has_errors:
            return np.asarray(misfit)
        return np.asarray(self.n_values * np.log(np.maximum(misfit + self.within, 1e-18) / self.n_values))

    def penalty(self, n_parameters: int) -> float:
        """What Akaike's criterion adds. NaN if the rule has too many parameters to be tested."""
        if n_parameters >= self.n_protocols:
            return math.nan
        if self.has_errors:
            return 2.0 * n_parameters
        k = n_parameters + 1  # the scatter is one more, and only its estimate calls for the small-sample term
        left = self.n_values - k - 1
        return 2 * k * self.n_values / left if left >= _FEWEST_LEFT else math.nan

    def p_value(self, model: np.ndarray, n_fitted: float) -> float:
        """The chance of so poor a fit if the rule were true. NaN if the data do not show their noise."""
        left = len(self) - n_fitted
        within_freedom = self.n_values - len(self)
        if left < 0.5 or not (self.has_errors or (self.within and within_freedom >= _FEWEST_CELLS)):
            return math.nan
        if not self.has_errors:
            ratio = float(self.misfit(model)) / left / (self.within / within_freedom)
            return float(special.fdtrc(left, within_freedom, ratio))
        t = np.abs(model - self.means) / self.sems
        # Each t becomes the normal score that is as unlikely.
        scores = np.where(self.is_exact, t, special.ndtri(special.stdtr(self.freedom, -t)))
        return float(special.chdtrc(left, np.square(scores).sum()))

    def noise(self, misfit: float, n_parameters: int) -> "Noise":
        """The noise of the means. Without error bars, that is what a fit with this misfit leaves."""
        if self.has_errors:
            return Noise(self.sems, self.freedom)
        left = max(self.n_values - n_parameters, 1)
        scatter = max(math.sqrt((misfit + self.within) / left), 1e-9)
        return Noise(self.sems * scatter, np.array([left]))


@dataclass(frozen=True)
class Noise:
    sems: np.ndarray
    freedom: np.ndarray  # one for each SEM, or one for a scatter that they share

    def draw(self, count: int, seed: int) -> np.ndarray:
        """How far the true means may lie from the measured ones, as (count, means)."""
        rng = np.random.default_rng([seed, 1])
        spread = np.sqrt(self.freedom / rng.chisquare(self.freedom, (count, len(self.freedom))))
        return np.asarray(rng.standard_normal((count, len(self.sems))) * spread * self.sems)


def _refuse_missing_changes(data: Dataset) -> None:
    missing = np.flatnonzero(data.table["dw"].isna())
    if len(missing) == len(data.table):
        raise InputError(
            f"{data.name} cannot be fitted, because it has no dw. "
            "If a column holds the change, name it with --column NAME=dw (in Python, columns=)."
        )
    if len(missing):
        label = data.table["label"].iloc[missing[0]]
        raise InputError(
            f"{data.name} cannot be fitted, because the change is empty in row {missing[0] + 1} of its data "
            f"({label!r}). Fill it in, or delete that row."
        )
