"""Rank one data set's fits, and say which of them the data can tell apart."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from reverie_brian.experiments.fitting import Fit, Study

BASELINE = "no plasticity"
LEVEL = 0.05  # a rule does not fit if its p-value is below this
# A rule is out of contention if it trails the best by both of these.
BEHIND = 6  # in the criterion
WORSE = 2  # in χ²
COLUMNS = [
    "rule",
    "n_parameters",
    "error",
    "aicc",
    "cv_error",
    "rank",
    "note",
    "chi2",
    "p_fit",
    "wins",
    "contender",
]


def best_first(fits: list[Fit]) -> dict[str, Fit]:
    # Rounding lets the order of the forms decide between equal fits.
    return {fit.name: fit for fit in sorted(fits, key=lambda fit: (math.isnan(fit.aicc), round(fit.aicc, 4)))}


def ranking_of(study: Study, fits: Mapping[str, Fit], excuses: Mapping[str, str]) -> pd.DataFrame:
    """A row for each fit and for no plasticity, and then one for each rule that was excused."""
    rows = [_baseline(study)]
    scores = {BASELINE: _baseline_score(study, study.resamples)}
    for fit in fits.values():
        numbers = ("n_parameters", "error", "aicc", "cv_error", "chi2", "p_fit")
        rows.append({"rule": fit.name, "note": _note(fit)} | {name: getattr(fit, name) for name in numbers})
        if not math.isnan(fit.aicc):
            scores[fit.name] = fit.resampled_aicc
    table = pd.DataFrame(rows).sort_values("aicc", key=lambda aicc: aicc.round(4), kind="stable")
    ranked = table.dropna(subset="aicc").copy()
    ranked["rank"] = np.arange(len(ranked)) + 1
    if len(ranked) > 1:  # the baseline alone has beaten nothing
        behind = ranked[["aicc", "chi2"]] - ranked[["aicc", "chi2"]].iloc[0]
        ranked["contender"] = (behind["aicc"] <= BEHIND) | (behind["chi2"] <= WORSE)
        ranked["wins"] = _wins(np.array([scores[name] for name in ranked["rule"]]))
    excused = pd.DataFrame({"rule": list(excuses), "note": list(excuses.values())}, dtype=object)
    parts = [ranked, table[table["aicc"].isna()], excused]
    table = pd.concat([part.dropna(axis=1, how="all") for part in parts if len(part)], ignore_index=True)
    return table.reindex(columns=COLUMNS).astype(
        {"n_parameters": "Int64", "rank": "Int64", "contender": "boolean"}
    )


def _wins(scores: np.ndarray) -> np.ndarray:
    """Each rule's share of the resamples that it wins. Rules that predict alike share a win."""
    if not scores.shape[1]:
        return np.full(len(scores), np.nan)
    is_best = scores < scores.min(axis=0) + 0.01
    return np.asarray((is_best / is_best.sum(axis=0)).mean(axis=1))


def _baseline(study: Study) -> dict[str, str | float]:
    measured = study.measured
    nothing = np.zeros(len(study.measured))
    return {
        "rule": BASELINE,
        "n_parameters": 0,
        "error": study.error(nothing),
        "aicc": float(_baseline_score(study, measured.means)),
        "cv_error": study.error(nothing),
        "note": "",
        "chi2": float(measured.deviance(measured.misfit(nothing))),
        "p_fit": measured.p_value(nothing, 0),
    }


def _baseline_score(study: Study, means: np.ndarray) -> np.ndarray:
    measured = study.measured
    return measured.deviance(measured.misfit(np.zeros(len(measured)), means)) + measured.penalty(0)


def _note(fit: Fit) -> str:
    if math.isnan(fit.aicc):
        return "unranked: too many parameters for the data"
    flagged = fit.parameters[fit.parameters["flag"] != ""]
    notes = [f"{row.parameter} {row.flag.replace('; ', ' and ')}" for row in flagged.itertuples()]
    return ", ".join(notes if fit.converged else ["the search has not converged", *notes])
