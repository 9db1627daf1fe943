"""Digest what travels to the workers with a callable: the code and values of its script or notebook.

It is read from memory, as the file may have been edited since, and holds much that the callable never uses.
"""

import copyreg
import dis
import hashlib
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePath
from types import CellType, CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from uuid import UUID

import cloudpickle
import numpy as np
from brian2 import Equations, defaultclock, device, prefs

from reverie_brian.sweeps.ownership import is_own_path

_BOOKKEEPING = {"__doc__", "__firstlineno__", "__slotnames__", "__dict__", "__weakref__", "_abc_impl"}
# A class's annotations are worked out late, by a function that holds the class's line number.
_BOOKKEEPING |= {"__annotate_func__", "__annotations_cache__"}
_MODULE_ORIGIN = {"__builtins__", "__cached__", "__loader__", "__spec__"}


class Definitions:
    def __init__(self, root: object) -> None:
        self.names: dict[str, str] = {}  # the digest of each global, to say which one changed
        self.paths: list[str] = []  # absolute paths stay out of the digests, since a project may move
        self._seen: dict[int, tuple[object, str]] = {}  # holding an object keeps its id from being reused
        self.digest = self._digest(root)

    def _digest(self, value: object) -> str:
        if isinstance(value, str | PurePath) and PurePath(value).is_absolute() and "\n" not in str(value):
            self.paths.append(str(value))
            return "path"
        if value is None or type(value) in (bool, int, float, complex, str):
            return repr(value)
        if id(value) not in self._seen:
            self._seen[id(value)] = value, "itself"
            text = repr([type(value).__name__, *self._parts(value)])
            self._seen[id(value)] = value, hashlib.sha256(text.encode()).hexdigest()
        return self._seen[id(value)][1]

    def _parts(self, value: object) -> list[str]:
        if isinstance(value, bytes | bytearray):
            return [hashlib.sha256(value).hexdigest()]
        if isinstance(value, set | frozenset):  # whose order differs from one process to the next
            return sorted(map(self._digest, sorted(value, key=repr)))
        if name := _imported_as(value):  # the worker imports it, and notes its file
            return [name]
        if not isinstance(value, FunctionType):
            return list(map(self._digest, _contents(value)))
        parts = list(map(self._digest, _contents(value)))
        used = {name: self._digest(found) for name, found in _globals(value).items()}
        file = value.__globals__.get("__file__")
        if file is None or is_own_path(str(file)):
            place = Path(file).name if file else "the notebook or prompt"
            for name, digest in {value.__name__: repr(parts), **used}.items():
                self.names.setdefault(f"{name} in {place}", hashlib.sha256(digest.encode()).hexdigest())
        return [*parts, *used.values()]


def _imported_as(value: object) -> str | None:
    """The name that stands for it in a pickle, unless it is sent whole."""
    if isinstance(value, ModuleType):
        module = value.__name__
        name = ""
    elif isinstance(value, FunctionType | type):
        module = value.__module__ or ""
        name = value.__qualname__
    else:
        return None
    sent_whole = ("__main__", *cloudpickle.list_registry_pickle_by_value())
    if any(module == package or module.startswith(f"{package}.") for package in sent_whole):
        return None
    found: object = sys.modules.get(module)
    for part in filter(None, name.split(".")):
        found = getattr(found, part, None)
    return f"{module}:{name}" if found is value else None


def _contents(value: object) -> list[object]:
    match value:
        case FunctionType():
            return [value.__code__, value.__defaults__, value.__kwdefaults__, value.__closure__, vars(value)]
        case CodeType():  # without its file and line numbers
            arguments = value.co_argcount, value.co_kwonlyargcount, value.co_varnames
            return [value.co_code, value.co_consts, value.co_names, value.co_exceptiontable, arguments]
        case CellType():
            with suppress(ValueError):  # an empty cell
                return [value.cell_contents]
            return []
        case type():
            return [value.__name__, value.__bases__, _without(vars(value), _BOOKKEEPING)]
        case ModuleType():
            return [_without(vars(value), _MODULE_ORIGIN)]
        case MethodType():
            return [value.__func__, value.__self__]
        case staticmethod() | classmethod():
            return [value.__func__]
        case property():
            return [value.fget, value.fset]
        case cached_property():
            return [value.func]
        case np.ndarray() if not value.dtype.hasobject:
            unit = getattr(value, "dim", None)
            mask = getattr(value, "mask", None)
            return [str(value.dtype), value.shape, np.asarray(value).tobytes(), unit, mask]
        case list() | tuple() if type(value) in (list, tuple):
            return list(value)
        case dict() | MappingProxyType() if type(value) in (dict, MappingProxyType):
            return list(value.items())
        case Equations():  # which keep what they have worked out
            return [str(value)]
        case UUID():  # new in every process
            return []
    if any(value is shared for shared in (prefs, defaultclock, device)):  # a worker runs with its own
        return []
    return _pickled_contents(value)


def _pickled_contents(value: object) -> list[object]:
    kind = type(value)
    if "__wrapped__" in getattr(value, "__dict__", {}) and not is_own_path(_file_of(kind)):
        return [kind, vars(value)["__wrapped__"]]  # the rest is a library's cache or compiled code
    try:
        reduce = copyreg.dispatch_table.get(kind)
        recipe = reduce(value) if reduce else value.__reduce_ex__(4)
    except Exception:  # whatever the object raises, it shows no state
        return [kind]
    if isinstance(recipe, str):
        return [recipe]
    # A cached property depends on whether anything has read it yet.
    cached = {
        name
        for base in kind.__mro__
        for name, member in vars(base).items()
        if isinstance(member, cached_property)
    }
    parts: list[object] = []
    for part in recipe:
        if isinstance(part, Iterator):
            parts.append(list(part))
        else:
            parts.append(_without(part, cached) if isinstance(part, dict) else part)
    return parts


def _file_of(kind: type) -> str:
    """A class without a file is built in, unless it was typed at a prompt."""
    fallback = "." if kind.__module__ == "__main__" else __file__
    return getattr(sys.modules.get(kind.__module__), "__file__", None) or fallback


def _without(attributes: Mapping[str, object], names: set[str]) -> dict[str, object]:
    return {name: attributes[name] for name in sorted(attributes, key=str) if name not in names}


def _globals(function: FunctionType) -> dict[str, object]:
    names = sorted(set(_global_names(function.__code__)) & function.__globals__.keys())
    return {name: function.__globals__[name] for name in names}


def _global_names(code: CodeType) -> Iterator[str]:
    """Unlike `co_names`, without attributes that happen to share a global's name."""
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield instruction.argval
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_names(constant)
