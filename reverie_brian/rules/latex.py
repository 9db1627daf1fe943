"""Statements as LaTeX, with their terms in the order in which they were written."""

import ast
import re
from collections.abc import Iterable

from reverie_brian.rules.arithmetic import tree_of

_GREEK = {"alpha", "beta", "gamma", "eta", "theta", "lambda", "mu", "xi", "pi", "rho", "sigma", "tau"}
_GREEK |= {"delta", "Delta"}
_COMPARISONS = {ast.Lt: "<", ast.LtE: r"\le", ast.Gt: ">", ast.GtE: r"\ge", ast.Eq: "=", ast.NotEq: r"\ne"}
_SPECIAL = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "–": "--",
    "−": "$-$",
}
_SPECIAL |= {character: f"\\{character}" for character in "&%$#_{}"}
_SPECIAL |= {character: f"${character}$" for character in "<>|"}
# How tightly an expression binds. It gets brackets where something tighter is needed.
_SUM, _PRODUCT, _ATOM = range(3)


def text(words: str) -> str:
    return "".join(_SPECIAL.get(character, character) for character in " ".join(words.split()))


def symbol(name: str) -> str:
    """tau_plus becomes τ₊, and a2_minus becomes a₂₋."""
    if name == "inf":
        return r"\infty"
    head, *rest = re.sub(r"^([A-Za-z])(\d+)", r"\1_\2", name).split("_")
    if head not in _GREEK and len(head) > 1:
        return rf"\mathrm{{{text(name)}}}"
    below = ",".join(rf"\mathrm{{{part}}}" for part in rest)
    below = re.sub(r",?\\mathrm\{(plus|minus)\}", lambda sign: "+" if sign[1] == "plus" else "-", below)
    letter = f"\\{head}" if head in _GREEK else head
    return f"{letter}_{{{below}}}" if below else letter


def aligned(lines: Iterable[str]) -> str:
    return "\\begin{aligned}\n" + " \\\\\n".join(map(_line, lines)) + "\n\\end{aligned}"


def _line(line: str) -> str:
    line = line.partition("#")[0].strip()
    try:
        if equation := re.fullmatch(r"d(\w+)/dt = (.*)", line):
            variable, right = equation.groups()
            return rf"\frac{{d{symbol(variable)}}}{{dt}} &= {_expression(tree_of(right))}"
        match ast.parse(line).body:
            case [ast.Assign(targets=[target], value=value)]:
                return rf"{_expression(target)} &\leftarrow {_expression(value)}"
            case [ast.AugAssign(target=target, op=op, value=value)]:
                return rf"{_expression(target)} &\leftarrow {_expression(ast.BinOp(target, op, value))}"
            case [ast.Expr(value=value)]:
                return f"& {_expression(value)}"
    except SyntaxError:
        pass
    return rf"& \texttt{{{text(line)}}}"


def _expression(node: ast.expr, needed: int = _SUM) -> str:
    code, binding = _with_binding(node)
    return code if binding >= needed else rf"\left({code}\right)"


def _with_binding(node: ast.expr) -> tuple[str, int]:
    match node:
        case ast.Name(id=name):
            return symbol(name), _ATOM
        case ast.Constant(value=number):
            return re.sub(r"e\+?(-?)0*(\d+)", r" \\cdot 10^{\1\2}", repr(number)), _ATOM
        case ast.BinOp(left, ast.Add(), right):
            return f"{_expression(left)} + {_expression(right)}", _SUM
        case ast.BinOp(left, ast.Sub(), right):
            return f"{_expression(left)} - {_expression(right, _PRODUCT)}", _SUM
        case ast.BinOp(ast.UnaryOp(ast.USub(), size), ast.Mult(), right):  # −70 mV, and not (−70) mV
            return f"-{_expression(ast.BinOp(size, ast.Mult(), right))}", _SUM
        case ast.BinOp(left, ast.Mult(), right):
            dot = r" \cdot " if isinstance(right, ast.Constant) else r" \, "
            return _expression(left, _PRODUCT) + dot + _expression(right, _PRODUCT), _PRODUCT
        case ast.BinOp(left, ast.Div(), right):
            return rf"\frac{{{_expression(left)}}}{{{_expression(right)}}}", _PRODUCT
        case ast.BinOp(left, ast.Pow(), right):
            return f"{{{_expression(left, _ATOM)}}}^{{{_expression(right)}}}", _PRODUCT
        case ast.UnaryOp(ast.USub(), operand):
            return f"-{_expression(operand, _PRODUCT)}", _SUM
        case ast.Compare(left, [op], [right]):
            return f"{_expression(left)} {_COMPARISONS[type(op)]} {_expression(right)}", _SUM
        case ast.Call(ast.Name(id="sqrt"), [argument]):
            return rf"\sqrt{{{_expression(argument)}}}", _ATOM
        case ast.Call(ast.Name(id="positive"), [argument]):
            return rf"\left[{_expression(argument)}\right]_+", _ATOM
        case ast.Call(ast.Name(id="int"), [ast.Compare() as condition]):
            return rf"\left[{_expression(condition)}\right]", _ATOM
        case ast.Call(ast.Name(id=name), arguments):
            inside = ", ".join(map(_expression, arguments))
            return rf"\operatorname{{{text(name)}}}\left({inside}\right)", _ATOM
    return rf"\text{{{text(ast.unparse(node))}}}", _ATOM
