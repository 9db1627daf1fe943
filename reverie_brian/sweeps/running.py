"""Run a sweep to its table and its plot."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path

import pandas as pd
from brian2 import Quantity

from reverie_brian.engine import usable_cores
from reverie_brian.errors import unknown
from reverie_brian.io.files import PathLike
from reverie_brian.report import save_result, style
from reverie_brian.rules import checked_number
from reverie_brian.rules.parameters import UNITS
from reverie_brian.sweeps.cluster import on_cluster
from reverie_brian.sweeps.execution import Ending, Parcel, on_processes
from reverie_brian.sweeps.jobs import Function, Job, UserFunction, with_unit
from reverie_brian.sweeps.journal import Journal
from reverie_brian.sweeps.plot import sweep_figure
from reverie_brian.sweeps.specification import Specification, read_sweep
from reverie_brian.sweeps.user_code import UserCode


def sweep(
    what: UserFunction | str,
    grid: Mapping[str, Iterable[object]],
    out: PathLike,
    *,
    fixed: Mapping[str, object] | None = None,
    seeds: int | Sequence[int] = 1,
    workers: int | None = None,
    scheduler: str | None = None,
    plot: str | None = None,
    best: str | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> pd.DataFrame:
    """Run a task, a protocol or a function at every point of a grid, once for each seed.

    Finished points are kept in `out`, so the same call resumes a sweep that was interrupted. If the grid,
    the fixed values, the seeds, an input file or your code has changed, that folder is refused.

    Parameters
    ----------
    what : str or callable
        A task ('reservoir', 'narma10', 'sequence' or 'predict'), a protocol's name, or your function. A
        function gets the parameters as keywords, with `seed` if it takes one, and returns a number or a
        dict of numbers.
    grid : dict
        A list of values for each parameter that varies. Text such as '10 ms' becomes a quantity.
    out : str or path
        The folder for the finished points, the table `sweep.csv` and the plot `sweep.png`.
    fixed : dict, optional
        The parameters that are the same at every point.
    seeds : int or sequence of int
        The seeds, or how many there are, counting from 0.
    workers : int, optional
        The number of local processes. By default there is one for each core.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then run the points. It needs the `cluster` extra.
    plot : str, optional
        The result to draw. By default it is the first.
    best : {'lowest', 'highest'}, optional
        Which way that result is better, so that the plot can mark the best setting. It is known for the
        tasks' scores.
    progress : callable, optional
        It is called as `progress(done, total)` at the start, and after each point.

    Returns
    -------
    DataFrame
        A row for each point and seed, with the parameters, the `seed` and the results. A function's single
        number is called `value`. `failure` says why a point has no results.

    Examples
    --------
    >>> import reverie_brian as rb
    >>> table = rb.sweep(lambda x, power: x**power, {"x": [2, 3]}, "squares", fixed={"power": 2}, workers=1)
    >>> table["value"].tolist()
    [4.0, 9.0]
    """
    specification = Specification.of(what, grid, fixed or {}, seeds)
    return _run(specification, Path(out), workers, scheduler, plot, best, progress)


def sweep_file(
    file: PathLike,
    out: PathLike,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    plot: str | None = None,
    best: str | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> pd.DataFrame:
    """Run the `sweep` that a TOML file describes.

    The file has one of `task`, `protocol` and `function`, and may have `seeds`, `plot`, `best`, and the
    tables `[grid]` and `[fixed]`. The arguments `plot` and `best` come before the file's.

    Parameters
    ----------
    file : str or path
        The TOML file. Paths in it count from its own folder.
    out : str or path
        The folder for the finished points, the table `sweep.csv` and the plot `sweep.png`.
    workers : int, optional
        The number of local processes. By default there is one for each core.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then run the points. It needs the `cluster` extra.
    plot : str, optional
        The result to draw. By default it is the first.
    best : {'lowest', 'highest'}, optional
        Which way that result is better, so that the plot can mark the best setting. It is known for the
        tasks' scores.
    progress : callable, optional
        It is called as `progress(done, total)` at the start, and after each point.

    Returns
    -------
    DataFrame
        A row for each point and seed, as from `sweep`.

    Examples
    --------
    >>> from pathlib import Path
    >>> import reverie_brian as rb
    >>> _ = Path("model.py").write_text("def square(x): return x**2")
    >>> _ = Path("squares.toml").write_text('function = "model.py:square"\\ngrid.x = [2, 3]')
    >>> rb.sweep_file("squares.toml", "from_file", workers=1)["value"].tolist()
    [4.0, 9.0]
    """
    specification, plot_options = read_sweep(file)
    plot = plot or plot_options.get("plot")
    best = best or plot_options.get("best")
    return _run(specification, Path(out), workers, scheduler, plot, best, progress)


def _run(
    specification: Specification,
    out: Path,
    workers: int | None,
    scheduler: str | None,
    plot: str | None,
    best: str | None,
    progress: Callable[[int, int], None],
) -> pd.DataFrame:
    workers = checked_number(
        "workers", usable_cores() if workers is None else workers, integer=True, positive=True
    )
    if best not in (None, "lowest", "highest"):
        raise unknown("value of best:", best, ("lowest", "highest"))
    points = specification.points()
    job = specification.job
    readings = specification.readings()
    parcel = Parcel(job)
    code = UserCode(job, [specification.grid, specification.fixed]) if isinstance(job, Function) else None
    journal = Journal(out, specification, code)
    endings: dict[int, Ending] = {**journal.finished()}
    work = {
        k: (specification.fixed | point, seed) for k, (point, seed) in enumerate(points) if k not in endings
    }
    progress(len(endings), len(points))
    outcomes = (
        on_cluster(parcel, work, scheduler) if scheduler and work else on_processes(parcel, work, workers)
    )
    with closing(outcomes):  # an error here must stop the workers too
        for number, (ending, loaded) in outcomes:
            if not isinstance(ending, str):  # a failure is not kept, so the next run tries it again
                journal.add(number, ending, loaded)
            endings[number] = ending
            progress(len(endings), len(points))

    settings = _settings(specification)
    table = _with_results(settings, [endings[number] for number in range(len(points))], job)
    results = list(table.columns.drop([*settings, "failure"]))
    if plot is not None and plot not in results and results:
        warnings.warn(f"{unknown('result to plot:', plot, results)} Plotting the first.", stacklevel=3)
    plot = plot if plot in results else next(iter(results), None)
    with style():
        figure = sweep_figure(table, list(settings.columns.drop("seed")), plot, best, job.caption(plot or ""))
        used = journal.fingerprint | {"reading": readings}
        save_result(out, "sweep", figure, table, used, str(specification.fixed.get("target", "default")))
    table.attrs["reading"] = readings
    return table


def _settings(specification: Specification) -> pd.DataFrame:
    """A row for each point, with its varied parameters and its seed."""
    points = specification.points()
    columns = dict(_column(name, [point[name] for point, _ in points]) for name in specification.grid)
    return pd.DataFrame(columns).assign(seed=[seed for _, seed in points])


def _with_results(settings: pd.DataFrame, endings: list[Ending], job: Job) -> pd.DataFrame:
    rows = job.rows([{} if isinstance(ending, str) else ending for ending in endings])
    results = pd.DataFrame(rows, settings.index)
    results = results.rename(columns={name: f"{name}_result" for name in (*settings, "failure")})
    failures = [ending if isinstance(ending, str) else "" for ending in endings]
    return settings.join(results).assign(failure=failures)


def _column(name: str, values: list[object]) -> tuple[str, list[object]]:
    """A column of plain numbers, with any unit in its name."""
    first, unit = with_unit(values[0])
    if not isinstance(first, Quantity):
        return name, [value if pd.api.types.is_scalar(value) else str(value) for value in values]
    scale = UNITS[unit] if unit else first.get_best_unit()
    return f"{name} ({unit or scale})", [_bare(with_unit(value)[0], scale) for value in values]


def _bare(value: object, scale: Quantity) -> object:
    if isinstance(value, Quantity) and value.has_same_dimensions(scale):
        return float(f"{value / scale:.12g}")
    return value
