"""In a worker, load the user's modules afresh for each sweep, and note exactly what was loaded."""

import hashlib
import importlib
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.machinery import ExtensionFileLoader, ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import IO
from unittest.mock import patch
from uuid import uuid4

from reverie_brian.sweeps.ownership import is_own, is_own_path, own_modules

type Loaded = dict[str, tuple[str, str]]  # by file: its module's name, if any, and the digest of what ran
_extension_digests: dict[str, str] = {}  # of this process's extension modules, which cannot be unloaded


@dataclass(frozen=True)
class Imports:
    """Where one run of a sweep looks for the user's modules."""

    folders: tuple[str, ...]
    run: str = field(default_factory=lambda: uuid4().hex)

    @classmethod
    def beside(cls, folder: Path) -> "Imports":
        """The caller's own search path goes along, as a cluster's workers were started without it."""
        entries = [str(Path(entry).absolute()) for entry in sys.path]
        return cls((str(folder), *filter(is_own_path, entries)))


@dataclass
class _State:
    path: list[str]
    modules: dict[str, ModuleType] = field(default_factory=dict)
    loaded: Loaded = field(default_factory=dict)


@lru_cache(maxsize=2)  # two sweeps may share a worker
def _state(imports: Imports) -> _State:
    importlib.invalidate_caches()
    return _State([*imports.folders, *sys.path])


@contextmanager
def own_imports(imports: Imports | None) -> Iterator[Loaded]:
    """Hide the copies that the worker already has, which may be old. A run's points share their copies."""
    if imports is None:
        yield {}
        return
    state = _state(imports)
    path = sys.path[:]
    hidden = _swap_modules(state.modules)
    sys.path[:] = dict.fromkeys(state.path)
    try:
        with _noting_loads(state.loaded):
            yield state.loaded
    except BaseException:
        _state.cache_clear()  # a module that only failed points use may be mended before a resume
        raise
    finally:
        state.path = sys.path[:]
        state.modules = _swap_modules(hidden)
        sys.path[:] = path


def _swap_modules(modules: dict[str, ModuleType]) -> dict[str, ModuleType]:
    removed = own_modules()
    for name in removed:
        del sys.modules[name]
    sys.modules.update(modules)
    return removed


@contextmanager
def _noting_loads(loaded: Loaded) -> Iterator[None]:
    """Watch the loaders, and not `sys.modules`, which lacks a file that was loaded by its path."""
    get_code = SourceFileLoader.get_code
    create_module = ExtensionFileLoader.create_module
    open_code = io.open_code

    def read(name: str, path: str) -> bytes:
        file = Path(path).absolute()
        content = file.read_bytes()
        loaded[str(file)] = name, hashlib.sha256(content).hexdigest()
        return content

    def get_own_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        if not is_own(loader.name, str(loader.path)):
            return get_code(loader, name)
        # Cached bytecode would hide an edit that keeps the file's size within one second.
        return loader.source_to_code(read(loader.name, loader.path), loader.path)

    def create_own_module(loader: ExtensionFileLoader, spec: ModuleSpec) -> ModuleType:
        if is_own(spec.name, loader.path):
            digest = hashlib.sha256(read(spec.name, loader.path)).hexdigest()
            if _extension_digests.setdefault(loader.path, digest) != digest:
                raise ImportError(
                    f"{loader.path} was rebuilt after this worker loaded it. Restart the worker."
                )
        return create_module(loader, spec)

    def open_own_code(path: str) -> IO[bytes]:  # runpy reads through this
        return io.BytesIO(read("", path)) if is_own_path(path) else open_code(path)

    with (
        patch.object(SourceFileLoader, "get_code", get_own_code),
        patch.object(ExtensionFileLoader, "create_module", create_own_module),
        patch.object(io, "open_code", open_own_code),
    ):
        yield
