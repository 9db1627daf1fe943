"""The built-in tasks that a sweep can run."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import TypedDict, Unpack

import pandas as pd

from reverie_brian.errors import InputError, unknown
from reverie_brian.experiments.dataset import Dataset, load_data
from reverie_brian.experiments.prediction import fit_error, predict
from reverie_brian.io.columns import TableOptions, column_key
from reverie_brian.io.series import Series, read_series
from reverie_brian.io.symbols import Sequences, read_symbols
from reverie_brian.lags import model as lag_model
from reverie_brian.reservoir import model as reservoir_model
from reverie_brian.rules import load_rule
from reverie_brian.rules.cell_models import built_in_model
from reverie_brian.sweeps.jobs import Job, Parameters
from reverie_brian.tasks.sequences import learn_sequences
from reverie_brian.tasks.series import forecast, run_series
from reverie_brian.tasks.signals import narma10

_TABLE_OPTIONS = tuple(TableOptions.__annotations__)
_CHANGED_PRESET = "froemke2002_34_75"  # in version 0.1.0 it was of the additive form


@dataclass(frozen=True)
class Task(Job):
    name: str
    run: Callable[..., dict[str, float]]
    check_model: Callable[[Parameters, Parameters], None]  # given the options, then the rest
    needed: tuple[str, ...]
    allowed: tuple[str, ...]  # besides `target` and the model's parameters
    reader: Callable[..., Series | Sequences | Dataset] | None = None  # takes the last of `needed`
    reader_options: tuple[str, ...] = ()
    revision: int = 1  # raise it when the same parameters give other scores, as after a new default

    def identity(self) -> str:
        return self._identity_at(self.revision)

    def outdated_identities(self) -> list[str]:
        return [self._identity_at(revision) for revision in range(1, self.revision)]

    def with_presets(self, presets: Collection[object]) -> "Task":
        """This task, at a later revision if one of these presets has changed its meaning."""
        return replace(self, revision=self.revision + 1) if _CHANGED_PRESET in presets else self

    def _identity_at(self, revision: int) -> str:
        return f"task {self.name}" if revision == 1 else f"task {self.name}, revision {revision}"

    def check(self, parameters: Parameters) -> None:
        for name in self.needed:
            if name not in parameters:
                raise InputError(f"The task {self.name!r} needs a value for {name!r}.")
            if not isinstance(parameters[name], str | PurePath):
                kind = type(parameters[name]).__name__
                raise InputError(f"The task {self.name!r} takes {name!r} as a name or a path, not a {kind}.")
        options = (*self.needed, *self.allowed, *self.reader_options, "target")
        self.check_model(
            parameters, {name: value for name, value in parameters.items() if name not in options}
        )

    def __call__(self, parameters: Parameters, seed: int) -> dict[str, float]:
        if self.reader is None:
            return self.run(seed=seed, **parameters)
        others = {name: value for name, value in parameters.items() if name not in self.for_reader}
        return self.run(self._read(parameters), seed=seed, **others)

    @property
    def for_reader(self) -> tuple[str, ...]:
        return (self.needed[-1], *self.reader_options) if self.reader else ()

    def reading(self, parameters: Mapping[str, object]) -> str:
        return self._read(parameters).reading

    def _read(self, parameters: Mapping[str, object]) -> Series | Sequences | Dataset:
        assert self.reader is not None
        options = {name: parameters[name] for name in self.reader_options if name in parameters}
        return self.reader(parameters[self.needed[-1]], **options)


class _Options(TypedDict, total=False):
    """What every task that trains a model takes. The model's own parameters come along with these."""

    test_fraction: float
    target: str


class _SeededOptions(_Options):
    seed: int


class _RuleOptions(TypedDict, total=False):
    """The rule's own parameters come along with this."""

    preset: str


def _reservoir(series: Series, **options: Unpack[_SeededOptions]) -> dict[str, float]:
    return _scores(run_series(series, **options)[0].scores)


def _narma10(seed: int, frames: int = 3000, **options: Unpack[_Options]) -> dict[str, float]:
    return _scores(forecast(*narma10(frames, seed), horizon=0, seed=seed, **options).scores)


def _sequence(sequences: Sequences, **options: Unpack[_SeededOptions]) -> dict[str, float]:
    return _scores(learn_sequences(sequences, **options).scores)


def _predict(
    data: Dataset, rule: str, seed: int, target: str | None = None, **values: Unpack[_RuleOptions]
) -> dict[str, float]:
    return {"error": fit_error(predict(load_rule(rule, **values), data, target=target))}


def _scores(table: pd.DataFrame) -> dict[str, float]:
    """The first model's score under the score's own name, and the baselines' after it."""
    measure = table.columns[1]
    names = [measure, *(f"{measure}_{column_key(model)}" for model in table["model"][1:])]
    return dict(zip(names, table[measure], strict=True))


def _check_reservoir(options: Parameters, values: Parameters) -> None:
    preset = str(options["preset"]) if options.get("preset") is not None else None
    reservoir_model.resolve(built_in_model(reservoir_model.KIND), preset, values)


def _check_lags(options: Parameters, values: Parameters) -> None:
    lag_model.resolve(built_in_model(lag_model.KIND), values)


def _check_rule(options: Parameters, values: Parameters) -> None:
    changes = dict(values)
    preset = changes.pop("preset", None)
    load_rule(str(options["rule"]), None if preset is None else str(preset), **changes)


TASKS = {
    task.name: task
    for task in (
        Task(
            "reservoir",
            _reservoir,
            _check_reservoir,
            ("file",),
            ("predict", "inputs", "horizon", "test_fraction", "preset"),
            read_series,
            _TABLE_OPTIONS,
            revision=2,
        ),
        Task("narma10", _narma10, _check_reservoir, (), ("frames", "test_fraction", "preset"), revision=2),
        Task(
            "sequence",
            _sequence,
            _check_lags,
            ("file",),
            ("test_fraction", "max_symbols"),
            read_symbols,
            ("symbols",),
            revision=2,
        ),
        Task("predict", _predict, _check_rule, ("rule", "data"), (), load_data, _TABLE_OPTIONS),
    )
}


def find_task(name: str) -> Task:
    if name not in TASKS:
        raise unknown("task", name, TASKS)
    return TASKS[name]
