"""Ridge regression whose penalty is chosen by cross-validation on the training data alone."""

from dataclasses import dataclass

import numpy as np

_PENALTIES = np.logspace(-7, 2, 19)  # relative to the features' mean sum of squares


@dataclass(frozen=True)
class Ridge:
    """A linear map from features to targets. Its errors are mean squares over the held-out folds.

    Attributes
    ----------
    weights : ndarray
        As (features, targets).
    intercept : ndarray
        One for each target.
    penalty : float
        The penalty that was chosen, or the median if each target has its own.
    validation_error : float
        The mean of the targets' errors.
    target_errors : ndarray or None
        Each target's error. It is not saved, so it is None in a loaded readout.
    """

    weights: np.ndarray
    intercept: np.ndarray
    penalty: float
    validation_error: float
    target_errors: np.ndarray | None = None

    @classmethod
    def fit(
        cls, features: np.ndarray, targets: np.ndarray, folds: np.ndarray, apart: bool = False
    ) -> "Ridge":
        """`folds` gives each sample's fold. The intercept has no penalty.

        With `apart`, each target gets its own penalty, so that a noisy one cannot blunt the others.
        """
        feature_means = features.mean(axis=0, dtype=float)
        target_means = targets.mean(axis=0)
        x = features - feature_means
        y = targets - target_means
        spectrum, basis = _singular_directions(x)
        projected = basis.T @ y
        penalties = _PENALTIES * (spectrum.sum() / x.shape[1] or 1)
        shrinks = spectrum / (spectrum + penalties[:, None])

        errors = _held_out_errors(basis, shrinks, projected, y, folds)  # (penalties, targets)
        best = errors.argmin(axis=0) if apart else np.full(y.shape[1], errors.mean(axis=1).argmin())
        weights = x.T @ (basis @ (projected / (spectrum[:, None] + penalties[best])))
        target_errors = errors[best, np.arange(len(best))]
        return cls(
            weights,
            intercept=target_means - feature_means @ weights,
            penalty=float(np.median(penalties[best])),
            validation_error=float(target_errors.mean()),
            target_errors=target_errors,
        )

    def predict(self, features: np.ndarray) -> np.ndarray:
        return np.asarray(features @ self.weights + self.intercept)


def _singular_directions(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The squares of x's nonzero singular values, and its left singular vectors, from the smaller product."""
    is_wide = len(x) < x.shape[1]
    spectrum, vectors = np.linalg.eigh(x @ x.T if is_wide else x.T @ x)
    kept = spectrum > 1e-13 * spectrum.max(initial=0)
    spectrum = spectrum[kept]
    vectors = vectors[:, kept]
    return spectrum, vectors if is_wide else x @ (vectors / np.sqrt(spectrum))


def _held_out_errors(
    basis: np.ndarray, shrinks: np.ndarray, projected: np.ndarray, y: np.ndarray, folds: np.ndarray
) -> np.ndarray:
    """For each row of `shrinks`, with no refit: a fold's residuals over (1 − its block of the hat matrix)."""
    n_penalties = len(shrinks)
    totals = np.zeros((n_penalties, y.shape[1]))
    fold_ends = np.cumsum(np.bincount(folds))
    for rows in np.split(np.argsort(folds, kind="stable"), fold_ends[:-1]):
        own = basis[rows]
        shrunk = (own * shrinks[:, None]).reshape(n_penalties * len(rows), -1)  # one product serves them all
        by_penalty = (n_penalties, len(rows), -1)
        hat = (shrunk @ own.T).reshape(by_penalty) + 1 / len(y)  # the last term is the intercept's
        fitted = (shrunk @ projected).reshape(by_penalty)
        residuals = np.linalg.solve(np.eye(len(rows)) - hat, y[rows] - fitted)
        totals += np.square(residuals).sum(axis=1)
    return totals / len(y)


def stretches(n_samples: int, length: int = 50) -> np.ndarray:
    """Folds for a time series: runs of neighbours, since a sample's neighbours would give it away."""
    return np.arange(n_samples) // max(1, min(length, n_samples // 5))
