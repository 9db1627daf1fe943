"""Give each random call in a step's statements a stream of its own, and keep track of the streams."""

import ast
import copy
from collections.abc import Callable, Mapping
from uuid import UUID

import numpy as np
from brian2 import Function
from brian2.codegen.statements import Statement
from brian2.core.variables import Variable
from brian2.input.binomial import BinomialFunction

from reverie_brian.engine.codegen import draws
from reverie_brian.engine.codegen.cursor import Cursor
from reverie_brian.engine.internals import binomial_parameters, is_brians_own

# The calls that stand in for Brian2's. Each takes `_draws` and the number of its call site first.
_NUMPY_DRAWS: dict[str, Callable[..., np.ndarray]] = {
    "_uniform": draws.uniform,
    "_normal": lambda *counter: draws.normal(*counter).astype(np.float64),
    "_poisson": draws.poisson,
    "_counted": draws.counted,
    "_tabled": lambda key, step, *table: draws.tabled(key, step, table[:-1], table[-1]),
    "_rare": draws.rare,
}
_REPLACEMENTS = {"rand": "_uniform", "randn": "_normal", "poisson": "_poisson"}
StreamState = tuple[int, int, int]  # entropy, number and position
Mark = tuple[int, ...]  # enough of the state of NumPy's generator to tell that it has moved


class Stream(Cursor):
    """One object's random numbers: a key for each call site, and a count of the steps that it has taken."""

    def __init__(self, entropy: int, number: int, position: int = 0) -> None:
        super().__init__(position)
        self.entropy, self.number = entropy, number
        self.owner: UUID | None = None
        self._keys: dict[int, int] = {}

    def key(self, site: int) -> int:
        if site not in self._keys:
            sequence = np.random.SeedSequence(self.entropy, spawn_key=(self.number, site))
            self._keys[site] = int(sequence.generate_state(1, np.uint64)[0]) >> 1
        return self._keys[site]


class Streams:
    """A device's streams, by the names of their objects, as Brian2's stored states are.

    Without a seed of their own they take their keys from NumPy's generator, which `seed()` governs, and take
    new ones whenever that has been seeded or drawn from between two runs.
    """

    def __init__(self, seed: int | None = None) -> None:
        self.seed = seed
        # The order in which objects get their streams, if not the schedule's.
        self.ranks: dict[UUID, int] = {}
        self._named: dict[str, Stream] = {}
        self.mark: Mark = ()

    def of(self, name: str, owner: UUID) -> Stream:
        stream = self._named.get(name)
        if stream is None or stream.owner not in (None, owner):
            entropy = new_seed() if self.seed is None else self.seed
            stream = self._named[name] = Stream(entropy, 0 if self.seed is None else len(self._named))
        stream.owner = owner
        return stream

    def begin_run(self) -> None:
        if self.seed is None and _numpy_mark() != self.mark:
            self._named = {}

    def end_run(self) -> None:
        if self.seed is None:
            self.mark = _numpy_mark()

    def forget_namesakes(self, owners: Mapping[str, UUID]) -> None:
        """Drop the streams of earlier objects with these names, which a stored state must not pass on."""
        for name, owner in owners.items():
            if name in self._named and self._named[name].owner not in (None, owner):
                del self._named[name]

    def state(self) -> dict[str, StreamState]:
        return {name: (s.entropy, s.number, s.position) for name, s in self._named.items()}

    def restore(self, state: Mapping[str, StreamState]) -> None:
        self._named = {name: Stream(*fields) for name, fields in state.items()}


def _numpy_mark() -> Mark:
    state = np.random.get_bit_generator().state["state"]
    return (state["pos"], *state["key"][:3].tolist()) if "key" in state else tuple(state.values())


def new_seed() -> int:
    return int(np.random.randint(2**63, dtype=np.uint64))


class Draws:
    """What statements know as `_draws`. It outlives its stream, which `seed()` and `restore` replace."""

    def __init__(self) -> None:
        self.stream = Stream(0, 0)


def _for_numpy(draw: Callable[..., np.ndarray]) -> Function:
    def at_site(own: Draws, site: int, *more: object) -> np.ndarray:
        return draw(own.stream.key(site), own.stream.now(), *more)

    function = Function(at_site, arg_units=[], return_unit=1, stateless=False, auto_vectorise=True)
    function.implementations.add_implementation("numpy", at_site)
    return function


DRAW_FUNCTIONS = {name: _for_numpy(draw) for name, draw in _NUMPY_DRAWS.items()}


class DrawCounter(ast.NodeTransformer):
    """Rewrites statements that have their subexpressions written out, so that no draw is hidden."""

    def __init__(self, variables: Mapping[str, Variable | Function]) -> None:
        self.variables, self.sites = variables, 0

    def rewrite(self, statement: Statement) -> Statement:
        before = self.sites
        expression = self.visit(ast.parse(statement.expr.strip(), mode="eval"))
        if self.sites == before:
            return statement
        statement = copy.copy(statement)
        statement.expr, statement.used_boolean_variables = ast.unparse(expression), None
        return statement

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        name = ast.unparse(node.func)
        function = self.variables.get(name)
        if name in _REPLACEMENTS and is_brians_own(name, function):
            match node.args:
                case [ast.Constant(int(mean) | float(mean))] if name == "poisson" and mean < 1e6:
                    return self._count(draws.poisson_law(float(mean)))
            return _parsed(self._call(_REPLACEMENTS[name], *map(ast.unparse, node.args)))
        if type(function) is not BinomialFunction:
            return node
        law = {name: float(value) for name, value in binomial_parameters(function).items()}
        if "loc" in law:
            return _parsed(f"{law['loc']!r} + {law['scale']!r} * {self._call('_normal')}")
        if not 0 <= law["p"] <= 1:
            return node  # NumPy's own sampler says what is wrong
        return self._count(draws.binomial_law(int(law["n"]), law["p"]))

    def _count(self, law: tuple[float, float, float, float]) -> ast.expr:
        table = draws.table_of(*law)
        if table is None:
            return _parsed(self._call("_counted", *map(repr, law)))
        return _parsed(self._call("_tabled", *map(repr, table)))

    def _call(self, function: str, *arguments: str) -> str:
        self.sites += 1
        return f"{function}({', '.join(['_draws', str(self.sites - 1), *arguments])})"


def _parsed(expression: str) -> ast.expr:
    return ast.parse(expression, mode="eval").body


def as_rare_event(condition: Statement) -> list[Statement] | None:
    """`rand() < p` as a chance and a draw that may skip most of the group. None for any other condition."""
    match _parsed(condition.expr.strip()):
        case ast.Compare(ast.Call(ast.Name("_uniform")), [ast.Lt()], [chance]):
            return [
                Statement("_chance", ":=", ast.unparse(chance), "", np.float64, constant=True),
                Statement("_cond", ":=", "_rare(_draws, 0, _chance)", "", bool, constant=True),
            ]
    return None
