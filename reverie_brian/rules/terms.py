"""An equation's right side as a sum of terms, each a coefficient times some of the variables."""

import ast
from collections.abc import Collection
from dataclasses import dataclass

from reverie_brian.rules.arithmetic import names_in

_MOST_TERMS = 64  # a product with more is left as it is


@dataclass(frozen=True)
class Term:
    coefficient: str  # it holds variables too, where they are inside a function or below a fraction's line
    factors: tuple[str, ...] = ()

    def __mul__(self, other: "Term") -> "Term":
        return Term(product(self.coefficient, other.coefficient), self.factors + other.factors)

    def __neg__(self) -> "Term":
        return Term(negated(self.coefficient), self.factors)

    def without(self, factor: str) -> "Term":
        factors = list(self.factors)
        factors.remove(factor)
        return Term(self.coefficient, tuple(factors))

    def __str__(self) -> str:
        return product(self.coefficient, *self.factors)


def product(*factors: str) -> str:
    return " * ".join(f"({factor})" for factor in factors if factor != "1.0") or "1.0"


def total(terms: Collection[str]) -> str:
    """Their sum, which is empty if there are none."""
    return " + ".join(f"({term})" for term in terms)


def negated(expression: str) -> str:
    return f"-({expression})"


def terms_of(node: ast.expr, variables: Collection[str]) -> list[Term]:
    if names_in(node).isdisjoint(variables):
        return [Term(ast.unparse(node))]
    match node:
        case ast.Name(name):
            return [Term("1.0", (name,))]
        case ast.UnaryOp(ast.USub(), operand):
            return [-term for term in terms_of(operand, variables)]
        case ast.BinOp(left, ast.Add(), right):
            return terms_of(left, variables) + terms_of(right, variables)
        case ast.BinOp(left, ast.Sub(), right):
            return terms_of(left, variables) + [-term for term in terms_of(right, variables)]
        case ast.BinOp(left, ast.Div(), right):
            below = ast.unparse(right)
            above = terms_of(left, variables)
            return [Term(f"({term.coefficient}) / ({below})", term.factors) for term in above]
        case ast.BinOp(left, ast.Mult(), right) if not _is_positive_part(node):
            firsts, seconds = terms_of(left, variables), terms_of(right, variables)
            if len(firsts) * len(seconds) <= _MOST_TERMS:
                return [first * second for first in firsts for second in seconds]
        case ast.BinOp(base, ast.Pow(), ast.Constant(int(power))) if 2 <= power <= 4:
            repeated = base
            for _ in range(power - 1):
                repeated = ast.BinOp(repeated, ast.Mult(), base)
            return terms_of(repeated, variables)
    return [Term(ast.unparse(node))]


def is_linear_in(node: ast.expr, variable: str) -> bool:
    """Whether each term has the variable as a plain factor, once or not at all."""
    terms = terms_of(node, [variable])
    return all(len(term.factors) <= 1 and variable not in names_in(term.coefficient) for term in terms)


def _is_positive_part(node: ast.expr) -> bool:
    """Whether this is 0.5 (x + |x|), which is how `positive` is written. Its halves must cancel exactly."""
    match node:
        case ast.BinOp(ast.Constant(0.5), ast.Mult(), ast.BinOp(_, ast.Add(), ast.Call(ast.Name("abs")))):
            return True
    return False


def sign_of(node: ast.expr, positives: Collection[str]) -> int:
    """1 or -1 if the value has that sign whatever the parameters are, and otherwise 0."""
    match node:
        case ast.Constant(float(number) | int(number)):
            return 1 if number > 0 else 0
        case ast.Name(name):
            return 1 if name in positives else 0
        case ast.UnaryOp(ast.USub(), operand):
            return -sign_of(operand, positives)
        case ast.BinOp(left, ast.Mult() | ast.Div(), right):
            return sign_of(left, positives) * sign_of(right, positives)
        case ast.BinOp(left, ast.Add(), right):
            sign = sign_of(left, positives)
            return sign if sign == sign_of(right, positives) else 0
    return 0
