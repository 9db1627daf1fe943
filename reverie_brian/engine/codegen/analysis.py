"""What a code object reads and writes, from Brian2's parsed statements. Every optimisation rests on this."""

import ast
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from brian2 import Function, TimedArray
from brian2.codegen.generators.numpy_generator import NumpyCodeGenerator
from brian2.codegen.statements import Statement
from brian2.core.variables import ArrayVariable, Variable

from reverie_brian.engine.codegen.streams import DRAW_FUNCTIONS, DrawCounter, as_rare_event
from reverie_brian.engine.internals import is_brians_own
from reverie_brian.engine.storage import is_fixed

Blocks = Mapping[None, list[Statement]]
# Brian2's functions that `expressions.py` translates.
LIBM = {
    **{name: name for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "sqrt", "ceil", "floor")},
    **{name: name for name in ("exp", "log", "log10", "log1p", "expm1")},
    **{"arcsin": "asin", "arccos": "acos", "arctan": "atan"},
}
_BUILT_IN = {*LIBM, "exprel", "abs", "sign", "clip", "int", "timestep", "rand", "randn", "poisson"}
# Those of the maths library's functions that the CPU has in a form that vectorises.
VECTOR_FORMS = {
    "exp": "exponential",
    "expm1": "exponential_minus_one",
    "log": "logarithm",
    "tanh": "hyperbolic_tangent",
    "sin": "sine",
    "cos": "cosine",
    "pow": "raised",
}
_CHEAP = {"abs", "sign", "clip", "int", "timestep", "floor", "ceil", "sqrt"}


@dataclass(frozen=True)
class Access:
    """An array, reached through an index: `_idx` for the loop's own element, '0', or another variable."""

    array: ArrayVariable
    index: str


class Parser(NumpyCodeGenerator):
    """Lets Brian2 parse, simplify and check abstract code, and stops short of any language."""

    def translate_statement_sequence(self, scalar: Blocks, vector: Blocks) -> "Analysis":
        self.array_read_write([*scalar[None], *vector[None]])  # refuses what may not be written here
        conditions = self.get_conditional_write_vars()
        is_threshold = self.template_name == "threshold"
        return Analysis(
            scalar[None], vector[None], self.variables, self.variable_indices, conditions, is_threshold
        )


def is_built_in(name: str, function: object) -> bool:
    return name in _BUILT_IN and is_brians_own(name, function)


def parsed(statement: Statement) -> ast.expr:
    return parse(statement.expr)


@lru_cache(maxsize=1024)
def parse(expression: str) -> ast.expr:
    """Callers share the tree, and must not change it."""
    return ast.parse(expression.strip(), mode="eval").body


def _nodes(statements: Iterable[Statement]) -> Iterator[ast.AST]:
    for statement in statements:
        yield from ast.walk(parsed(statement))


class Analysis:
    """`scalar` statements run once, and then `vector` ones for each element."""

    def __init__(
        self,
        scalar: Sequence[Statement],
        vector: Sequence[Statement],
        variables: dict[str, Variable | Function],
        indices: Mapping[str, str],
        conditions: Mapping[str, str],
        is_threshold: bool,
    ) -> None:
        self.variables, self.indices = variables, indices
        self.conditions = conditions  # for a variable held while refractory, the flag that lets it change
        counter = DrawCounter(variables)
        self.scalar, self.vector = list(map(counter.rewrite, scalar)), list(map(counter.rewrite, vector))
        self.draw_sites = counter.sites
        statements = [*self.scalar, *self.vector]
        calls = {ast.unparse(node.func) for node in _nodes(statements) if isinstance(node, ast.Call)}
        self.user_functions = sorted(name for name in calls if not self._is_known(name))

        rare = None
        if is_threshold and self.vector and self.draw_sites == 1 and not self.user_functions:
            rare = as_rare_event(self.vector[-1])
        self.is_rare_event = rare is not None
        if rare is not None:
            self.vector[-1:] = rare

        mentioned = {node.id for node in _nodes(statements) if isinstance(node, ast.Name)}
        self.written_names = self._stored(statement.var for statement in statements)
        flags = {conditions[name] for name in self.written_names if name in conditions}
        self._mentioned = self._with_indices(self._stored(mentioned | flags))
        self.used_names = self._with_indices(self._mentioned | self.written_names)
        self._mentioned |= {indices[name] for name in self.written_names}
        # Only added to, so the order of the elements cannot show, except in rounding.
        self.summed_names = {name for name in self.written_names if self._is_a_sum(name)}
        self.used = set(map(self.access, self.used_names))
        self.written = set(map(self.access, self.written_names))

    def access(self, name: str) -> Access:
        return Access(self.variables[name], self.indices[name])

    def needs_old_value(self, name: str) -> bool:
        changed = any(s.var == name and s.op != "=" for s in (*self.scalar, *self.vector))
        return name in self._mentioned or name in self.conditions or changed

    @property
    def writes_shared(self) -> bool:
        return any(access.array.scalar for access in self.written)

    def is_only_added_to(self, array: ArrayVariable) -> bool:
        """Whether this array is added to, and never read, under each of its names."""
        names = self._names_of(array)
        return bool(names) and names <= self.summed_names

    def is_summed(self, array: ArrayVariable) -> bool:
        """Whether this array is only added to, and with no rounding to integers."""
        statements = self._statements_on(self._names_of(array))
        exact = np.dtype(array.dtype).kind == "f" or all(map(self._is_whole, statements))
        return self.is_only_added_to(array) and exact

    def is_shared_sum(self, array: ArrayVariable) -> bool:
        """Whether workers side by side add to this array atomically. Phases count on the same answer."""
        indices = {access.index for access in self.used if access.array is array}
        return self.is_summed(array) and indices != {"_idx"} and np.dtype(array.dtype).itemsize >= 4

    def is_filled(self, array: ArrayVariable) -> bool:
        """Whether this array is only ever set to one value, so that it cannot matter who sets it last."""
        names = self._names_of(array)
        statements = self._statements_on(names)
        if len(statements) != 1 or statements[0].op != "=" or names & self._mentioned:
            return False
        match parsed(statements[0]):
            case ast.Constant():
                return True
            case ast.Name(name):
                return name in {s.var for s in self.scalar} or self.variables[name].scalar
        return False

    def shift_of(self, index: str) -> int | None:
        """How far an index is ahead of the loop's own element, if that is fixed, as it is for a subgroup."""
        if index == "_idx":
            return 0
        if index not in self.used_names or self.variables[index].dynamic or self.indices[index] != "_idx":
            return None
        variable = self.variables[index]
        values = variable.get_value()
        is_range = is_fixed(variable) and len(values) > 0 and np.all(np.diff(values) == 1)
        return int(values[0]) if is_range else None

    def is_private(self, array: ArrayVariable, *distinct: str) -> bool:
        """Whether no two turns of a loop touch one element of it, if these indices differ between them."""
        indices = {access.index for access in self.used if access.array is array}
        return len(indices) == 1 and self._differs(indices.pop(), distinct)

    def independent(self, *distinct: str) -> bool:
        """Whether two turns of a loop can run at once, if these indices differ between them."""
        if self.user_functions:  # it may keep state, whatever it declares
            return False
        return all(w.array.scalar or self.is_private(w.array, *distinct) for w in self.written)

    @cached_property
    def calls_the_library(self) -> bool:
        """Whether each turn of the loop calls a function of the maths library that has no vector form."""
        calls = {ast.unparse(node.func) for node in _nodes(self.vector) if isinstance(node, ast.Call)}
        return bool((calls - _CHEAP - VECTOR_FORMS.keys()) & {*LIBM, "_counted", "_poisson"})

    @cached_property
    def lone_poisson(self) -> int | None:
        """The call site of the loop's Poisson draw, if it has only one, so that no other affects its mean."""
        calls = [node for node in _nodes(self.vector) if isinstance(node, ast.Call)]
        sites = [ast.literal_eval(call.args[1]) for call in calls if ast.unparse(call.func) == "_poisson"]
        return sites[0] if len(sites) == 1 else None

    def cost(self) -> int:
        """Roughly what one turn of a loop costs, in eighths of a plain synaptic update."""
        slow = 0
        for node in _nodes(self.vector):
            match node:
                case ast.Call(ast.Name("_uniform" | "_rare" | "_tabled")):
                    pass
                case ast.BinOp(_, ast.Pow(), ast.Constant(int())):  # it is multiplied out
                    pass
                case ast.Call(ast.Name(name)):
                    slow += name not in _CHEAP
                case ast.BinOp(_, ast.Pow(), _):
                    slow += 1
        return 1 + self.length() // 4 + 32 * slow

    def length(self) -> int:
        """The loads, statements and stores in one turn of a loop."""
        loads = [name for name in self.used_names if not self.variables[name].scalar]
        return len(loads) + len(self.vector) + len(self.written_names - self.summed_names)

    def _is_known(self, name: str) -> bool:
        function = self.variables.get(name)
        return is_built_in(name, function) or name in DRAW_FUNCTIONS or type(function) is TimedArray

    def _stored(self, names: Iterable[str]) -> set[str]:
        return {name for name in names if isinstance(self.variables.get(name), ArrayVariable)}

    def _with_indices(self, names: set[str]) -> set[str]:
        more = self._stored(self.indices[name] for name in names) - names
        return self._with_indices(names | more) if more else names

    def _names_of(self, array: ArrayVariable) -> set[str]:
        return {name for name in self.used_names if self.variables[name] is array}

    def _statements_on(self, names: set[str]) -> list[Statement]:
        return [statement for statement in (*self.scalar, *self.vector) if statement.var in names]

    def _is_a_sum(self, name: str) -> bool:
        variable = self.variables[name]
        if name in self._mentioned or variable.scalar or variable.is_boolean:
            return False
        return all(statement.op in ("+=", "-=") for statement in self._statements_on({name}))

    def _is_whole(self, statement: Statement) -> bool:
        """Whether the expression is plainly an integer."""
        temporaries = {s.var: s for s in (*self.scalar, *self.vector) if s.op == ":=" and s.constant}

        def is_whole(node: ast.expr) -> bool:
            match node:
                case ast.Constant(int()) | ast.Call(ast.Name("int" | "timestep")):
                    return True
                case ast.Name(name) if name in temporaries:
                    return is_whole(parsed(temporaries[name]))
                case ast.Name(name):
                    return bool(getattr(self.variables.get(name), "is_integer", False))
                case ast.UnaryOp(_, operand):
                    return is_whole(operand)
                case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult(), right):
                    return is_whole(left) and is_whole(right)
            return False

        return is_whole(parsed(statement))

    def _differs(self, index: str, distinct: Sequence[str]) -> bool:
        if index in distinct:
            return True
        is_unique = getattr(self.variables.get(index), "unique", False)
        return is_unique and self._differs(self.indices[index], distinct)
