"""Run protocols, and write their figures, numbers, claims and gallery."""

import ast
import json
import pkgutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from reverie_brian.errors import unknown
from reverie_brian.io.files import PathLike, staged
from reverie_brian.report.claims import Claim
from reverie_brian.report.figures import style
from reverie_brian.report.html import write_page
from reverie_brian.report.results import save_result
from reverie_brian.targets import check_seed, choose_target

_PACKAGE = "reverie_brian.protocols"


@dataclass(frozen=True)
class Outcome:
    """What a protocol's `run(target, seed)` returns. `table` holds the plotted numbers."""

    claims: list[Claim]
    figure: Figure
    table: pd.DataFrame
    parameters: dict[str, Any] = field(default_factory=dict)


def list_protocols() -> dict[str, str]:
    """Each protocol's name, and its prediction in one line."""
    names = sorted(m.name for m in pkgutil.iter_modules(import_module(_PACKAGE).__path__) if m.name[0] != "_")
    sources = {name: (files(_PACKAGE) / f"{name}.py").read_text(encoding="utf-8") for name in names}
    return {
        name: str(ast.get_docstring(ast.parse(text))).partition("\n")[0] for name, text in sources.items()
    }


def load_protocol(name: str) -> Any:
    if name not in (known := list_protocols()):
        raise unknown("protocol", name, known)
    return import_module(f"{_PACKAGE}.{name}")


def reproduce(
    names: Sequence[str] = (),
    out: PathLike = "figures",
    *,
    target: str | None = None,
    seed: int = 0,
    on_done: Callable[[str, list[Claim]], None] = lambda name, claims: None,
) -> dict[str, list[Claim]]:
    """Run the named protocols, or all, and return their claims. `out` changes only once all have run."""
    names = [names] if isinstance(names, str) else names or list(list_protocols())
    protocols, target, seed = (
        {name: load_protocol(name) for name in names},
        choose_target(target),
        check_seed(seed),
    )
    claims = {}
    with staged(out) as stage, style():
        for name, protocol in protocols.items():
            outcome = protocol.run(target, seed)
            title, _, about = protocol.__doc__.strip().partition("\n\n")
            result = {
                "title": title.rstrip("."),
                "about": about,
                "passed": all(claim.passed for claim in outcome.claims),
                "claims": list(map(asdict, outcome.claims)),
            }
            save_result(
                stage, name, outcome.figure, outcome.table, outcome.parameters, target, seed, **result
            )
            claims[name] = outcome.claims
            on_done(name, outcome.claims)
        _write_gallery(stage, Path(out))
    return claims


def _write_gallery(stage: Path, out: Path) -> None:
    """The new results, and those from earlier runs that they leave in place."""
    results = []
    for name in list_protocols():
        for file in [file for folder in (stage, out) if (file := folder / f"{name}.json").is_file()][:1]:
            with suppress(ValueError):  # a file of that name which is not ours, or has been damaged
                results.append({"name": name, **json.loads(file.read_text(encoding="utf-8"))})
    write_page(
        "gallery.html", stage / "index.html", title="Predictions of reverie_brian's models", results=results
    )
