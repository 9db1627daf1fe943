"""What a sweep can run. Each job checks a point's parameters, and turns them and a seed into numbers."""

import hashlib
import inspect
import runpy
import sys
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import SupportsFloat

import numpy as np

from reverie_brian.engine.host.isolation import own_brian
from reverie_brian.errors import InputError
from reverie_brian.io.files import read_text
from reverie_brian.report.results import plain
from reverie_brian.rules.parameters import parse_quantity
from reverie_brian.sweeps.ownership import is_own_path

type Parameters = dict[str, object]  # a function may take values of any type, and each job checks its own
type UserFunction = Callable[..., SupportsFloat | Mapping[str, SupportsFloat]]


class Job:
    def identity(self) -> str:
        """The name of a job that is built in, and otherwise a digest of its code."""
        raise NotImplementedError

    def former_identities(self) -> Collection[str]:
        """What earlier releases recorded for this same job."""
        return ()

    def outdated_identities(self) -> Collection[str]:
        """What earlier releases recorded for this job, when it gave other results than it does now."""
        return ()

    def folder(self) -> Path | None:
        """Where the user's own code is, if the job runs any."""
        return None

    def check(self, parameters: Parameters) -> None:
        raise NotImplementedError

    def __call__(self, parameters: Parameters, seed: int) -> dict[str, float]:
        raise NotImplementedError

    def caption(self, result: str) -> str:
        """What a reader of the plot must know about this result, if anything."""
        return ""

    def rows(self, results: list[dict[str, float]]) -> list[dict[str, float]]:
        """The points' results as the table shows them. Those of a failed point are empty."""
        return results


@dataclass(frozen=True)
class Function(Job):
    """A callable, or `FILE.py:NAME`. It returns a number or a dict, and gets `seed` if it takes one."""

    source: UserFunction | str

    def identity(self) -> str:
        if isinstance(self.source, str):
            file, _, name = self.source.rpartition(":")
            return digest(name + read_text(file, limit_mb=10))
        return digest(_described(self.source))

    def folder(self) -> Path:
        if isinstance(self.source, str):
            return Path(self.source.rpartition(":")[0]).resolve().parent
        script = getattr(sys.modules["__main__"], "__file__", None)
        return Path(script).resolve().parent if script and is_own_path(script) else Path.cwd()

    def check(self, parameters: Parameters) -> None:
        if not isinstance(self.source, str):  # a file is run only in the workers
            try:
                inspect.signature(self.source).bind(**self._arguments(self.source, parameters, 0))
            except TypeError as error:
                raise InputError(f"The function does not fit the sweep's parameters: {error}.") from None

    def __call__(self, parameters: Parameters, seed: int) -> dict[str, float]:
        with own_brian():
            function = self._loaded()
            result = function(**self._arguments(function, parameters, seed))
            results = result if isinstance(result, Mapping) else {"value": result}
            return {name: float(value) for name, value in results.items()}  # while the device still has them

    def _loaded(self) -> UserFunction:
        if not isinstance(self.source, str):
            return self.source
        file, _, name = self.source.rpartition(":")
        return runpy.run_path(file)[name]

    def _arguments(self, function: UserFunction, parameters: Parameters, seed: int) -> Parameters:
        arguments = {name: with_unit(value)[0] for name, value in parameters.items()}
        takes = inspect.signature(function).parameters
        if "seed" in takes or any(parameter.kind is parameter.VAR_KEYWORD for parameter in takes.values()):
            arguments["seed"] = seed
        return arguments


def _described(function: UserFunction) -> str:
    """A function's code, together with the plain values that it takes from around it."""
    if isinstance(function, partial):
        return _described(function.func) + repr(plain([function.args, function.keywords]))
    if not (inspect.isfunction(function) or inspect.ismethod(function)):
        function = type(function).__call__
    try:
        text = inspect.getsource(function)
    except OSError:  # typed at a prompt
        constants = [constant for constant in function.__code__.co_consts if not inspect.iscode(constant)]
        text = repr((function.__code__.co_code, constants))
    around = inspect.getclosurevars(function)
    values = {
        name: value
        for name, value in {**around.globals, **around.nonlocals}.items()
        if isinstance(value, int | float | str | np.ndarray)
    }
    return text + repr(plain([dict(sorted(values.items())), function.__defaults__]))


def with_unit(value: object) -> tuple[object, str]:
    """Text such as '10 ms' as a quantity, and its unit's name. Anything else stays as it is."""
    if not isinstance(value, str):
        return value, ""
    try:
        quantity, unit = parse_quantity(value)
    except InputError:
        return value, ""
    return (quantity, unit) if unit else (value, "")


def digest(content: str | Path) -> str:
    if isinstance(content, str):
        return hashlib.sha256(content.encode()).hexdigest()
    with content.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
