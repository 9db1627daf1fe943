"""Parse and check the statements of a rule, and evaluate them directly on numbers or arrays."""

import ast
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from types import CodeType

import numpy as np
from brian2 import DEFAULT_FUNCTIONS, DimensionMismatchError, Function, Quantity, get_dimensions
from brian2.core.namespace import DEFAULT_UNITS
from brian2.core.variables import AuxiliaryVariable, Constant
from brian2.parsing.expressions import parse_expression_dimensions
from brian2.units.fundamentalunits import Dimension, get_unit
from brian2.units.unitsafefunctions import exprel
from brian2.utils.stringtools import get_identifiers
from numpy.typing import ArrayLike

from reverie_brian.errors import InputError, unknown
from reverie_brian.rules.arithmetic import check_constants, in_reals, names_in


def _erf(x: ArrayLike) -> ArrayLike:
    from scipy.special import erf  # slow to import, and few rules need it

    return erf(x)


FUNCTIONS: dict[str, Callable[..., ArrayLike]] = {
    **{name: getattr(np, name) for name in ("exp", "log", "sqrt", "abs", "tanh", "sin", "cos", "sign")},
    "clip": lambda x, low, high: np.minimum(np.maximum(x, low), high),
    "int": lambda x: np.trunc(x * 1.0),
    "erf": _erf,  # for a readout only: Brian2 does not have it
}
RESERVED = tuple(FUNCTIONS)  # a file may use the names of the next two for values of its own
FUNCTIONS |= {"positive": lambda x: np.maximum(x, 0), "exprel": exprel}
Units = Mapping[str, Quantity | int]
CONSTANTS = {"inf": np.inf, "pi": np.pi, **DEFAULT_UNITS}

MOST_NESTED = 160  # Brian2 walks an expression by recursion
_QUOTED = 120  # characters of a statement in a message
_OPERATORS = {ast.Add: "+=", ast.Sub: "-=", ast.Mult: "*=", ast.Div: "/="}
_NODES = (ast.BinOp, ast.UnaryOp, ast.Compare, ast.Call, ast.Name, ast.Constant, ast.Load)
_ARITHMETIC = (*_OPERATORS, ast.Pow, ast.USub, ast.UAdd)
_COMPARISONS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq)
_SYNTAX = (*_NODES, *_ARITHMETIC, *_COMPARISONS)
_MOST_NESTED_POSITIVES = 4  # each is written out with its argument twice


@dataclass(frozen=True)
class Statement:
    target: str
    operator: str
    expression: str

    @property
    def reads(self) -> set[str]:
        return set(get_identifiers(self.expression))

    def __str__(self) -> str:
        return f"{self.target} {self.operator} {self.expression}"


def parse_statements(code: object) -> tuple[Statement, ...]:
    """Assignments of plain arithmetic, one to a line. Nothing else gets through to a compiler or `exec`."""
    if not isinstance(code, str):
        raise InputError(f"Statements must be text in quotes, but are {code!r}.")
    found = []
    for line in map(str.strip, code.splitlines()):
        quoted = line if len(line) <= _QUOTED else f"{line[:_QUOTED]}…"
        for node in _parse_line(line, quoted):
            match node:
                case ast.Assign(targets=[ast.Name(id=target)], value=value):
                    operator = "="
                case ast.AugAssign(target=ast.Name(id=target), op=op, value=value) if type(op) in _OPERATORS:
                    operator = _OPERATORS[type(op)]
                case _:
                    raise InputError(f"{quoted!r} is not an assignment such as 'w += a * x'.")
            _check_arithmetic(value, quoted)
            found.append(Statement(target, operator, ast.unparse(value)))
    return tuple(found)


def _parse_line(line: str, quoted: str) -> list[ast.stmt]:
    too_long = InputError(
        f"The statement {quoted!r} is over {MOST_NESTED} operations deep. Split it, with names for its parts."
    )
    try:
        tree = ast.parse(line)
    except (RecursionError, MemoryError):
        raise too_long from None
    except (SyntaxError, ValueError):
        raise InputError(f"Cannot parse the statement {quoted!r}.") from None
    if depth_of(tree) > MOST_NESTED:
        raise too_long
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and not node.id.isascii():
            raise InputError(f"{node.id!r} cannot be a name: use the letters a to z, digits and _.")
    return tree.body


def depth_of(tree: ast.AST) -> int:
    """It goes level by level, since a tree may be too deep for recursion."""
    depth = 0
    level = [tree]
    while level := [child for node in level for child in ast.iter_child_nodes(node)]:
        depth += 1
    return depth


def _check_arithmetic(expression: ast.expr, line: str) -> None:
    for node in ast.walk(expression):
        match node:
            case ast.Call(func=ast.Name(id=name), args=arguments):
                if name not in FUNCTIONS:
                    raise unknown(f"function in {line!r}:", name, FUNCTIONS)
                needed = 3 if name == "clip" else 1
                if len(arguments) != needed:
                    raise InputError(f"In {line!r}, {name} needs {needed} value(s) in its brackets.")
            case ast.BitXor():
                raise InputError(f"In {line!r}, write a power as x**2.")
            case ast.Constant(value=int() | float()):
                pass
            case ast.Call() | ast.Constant() | ast.Compare(ops=[_, _, *_]):
                raise InputError(f"{line!r} holds more than plain arithmetic.")
            case _ if not isinstance(node, _SYNTAX):
                raise InputError(f"{line!r} holds more than plain arithmetic.")
    check_constants(expression, line)
    if _nested_positives(expression) > _MOST_NESTED_POSITIVES:
        raise InputError(f"In {line!r}, give a name to an inner positive().")


def _nested_positives(node: ast.AST) -> int:
    inside = max(map(_nested_positives, ast.iter_child_nodes(node)), default=0)
    is_positive = isinstance(node, ast.Call) and ast.unparse(node.func) == "positive"
    return inside + 1 if is_positive else inside


def check_statements(
    statements: Iterable[Statement], units: Units, writable: Collection[str]
) -> dict[str, Quantity | int]:
    """Check every name and unit, and give the unit of each. A new name on the left is a local value."""
    scope = _scope_of(units)
    writable = set(writable)
    for statement in statements:
        dimensions = _dimensions(statement, scope)
        target = statement.target
        if target not in scope and statement.operator == "=" and target not in RESERVED:
            scope[target] = AuxiliaryVariable(target, dimensions)
            writable.add(target)
        if target not in writable:
            allowed = ", ".join(sorted(writable)) or "new names"
            raise InputError(f"'{statement}' cannot change {target!r}. It may change only {allowed}.")
        expected = get_dimensions(1) if statement.operator in ("*=", "/=") else scope[target].dim
        if dimensions != expected:
            raise InputError(
                f"The units of '{statement}' do not match: "
                f"the right side is in {get_unit(dimensions)!r}, but must be in {get_unit(expected)!r}."
            )
    return {name: Quantity(1, variable.dim) for name, variable in scope.items()}


def check_expression(what: str, expression: str, units: Units, expected: Quantity | int) -> None:
    dimensions = _dimensions(Statement(what, "=", expression), _scope_of(units))
    if "erf" in get_identifiers(expression):
        raise InputError(f"{what} calls erf, which only a readout can.")
    if dimensions != get_dimensions(expected):
        raise InputError(
            f"The units of {what} do not match: {expression[:_QUOTED]} is in {get_unit(dimensions)!r}, "
            f"but must be in {get_unit(get_dimensions(expected))!r}."
        )


def _scope_of(units: Units) -> dict[str, AuxiliaryVariable]:
    return {name: AuxiliaryVariable(name, get_dimensions(unit)) for name, unit in units.items()}


def _dimensions(statement: Statement, scope: Mapping[str, AuxiliaryVariable]) -> Dimension:
    variables = DEFAULT_FUNCTIONS | {"erf": Function(_erf, arg_units=[1], return_unit=1)}
    for name in sorted(names_in(statement.expression)):
        if name in scope:
            variables[name] = scope[name]
        elif name in CONSTANTS:
            variables[name] = Constant(name, float(CONSTANTS[name]), get_dimensions(CONSTANTS[name]))
        else:
            raise unknown(f"name in '{statement}':", name, scope)
    try:
        return parse_expression_dimensions(in_reals(statement.expression), variables)
    except DimensionMismatchError:
        raise InputError(f"The units inside '{statement}' do not match.") from None
    except (SyntaxError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"Cannot use '{statement}': {error}") from None


def assignment(target: str, operator: str, expression: str) -> str:
    """A statement with a plain `=`, since NumPy's `+=` would also change any alias of the target."""
    if operator == "=":
        return f"{target} = {expression}"
    return f"{target} = {target} {operator.removesuffix('=')} ({expression})"


def evaluate[Numbers: ArrayLike](code: str, values: dict[str, Numbers]) -> None:
    """Run checked statements on `values`, in SI units and in place."""
    compiled, known = _compiled(code)
    exec(compiled, known, values)


@cache
def _compiled(code: str) -> tuple[CodeType, dict[str, object]]:
    """The statements as Python's code, and the only outside names that they can see."""
    constants = {name: float(CONSTANTS[name]) for name in get_identifiers(code) & CONSTANTS.keys()}
    return compile(code, "<rule>", "exec"), {"__builtins__": {}, **FUNCTIONS, **constants}
