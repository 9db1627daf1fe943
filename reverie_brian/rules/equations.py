"""Read differential equations, such as `dc/dt = -c / tau`, and the named parts that they share."""

import ast
import re

from reverie_brian.errors import InputError
from reverie_brian.rules.arithmetic import names_in, substituted, tree_of
from reverie_brian.rules.statements import MOST_NESTED, Statement, depth_of, parse_statements

_DERIVATIVE = re.compile(r"d(\w+)/dt")
_MOST_NODES = 5000  # in an equation with all its parts written out


def equation_lines(text: object) -> dict[str, str]:
    """For each left side, which is `dx/dt` or the name of a part, its right side."""
    if not isinstance(text, str):
        raise InputError(f"equations must be text in quotes, but are {text!r}.")
    found = {}
    for commented in text.splitlines():
        line = commented.partition("#")[0].strip()
        if not line:
            continue
        left, equals, right = line.partition("=")
        left = "".join(left.split())
        if not equals or not (_DERIVATIVE.fullmatch(left) or left.isidentifier()):
            raise InputError(f"{line[:120]!r} is not an equation such as 'dc/dt = -c / tau' or 'q = c**2'.")
        if ":" in right:
            raise InputError(f"Leave out what follows ':' in {line[:120]!r}. A unit goes in [state].")
        if left in found:
            raise InputError(f"There are two equations for {left}.")
        found[left] = one_expression(right, left)
    return found


def one_expression(value: object, what: str) -> str:
    """A value from a file as checked arithmetic. `what` is its key, or its equation's left side."""
    statements = parse_statements(f"{variable_of(what) or what} = {value}".replace("\n", " "))
    if len(statements) != 1:
        raise InputError(f"{what} must be one expression.")
    return statements[0].expression


def variable_of(left: str) -> str | None:
    """The x of `dx/dt`."""
    match = _DERIVATIVE.fullmatch(left)
    return match[1] if match else None


def named_parts(lines: dict[str, str]) -> list[Statement]:
    """Each after those that it uses."""
    waiting = {left: right for left, right in lines.items() if variable_of(left) is None}
    ordered = []
    while waiting:
        ready = [name for name, right in waiting.items() if not names_in(right) & waiting.keys()]
        if not ready:
            raise InputError(f"These are defined by each other: {', '.join(waiting)}.")
        ordered += [Statement(name, "=", waiting.pop(name)) for name in ready]
    return ordered


def derivatives(lines: dict[str, str]) -> dict[str, str]:
    """For each variable, its right side with the named parts written out."""
    parts: dict[str, str] = {}
    for part in named_parts(lines):
        parts[part.target] = _written_out(part.target, part.expression, parts)
    return {
        variable: _written_out(left, right, parts)
        for left, right in lines.items()
        if (variable := variable_of(left))
    }


def _written_out(left: str, right: str, parts: dict[str, str]) -> str:
    used = [tree_of(parts[name]) for name in names_in(right) & parts.keys()]
    depth = depth_of(tree_of(right)) + max(map(depth_of, used), default=0)
    if depth <= MOST_NESTED // 2:
        whole = substituted(right, parts)
        if len(list(ast.walk(tree_of(whole)))) <= _MOST_NODES:
            return whole
    raise InputError(f"With its parts written out, the equation for {left} is too long.")
