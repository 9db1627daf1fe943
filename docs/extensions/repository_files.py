"""Give a page on the site to each file outside docs/ that the manual links to, and point the links there."""

import os
import re
from pathlib import Path

DOCS = Path(__file__).resolve().parents[1]
ROOT = DOCS.parent
GENERATED = DOCS / "generated"

# Code is matched only so that it is passed over.
_CODE_OR_LINK = re.compile(
    r"(?ms)^```.*?^```|(?P<start>(?P<image>!?)\[[^\[\]]*\]\()(?!\w+:)(?P<path>[^)#\s]+)(?P<anchor>[^)]*)\)"
)
_LANGUAGES = {".py": "python", ".pyi": "python", ".toml": "toml", ".cff": "yaml", ".h": "cpp", ".cpp": "cpp"}


def linked_files(text: str, folder: Path) -> list[Path]:
    """What the Markdown of a page in this folder links to outside docs/."""
    links = [link for link in _CODE_OR_LINK.finditer(text) if link["path"] and not link["image"]]
    targets = [(folder / link["path"]).resolve() for link in links]
    return [target for target in targets if _needs_page(target)]


def page_of(file: Path) -> Path:
    return GENERATED / "repository" / ("-".join(file.relative_to(ROOT).parts).lstrip(".") + ".md")


def relink(text: str, old_folder: Path, new_folder: Path) -> str:
    """Markdown that was written for one folder of the repository, for a page in a folder of the site."""

    def moved(link: re.Match[str]) -> str:
        if not link["path"]:
            return link[0]
        target = (old_folder / link["path"]).resolve()
        if _needs_page(target) and not link["image"]:
            target = page_of(target)
        return f"{link['start']}{_path_from(new_folder, target)}{link['anchor']})"

    return _CODE_OR_LINK.sub(moved, text)


def file_page(file: Path) -> str:
    folder = page_of(file).parent
    if file.suffix == ".md":
        return "---\norphan: true\n---\n\n" + relink(file.read_text(encoding="utf-8"), file.parent, folder)
    heading = f"---\norphan: true\nnosearch: true\n---\n\n# `{file.relative_to(ROOT).as_posix()}`"
    if file.is_dir():
        names = sorted(path.name for path in file.iterdir() if not path.name.startswith((".", "__")))
        return f"{heading}\n\nThis folder of the repository holds:\n\n" + "".join(
            f"- `{name}`\n" for name in names
        )
    path = _path_from(folder, file)
    if file.suffix == ".png":
        shown = f"![{file.stem}]({path})"
    else:
        shown = f"```{{literalinclude}} {path}\n:language: {_LANGUAGES.get(file.suffix, 'text')}\n```"
    return f"{heading}\n\n{{download}}`Download this file <{path}>`\n\n{shown}\n"


def _needs_page(target: Path) -> bool:
    """A link to nothing is left for Sphinx to report."""
    is_page = target.is_relative_to(DOCS) and target.suffix == ".md"
    return target.exists() and not is_page


def _path_from(folder: Path, target: Path) -> str:
    return Path(os.path.relpath(target, folder)).as_posix()
