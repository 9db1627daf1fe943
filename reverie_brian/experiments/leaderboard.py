"""Which rules explain which experiments: one row for each rule and data set, judged on held-out protocols."""

import math

import pandas as pd

from reverie_brian.experiments.comparison import Comparison
from reverie_brian.experiments.ranking import BASELINE

COLUMNS = ["data", "rule", "form", "n_parameters", "error", "cv_error", "explained", "converged", "note"]


def leaderboard(comparison: Comparison) -> pd.DataFrame:
    """Say how much of each data set each rule explains: 1 − cv_error / (the error of no plasticity).

    1 is a perfect prediction of protocols that the fit has not seen, and below 0 it would have been better
    to predict no change. Each rule is taken in the form that ranks highest, of those that leave enough
    protocols to hold one out. `reverie_brian.report.plot_leaderboard` draws the result.

    Parameters
    ----------
    comparison : Comparison
        The result of `compare`, with cross-validation.

    Returns
    -------
    DataFrame
        A row for each `data` set and `rule`, with the `form` that was taken and the share that it has
        `explained`. `n_parameters`, `error`, `cv_error` and `converged` are as in `Fit`. Where a rule has
        no score, `note` says why.

    Examples
    --------
    >>> import pandas as pd
    >>> import reverie_brian as rb
    >>> table = pd.DataFrame({"dt_ms": [10, 30, -10, -30], "dw": [0.33, 0.1, -0.22, -0.12]})
    >>> table = table.assign(sem=0.05, repetitions=10, frequency_hz=1)
    >>> one_form = {"pairing": "all", "multiplicative": False, "anti_hebbian": False}
    >>> comparison = rb.compare("pair", table, fixed=one_form, bootstrap=0, target="numpy")
    >>> print(rb.leaderboard(comparison)[["data", "rule", "explained"]].round(2))
        data  rule  explained
    0  table  pair        1.0
    """
    rows: list[dict[str, str | float]] = []
    for data, fits in comparison.fits.items():
        ranking = comparison.ranking[comparison.ranking["data"] == data].set_index("rule")
        for name in comparison.rules:
            own = [fit for fit in fits.values() if fit.candidate.rule_name == name]
            best = next((fit for fit in own if not math.isnan(fit.cv_error)), None)
            if best is None:
                note = "too few protocols to hold one out" if own else ranking.loc[name, "note"]
                rows.append({"data": data, "rule": name, "note": note})
                continue
            explained = 1 - best.cv_error / ranking.loc[BASELINE, "error"]
            rows.append(
                {
                    "data": data,
                    "rule": name,
                    "form": best.name,
                    "n_parameters": best.n_parameters,
                    "error": best.error,
                    "cv_error": best.cv_error,
                    "explained": explained,
                    "converged": best.converged,
                    "note": "",
                }
            )
    return pd.DataFrame(rows, columns=COLUMNS).astype({"n_parameters": "Int64", "converged": "boolean"})
