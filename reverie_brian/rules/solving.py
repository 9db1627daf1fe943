"""Carry differential equations over an interval: exactly where they are linear, and otherwise by one step.

The variables are taken in turn, each after those that it depends on. Each equation is read as
dx/dt = -rate * x + drive + noise. Whatever in it has no exact form is *held* at one value for the interval,
so the result is right only if the interval is short, and `Solution.held` says so.
"""

import ast
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from reverie_brian.rules.arithmetic import names_in, substituted, tree_of
from reverie_brian.rules.dynamics import NOISE
from reverie_brian.rules.terms import Term, negated, product, sign_of, terms_of, total
from reverie_brian.rules.waves import CONSTANT, Lines, Wave


@dataclass(frozen=True)
class Solution:
    lines: list[str]  # they change no variable
    values: dict[str, str]  # then, the name of each variable's new value; for the weight, of its change
    held: set[str]  # the variables that were taken as constant somewhere
    looks_back: bool  # whether one was held at its old value, so that a long step could be unstable


def solve(
    equations: Mapping[str, str], elapsed: str, positives: Collection[str], weight: str | None = None
) -> Solution:
    """`positives` are the names of the values that are known to be above zero."""
    solver = _Solver(equations, elapsed, positives, weight)
    solver.solve_all(equations)
    if solver.looks_back and not any(NOISE in names_in(right) for right in equations.values()):
        solver.solve_all(equations)  # with the first result as a guess, the error is of second order
    return Solution(solver.lines.lines, solver.values, solver.held, solver.looks_back)


def _next_to_solve(waiting: Mapping[str, str]) -> str:
    """The first variable that depends on no other of these. If they depend on each other, the first."""
    for name, right in waiting.items():
        if names_in(right).isdisjoint(waiting.keys() - {name}):
            return name
    return next(iter(waiting))


class _Solver(ast.NodeTransformer):
    def __init__(
        self, equations: Mapping[str, str], elapsed: str, positives: Collection[str], weight: str | None
    ) -> None:
        self.variables = set(equations)
        self.positives = positives
        self.weight = weight
        self.lines = Lines(elapsed)
        self.values: dict[str, str] = {}
        self.guesses: dict[str, str] = {}  # the values from an earlier pass
        self.waves: dict[str, list[Wave]] = {}
        self.held: set[str] = set()
        self.looks_back = False
        self.switches: dict[str, str] = {}  # in the equation at hand: for each, how long it stays on

    def solve_all(self, equations: Mapping[str, str]) -> None:
        self.guesses = self.values
        self.values = {}
        self.waves = {}
        waiting = dict(equations)
        while waiting:
            name = _next_to_solve(waiting)
            self._solve_one(name, tree_of(waiting.pop(name)))

    def _solve_one(self, name: str, right: ast.expr) -> None:
        self.switches = {}
        rates, drives, noises = [], [], []
        for term in terms_of(self.visit(right), {*self.variables, NOISE}):
            if NOISE in term.factors:
                noises.append(self._holding(term.without(NOISE)))
            elif term.factors.count(name) == 1:
                rates.append(self._holding(-term.without(name)))
            else:
                drives.append(term)
        if self.switches or noises:
            drive = total([self._holding(term) for term in drives])
            value = self._in_stretches(name, total(rates), drive, total(noises))
        else:
            value = self._at_once(name, total(rates) or CONSTANT, drives)
        self.values[name] = self.lines.named(value)

    def _holding(self, term: Term) -> str:
        """The term with its variables held: midway if their new values are known, and else as they were."""
        held = names_in(str(term)) & self.variables
        self.held |= held
        if not held.issubset(self.values):
            self.looks_back = True
        new = self.guesses | self.values
        midway = {
            name: f"{name} + 0.5 * {new[name]}" if name == self.weight else f"0.5 * ({name} + {new[name]})"
            for name in held & new.keys()
        }
        return substituted(str(term), midway)

    # Equations with constant coefficients

    def _at_once(self, name: str, rate: str, drives: list[Term]) -> str:
        inputs = [wave for term in drives for wave in self._waves_of(term)]
        if name == self.weight:  # its change is found, since that may be far below its last digit
            decay = [Wave(negated(product(rate, name)), (CONSTANT,))] if rate != CONSTANT else []
            changes = [Wave(wave.amplitude, (*wave.rates, rate)) for wave in (*decay, *inputs)]
            self.waves[name] = [Wave(name, (CONSTANT,)), *changes]
            return self.lines.at_end(changes)
        waves = [Wave(name, (rate,))]
        steady = [wave for wave in inputs if wave.rates == (CONSTANT,)]
        if steady and self._is_positive(rate):  # plain decays, whose products can be solved for too
            level = self.lines.named(f"({total([wave.amplitude for wave in steady])}) / ({rate})")
            waves = [Wave(level, (CONSTANT,)), Wave(f"{name} - {level}", (rate,))]
            inputs = [wave for wave in inputs if wave not in steady]
        self.waves[name] = waves + [Wave(wave.amplitude, (*wave.rates, rate)) for wave in inputs]
        return self.lines.at_end(self.waves[name])

    def _waves_of(self, term: Term) -> list[Wave]:
        waves = [Wave(self._holding(Term(term.coefficient)), (CONSTANT,))]
        for factor in term.factors:
            products = [wave.times(other) for wave in waves for other in self.waves.get(factor, [])]
            if not products or None in products:  # the factor is not solved yet, or has no exact product
                held = Wave(self._holding(Term("1.0", (factor,))), (CONSTANT,))
                products = [wave.times(held) for wave in waves]
            waves = [wave for wave in products if wave is not None]
        return waves

    def _is_positive(self, expression: str) -> bool:
        return sign_of(tree_of(expression), self.positives) > 0

    # Equations with noise, or whose coefficients switch as a decaying variable passes a threshold

    def visit_Call(self, node: ast.Call) -> ast.AST:
        """Give a name to each `int(c > theta)` that turns off at a time which can be worked out."""
        match node:
            case ast.Call(ast.Name("int"), [ast.Compare(ast.Name(name), [test], [limit])]):
                is_inequality = not isinstance(test, ast.Eq | ast.NotEq)
                threshold = ast.unparse(limit)
                if is_inequality and self._decays_to_zero(name) and self._is_positive(threshold):
                    switch = self._add_switch(name, threshold)
                    return tree_of(switch if isinstance(test, ast.Gt | ast.GtE) else f"1.0 - {switch}")
        return self.generic_visit(node)

    def _decays_to_zero(self, name: str) -> bool:
        waves = self.waves.get(name, [])
        return len(waves) == 1 and self._is_positive(waves[0].rates[0])

    def _add_switch(self, name: str, threshold: str) -> str:
        """The name of a value that is 1 until this variable has decayed to the threshold, and then 0."""
        rate = self.waves[name][0].rates[0]
        time_above = f"log(clip({name} / ({threshold}), 1, inf)) / ({rate})"
        lasts = self.lines.named(f"clip({time_above}, 0 * second, {self.lines.elapsed})")
        self.switches[f"{lasts}_on"] = lasts
        return f"{lasts}_on"

    def _in_stretches(self, name: str, rate: str, drive: str, noise: str) -> str:
        """Between two switches the equation is an Ornstein–Uhlenbeck process, or its mean."""
        named = self.lines.named
        ends = [*self.lines.in_order(list(self.switches.values()), "second"), self.lines.elapsed]
        start = "0 * second"
        change = variance = ""  # so far; empty stands for zero
        for end in ends:
            is_last = end == ends[-1]
            settings = {
                switch: "0.0" if is_last else named(f"1.0 * int({lasts} > {start})")
                for switch, lasts in self.switches.items()
            }
            span = f"({end} - {start})"
            kept = "1.0"  # the share of a deviation that outlasts the stretch
            slopes = [substituted(drive, settings)] if drive else []
            if rate:
                own_rate = named(substituted(rate, settings))
                span = named(f"{span} * exprel(-{own_rate} * {span})")  # shortened to allow for the decay
                kept = f"(1.0 - {own_rate} * {span})"
                slopes.append(f"-{own_rate} * ({_sum_of(name, change)})")
            if slopes:
                change = named(_sum_of(change, product(total(slopes), span)))
            if noise:
                added = f"({substituted(noise, settings)})**2 * {span} * (1.0 + {kept}) / 2.0"
                variance = named(f"{variance} * {kept}**2 + {added}" if variance else added)
            start = end
        old_value = "" if name == self.weight else name
        scatter = f"sqrt({variance}) * randn()" if variance else ""
        return _sum_of(old_value, change, scatter)


def _sum_of(*terms: str) -> str:
    """Of those that are not empty."""
    return total([term for term in terms if term])
