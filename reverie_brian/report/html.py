"""Fill the HTML templates. Everything that goes in is escaped."""

from pathlib import Path

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined


def _number(value: float | str | None) -> str:
    if pd.isna(value):
        return "–"
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def write_page(template: str, path: Path, **content: object) -> None:
    pages = Environment(
        loader=PackageLoader("reverie_brian.report"), autoescape=True, undefined=StrictUndefined
    )
    pages.filters["number"] = _number
    path.write_text(pages.get_template(template).render(content), encoding="utf-8")
