"""A user's C++ function, in a small library of its own that kernels and NumPy code both call.

Its headers, macros and flags then touch no other code, and an edit to it recompiles nothing else.
"""

import ctypes
import shutil
import tempfile
import weakref
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from brian2 import Function, Group, TimedArray, prefs
from brian2.codegen.generators.cpp_generator import c_data_type
from brian2.core.functions import FunctionImplementation
from brian2.devices.cpp_standalone.codeobject import CPPStandaloneCodeObject
from brian2.input.binomial import BinomialFunction

from reverie_brian.engine.build.compilers import Compiler, cpp_compiler
from reverie_brian.engine.codegen.analysis import is_built_in
from reverie_brian.engine.codegen.expressions import BOOL, DOUBLE, FLOAT, INT, LONG, working_type
from reverie_brian.engine.codegen.templating import templates
from reverie_brian.engine.internals import cpp_parts, return_kind

_DTYPES = {BOOL: np.bool_, INT: np.int32, LONG: np.int64, FLOAT: np.float32, DOUBLE: np.float64}
_FLAGS = {
    "include_dirs": "-I",
    "library_dirs": "-L",
    "runtime_library_dirs": "-Wl,-rpath,",
    "libraries": "-l",
}
_loaded: "weakref.WeakKeyDictionary[Function, dict[str, CppFunction]]" = weakref.WeakKeyDictionary()


def implementation(function: Function, language: str | type) -> FunctionImplementation | None:
    try:
        return function.implementations[language]
    except KeyError:
        return None


def is_users(name: str, function: object) -> bool:
    is_brians = is_built_in(name, function) or type(function) in (TimedArray, BinomialFunction)
    return isinstance(function, Function) and not is_brians


def has_cpp(function: Function) -> bool:
    return implementation(function, CPPStandaloneCodeObject) is not None


class CppFunction:
    """For one list of argument types. The function at `address` takes the element's number after them."""

    def __init__(self, library: ctypes.CDLL, result: str, arrays: list[np.ndarray]) -> None:
        self.library, self.result, self._arrays = library, result, arrays
        address = ctypes.c_void_p()
        generator = np.random.get_bit_generator().ctypes  # so that seed() governs its draws too
        library.reverie_set_up(
            _addresses(arrays), generator.next_double, generator.state, ctypes.byref(address)
        )
        self.address = address.value or 0

    @classmethod
    def of(cls, name: str, function: Function, owner: Group, types: Sequence[str]) -> "CppFunction":
        parts, options = cpp_parts(name, function, owner)
        for option in (*_FLAGS, "headers", "define_macros"):
            options[option] = [*options.get(option, ()), *prefs[f"codegen.cpp.{option}"]]
        arrays = dict(_namespace_arrays(function, owner))
        is_whole = all(kind in (BOOL, INT, LONG) for kind in types)
        results = {"boolean": BOOL, "integer": LONG, "highest": LONG if is_whole else DOUBLE}
        result = results.get(return_kind(function), DOUBLE)
        source = (
            templates("cpu")
            .get_template("function.cpp")
            .render(
                name=function.implementations[CPPStandaloneCodeObject].name or name,
                parts=parts,
                types=types,
                result=result,
                headers=options["headers"],
                takes_element=function.auto_vectorise,
                arrays={key: c_data_type(array.dtype) for key, array in arrays.items()},
            )
        )
        known = _loaded.setdefault(function, {})
        if source not in known:
            known[source] = cls(
                _load(_build(cpp_compiler(), name, source, options)), result, list(arrays.values())
            )
        return known[source]

    def map(self, types: Sequence[str], values: Sequence[np.ndarray]) -> np.ndarray:
        """The function of each element. The last of the values numbers the elements."""
        typed = zip(np.broadcast_arrays(*values), (*types, INT), strict=True)
        arrays = [np.array(array, _DTYPES[kind], order="C") for array, kind in typed]
        results: np.ndarray = np.empty(arrays[0].shape, _DTYPES[self.result])
        self.library.reverie_map(ctypes.c_int64(results.size), _addresses([results, *arrays]))
        return results[()]


def for_numpy(name: str, function: Function, owner: Group) -> Function:
    """A stand-in for NumPy code that calls the C++, since the Python body may be only a placeholder."""
    compiled: dict[tuple[str, ...], CppFunction] = {}

    def call(*values: object) -> np.ndarray:
        arrays = [np.asarray(value) for value in (values if function.auto_vectorise else (*values, 0))]
        types = tuple(working_type(array.dtype) for array in arrays[:-1])
        if types not in compiled:
            compiled[types] = CppFunction.of(name, function, owner, types)
        return compiled[types].map(types, arrays)

    stand_in = object.__new__(Function)
    vars(stand_in).update(vars(function))
    stand_in.implementations = type(function.implementations)(stand_in)
    stand_in.implementations.add_implementation("numpy", call)
    return stand_in


def _addresses(arrays: Sequence[np.ndarray]) -> ctypes.Array[ctypes.c_void_p]:
    return (ctypes.c_void_p * len(arrays))(*(array.ctypes.data for array in arrays))


def _namespace_arrays(function: Function, owner: Group) -> Iterator[tuple[str, np.ndarray]]:
    own = function.implementations[CPPStandaloneCodeObject]
    for key, array in (own.get_namespace(owner) or {}).items():
        yield key, np.ascontiguousarray(array)
    for needed in own.dependencies.values():
        yield from _namespace_arrays(needed, owner)


def _build(compiler: Compiler, name: str, source: str, options: Mapping[str, list]) -> Path:
    """The cache's key covers every header and source file as it is now."""
    flags = {option: [f"{flag}{value}" for value in options[option]] for option, flag in _FLAGS.items()}
    macros = [
        f"-D{macro}" if value is None else f"-D{macro}={value}" for macro, value in options["define_macros"]
    ]
    searched, files = ["-I.", *flags.pop("include_dirs"), *macros], list(map(str, options.get("sources", ())))
    context = compiler.call(
        [*searched, "-E", "-P", "-x", "c++", "-", *files], f"the function {name!r}", source
    )
    for folder in options["library_dirs"]:
        for library in options["libraries"]:
            context += repr(
                [file.stat().st_mtime_ns for file in sorted(Path(folder).glob(f"lib{library}.*"))]
            )
    linked = [flag for group in flags.values() for flag in group]
    return compiler.library(source, ["-w", *searched, *files, *linked], context)


def _load(library: Path) -> ctypes.CDLL:
    """A private copy, since two functions with one source have each their own static variables."""
    with tempfile.TemporaryDirectory(dir=library.parent, ignore_cleanup_errors=True) as folder:
        return ctypes.CDLL(shutil.copy(library, folder))
