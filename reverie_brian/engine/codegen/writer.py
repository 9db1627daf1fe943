"""Turn a kernel's statements into lines of C++, for a back end's templates to put in their loops."""

import ast
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
from brian2.codegen.statements import Statement
from brian2.core.variables import ArrayVariable, Constant

from reverie_brian.engine.codegen.analysis import parse, parsed
from reverie_brian.engine.codegen.arguments import Arguments, storage_type
from reverie_brian.engine.codegen.delay_line import FIELDS, OFFSET_FIELD
from reverie_brian.engine.codegen.exponents import Exponents
from reverie_brian.engine.codegen.expressions import (
    BOOL,
    DOUBLE,
    FLOAT,
    INT,
    LONG,
    Expressions,
    Term,
    arithmetic,
    common_type,
    working_type,
)
from reverie_brian.engine.codegen.kernel import Kernel
from reverie_brian.engine.codegen.turn import Held, Sum, Turn
from reverie_brian.engine.storage import is_fixed, is_time_step

UserCall = Callable[["Writer", str, Sequence[Term], str], Term]
_OPERATORS: dict[str, ast.operator] = {
    "+=": ast.Add(),
    "-=": ast.Sub(),
    "*=": ast.Mult(),
    "/=": ast.Div(),
    "//=": ast.FloorDiv(),
    "%=": ast.Mod(),
    "**=": ast.Pow(),
}


class Writer:
    """The model's names get a prefix, so that none can clash with a template's. A loop's element is `idx`.

    As in Brian2, a turn of the loop loads its variables first and stores them last.
    `times` has the C++ for each clock variable that the step loop keeps.
    """

    def __init__(
        self,
        kernel: Kernel,
        clock: int,
        times: Mapping[ArrayVariable, str],
        user_call: UserCall,
        is_gpu: bool,
        is_vector_loop: bool,
    ) -> None:
        self.kernel, self.analysis, self.variables = kernel, kernel.analysis, kernel.variables
        self.clock, self._times, self._atomic = clock, times, is_gpu
        self.arguments = Arguments()
        self.support: list[str] = []  # the source of any user's functions
        self.exponents: Exponents | None = None
        self.names_elements = bool(self.analysis.draw_sites)  # whether a value depends on an element's number
        self.scratches: list[np.ndarray] = []
        self._terms: dict[str, Term] = {}
        self._ends: dict[ArrayVariable, str] = {}  # a pathway's loop knows both neurons without a load
        if kernel.walked is not None:
            self._ends = dict(zip(kernel.ends, ("own", "other"), strict=True))
        self._expressions = Expressions(
            self.analysis,
            self.arguments,
            self._term,
            lambda name, terms, element: user_call(self, name, terms, element),
            kernel.draws,
            getattr(kernel.owner.clock, "dt_", 0.0),
        )
        shared = {name for name in self.analysis.used_names if self.variables[name].scalar}
        # A shared subexpression may also read a group of one neuron, through a link.
        linked = {name for name in self.analysis.used_names - shared if self.analysis.indices[name] == "0"}
        self.scalar_code = self._block(shared, self.analysis.scalar, linked).code()
        self._terms = {name: term for name, term in self._terms.items() if name not in linked}
        self._expressions.in_loop = True
        self._expressions.is_vector_loop &= is_vector_loop
        if kernel.walked is not None and is_vector_loop:
            self.exponents = self._expressions.exponents = Exponents(self.analysis)
        vector = self.analysis.vector[:-1] if self.analysis.is_rare_event else self.analysis.vector
        self.turn = self._block(self.analysis.used_names - shared, vector)
        if kernel.walked is not None and kernel.line is None:
            self._add_to_summed_variable()
        self.vector_code = self.turn.code()

    # For templates.

    def array(self, variable: str | ArrayVariable) -> str:
        return self.arguments.array(self.variables[variable] if isinstance(variable, str) else variable)

    def value(self, name: str) -> str:
        """A constant or a shared variable."""
        variable = self.variables[name]
        if isinstance(variable, Constant):
            return self._term(name).code
        if variable in self._times:
            return self._times[variable]
        if not is_fixed(variable):
            return f"{self.array(variable)}[0]"
        declare = self.arguments.real if np.dtype(variable.dtype).kind == "f" else self.arguments.integer
        return declare(("value", variable), "fixed", lambda: variable.get_value()[0])

    def size(self, variable: str | ArrayVariable) -> str:
        array = self.variables[variable] if isinstance(variable, str) else variable
        return self.arguments.integer(("size", array), "size", lambda: array.size)

    def number(self, value: int) -> str:
        return self.arguments.integer(object(), "number", lambda: value)

    def result(self, name: str, kind: str | None = None) -> str:
        """What the statements left in a variable."""
        return self._terms[name].to(kind) if kind else self._terms[name].code

    def result_type(self, name: str) -> str:
        return common_type(self._terms[name], Term("0.0", DOUBLE, weak=True))

    def stream(self, site: int = 0) -> str:
        return self._expressions.stream(site)

    def line(self) -> str:
        line = self.kernel.walked
        assert line is not None
        kind = f"DelayLine<{storage_type(line.index_type)}>"
        name = self.arguments.structure("line", kind, line.fields, FIELDS)
        self.arguments.offsets[self.arguments.places["line"] + OFFSET_FIELD] = lambda: line.offset
        return name

    def share(self) -> str:
        """The elements that the loop takes: all, unless the table is that of one worker among several."""
        return self.arguments.structure("share", "Range", lambda: [0, 2**31 - 1], 2)

    def skipped(self) -> str:
        """For each element of a state monitor, whether another worker records it."""
        none = np.zeros(self.variables["_indices"].size, bool)
        return self.arguments.pointer("skipped", "skipped", bool, lambda: none)

    def own_arrays(self) -> list[str]:
        """The arrays that a pathway reaches by synapse."""
        names = [name for name in sorted(self.analysis.used_names) if self.analysis.indices[name] == "_idx"]
        return list(
            dict.fromkeys(self.array(name) for name in names if self.variables[name] not in self._ends)
        )

    def scratch(self, label: str, size: int = 0, dtype: str = "") -> str:
        """Memory of the kernel's own. Only its first mention needs a size and a type."""
        key = ("scratch", label)
        if key not in self.arguments.places:
            array = np.zeros(size, dtype)
            self.scratches.append(array)
            return self.arguments.pointer(key, label, dtype, lambda: array)
        return f"{label}{self.arguments.places[key]}"

    # Statements.

    def _block(self, names: set[str], statements: Sequence[Statement], also_read: Iterable[str] = ()) -> Turn:
        turn = Turn()
        for name in sorted(names.union(also_read)):
            self._load(name, turn)
        for statement in statements:
            turn.statements.append(self._statement(statement, turn))
            if self.exponents is not None:
                self.exponents.follow(statement, turn.statements[-1])
        for name in sorted((names & self.analysis.written_names) - self.analysis.summed_names):
            turn.stores.append(self._held(name))
        return turn

    def _add_to_summed_variable(self) -> None:
        options, amount = self.kernel.options, self._terms["_synaptic_var"]
        element = f"{self.array(options['_target_var'])}[{self._ends[options['_index_var']]}]"
        self.turn.sums.append(Sum(amount.code, amount.type, f"{element} += {amount.code};"))

    def _held(self, name: str, value: str | None = None) -> Held:
        variable, is_own = self.variables[name], self.analysis.indices[name] == "_idx"
        kind, is_written = working_type(variable.dtype), name in self.analysis.written_names
        return Held(f"m_{name}", kind, value or self._element(name), is_own, is_written)

    def _load(self, name: str, turn: Turn) -> None:
        if name in self._terms:
            return
        variable, index = self.variables[name], self.analysis.indices[name]
        if index in self.analysis.used_names:
            self._load(index, turn)
        if variable in self._ends and index == "_idx":
            self._terms[name] = Term(f"(int32_t){self._ends[variable]}", INT)
            return
        if name in self.analysis.summed_names:
            return
        # Like a script's constant, dt does not pull a model in single precision into double.
        self._terms[name] = Term(f"m_{name}", working_type(variable.dtype), weak=is_time_step(variable))
        if name in self.analysis.written_names and not self.analysis.needs_old_value(name):
            turn.statements.append(f"{self._terms[name].type} m_{name};")
        else:
            turn.loads.append(self._held(name, self.value(name) if variable.scalar else None))

    def _element(self, name: str) -> str:
        index = self.analysis.indices[name]
        if index == "0" or self.variables[name].scalar:
            place = "0"
        elif index == "_idx":
            place = "idx"
        elif self.variables[index] in self._ends and self.analysis.indices[index] == "_idx":
            place = self._ends[self.variables[index]]  # with no cast, which would hide that it counts up
        elif (shift := self.analysis.shift_of(index)) is not None:
            place = f"idx + {self.arguments.integer(('shift', index), 'shift', lambda: shift)}"
        else:
            place = self._terms[index].code
        return f"{self.array(name)}[{place}]"

    def _term(self, name: str) -> Term:
        self.names_elements |= self.variables.get(name) in self._ends
        if name not in self._terms:
            variables, kind = self.variables, working_type(self.variables[name].dtype)
            if kind in (BOOL, INT, LONG):
                code = self.arguments.integer(name, "constant", lambda: variables[name].get_value())
                term = Term(f"({code} != 0)", BOOL, True) if kind == BOOL else Term(code, LONG, True)
            else:
                term = Term(
                    self.arguments.real(name, "constant", lambda: variables[name].get_value()), DOUBLE, True
                )
            self._terms[name] = term
        return self._terms[name]

    def _statement(self, statement: Statement, turn: Turn) -> str:
        name, value = statement.var, self._right_side(statement)
        if statement.op == ":=":
            # As in NumPy, a temporary has its value's own type, unless a later value may need more.
            declared = Term("", working_type(statement.dtype))
            fits = statement.constant or declared.type == value.type
            kind = value.type if fits else common_type(declared, value)
            if statement.subexpression and declared.type == FLOAT and value.is_real:
                kind = FLOAT  # as declared, which Brian2's compiled targets also respect
            weak = value.weak and statement.constant and kind == value.type
            self._terms[name] = Term(f"m_{name}", kind, weak)
            qualifier = "const " if statement.constant else ""
            return f"{qualifier}{kind} m_{name} = {value.to(kind)};"
        flag = self.analysis.conditions.get(name)
        if name in self.analysis.summed_names:
            return self._sum(name, statement.op, value, flag, turn)
        old = self._terms[name]
        if statement.op != "=":
            value = arithmetic(_OPERATORS[statement.op], old, value)
        new = value.to(old.type)
        if (
            name in self.analysis.used_names
            and old.type == INT
            and np.dtype(self.variables[name].dtype) != np.int32
        ):
            new = f"({storage_type(self.variables[name].dtype)}){new}"  # a narrow integer wraps at once
        if flag is not None:
            new = f"{self._terms[flag].code} ? {new} : {old.code}"
        return f"{old.code} = {new};"

    def _sum(self, name: str, operator: str, value: Term, flag: str | None, turn: Turn) -> str:
        """It goes straight to memory, so two names for one element both count."""
        variable, term = self.variables[name], f"amount{len(turn.sums)}"
        kind = common_type(Term("", working_type(variable.dtype)), value)
        amount = value.to(kind) if flag is None else f"only_if({self._terms[flag].code}, {value.to(kind)})"
        if self._atomic and self.analysis.is_shared_sum(variable):
            sign = "-" if operator == "-=" else ""
            signed = f"({storage_type(variable.dtype)}){sign}{term}"
            turn.sums.append(Sum(term, kind, f"add_atomically(&{self._element(name)}, {signed});"))
        else:
            turn.sums.append(Sum(term, kind, f"{self._element(name)} {operator} {term};"))
        return f"const {kind} {term} = {amount};"

    def _right_side(self, statement: Statement) -> Term:
        """Where Brian2 has simplified an expression for each value of its booleans, a choice among those."""
        if not statement.used_boolean_variables or self.analysis.user_functions:
            return self._expressions.term(parsed(statement))
        cases = {
            values: self._expressions.term(parse(expression))
            for values, expression in statement.boolean_simplified_expressions.items()
        }
        if all(term.type == BOOL for term in cases.values()):
            return self._expressions.term(parsed(statement))
        kind = common_type(*cases.values())
        *tested, (_, last) = cases.items()
        code = last.to(kind)
        for values, term in tested:
            test = " & ".join(f"{'' if value else '!'}{self._term(flag).to(BOOL)}" for flag, value in values)
            code = f"({test} ? {term.to(kind)} : {code})"
        return Term(code, kind)
