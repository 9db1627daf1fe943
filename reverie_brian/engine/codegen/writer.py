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
from reverie_brian.engine.storage import is_fixed

UserCall = Callable[["Writer", str, Sequence[Term], str], Term]
_OPERATORS: dict[str, ast.operator] = {
    **{"+=": ast.Add(), "-=": ast.Sub(), "*=": ast.Mult(), "/=": ast.Div()},
    **{"//=": ast.FloorDiv(), "%=": ast.Mod(), "**=": ast.Pow()},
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
    ) -> None:
        self.kernel, self.analysis, self.variables = kernel, kernel.analysis, kernel.variables
        self.clock, self._times, self._atomic = clock, times, is_gpu
        self.arguments = Arguments()
        self.support: list[str] = []  # the source of any user's functions
        self.exponents: Exponents | None = None
        self._terms: dict[str, Term] = {}
        self._ends: dict[ArrayVariable, str] = {}  # a pathway's loop knows both neurons without a load
        if kernel.line is not None:
            self._ends = {kernel.runner.synapse_sources: "own", kernel.runner.synapse_targets: "other"}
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
        self.scalar_code = self._block(shared, self.analysis.scalar, linked)
        self._terms = {name: term for name, term in self._terms.items() if name not in linked}
        self._expressions.in_loop = True
        if kernel.line is not None and not is_gpu:
            self.exponents = self._expressions.exponents = Exponents(self.analysis)
        vector = self.analysis.vector[:-1] if self.analysis.is_rare_event else self.analysis.vector
        self.vector_code = self._block(self.analysis.used_names - shared, vector)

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

    def stream(self) -> str:
        return self._expressions.stream(0)

    def line(self) -> str:
        line = self.kernel.line
        assert line is not None
        name = self.arguments.structure("line", "DelayLine", line.fields, FIELDS)
        self.arguments.offsets[self.arguments.places["line"] + OFFSET_FIELD] = lambda: line.offset
        return name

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
            return self.arguments.pointer(key, label, dtype, lambda: array)
        return f"{label}{self.arguments.places[key]}"

    # Statements.

    def _block(self, names: set[str], statements: Sequence[Statement], also_read: Iterable[str] = ()) -> str:
        lines: list[str] = []
        for name in sorted(names.union(also_read)):
            self._load(name, lines)
        if self.exponents is not None:
            self.exponents.lines += lines
        for statement in statements:
            lines.append(self._statement(statement))
            if self.exponents is not None:
                self.exponents.follow(statement, lines[-1])
        for name in sorted((names & self.analysis.written_names) - self.analysis.summed_names):
            lines.append(f"{self._element(name)} = {self._terms[name].code};")
        return "\n".join(lines)

    def _load(self, name: str, lines: list[str]) -> None:
        if name in self._terms:
            return
        variable, index = self.variables[name], self.analysis.indices[name]
        if index in self.analysis.used_names:
            self._load(index, lines)
        if variable in self._ends and index == "_idx":
            self._terms[name] = Term(f"(int32_t){self._ends[variable]}", INT)
            return
        if name in self.analysis.summed_names:
            return
        kind, is_written = working_type(variable.dtype), name in self.analysis.written_names
        self._terms[name] = Term(f"m_{name}", kind)
        if is_written and not self.analysis.needs_old_value(name):
            lines.append(f"{kind} m_{name};")
        else:
            value = self.value(name) if variable.scalar else self._element(name)
            lines.append(f"{'' if is_written else 'const '}{kind} m_{name} = {value};")

    def _element(self, name: str) -> str:
        index = self.analysis.indices[name]
        if index == "0" or self.variables[name].scalar:
            place = "0"
        elif index == "_idx":
            place = "idx"
        elif self.variables[index] in self._ends and self.analysis.indices[index] == "_idx":
            place = self._ends[self.variables[index]]  # with no cast, which would hide that it counts up
        else:
            place = self._terms[index].code
        return f"{self.array(name)}[{place}]"

    def _term(self, name: str) -> Term:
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

    def _statement(self, statement: Statement) -> str:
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
            return f"{'const ' * statement.constant}{kind} m_{name} = {value.to(kind)};"
        flag = self.analysis.conditions.get(name)
        if name in self.analysis.summed_names:
            return self._sum(name, statement.op, value, flag)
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

    def _sum(self, name: str, operator: str, value: Term, flag: str | None) -> str:
        """It goes straight to memory, so two names for one element both count."""
        variable = self.variables[name]
        kind = common_type(Term("", working_type(variable.dtype)), value)
        amount = value.to(kind) if flag is None else f"({self._terms[flag].code} ? {value.to(kind)} : 0)"
        if self._atomic and self.analysis.is_shared_sum(variable):
            signed = f"({storage_type(variable.dtype)}){'-' * (operator == '-=')}{amount}"
            return f"add_atomically(&{self._element(name)}, {signed});"
        return f"{self._element(name)} {operator} {amount};"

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
