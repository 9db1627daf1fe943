"""Fit many rules to many data sets, and rank them on each."""

import math
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import combinations, permutations

import numpy as np
import pandas as pd

from reverie_brian.engine import check_seed, choose_target
from reverie_brian.engine.host.workers import in_threads
from reverie_brian.experiments.candidates import Candidate, Freedom, not_applicable
from reverie_brian.experiments.dataset import DataLike, Dataset, load_data
from reverie_brian.experiments.fitting import RESAMPLES, Fit, Study, checked_bootstrap
from reverie_brian.experiments.likelihood import Measurements
from reverie_brian.experiments.methods import methods
from reverie_brian.experiments.prediction import predict
from reverie_brian.experiments.ranking import best_first, ranking_of
from reverie_brian.experiments.search import MOST_STARTS, Optimum, Search
from reverie_brian.experiments.suggestion import Suggestion, next_experiment, rivals_among
from reverie_brian.experiments.verdict import Verdict, verdict_of
from reverie_brian.rules import Rule, RuleLike, built_in_models, checked_number, load_declaration, load_rule

DEFAULT_DATA = ("sjostrom2001_frequency", "wang2005_hippocampal")


@dataclass(frozen=True)
class Comparison:
    """What `compare` found: the rankings, the verdicts and every fit.

    Data sets are never pooled: every table has its own rows for each, and every dict has an entry under
    each one's name. `reverie_brian.report.save_comparison` writes it all as a report.

    Attributes
    ----------
    ranking : DataFrame
        A row for each `data` set and candidate `rule`, best first, with one for no plasticity.
        `n_parameters`, `error`, `aicc`, `cv_error`, `chi2` and `p_fit` are as in `Fit`. `rank` counts from
        1, `wins` is the share of the resamples in which it comes first, and `contender` says whether the
        data fail to tell it from the best. `note` has any flag, or the reason why it is not ranked.
    parameters : DataFrame
        The `parameters` of every `Fit`, after the columns `data` and `rule`.
    transfer : DataFrame
        The `error` of each `rule`'s best fit to one data set (`fitted_on`) on another (`tested_on`).
    verdicts : dict
        What each data set shows. A verdict has the `best` candidate's name, its `p_fit`, the `contenders`,
        the `winner` (None unless there is a clear one), and all this in words as `text`.
    suggestions : dict
        The next experiment, for the data sets that have one. `str` gives it in words, and its attributes
        are the columns of `next_experiment`.
    methods : dict of str
        A paragraph for a paper on how the comparison was made.
    fits : dict of dict of Fit
        For each data set, its fits by the candidate's name, best first.
    studies : dict
        Each data set with the noise and the resamples by which its fits were judged.
    settings : dict
        The arguments of `compare` as they were used, and how each data set was read.
    rules : dict of Rule
        The rules as they were given, by name.

    Examples
    --------
    >>> import pandas as pd
    >>> import reverie_brian as rb
    >>> table = pd.DataFrame({"dt_ms": [10, 30, -10, -30], "dw": [0.33, 0.1, -0.22, -0.12]})
    >>> table = table.assign(sem=0.05, repetitions=10, frequency_hz=1)
    >>> one_form = {"pairing": "all", "multiplicative": False, "anti_hebbian": False}
    >>> comparison = rb.compare("pair", table, fixed=one_form, bootstrap=0, target="numpy")
    >>> comparison.verdicts["table"].winner
    'pair'
    >>> comparison.fits["table"]["pair"].n_parameters
    2
    """

    ranking: pd.DataFrame
    parameters: pd.DataFrame
    transfer: pd.DataFrame
    verdicts: dict[str, Verdict]
    suggestions: dict[str, Suggestion]
    methods: dict[str, str]
    fits: dict[str, dict[str, Fit]]
    studies: dict[str, Study]
    settings: dict[str, object]
    rules: dict[str, Rule]

    @property
    def data(self) -> dict[str, Dataset]:
        """The `Dataset` of each set of experiments, by its name."""
        return {name: study.data for name, study in self.studies.items()}

    @property
    def next_experiment(self) -> pd.DataFrame:
        """The suggested experiments as a DataFrame, which `predict` reads.

        A row has the `data` set's name and the protocol: `label`, `pre_ms`, `post_ms`, `repetitions` and
        `frequency_hz`. `best` and `rival` name two candidates, and `best_dw` and `rival_dw` are the changes
        that they predict. With so many `cells`, those lie `separation` standard deviations apart.
        """
        rows = [{"data": name} | suggestion.row() for name, suggestion in self.suggestions.items()]
        return pd.DataFrame(rows, columns=["data", *(field.name for field in fields(Suggestion))])


def compare(
    rules: Sequence[RuleLike] | RuleLike = (),
    data: Sequence[DataLike] | DataLike = DEFAULT_DATA,
    *,
    fixed: Mapping[str, object] | None = None,
    free: Sequence[str] = (),
    bounds: Mapping[str, object] | None = None,
    cross_validate: bool = True,
    bootstrap: int = RESAMPLES,
    most_starts: int = MOST_STARTS,
    seed: int = 0,
    target: str | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Comparison:
    """Fit rules to experiments in all their pairings, variants and forms, and rank them.

    Each such version of a rule is a candidate. Candidates are ranked on each data set by Akaike's
    criterion, χ² + 2k for k fitted parameters, beside a baseline with no plasticity. An entry of `fixed`,
    `free` or `bounds` applies to every rule that has the parameter.

    Parameters
    ----------
    rules : Rule, str or path, or a sequence of them
        Rules, names of built-in ones, or TOML files. By default every built-in rule competes.
    data : Dataset, DataFrame, str or path, or a sequence of them
        The experiments, as `load_data` takes or gives them. Each set gets its own ranking.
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
        The number of resamples of the data that are refitted, for the 95% intervals and for how often each
        candidate wins. It should be at least 39, and 0 skips them.
    most_starts : int
        The most starting points in one search. A lower number cuts the hardest searches short, which then
        say that they have not converged.
    seed : int
        The seed of the searches and of the resamples.
    target : {'numpy', 'cpp', 'cuda'}, optional
        Where the generated code runs. By default it is the quickest that works.
    progress : callable, optional
        It is called as `progress(done, total)` after each step. A fit takes two: its search, and its refits.

    Returns
    -------
    Comparison
        The rankings, the verdicts, the fits and the suggested next experiments.

    Examples
    --------
    >>> import pandas as pd
    >>> import reverie_brian as rb
    >>> table = pd.DataFrame({"dt_ms": [10, 30, -10, -30], "dw": [0.33, 0.1, -0.22, -0.12]})
    >>> table = table.assign(sem=0.05, repetitions=10, frequency_hz=1)
    >>> one_form = {"pairing": "all", "multiplicative": False, "anti_hebbian": False}
    >>> comparison = rb.compare("pair", table, fixed=one_form, bootstrap=0, target="numpy")
    >>> print(comparison.ranking[["rule", "n_parameters", "error"]].round(2))
                rule  n_parameters  error
    0           pair             2   0.00
    1  no plasticity             0  18.17
    """
    rules = [rules] if isinstance(rules, Rule | str | os.PathLike) else rules
    data = [data] if isinstance(data, Dataset | pd.DataFrame | str | os.PathLike) else data
    built_in = [name for name in built_in_models() if load_declaration(name).is_rule]
    named_rules = _by_name([load_rule(rule) for rule in rules or built_in])
    named_data = _by_name([load_data(source) for source in data or DEFAULT_DATA])
    freedom = Freedom.of(list(named_rules.values()), fixed, free, bounds)
    fitter = _Fitter(
        cross_validate,
        checked_bootstrap(bootstrap),
        checked_number("most_starts", most_starts, integer=True, low=1),
        check_seed(seed),
        choose_target(target),
        progress,
    )
    jobs, excuses = _plan(named_rules, named_data, freedom)
    _warn_of_repeats(named_data)

    studies, fits = fitter.fit_all(jobs, named_data)
    rankings = {name: ranking_of(study, fits[name], excuses[name]) for name, study in studies.items()}
    verdicts = {name: verdict_of(study, fits[name], rankings[name]) for name, study in studies.items()}
    suggestions = {
        name: next_experiment(study, rivals_among(fits[name], verdicts[name].contenders))
        for name, study in studies.items()
    }
    parameters = {(name, fit.name): fit.parameters for name in fits for fit in fits[name].values()}
    return Comparison(
        ranking=_stacked(rankings, ["data"]),
        parameters=_stacked(parameters, ["data", "rule"]),
        transfer=_transfer(fits, studies, fitter.target),
        verdicts=verdicts,
        suggestions={name: suggestion for name, suggestion in suggestions.items() if suggestion},
        methods={name: methods(study, fits[name], seed) for name, study in studies.items()},
        fits=fits,
        studies=studies,
        rules=named_rules,
        settings={
            "rules": named_rules,
            "reading": {name: dataset.reading for name, dataset in named_data.items()},
            **vars(freedom),
            "cross_validate": cross_validate,
            "bootstrap": bootstrap,
            "most_starts": most_starts,
            "seed": seed,
            "target": fitter.target,
        },
    )


def _plan(
    rules: Mapping[str, Rule], data: Mapping[str, Dataset], freedom: Freedom
) -> tuple[list[tuple[str, Candidate]], dict[str, dict[str, str]]]:
    """Each data set's name with each candidate for it and, by data set and rule, why a rule has none."""
    jobs = []
    excuses: dict[str, dict[str, str]] = {name: {} for name in data}
    for rule_name, rule in rules.items():
        suitable = []
        for name, dataset in data.items():
            if reason := not_applicable(rule, dataset.stimuli):
                excuses[name][rule_name] = reason
            else:
                suitable.append(name)
        if suitable:
            for candidate in freedom.candidates(rule, rule_name):
                jobs += [(name, candidate) for name in suitable]
    return jobs, excuses


def _warn_of_repeats(data: Mapping[str, Dataset]) -> None:
    for first, second in combinations(data, 2):
        if _same_measurements(data[first], data[second]):
            warnings.warn(
                f"{first} and {second} hold the same measurements: they are one piece of evidence.",
                stacklevel=3,
            )


@dataclass(frozen=True)
class _Fitter:
    cross_validate: bool
    bootstrap: int
    most_starts: int
    seed: int
    target: str
    progress: Callable[[int, int], None]

    def fit_all(
        self, jobs: Sequence[tuple[str, Candidate]], data: Mapping[str, Dataset]
    ) -> tuple[dict[str, Study], dict[str, dict[str, Fit]]]:
        """All the optima come first, because data without error bars get their noise from the best."""
        measured = {name: Measurements.of(dataset) for name, dataset in data.items()}

        def search(job: tuple[str, Candidate]) -> tuple[str, Search, Optimum]:
            name, candidate = job
            found = Search(candidate, data[name].protocols, self.target)
            return name, found, found.optimum(measured[name], self.seed, self.most_starts)

        def assess(job: tuple[str, Search, Optimum]) -> Fit:
            name, found, optimum = job
            return studies[name].assess(found, optimum, self.cross_validate)

        searched = []
        for result in in_threads(search, jobs, self.target):
            searched.append(result)
            self.progress(len(searched), 2 * len(jobs))
        studies = {
            name: self._study(
                data[name], measured[name], [optimum for own, _, optimum in searched if own == name]
            )
            for name in data
        }
        fits: dict[str, list[Fit]] = {name: [] for name in data}
        for number, fit in enumerate(in_threads(assess, searched, self.target)):
            name, _ = jobs[number]
            fits[name].append(fit)
            self.progress(len(jobs) + number + 1, 2 * len(jobs))
        return studies, {name: best_first(found) for name, found in fits.items()}

    def _study(self, data: Dataset, measured: Measurements, optima: Sequence[Optimum]) -> Study:
        """Without error bars, all rules are judged by the least scatter that any of them leaves."""
        noises = [measured.noise(float(measured.misfit(np.zeros(len(measured)))), 0)]
        for optimum in optima:
            if not math.isnan(measured.penalty(len(optimum.point))):
                noises.append(measured.noise(optimum.misfit, len(optimum.point)))
        noise = min(noises, key=lambda noise: noise.sems.max())
        return Study(data, measured, noise, measured.means + noise.draw(self.bootstrap, self.seed))


def best_of_each_rule(fits: dict[str, Fit]) -> list[Fit]:
    best: dict[tuple[str, str], Fit] = {}
    for fit in fits.values():
        best.setdefault((fit.rule.declaration.origin, fit.rule.declaration.text), fit)
    return list(best.values())


def _by_name[Named: (Rule, Dataset)](items: list[Named]) -> dict[str, Named]:
    """A name that is taken gets a number, from 2."""
    named: dict[str, Named] = {}
    for item in items:
        name = item.name
        number = 1
        while name in named:
            number += 1
            name = f"{item.name}_{number}"
        named[name] = item
    return named


def _same_measurements(first: Dataset, second: Dataset) -> bool:
    return bool(np.array_equal(np.sort(first.table["dw"]), np.sort(second.table["dw"])))


def _stacked(
    tables: Mapping[str, pd.DataFrame] | Mapping[tuple[str, str], pd.DataFrame], keys: list[str]
) -> pd.DataFrame:
    """One table, with the keys as its first columns."""
    if not tables:
        return pd.DataFrame(columns=keys)
    return pd.concat(tables, names=keys).reset_index(keys).reset_index(drop=True)


def _transfer(fits: dict[str, dict[str, Fit]], studies: dict[str, Study], target: str) -> pd.DataFrame:
    rows = []
    for fitted, tested in permutations(studies, 2):
        study = studies[tested]
        if _same_measurements(studies[fitted].data, study.data):
            continue
        for fit in best_of_each_rule(fits[fitted]):
            if not_applicable(fit.rule, study.data.stimuli):
                continue
            for_each_row = predict(fit.rule, study.data, target=target)["model"]
            for_each_mean = for_each_row.groupby(study.measured.of_row).first().to_numpy()
            rows.append((fitted, tested, fit.name, study.error(for_each_mean)))
    return pd.DataFrame(rows, columns=["fitted_on", "tested_on", "rule", "error"])
