"""Run protocols, and write their figures, numbers, claims and gallery."""

import ast
import inspect
import pkgutil
import runpy
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import as_completed
from dataclasses import asdict, dataclass, field
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from types import ModuleType

import pandas as pd
from matplotlib.figure import Figure

from reverie_brian.engine import Report, check_seed, choose_target, usable_cores
from reverie_brian.engine.host.workers import worker_pool
from reverie_brian.errors import InputError, unknown
from reverie_brian.io.files import PathLike, checked_file, staged
from reverie_brian.report.claims import Claim
from reverie_brian.report.figures import style
from reverie_brian.report.gallery_page import write_gallery
from reverie_brian.report.results import save_result
from reverie_brian.report.settings import checked_settings, default_settings

_PACKAGE = "reverie_brian.protocols"
_FEWEST_FOR_WORKERS = 4  # protocols, since a new process takes seconds to start


@dataclass(frozen=True)
class Outcome:
    """What a protocol's function `run(target, seed)` returns.

    Attributes
    ----------
    claims : list of Claim
        What the protocol checked.
    figure : matplotlib.figure.Figure
        Its figure, which is saved as PNG and PDF.
    table : pandas.DataFrame
        The plotted numbers, which are saved as CSV.
    parameters : mapping
        Anything else that the JSON file should record, such as the rule. It is empty by default.

    Examples
    --------
    >>> import pandas as pd
    >>> from reverie_brian.report import Claim, Outcome, panels
    >>> table = pd.DataFrame({"dt_ms": [5, 10], "dw": [0.008, 0.006]})
    >>> figure, (ax,) = panels(1)
    >>> lines = ax.plot(table["dt_ms"], table["dw"])
    >>> outcome = Outcome([Claim.above("Causal pairs potentiate", table["dw"], 0)], figure, table)
    >>> outcome.claims[0].passed
    True
    """

    claims: list[Claim]
    figure: Figure
    table: pd.DataFrame
    parameters: Mapping[str, object] = field(default_factory=dict)


def list_protocols() -> dict[str, str]:
    """List the built-in protocols.

    Returns
    -------
    dict of str to str
        Each protocol's name, in alphabetical order, and its prediction in one sentence.

    Examples
    --------
    >>> from reverie_brian.report import list_protocols
    >>> list_protocols()["lag_single"]
    'With K = 1 the multi-lag rule is the single-lag rule.'
    """
    modules = pkgutil.iter_modules(import_module(_PACKAGE).__path__)
    names = sorted(module.name for module in modules if not module.name.startswith("_"))
    # The scripts are parsed, since importing them all would take much longer.
    docstrings = {name: ast.get_docstring(ast.parse(_built_in_source(name))) or "" for name in names}
    return {name: docstring.partition("\n")[0] for name, docstring in docstrings.items()}


def _built_in_source(name: str) -> str:
    return (files(_PACKAGE) / f"{name}.py").read_text(encoding="utf-8")


def load_protocol(name: str) -> ModuleType:
    """A built-in one by its name, or a script by its path."""
    if _is_script(name):
        return _load_script(checked_file(name, limit_mb=10).resolve())
    if name not in (known := list_protocols()):
        raise unknown("protocol", name, known)
    return import_module(f"{_PACKAGE}.{name}")


def _is_script(name: str) -> bool:
    return name.endswith(".py")


def _is_own_script(name: str) -> bool:
    """Whether it is a file other than a built-in protocol's, which `python protocols/NAME.py` runs."""
    if not _is_script(name):
        return False
    path = Path(name)
    if path.stem not in list_protocols():
        return True
    return path.read_text(encoding="utf-8", errors="replace") != _built_in_source(path.stem)


def _load_script(path: Path) -> ModuleType:
    main = sys.modules["__main__"]
    main_file = getattr(main, "__file__", None)
    if main_file and Path(main_file).resolve() == path:  # `python FILE.py` has executed it already
        script = main
    else:
        script = ModuleType(path.stem)
        vars(script).update(runpy.run_path(str(path), run_name=path.stem))
    if not callable(getattr(script, "run", None)) or not script.__doc__:
        raise InputError(f"{path} needs a docstring with its prediction, and a function run(target, seed).")
    return script


def reproduce(
    names: Sequence[str] = (),
    out: PathLike = "figures",
    *,
    target: str | None = None,
    seed: int = 0,
    full: bool = False,
    settings: Mapping[str, object] | None = None,
    report: Report = None,
    on_done: Callable[[str, list[Claim]], None] = lambda name, claims: None,
) -> dict[str, list[Claim]]:
    """Run protocols, and write their results and a gallery, as `reverie-brian reproduce` does.

    Each protocol writes `NAME.png`, `NAME.pdf`, `NAME.csv` and `NAME.json`. The gallery, `index.html`, also
    shows the results that earlier runs left in the folder. Four or more built-in protocols are shared among
    the cores. A claim that fails raises no error, so look at its `passed`.

    Parameters
    ----------
    names : str or sequence of str
        Names of built-in protocols, or paths of your own `.py` files. By default all the built-in ones run.
    out : str or path
        The folder to write to. Its files change only once every protocol has run.
    target : {"numpy", "cpp", "cuda"}, optional
        Where the models run. By default it is chosen as for `Simulation`.
    seed : int
        The seed of every protocol's random numbers.
    full : bool
        Whether a protocol that is scaled down runs at the size in its paper.
    settings : mapping, optional
        New values for keyword parameters of the protocols' `run`. Every protocol that runs must have them.
    report : str or callable, optional
        As for Brian2's `run`. The long protocols give it their progress, and then all run one at a time.
    on_done : callable, optional
        Called with a protocol's name and its claims as soon as it has finished.

    Returns
    -------
    dict of str to list of Claim
        The claims of each protocol, under the name that it was given by.

    Examples
    --------
    >>> from reverie_brian.report import reproduce
    >>> claims = reproduce(["reservoir_trace"], "figures", target="numpy")
    >>> print(claims["reservoir_trace"][0])
    The neuron spikes at each pulse: yes
    """
    if isinstance(names, str):
        names = [names]
    names = list(dict.fromkeys(names or list_protocols()))
    if len({Path(name).stem for name in names}) < len(names):
        raise InputError("Two of these protocols have one name, so their results would replace each other.")
    protocols = {name: load_protocol(name) for name in names}
    keywords = {name: _keywords(protocols[name], full, settings or {}, report) for name in names}
    target = choose_target(target)
    seed = check_seed(seed)
    claims: dict[str, list[Claim]] = {}
    with staged(out) as stage:
        jobs = {_Job(name, keywords[name], target, seed, stage): protocols[name] for name in names}
        for name, own_claims in _run_all(jobs):
            claims[name] = own_claims
            on_done(name, own_claims)
        write_gallery(stage, Path(out))
    return {name: claims[name] for name in names}


def _keywords(
    protocol: ModuleType, full: bool, settings: Mapping[str, object], report: Report
) -> dict[str, object]:
    """The keyword arguments for the protocol's `run`."""
    keywords = dict(getattr(protocol, "FULL", {})) if full else {}
    keywords |= checked_settings(protocol, settings)
    if report is not None and "report" in inspect.signature(protocol.run).parameters:
        keywords["report"] = report
    return keywords


@dataclass(frozen=True, eq=False)
class _Job:
    """One protocol's run, in a form that can be sent to another process."""

    name: str
    keywords: dict[str, object]
    target: str
    seed: int
    folder: Path


def _run_all(protocols: Mapping[_Job, ModuleType]) -> Iterator[tuple[str, list[Claim]]]:
    """Each protocol's name and claims, as it finishes."""
    # A script stays in this process, because a worker would have to execute it again.
    for_workers = [job for job in protocols if not _is_script(job.name)]
    is_watched = any("report" in job.keywords for job in protocols)
    if len(for_workers) < _FEWEST_FOR_WORKERS or usable_cores() == 1 or is_watched:
        for_workers = []
    for job, protocol in protocols.items():
        if job not in for_workers:
            yield job.name, _run_one(job, protocol)
    if not for_workers:
        return
    slow_first = sorted(for_workers, key=lambda job: getattr(protocols[job], "SLOW", False), reverse=True)
    with worker_pool(min(usable_cores(), len(for_workers))) as pool:
        futures = {pool.submit(_run_in_worker, job): job for job in slow_first}
        for future in as_completed(futures):
            yield futures[future].name, future.result()


def _run_in_worker(job: _Job) -> list[Claim]:
    return _run_one(job, load_protocol(job.name))


def _run_one(job: _Job, protocol: ModuleType) -> list[Claim]:
    """Run the protocol, and save its four files."""
    title, _, about = inspect.cleandoc(str(protocol.__doc__)).partition("\n\n")
    settings = {key: job.keywords.get(key, default) for key, default in default_settings(protocol).items()}
    with style():
        outcome = protocol.run(job.target, job.seed, **job.keywords)
        if not isinstance(outcome, Outcome):
            raise InputError(f"The function run of {job.name} must return an Outcome(claims, figure, table).")
        save_result(
            job.folder,
            Path(job.name).stem,
            outcome.figure,
            outcome.table,
            outcome.parameters,
            job.target,
            job.seed,
            title=title.strip().rstrip("."),
            about=about,
            passed=all(claim.passed for claim in outcome.claims),
            claims=[asdict(claim) for claim in outcome.claims],
            settings=settings,
            own_script=_is_own_script(job.name),
        )
    return list(outcome.claims)
