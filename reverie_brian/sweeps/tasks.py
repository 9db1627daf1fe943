"""The built-in tasks that a sweep can run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from reverie_brian.errors import InputError, unknown
from reverie_brian.experiments.prediction import fit_error, predict
from reverie_brian.io.symbols import read_symbols
from reverie_brian.io.table import column_key
from reverie_brian.lags import model as lag_model
from reverie_brian.reservoir import model as reservoir_model
from reverie_brian.rules import load_rule
from reverie_brian.sweeps.jobs import Job
from reverie_brian.tasks.sequences import learn_sequences
from reverie_brian.tasks.series import forecast, narma10, run_series


@dataclass(frozen=True)
class Task(Job):
    name: str
    run: Callable[..., dict[str, float]]
    check_model: Callable[[dict[str, Any], dict[str, Any]], object]  # given the options, then the rest
    needed: tuple[str, ...]
    allowed: tuple[str, ...]  # besides `target` and the model's parameters

    def identity(self) -> str:
        return f"task {self.name}"

    def check(self, parameters: dict[str, Any]) -> None:
        for name in [name for name in self.needed if name not in parameters]:
            raise InputError(f"The task {self.name!r} needs a value for {name!r}.")
        options = (*self.needed, *self.allowed, "target")
        self.check_model(
            parameters, {name: value for name, value in parameters.items() if name not in options}
        )

    def __call__(self, parameters: dict[str, Any], seed: int) -> Mapping[str, Any]:
        return self.run(seed=seed, **parameters)


def _reservoir(**options: Any) -> dict[str, float]:
    return _scores(run_series(**options)[0].scores)


def _narma10(seed: int, frames: int = 3000, **options: Any) -> dict[str, float]:
    return _scores(forecast(*narma10(frames, seed), horizon=0, seed=seed, **options).scores)


def _sequence(file: str, symbols: str | None = None, **options: Any) -> dict[str, float]:
    return _scores(learn_sequences(read_symbols(file, symbols), **options).scores)


def _predict(rule: str, data: str, seed: int, target: str | None = None, **values: Any) -> dict[str, float]:
    return {"error": fit_error(predict(load_rule(rule, **values), data, target=target))}


def _scores(table: pd.DataFrame) -> dict[str, float]:
    """The first model's score under the score's own name, and the baselines' after it."""
    measure = table.columns[1]
    names = [measure, *(f"{measure}_{column_key(model)}" for model in table["model"][1:])]
    return dict(zip(names, table[measure], strict=True))


def _check_reservoir(options: dict[str, Any], values: dict[str, Any]) -> None:
    reservoir_model.resolve(options.get("preset"), values)


def _check_lags(options: dict[str, Any], values: dict[str, Any]) -> None:
    lag_model.resolve(values)


def _check_rule(options: dict[str, Any], values: dict[str, Any]) -> None:
    load_rule(options["rule"], **values)


TASKS = {
    task.name: task
    for task in (
        Task(
            "reservoir",
            _reservoir,
            _check_reservoir,
            ("file",),
            ("predict", "horizon", "test_fraction", "preset"),
        ),
        Task("narma10", _narma10, _check_reservoir, (), ("frames", "test_fraction", "preset")),
        Task("sequence", _sequence, _check_lags, ("file",), ("symbols", "test_fraction", "max_symbols")),
        Task("predict", _predict, _check_rule, ("rule", "data"), ()),
    )
}


def find_task(name: str) -> Task:
    if name not in TASKS:
        raise unknown("task", name, TASKS)
    return TASKS[name]
