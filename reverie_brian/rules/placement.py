"""Where each of a rule's equations runs in a network, so that it costs as little as it can."""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from reverie_brian.rules.arithmetic import names_in, tree_of
from reverie_brian.rules.dynamics import NOISE, SIDES, Dynamics
from reverie_brian.rules.terms import product, total

# For each parameter with many values: 'synapse', or the side whose neurons have it.
Varying = Mapping[str, str]


class _GatedTerm(NamedTuple):
    variable: str
    term: str
    condition: str


@dataclass(frozen=True)
class Gate:
    """Terms that are zero unless a condition holds for one neuron. Only then are its synapses visited."""

    condition: str  # above zero where the gate is open
    terms: dict[str, str]  # for each variable


@dataclass(frozen=True)
class Placement:
    at_events: dict[str, str]  # the equations that a synapse brings up to date at each of its events
    on_neurons: dict[str, str] = field(default_factory=dict)  # the side of each state variable kept there
    gates: dict[str, Gate] = field(default_factory=dict)  # by side

    @classmethod
    def in_network(cls, dynamics: Dynamics, varying: Varying) -> "Placement":
        on_neurons = {name: side for side in SIDES for name in _state_on_neurons(dynamics, side, varying)}
        hidden = {}  # for each side, what its neurons cannot know
        for side in SIDES:
            known = {name for name, place in on_neurons.items() if place == side}
            known |= {name for name, read in dynamics.reads.items() if read.side == side}
            hidden[side] = (dynamics.variables - known) | unknown_to(side, varying)

        at_events = {}
        gated: dict[str, list[_GatedTerm]] = {side: [] for side in SIDES}
        for name, right in dynamics.equations.items():
            if name in on_neurons:
                continue
            always = []
            for term in _summands(tree_of(right)):
                side, condition = _gate_of(term, hidden)
                if side:
                    gated[side].append(_GatedTerm(name, ast.unparse(term), condition))
                else:
                    always.append(ast.unparse(term))
            if always:
                at_events[name] = total(always)
        return cls(at_events, on_neurons, {side: _gate(terms) for side, terms in gated.items() if terms})


def unknown_to(side: str, varying: Varying) -> set[str]:
    """The parameters that can differ among the synapses of one of this side's neurons."""
    return {name for name, place in varying.items() if place != side}


def _state_on_neurons(dynamics: Dynamics, side: str, varying: Varying) -> list[str]:
    """All of this side's state variables, or none if one of them needs a parameter that its neuron lacks."""
    names = [name for name, state in dynamics.state.items() if state.side == side]
    used: set[str] = set()
    for name in names:
        used |= names_in(dynamics.equations.get(name, "0")) | names_in(dynamics.state[name].initial or "0")
    return names if used.isdisjoint(unknown_to(side, varying)) else []


def _gate(gated: list[_GatedTerm]) -> Gate:
    terms: dict[str, list[str]] = {}
    for variable, term, _ in gated:
        terms.setdefault(variable, []).append(term)
    condition = total([term.condition for term in gated])
    return Gate(condition, {variable: total(summands) for variable, summands in terms.items()})


def _summands(node: ast.expr) -> list[ast.expr]:
    match node:
        case ast.BinOp(left, ast.Add(), right):
            return _summands(left) + _summands(right)
        case ast.BinOp(left, ast.Sub(), right):
            return _summands(left) + [ast.UnaryOp(ast.USub(), term) for term in _summands(right)]
        case ast.BinOp(left, ast.Div(), right):
            return [ast.BinOp(term, ast.Div(), right) for term in _summands(left)]
    return [node]


def _gate_of(term: ast.expr, hidden: Mapping[str, set[str]]) -> tuple[str, str]:
    """The side that can tell when the term is zero, and its condition; or nothing."""
    if NOISE in names_in(term):
        return "", ""
    # A test that reads none of these reads only shared parameters, so it would be the same everywhere.
    not_shared = hidden["pre"] | hidden["post"]
    tests = [test for test in _tests(term) if names_in(test) & not_shared]
    for side in ("post", "pre"):
        if known := [test for test in tests if names_in(test).isdisjoint(hidden[side])]:
            return side, product(*known)
    return "", ""


def _tests(node: ast.expr) -> Iterator[str]:
    """For each factor that is often zero, an expression that is then zero too, and otherwise 1."""
    match node:
        case ast.BinOp(left, ast.Mult(), right):
            yield from _tests(left)
            yield from _tests(right)
        case ast.BinOp(inner, ast.Div(), _) | ast.UnaryOp(_, inner):
            yield from _tests(inner)
        case ast.Compare() | ast.Call(ast.Name("int"), [ast.Compare()]):
            yield ast.unparse(node)
        case ast.Call(ast.Name("positive"), [value]):
            yield f"int(sign({ast.unparse(value)}) > 0)"
