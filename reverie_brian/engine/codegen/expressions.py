"""Translate Brian2's expressions into C++ that computes what its NumPy runtime does."""

import ast
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from brian2 import TimedArray, prefs
from numpy.typing import DTypeLike

from reverie_brian.engine.codegen.analysis import LIBM, VECTOR_FORMS, Analysis
from reverie_brian.engine.codegen.arguments import Arguments, Borrowed, Value
from reverie_brian.engine.codegen.exponents import Exponents
from reverie_brian.engine.codegen.streams import DRAW_FUNCTIONS, Draws
from reverie_brian.engine.internals import subdivisions
from reverie_brian.engine.storage import is_time_step

BOOL, INT, LONG, FLOAT, DOUBLE = _RANKED = ("bool", "int32_t", "int64_t", "float", "double")
_SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
_COMPARISONS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
_LARGEST_PRODUCT = 16  # higher powers go to the maths library, which rounds only once


@dataclass(frozen=True)
class Term:
    """C++ for a value. As in NumPy, a `weak` one is a plain number, of the other operand's precision."""

    code: str
    type: str
    weak: bool = False
    condition: str = ""  # if it is 0 or 1: the test, which turns into a float with no conversion

    @property
    def is_real(self) -> bool:
        return self.type in (FLOAT, DOUBLE)

    def to(self, kind: str) -> str:
        if kind == self.type:
            return self.code
        if kind == BOOL:
            return f"({self.code} != 0)"
        test = self.code if self.type == BOOL else self.condition
        if test:
            return f"({test} ? ({kind})1 : ({kind})0)"
        return f"({kind}){self.code}"


def working_type(dtype: DTypeLike) -> str:
    """The type in which values of a stored type take part in arithmetic."""
    dtype = np.dtype(dtype)
    if dtype.kind == "f":
        return FLOAT if dtype.itemsize == 4 else DOUBLE
    if dtype.kind == "b":
        return BOOL
    return INT if np.can_cast(dtype, np.int32) else LONG


def common_type(*terms: Term) -> str:
    strong = {term.type for term in terms if not term.weak}
    widest = max((INT, *(term.type for term in terms)), key=_RANKED.index)
    if widest in (INT, LONG):
        return widest
    if not strong or strong & {DOUBLE, LONG}:
        return DOUBLE
    return FLOAT if FLOAT in strong else working_type(prefs.core.default_float_dtype)


def _real_type(*terms: Term) -> str:
    kind = common_type(*terms)
    return kind if kind == FLOAT else DOUBLE


def _call(function: str, kind: str, *terms: Term) -> Term:
    operands = ", ".join(term.to(kind) for term in terms)
    return Term(f"{function}({operands})", kind, all(term.weak for term in terms))


def _libm(function: str, *terms: Term) -> Term:
    kind = _real_type(*terms)
    return _call(f"MATH({function}{'f' if kind == FLOAT else ''})", kind, *terms)


def arithmetic(operator: ast.operator, left: Term, right: Term) -> Term:
    match operator:
        case ast.Pow():
            return _libm("pow", left, right)
        case ast.Mod():
            return _call("modulo", common_type(left, right), left, right)
        case ast.FloorDiv():
            return _call("floor_divide", common_type(left, right), left, right)
    kind = _real_type(left, right) if isinstance(operator, ast.Div) else common_type(left, right)
    return Term(
        f"({left.to(kind)} {_SIGNS[type(operator)]} {right.to(kind)})", kind, left.weak and right.weak
    )


class Expressions:
    """`name` gives a variable's term, and `user_call` that of a call to one of the user's functions."""

    def __init__(
        self,
        analysis: Analysis,
        arguments: Arguments,
        name: Callable[[str], Term],
        user_call: Callable[[str, Sequence[Term], str], Term],
        draws: Draws,
        dt: float,
    ) -> None:
        self.analysis, self.arguments, self.name, self.user_call = analysis, arguments, name, user_call
        self.draws, self.dt = draws, dt
        self.in_loop = False
        self.exponents: Exponents | None = None
        self.is_vector_loop = not analysis.calls_the_library  # in any other, the library's maths is quicker

    def term(self, node: ast.expr) -> Term:
        match node:
            case ast.Constant(bool(value)):
                return Term(str(value).lower(), BOOL, weak=True)
            case ast.Constant(int(value)) if abs(value) < 2**31:
                return Term(f"{value}", INT, weak=True)
            case ast.Constant(int(value)) if abs(value) < 2**63:
                return Term(f"(int64_t){value}", LONG, weak=True)
            case ast.Constant(int(value) | float(value)):
                return self._real(float(value))
            case ast.Name(name):
                return self.name(name)
            case ast.UnaryOp(ast.Not(), operand):
                inner = self.term(operand)
                return Term(f"(!{inner.to(BOOL)})", BOOL, inner.weak)
            case ast.UnaryOp(sign, operand):
                inner = self.term(operand)
                kind = common_type(inner)
                minus = "-" if isinstance(sign, ast.USub) else ""
                return Term(f"({minus}{inner.to(kind)})", kind, inner.weak)
            case ast.BinOp(
                ast.Call(ast.Name("exp"), [operand]) as call, ast.Pow(), ast.Constant(float()) as power
            ) if "exp" not in self.analysis.user_functions:
                # SymPy writes exp(v / 18) in this way, for the exponential Euler method.
                return self.term(ast.Call(call.func, [ast.BinOp(operand, ast.Mult(), power)], []))
            case ast.BinOp(base, ast.Pow(), exponent):
                return self._power(self.term(base), exponent)
            case ast.BinOp(left, operator, right):
                return arithmetic(operator, self.term(left), self.term(right))
            case ast.BoolOp(operator, values):
                terms = [self.term(value) for value in values]
                joint = " & " if isinstance(operator, ast.And) else " | "  # no branch, so it vectorises
                return Term(
                    f"(bool)({joint.join(t.to(BOOL) for t in terms)})", BOOL, all(t.weak for t in terms)
                )
            case ast.Compare(
                ast.Call(ast.Name("timestep"), [ast.BinOp(ast.Name("t"), ast.Sub(), since), ast.Name("dt")]),
                [ast.GtE()],
                [steps],
            ) if self._counts_steps(steps):
                times = [term.to(DOUBLE) for term in (self.name("t"), self.term(since), self.name("dt"))]
                return Term(f"has_lasted({', '.join(times)}, {self.term(steps).to(LONG)})", BOOL)
            case ast.Compare(left, [comparison], [right]):
                a, b = self.term(left), self.term(right)
                kind = common_type(a, b)
                return Term(
                    f"({a.to(kind)} {_COMPARISONS[type(comparison)]} {b.to(kind)})", BOOL, a.weak and b.weak
                )
            case ast.Call(ast.Name(name), operands) if name in DRAW_FUNCTIONS:
                return self._draw(name, operands)
            case ast.Call(ast.Name("exp"), [operand]) if "exp" not in self.analysis.user_functions:
                return self._exponential(operand)
            case ast.Call(ast.Name(name), operands):
                return self._function(name, [self.term(operand) for operand in operands])
        raise SyntaxError(f"Brian2's expressions do not allow {ast.unparse(node)!r}.")

    def stream(self, site: int) -> str:
        """The key and the counter of a call site."""
        draws = self.draws
        key = self.arguments.integer(("key", site), "key", lambda: draws.stream.key(site))
        self.arguments.offsets[self.arguments.places["key", site]] = lambda: draws.stream.key(site)
        drawn = self.arguments.integer("drawn", "drawn", lambda: draws.stream.offset)
        self.arguments.offsets[self.arguments.places["drawn"]] = lambda: draws.stream.offset
        return f"{key}, step + {drawn}"

    @property
    def _element(self) -> str:
        return "idx" if self.in_loop else "-1"

    def _real(self, value: float) -> Term:
        """Outside the loop a literal is an argument at no cost, and other values of it need no compile."""
        if self.in_loop and math.isfinite(value):
            return Term(repr(value), DOUBLE, weak=True)
        return Term(self._number(value), DOUBLE, weak=True)

    def _number(self, value: float) -> str:
        return self.arguments.real(object(), "number", lambda: value)

    def _power(self, base: Term, exponent: ast.expr) -> Term:
        try:
            value = ast.literal_eval(exponent)
        except ValueError:
            return self._maths("pow", base, self.term(exponent))
        if value == 0.5:
            return _libm("sqrt", base)
        if not (1 <= abs(value) <= _LARGEST_PRODUCT and value == int(value)):
            return self._maths("pow", base, self.term(exponent))
        kind = common_type(base) if isinstance(value, int) and value > 0 else _real_type(base)
        product = _call(f"power<{abs(int(value))}>", kind, base)
        return product if value > 0 else Term(f"(1 / {product.code})", kind, base.weak)

    def _exponential(self, operand: ast.expr) -> Term:
        term, ahead = self.term(operand), self.exponents
        if ahead is not None and _real_type(term) == DOUBLE and ahead.is_known_ahead(operand):
            return Term(ahead.staged(term.to(DOUBLE)), DOUBLE, term.weak)
        return self._maths("exp", term)

    def _maths(self, function: str, *terms: Term) -> Term:
        if function in VECTOR_FORMS and self.in_loop and self.is_vector_loop:
            return _call(VECTOR_FORMS[function], _real_type(*terms), *terms)
        return _libm(function, *terms)

    def _counts_steps(self, steps: ast.expr) -> bool:
        """Whether a comparison of `timestep(t - ..., dt)` with this is Brian2's test for refractoriness."""
        if "timestep" in self.analysis.user_functions or not is_time_step(self.analysis.variables["dt"]):
            return False
        return not self.term(steps).is_real

    def _draw(self, name: str, operands: Sequence[ast.expr]) -> Term:
        _, site, *parameters = operands
        values = [self.stream(ast.literal_eval(site))]
        if name == "_tabled":
            return self._tabled(values[0], *map(ast.literal_eval, parameters))
        for parameter in parameters:
            if name == "_counted":
                values.append(self._number(ast.literal_eval(parameter)))
            else:
                values.append(self.term(parameter).to(DOUBLE))
        kinds = {"_uniform": DOUBLE, "_normal": working_type(prefs.core.default_float_dtype)}
        return Term(f"{name[1:]}({', '.join(values)}, {self._element})", kinds.get(name, LONG))

    def _tabled(self, stream: str, lowest: int, *edges: int) -> Term:
        first = self.arguments.integer(object(), "lowest", lambda: lowest)
        table = self.arguments.buffer("edges", np.array(edges, np.int32))
        return Term(f"(int64_t)tabled<{len(edges)}>({stream}, {first}, {table}, {self._element})", LONG)

    def _function(self, name: str, terms: Sequence[Term]) -> Term:
        if name in self.analysis.user_functions:
            return self.user_call(name, terms, self._element)
        if isinstance(self.analysis.variables[name], TimedArray):
            return self._timed(name, terms)
        if name in LIBM:
            return self._maths(LIBM[name], *terms)
        first = terms[0]
        match name:
            case "exprel":
                return _call("exprel", DOUBLE, first)
            case "timestep":
                return Term(_call("timestep", DOUBLE, *terms).code, LONG)
            case "int" if first.type == BOOL:
                return Term(first.to(INT), INT, first.weak, condition=first.code)
            case "int":
                return Term(first.to(INT), INT, first.weak) if first.is_real else first
        return _call({"abs": "magnitude", "sign": "sign", "clip": "clip"}[name], common_type(*terms), *terms)

    def _timed(self, name: str, terms: Sequence[Term]) -> Term:
        variables, dt = self.analysis.variables, self.dt

        def fields() -> list[Value]:
            array = variables[name]
            values, parts = array.values, subdivisions(array, dt)
            rows, columns = len(values), math.prod(values.shape[1:])
            strides = (1, rows) if values.flags.f_contiguous else (columns, 1)
            stored = Borrowed(values, False) if values.flags.forc else Borrowed(values.copy(), True)
            return [stored, rows, columns, *strides, array.dt / parts, float(parts)]

        table = self.arguments.structure(("timed", name), "Timed", fields, 7)
        column = terms[1].to(LONG) if len(terms) > 1 else "0"
        return Term(f"{table}.at({terms[0].to(DOUBLE)}, {column})", DOUBLE)
