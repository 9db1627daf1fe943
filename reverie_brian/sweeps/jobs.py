"""What a sweep can run. Each job checks a point's parameters, and turns them and a seed into numbers."""

import ast
import hashlib
import inspect
import runpy
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from importlib.util import module_from_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from brian2 import Quantity, get_dimensions

from reverie_brian.errors import InputError, unknown
from reverie_brian.experiments.dataset import load_data
from reverie_brian.experiments.prediction import fit_error, predict
from reverie_brian.io.files import read_text
from reverie_brian.io.symbols import read_symbols
from reverie_brian.io.table import column_key
from reverie_brian.lags import model as lag_model
from reverie_brian.report.gallery import load_protocol
from reverie_brian.report.results import plain
from reverie_brian.reservoir import model as reservoir_model
from reverie_brian.rules import load_rule
from reverie_brian.rules.parameters import parse_quantity
from reverie_brian.targets import choose_target
from reverie_brian.tasks.sequences import learn_sequences
from reverie_brian.tasks.series import forecast, narma10, run_series


class Job:
    def identity(self) -> str:
        """Changes whenever the job's own code does."""
        raise NotImplementedError

    def check(self, parameters: dict[str, Any]) -> None:
        raise NotImplementedError

    def __call__(self, parameters: dict[str, Any], seed: int) -> Mapping[str, Any]:
        raise NotImplementedError


@dataclass(frozen=True)
class Task(Job):
    name: str

    # For each task: the options that it needs, and those that it allows besides its model's parameters.
    OPTIONS = {
        "reservoir": (("file",), ("predict", "horizon", "test_fraction", "preset")),
        "narma10": ((), ("frames", "test_fraction", "preset")),
        "sequence": (("file",), ("symbols", "test_fraction", "max_symbols")),
        "predict": (("rule", "data"), ()),
    }

    def identity(self) -> str:
        return f"task {self.name}"

    def check(self, parameters: dict[str, Any]) -> None:
        if self.name not in self.OPTIONS:
            raise unknown("task", self.name, self.OPTIONS)
        needed, allowed = self.OPTIONS[self.name]
        for name in [name for name in needed if name not in parameters]:
            raise InputError(f"The task {self.name!r} needs a value for {name!r}.")
        own = {name: value for name, value in parameters.items() if name not in (*needed, *allowed, "target")}
        if self.name == "predict":
            load_rule(parameters["rule"], **own)
        elif self.name == "sequence":
            lag_model.resolve(own)
        else:
            reservoir_model.resolve(parameters.get("preset"), own)

    def __call__(self, parameters: dict[str, Any], seed: int) -> Mapping[str, Any]:
        options = dict(parameters)
        if self.name == "predict":
            data, target = load_data(options.pop("data")), options.pop("target", None)
            return {
                "error": fit_error(predict(load_rule(options.pop("rule"), **options), data, target=target))
            }
        if self.name == "sequence":
            sequences = read_symbols(options.pop("file"), options.pop("symbols", None))
            return _scores(learn_sequences(sequences, seed=seed, **options).scores)
        if self.name == "narma10":
            return _scores(
                forecast(*narma10(options.pop("frames", 3000), seed), horizon=0, seed=seed, **options).scores
            )
        return _scores(run_series(seed=seed, **options)[0].scores)


def _scores(table: pd.DataFrame) -> dict[str, float]:
    """The first model's score under the score's own name, and the baselines' after it."""
    measure = table.columns[1]
    return {
        measure if k == 0 else f"{measure}_{column_key(row[0])}": row[1]
        for k, row in enumerate(table.to_numpy())
    }


@dataclass(frozen=True)
class Protocol(Job):
    """Its parameters are the single numbers at the top of its script, in lower case."""

    name: str

    def identity(self) -> str:
        return digest(inspect.getsource(load_protocol(self.name)))

    def check(self, parameters: dict[str, Any]) -> None:
        self._with(parameters)

    def __call__(self, parameters: dict[str, Any], seed: int) -> Mapping[str, Any]:
        claims = self._with(parameters).run(choose_target(parameters.get("target")), seed).claims
        return {
            **{claim.text: claim.measured for claim in claims},
            "claims_held": sum(c.passed for c in claims),
        }

    def _with(self, parameters: dict[str, Any]) -> Any:
        spec = load_protocol(self.name).__spec__
        script = module_from_spec(spec)  # a private copy
        spec.loader.exec_module(script)
        # A constant that the script has already worked into another cannot be changed any more.
        settings = [
            node for node in ast.parse(inspect.getsource(script)).body if isinstance(node, ast.Assign)
        ]
        spent = {n.id for node in settings for n in ast.walk(node.value) if isinstance(n, ast.Name)} | {
            "SLOW"
        }
        numbers = {
            n.lower(): v
            for n, v in vars(script).items()
            if n.isupper() and n not in spent and isinstance(v, int | float | Quantity) and not np.ndim(v)
        }
        for name, value in parameters.items():
            if name != "target":
                if name not in numbers:
                    raise unknown(f"parameter of {self.name}:", name, numbers)
                quantity = parse_quantity(value)[0]
                if get_dimensions(quantity) != get_dimensions(numbers[name]):
                    raise InputError(f"{name} must be like its default, {numbers[name]}, but is {value!r}.")
                setattr(script, name.upper(), quantity)
        return script


@dataclass(frozen=True)
class Function(Job):
    """A callable, or `FILE.py:NAME`. It returns a number or a dict, and gets `seed` if it takes one."""

    source: Callable[..., Any] | str

    def identity(self) -> str:
        if isinstance(self.source, str):
            file, _, name = self.source.rpartition(":")
            return digest(name + read_text(file, limit_mb=10))
        return digest(_described(self.source))

    def check(self, parameters: dict[str, Any]) -> None:
        if not isinstance(self.source, str):  # a file is run only in the workers
            try:
                inspect.signature(self.source).bind(**self._arguments(self.source, parameters, 0))
            except TypeError as error:
                raise InputError(f"The function does not fit the sweep's parameters: {error}.") from None

    def __call__(self, parameters: dict[str, Any], seed: int) -> Mapping[str, Any]:
        function = self.source
        if isinstance(function, str):
            file, _, name = function.rpartition(":")
            function = runpy.run_path(file)[name]
        assert callable(function)
        result = function(**self._arguments(function, parameters, seed))
        return result if isinstance(result, Mapping) else {"value": result}

    def _arguments(
        self, function: Callable[..., Any], parameters: dict[str, Any], seed: int
    ) -> dict[str, Any]:
        takes = inspect.signature(function).parameters
        wants_seed = "seed" in takes or any(p.kind is p.VAR_KEYWORD for p in takes.values())
        return {name: with_unit(value)[0] for name, value in parameters.items()} | (
            {"seed": seed} if wants_seed else {}
        )


def _described(function: Any) -> str:
    """A function's code, together with the plain values that it takes from around it."""
    if isinstance(function, partial):
        return _described(function.func) + repr(plain([function.args, function.keywords]))
    function = (
        function if inspect.isfunction(function) or inspect.ismethod(function) else type(function).__call__
    )
    try:
        text = inspect.getsource(function)
    except OSError:  # typed at a prompt
        text = repr(
            (function.__code__.co_code, [c for c in function.__code__.co_consts if not inspect.iscode(c)])
        )
    around = inspect.getclosurevars(function)
    values = {
        n: v
        for n, v in {**around.globals, **around.nonlocals}.items()
        if isinstance(v, int | float | str | np.ndarray)
    }
    return text + repr(plain([dict(sorted(values.items())), function.__defaults__]))


def with_unit(value: Any) -> tuple[Any, str]:
    """Text such as '10 ms' as a quantity, and its unit's name. Anything else stays as it is."""
    try:
        quantity, unit = parse_quantity(value) if isinstance(value, str) else (value, "")
    except InputError:
        return value, ""
    return (quantity, unit) if unit else (value, "")


def digest(content: str | Path) -> str:
    if isinstance(content, str):
        return hashlib.sha256(content.encode()).hexdigest()
    with content.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
