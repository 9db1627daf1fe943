"""What a comparison shows, in words."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from reverie_brian.experiments.fitting import Fit, Study
from reverie_brian.experiments.ranking import BASELINE, LEVEL
from reverie_brian.io.columns import counted

_MOST_NAMED = 6
_FEWEST_RESAMPLES = 39  # of which the lowest and the highest enclose 95%


@dataclass(frozen=True)
class Verdict:
    """`winner` is the best rule only if it is not rejected and all the contenders are forms of it."""

    best: str | None
    p_fit: float
    contenders: list[str]
    winner: str | None
    text: str

    def __str__(self) -> str:
        return self.text


def verdict_of(study: Study, fits: Mapping[str, Fit], ranking: pd.DataFrame) -> Verdict:
    ranked = ranking.dropna(subset="rank")
    untested = [name for name, fit in fits.items() if math.isnan(fit.aicc)]
    if len(ranked) < 2:
        return Verdict(None, math.nan, untested, None, _too_little(study, bool(untested)))
    best = ranked.iloc[0]
    contenders = list(ranked["rule"][ranked["contender"]])
    families = {name: fits[name].candidate.family if name in fits else name for name in contenders}
    rivals = [name for name in contenders if families[name] != families[best["rule"]]]
    others = contenders[1:]
    is_rejected = best["p_fit"] < LEVEL
    winner = None if rivals or is_rejected else best["rule"]

    sentences = [_how_well(best, ranked, bool(untested))]
    if rivals:
        sentences.append(f"The data cannot tell it apart from {_listed(others, 'or')}.")
        if BASELINE not in contenders and len({id(fits[name].rule.declaration) for name in contenders}) == 1:
            sentences.append(f"All of these are versions of the {fits[best['rule']].rule.name} rule.")
    elif winner:
        forms = f", though {_listed(others, 'and')} cannot be ruled out" if others else ""
        sentences.append(f"It is the clear winner{forms}.")
    if ranked["wins"].notna().any():
        frequent = ranked[ranked["wins"] >= 0.025].sort_values("wins", ascending=False, kind="stable")
        shares = [f"{row.rule} in {row.wins:.0%}" for row in frequent.itertuples()]
        sentences.append(f"On resampled data the best is {_listed(shares, 'and')}.")
    if untested:
        sentences.append(
            f"With only {counted(study.measured.n_protocols, 'protocol')}, "
            f"{len(untested)} of the {len(fits)} "
            "candidates have too many parameters to be tested, and are not ruled out."
        )
    if unsure := [name for name, fit in fits.items() if not fit.converged and name not in untested]:
        sentences.append(
            f"The search has not converged for {_listed(unsure, 'and')}, which may fit better than shown."
        )
    if 0 < len(study.resamples) < _FEWEST_RESAMPLES:
        sentences.append(
            f"With fewer than {_FEWEST_RESAMPLES} resamples, intervals are too narrow and wins rough."
        )
    if study.measured.is_exact.any():
        sentences.append(
            "Without n the SEMs are taken as exact, so p is too small and intervals too "
            "narrow if cells were few."
        )
    return Verdict(best["rule"], float(best["p_fit"]), contenders, winner, " ".join(sentences))


def _too_little(study: Study, has_rules: bool) -> str:
    if not has_rules:
        return "None of the rules applies to these data."
    measured = study.measured
    if measured.n_protocols == 1:
        what = (
            f"all {len(study.data):,} rows share one protocol"
            if len(study.data) > 1
            else "there is one protocol"
        )
        return f"These data cannot tell rules apart: {what}, whose one mean is too little to test any rule."
    protocols = counted(measured.n_protocols, "protocol")
    return f"These data cannot tell rules apart: every rule has too many parameters for {protocols}."


def _how_well(best: pd.Series, ranked: pd.DataFrame, has_untested: bool) -> str:
    name = best["rule"]
    p = best["p_fit"]
    if math.isnan(p):
        return (
            f"The best rule is {name}. "
            "Whether it fits cannot be tested without error bars or scatter among cells."
        )
    numbers = f"E = {best['error']:.2f}, " + (f"p = {p:.2g}" if p >= 1e-4 else "p < 0.0001")
    if p >= LEVEL:
        return f"The best rule is {name}, and it fits the data ({numbers})."
    if passing := list(ranked["rule"][ranked["p_fit"] >= LEVEL]):
        return f"First comes {name}, which does not fit the data ({numbers}), although {passing[0]} does."
    none = "No rule that could be tested" if has_untested else "No rule"
    return f"{none} fits these data, so none wins. The least poor is {name} ({numbers})."


def _listed(names: Sequence[str], last: str) -> str:
    if len(names) > _MOST_NAMED:
        names = [*names[: _MOST_NAMED - 1], f"{len(names) - _MOST_NAMED + 1} others"]
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} {last} {names[-1]}"
