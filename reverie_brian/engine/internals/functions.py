"""Brian2's functions and users' own."""

import inspect
from collections.abc import Mapping

from brian2 import DEFAULT_FUNCTIONS, Function, Group, TimedArray
from brian2.codegen.codeobject import CodeObject, _gather_compiler_kwds, _merge_compiler_kwds
from brian2.codegen.generators.cpp_generator import CPPCodeGenerator
from brian2.devices.cpp_standalone.codeobject import CPPStandaloneCodeObject
from brian2.input.binomial import BinomialFunction
from brian2.input.timedarray import _find_K

_DEFAULT_FUNCTIONS = dict(DEFAULT_FUNCTIONS)


def is_brians_own(name: str, function: object) -> bool:
    """False if a user has put another function in Brian2's table, before or after importing this package."""
    if not isinstance(function, Function) or function is not _DEFAULT_FUNCTIONS.get(name):
        return False
    module = getattr(_DEFAULT_FUNCTIONS[name].pyfunc, "__module__", None) or "numpy"
    return module.partition(".")[0] in ("brian2", "numpy", "builtins")


def binomial_parameters(function: BinomialFunction) -> Mapping[str, float]:
    """`n` and `p`, or `loc` and `scale` where Brian2 takes the normal approximation."""
    return inspect.getclosurevars(function.implementations["numpy"].get_code(None)).nonlocals


def subdivisions(array: TimedArray, dt: float) -> int:
    """Into how many parts Brian2 cuts a row's interval, so that rounding picks the right row."""
    return int(_find_K(dt, array.dt))


def return_kind(function: Function) -> str:
    """'boolean', 'integer', 'float' or 'highest'."""
    return str(function._return_type)


def cpp_parts(name: str, function: Function, owner: Group) -> tuple[list[str], dict[str, list[object]]]:
    """A user's C++ function with those that it depends on, and what it asks of the compiler."""
    generator = CPPCodeGenerator({}, {}, owner, set(), CPPStandaloneCodeObject, name, "")
    defines, _, support, _ = generator._add_user_function(name, function, set())
    options = _gather_compiler_kwds(function, CPPStandaloneCodeObject)
    return [generator.universal_support_code, *defines, *support], options


def compiler_options(functions: list[Function], code_class: type[CodeObject]) -> dict[str, list[object]]:
    return dict(_merge_compiler_kwds([_gather_compiler_kwds(function, code_class) for function in functions]))
