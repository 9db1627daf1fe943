"""Write docs/generated/ before Sphinx looks for pages, and adapt the written pages as it reads them."""

import re
from pathlib import Path

from model_pages import model_pages
from notebooks import notebook
from pygments.lexers.special import TextLexer
from reference_pages import reference_pages
from repository_files import DOCS, GENERATED, ROOT, file_page, linked_files, page_of, relink
from sphinx.application import Sphinx
from sphinx.util.typing import ExtensionMetadata

TUTORIALS = DOCS / "tutorials"
_NAMED_BLOCK = re.compile(r"(?m)^```(\w+) (\S+)$")


def _generate(app: Sphinx) -> None:
    files = {GENERATED / name: text for name, text in (model_pages() | reference_pages()).items()}
    for tutorial in TUTORIALS.glob("*.md"):
        files[GENERATED / "notebooks" / f"{tutorial.stem}.ipynb"] = notebook(tutorial)
    files |= _pages_of_linked_files(files)
    for path in GENERATED.rglob("*"):
        if path.is_file() and path not in files:
            path.unlink()
    for path, text in files.items():
        # Sphinx reads a page again if its file is newer.
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")


def _pages_of_linked_files(generated: dict[Path, str]) -> dict[Path, str]:
    written = [*DOCS.glob("*.md"), *TUTORIALS.glob("*.md"), *ROOT.glob("*.md")]
    texts = generated | {path: path.read_text(encoding="utf-8") for path in written}
    return {
        page_of(file): file_page(file)
        for path, text in texts.items()
        if path.suffix == ".md"
        for file in linked_files(text, path.parent)
    }


def _adapt(app: Sphinx, name: str, source: list[str]) -> None:
    path = Path(app.env.doc2path(name))
    if path.suffix != ".md":
        return
    text = relink(source[0], path.parent, path.parent)
    text = _NAMED_BLOCK.sub(r"```{code-block} \1\n:caption: '`\2`'\n", text)
    if path.parent == TUTORIALS:
        title, _, body = text.partition("\n")
        offer = f"{{download}}`Download this tutorial as a notebook </generated/notebooks/{path.stem}.ipynb>`"
        text = f"{title}\n\n{offer}\n{body}"
    source[0] = text


def _keep_colons(
    app: Sphinx, kind: str, name: str, member: object, options: object, lines: list[str]
) -> None:
    """Napoleon takes all before a colon in a property's summary for its type, so give it an empty one."""
    if kind in ("property", "attribute") and lines and lines[0]:
        lines[0] = f": {lines[0]}"


def setup(app: Sphinx) -> ExtensionMetadata:
    app.add_lexer("csv", TextLexer)
    app.connect("builder-inited", _generate)
    app.connect("source-read", _adapt)
    app.connect("autodoc-process-docstring", _keep_colons, priority=400)  # before Napoleon
    return {"parallel_read_safe": True}
