"""Save a result together with what it takes to get it again."""

import json
import math
import platform
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from brian2 import Quantity
from matplotlib.figure import Figure

import reverie_brian
from reverie_brian.io.files import PathLike, staged
from reverie_brian.io.output import write_csv
from reverie_brian.report.figures import save_figure
from reverie_brian.rules import Rule

type Json = None | bool | int | float | str | Sequence[Json] | Mapping[str, Json]


def save_result(
    folder: PathLike,
    name: str,
    figure: Figure,
    table: pd.DataFrame,
    parameters: Mapping[str, object],
    target: str,
    seed: int | None = None,
    **facts: object,
) -> None:
    """Save a figure and its numbers, with what it takes to get them again.

    This writes `NAME.png`, `NAME.pdf`, `NAME.csv` and `NAME.json`: all of them, or none if one fails. The
    JSON file records the parameters, the seed, the target and the versions of the main packages.

    Parameters
    ----------
    folder : str or path
        Where to write. It is made if need be, and files with these names are replaced.
    name : str
        The name of the four files, without a suffix.
    figure : matplotlib.figure.Figure
        The figure, which goes to the PNG and PDF files.
    table : pandas.DataFrame
        The plotted numbers, which go to the CSV file.
    parameters : mapping
        The model's parameters. Rules, quantities and arrays are converted for JSON, and anything else that
        JSON cannot hold is saved as text.
    target : str
        The target that made the result: "numpy", "cpp" or "cuda".
    seed : int, optional
        The seed of the random numbers, if there was one.
    **facts
        More entries for the JSON file, which are converted as the parameters are.

    Examples
    --------
    >>> from pathlib import Path
    >>> import pandas as pd
    >>> from reverie_brian.report import panels, save_result
    >>> table = pd.DataFrame({"trial": [1, 2], "weight": [0.5, 0.6]})
    >>> figure, (ax,) = panels(1)
    >>> lines = ax.plot(table["trial"], table["weight"])
    >>> save_result("results", "growth", figure, table, {"w0": 0.5}, "numpy", seed=1)
    >>> sorted(file.name for file in Path("results").iterdir())
    ['growth.csv', 'growth.json', 'growth.pdf', 'growth.png']
    """
    with staged(folder) as stage:
        save_figure(figure, stage, name)
        write_csv(table, stage / f"{name}.csv")
        write_json({**facts, "provenance": provenance(parameters, seed, target)}, stage / f"{name}.json")


def provenance(parameters: Mapping[str, object], seed: int | None, target: str) -> dict[str, Json]:
    return {"parameters": plain(parameters), "seed": seed, "target": target, "versions": versions()}


def versions() -> dict[str, str]:
    own = {"reverie_brian": reverie_brian.__version__, "python": platform.python_version()}
    packages = ["brian2", "numpy", "scipy", *(["brian2cuda"] if find_spec("brian2cuda") else [])]
    return own | {package: version(package) for package in packages}


def plain(value: object) -> Json:
    """The value in the types of strict JSON, which has no infinity and no NaN."""
    match value:
        case Rule():
            return plain({"rule": value.name, **value.settings})
        case Quantity():
            return value.in_best_unit(precision=12) if value.ndim == 0 else list(map(plain, value))
        case Mapping():
            return {str(key): plain(item) for key, item in value.items()}
        case np.ndarray() | np.generic():
            return plain(value.tolist())
        case list() | tuple() | range():
            return list(map(plain, value))
        case float() if not math.isfinite(value):
            return str(value)
        case None | bool() | int() | float() | str():
            return value
    return str(value)


def write_json(content: Mapping[str, object], path: Path) -> None:
    path.write_text(json.dumps(plain(content), indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
