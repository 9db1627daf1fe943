"""The user's code behind a sweep's finished points, and whether it is still the same."""

import os
import sys
from collections.abc import Iterator
from importlib.machinery import PathFinder
from pathlib import Path
from typing import TypedDict

from reverie_brian.errors import InputError
from reverie_brian.sweeps.definitions import Definitions
from reverie_brian.sweeps.imports import Loaded
from reverie_brian.sweeps.jobs import Function, digest


class Place(TypedDict):
    """A path in both forms, as it may move with the project or stay behind."""

    absolute: str
    relative: str


class File(TypedDict):
    place: Place
    module: str  # empty unless the caller's search path leads to the file
    digest: str


class Record(TypedDict):
    function: str
    python: str  # whose bytecode the digests of a callable come from
    names: dict[str, str]
    paths: list[Place]
    files: list[File]


class UserCode:
    def __init__(self, job: Function, values: object) -> None:
        self.folder = job.folder()
        self.record = Record(function=job.identity(), python="", names={}, paths=[], files=[])
        if not isinstance(job.source, str):
            found = Definitions([job.source, *_code_among(values)])
            self.record["function"] = found.digest
            self.record["names"] = found.names
            self.record["python"] = f"{sys.version_info.major}.{sys.version_info.minor}"
            self.record["paths"] = list(map(self._place, found.paths))
        self._digests: dict[Path, str] = {}  # of the files in the record, where they are now
        self._accepted: set[tuple[str, str]] = set()

    def resume(self, earlier: Record) -> list[str]:
        """Take over an earlier run's files, and name whatever has changed since."""
        changed = []
        for file in earlier["files"]:
            path = self._locate(file)
            if not path.is_file() or digest(path) != file["digest"]:
                changed.append(str(path))
            self._add(path, file["module"], file["digest"])
        return changed or self._changed_definitions(earlier)

    def include(self, loaded: Loaded) -> bool:
        """Add the files that a worker ran, and say whether the record grew."""
        before = len(self._digests)
        for name, (module, ran) in loaded.items():
            if (name, ran) in self._accepted:
                continue
            path = Path(name).resolve()
            found = self._find(module)
            if found and (found == path or not path.exists()):
                path = found  # the worker may have its copy elsewhere
            else:
                module = ""
            if self._digests.get(path, ran) != ran:
                raise InputError(
                    f"{path} changed while the sweep ran, so it stopped. The points from before are kept. "
                    "Undo the change to resume, or write to another folder."
                )
            if path not in self._digests and path.is_file():  # a temporary file cannot be checked later
                self._add(path, module, ran)
            self._accepted.add((name, ran))
        return len(self._digests) > before

    def _add(self, path: Path, module: str, content: str) -> None:
        self._digests[path] = content
        self.record["files"].append(File(place=self._place(str(path)), module=module, digest=content))

    def _changed_definitions(self, earlier: Record) -> list[str]:
        now = self.record
        if now["function"] == earlier["function"]:
            return [
                f"the path {old['absolute']}"
                for old, new in zip(earlier["paths"], now["paths"], strict=True)
                if old["absolute"] != new["absolute"] and old["relative"] != new["relative"]
            ]
        if now["python"] and earlier["python"] not in ("", now["python"]):
            return [f"Python, which was {earlier['python']}"]
        names = [name for name, content in now["names"].items() if earlier["names"].get(name) != content]
        return names[:3] or ["the function or what is bound to it"]

    def _place(self, path: str) -> Place:
        try:
            relative = os.path.relpath(path, self.folder)
        except ValueError:  # on Windows, no relative path leads to another drive
            relative = path
        return Place(absolute=path, relative=relative)

    def _locate(self, file: File) -> Path:
        """The file that a worker would load now."""
        if found := self._find(file["module"]):
            return found
        relative = file["place"]["relative"]
        moved = (self.folder / relative).resolve()
        if moved.exists() or not relative.startswith(os.pardir):
            return moved
        return Path(file["place"]["absolute"])

    def _find(self, module: str) -> Path | None:
        """Where an import would find it. Nothing is imported, and copies in memory do not count."""
        if not module:
            return None
        top, *rest = module.split(".")
        spec = PathFinder.find_spec(top, [str(self.folder), *sys.path])
        for finder in sys.meta_path:  # an editable install may bring its own
            spec = spec or finder.find_spec(top, None)
        for part in rest:
            spec = spec and PathFinder.find_spec(part, list(spec.submodule_search_locations or ()))
        path = Path(spec.origin).resolve() if spec and spec.origin else None
        return path if path and path.is_file() else None


def _code_among(value: object) -> Iterator[object]:
    """A sweep's values may hold code too. The fingerprint has only their names."""
    if isinstance(value, dict):
        yield from _code_among(list(value.values()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _code_among(item)
    elif callable(value) or type(value).__module__ == "__main__":
        yield value
