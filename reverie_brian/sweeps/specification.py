"""A sweep's job, grid and seeds: from arguments or from a file, and checked before anything runs."""

import math
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

import reverie_brian
from reverie_brian.engine import check_seed
from reverie_brian.errors import InputError, unknown
from reverie_brian.io.files import PathLike, checked_file, parse_toml, read_text
from reverie_brian.report.gallery import list_protocols
from reverie_brian.report.results import Json, plain
from reverie_brian.rules.declaration import blaming, section
from reverie_brian.rules.parameters import check_keys
from reverie_brian.sweeps.jobs import Function, Job, Parameters, UserFunction, digest
from reverie_brian.sweeps.protocols import Protocol
from reverie_brian.sweeps.tasks import TASKS, Task, find_task

MAX_POINTS = 100_000
_PATHS = ("file", "rule", "data")  # the options of a task that may name a file

_BY_NAME: dict[str, Callable[[str], Job]] = {"task": find_task, "protocol": Protocol}

type Fingerprint = dict[str, Json]


@dataclass(frozen=True)
class Specification:
    job: Job
    grid: dict[str, list[object]]
    fixed: Parameters
    seeds: list[int]

    @classmethod
    def of(
        cls,
        what: Job | UserFunction | str,
        grid: Mapping[str, object],
        fixed: Mapping[str, object],
        seeds: object,
    ) -> "Specification":
        job = _job(what)
        lists = {name: _listed(name, values) for name, values in grid.items()}
        if isinstance(job, Task):
            job = job.with_presets(lists.get("preset", [fixed.get("preset")]))
        reserved = {*grid, *fixed} & {"seed", "failure"}
        if taken := reserved | (grid.keys() & fixed.keys()):
            raise InputError(
                f"{min(taken)!r} is taken: the sweep uses it itself, or it is both fixed and in the grid."
            )
        given_seeds = _seeds(seeds)
        count = len(given_seeds) * math.prod(map(len, lists.values()))
        if not 0 < count <= MAX_POINTS:
            raise InputError(
                f"A sweep has from 1 to {MAX_POINTS:,} points, counting seeds, and this has {count:,}."
            )
        found = cls(job, lists, dict(fixed), list(map(check_seed, given_seeds)))
        found._check_values()
        return found

    def _check_values(self) -> None:
        """The job sees each value once, beside the first of every other parameter."""
        for name, values in self.grid.items():
            _refuse_repeats(name, values)
        _refuse_repeats("seeds", self.seeds)
        first = self.fixed | {name: values[0] for name, values in self.grid.items()}
        self.job.check(dict(first))
        for name, values in self.grid.items():
            for value in values[1:]:
                self.job.check(first | {name: value})

    def points(self) -> list[tuple[Parameters, int]]:
        """Every point of the grid runs with the same seeds, so neither order nor workers can matter."""
        return [
            (dict(zip(self.grid, values, strict=True)), seed)
            for values in product(*self.grid.values())
            for seed in self.seeds
        ]

    def readings(self) -> list[str]:
        """How a task reads each of its files. A bad one is refused here, before any point runs."""
        if not isinstance(self.job, Task) or self.job.reader is None:
            return []
        varied = {name: values for name, values in self.grid.items() if name in self.job.for_reader}
        points = [dict(zip(varied, values, strict=True)) for values in product(*varied.values())]
        return [self.job.reading(self.fixed | point) for point in points]

    def fingerprint(self) -> Fingerprint:
        """All that the results depend on. Files count by their contents."""

        def content(name: str, value: object) -> Json:
            if not (isinstance(self.job, Task) and name in _PATHS):
                return plain(value)
            path = Path(str(value))
            if name == "file" or path.is_file():
                return f"{path.name} {digest(checked_file(path, 2000))}"
            return plain(value)  # a built-in rule or data set

        return {
            "version": reverie_brian.__version__,
            "job": self.job.identity(),
            "grid": [
                [name, [content(name, value) for value in values]] for name, values in self.grid.items()
            ],
            "fixed": {name: content(name, value) for name, value in self.fixed.items()},
            "seeds": self.seeds,
        }


def _listed(name: str, values: object) -> list[object]:
    if np.iterable(values) and not isinstance(values, str | Mapping) and (found := list(values)):
        return found
    raise InputError(f"The grid needs a list of values for {name}, but has {values!r}.")


def _refuse_repeats(name: str, values: Sequence[object]) -> None:
    if len({repr(plain(value)) for value in values}) < len(values):
        raise InputError(f"{name} lists a value twice.")


def _seeds(given: object) -> Sequence[object]:
    """Several seeds, or their number."""
    if isinstance(given, str | Mapping | Set) or not np.iterable(given):
        return range(check_seed(given))
    return list(given)


def _job(what: Job | UserFunction | str) -> Job:
    if isinstance(what, Job):
        return what
    if callable(what):
        return Function(what)
    if what not in (known := [*TASKS, *list_protocols()]):
        raise unknown("task or protocol", what, known)
    return TASKS.get(what) or Protocol(what)


def read_sweep(path: PathLike) -> tuple[Specification, dict[str, str]]:
    """The file's sweep, and its options for the plot. Its paths count from its own folder."""
    text = read_text(path, limit_mb=1)
    folder = Path(path).resolve().parent
    with blaming(str(path)):
        table = parse_toml(text)
        kinds = ("protocol", "task", "function")
        check_keys("the file", table, (*kinds, "seeds", "plot", "best", "grid", "fixed"))
        named = [(kind, str(table[kind])) for kind in kinds if kind in table]
        if len(named) != 1:
            raise InputError("A sweep needs exactly one of protocol, task and function.")
        kind, name = named[0]
        if kind == "function" and not name.rpartition(":")[0].endswith(".py"):
            raise InputError(f"function must be like 'model.py:run', but is {name!r}.")
        job = Function(str(folder / name)) if kind == "function" else _BY_NAME[kind](name)

        def located(key: str, value: object) -> object:
            if kind != "task" or key not in _PATHS:
                return value
            if isinstance(value, list):
                return [located(key, item) for item in value]
            return str(folder / str(value)) if key == "file" or Path(str(value)).suffix else value

        grid = {key: located(key, value) for key, value in section(table, "grid").items()}
        fixed = {key: located(key, value) for key, value in section(table, "fixed").items()}
        plot_options: dict[str, str] = {key: str(table[key]) for key in ("plot", "best") if key in table}
        return Specification.of(job, grid, fixed, table.get("seeds", 1)), plot_options
