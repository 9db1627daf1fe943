"""Turn a tutorial into a notebook that needs no other file."""

import re
from pathlib import Path

import jupytext

# A tutorial shows the figure that its code saves as NAME from figures/NAME.
FIGURE = re.compile(r"!\[[^\]]*\]\(figures/([^)]+)\)")
_SHOW = '```python\nfrom IPython.display import Image\n\nImage("\\1", retina=True)\n```'
_MANUAL_LINK = re.compile(r"\[([^\]]+)\]\((?!https?:)[^)]+\)")
_PROMISE = re.compile(r"\s*# → .*")
_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def notebook(tutorial: Path) -> str:
    """It shows the reader's own figures and output, and has no links into the manual."""
    text = FIGURE.sub(_SHOW, tutorial.read_text(encoding="utf-8"))
    cells = jupytext.reads(_PROMISE.sub("", text), "md")
    cells.metadata = {"kernelspec": _KERNEL}
    for number, cell in enumerate(cells.cells):
        cell.id = f"cell-{number}"  # otherwise random, and each build would differ
        if cell.cell_type == "markdown":
            cell.source = _MANUAL_LINK.sub(r"\1", cell.source)
    return jupytext.writes(cells, "ipynb")
