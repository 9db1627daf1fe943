"""What the fast loops in `templates/loops` must know about a code object before they may be used."""

import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from brian2 import DEFAULT_FUNCTIONS, Function, TimedArray, have_same_dimensions, prefs, second
from brian2.codegen.generators.cpp_generator import CPPCodeGenerator
from brian2.core.variables import ArrayVariable, Constant
from brian2.utils.stringtools import get_identifiers

from reverie_brian.engine.draws import DRAWS

# For a pathway on each side: the index of the neuron that spiked, and of the one at the other end.
_NEURON_INDICES = {
    "pre": ("_presynaptic_idx", "_postsynaptic_idx"),
    "post": ("_postsynaptic_idx", "_presynaptic_idx"),
}
_INDEX_LOAD = re.compile(r"(?m)^\s*const int32_t _(pre|post)synaptic_idx = .*$")
_FLOAT_LITERAL = re.compile(r"(?<![\w.])(\d+\.\d*(e[-+]?\d+)?|\d+e[-+]?\d+)(?![\w.])")
# One value times a condition, as where a trace is zeroed.
_GATED = re.compile(r" = (\w+) \* int_\(((?:\w+\(\w+\)|\w+) [<>]=? [-+.\w]+)\);")
# A threshold of the form rand() < p, which a lower bound on the draw can rule out.
_RARE_DRAW = re.compile(r"(?<=_cond = )_uniform\((?P<stream>\w+, \w+), _vectorisation_idx\) <(?= [^<>=!?]*;)")


def single_precision(constant: Constant) -> bool:
    """Whether a constant may be a float. A time stays double, because it may be compared with t."""
    is_time = have_same_dimensions(constant.dim, second)
    return (
        prefs.core.default_float_dtype == np.float32 and np.dtype(constant.dtype).kind == "f" and not is_time
    )


def with_counted_draws(code: str, variables: dict[str, Any], new_key: Callable[[], str]) -> str:
    """Give each rand() and randn() a counter-based stream of its own. `_draw_step` is the counter."""

    def counted(call: re.Match[str]) -> str:
        variables[call[1]] = DRAWS[call[1]]
        return f"{call[1]}({new_key()}, _draw_step)"

    return re.sub(r"\b(randn?)\s*\(\s*\)", counted, code)


class LoopAnalysis:
    """The part of a generator that finds which loops can be vectorised or shared among threads."""

    variables: dict[str, Any]
    variable_indices: dict[str, str]

    def translate_statement(self, statement: Any) -> str:
        code: str = super().translate_statement(statement)  # type: ignore[misc]
        if re.fullmatch(r"int\([^()]*[<>=][^()]*\)", statement.expr):
            code = code.replace("const int64_t", "const int32_t")  # AVX2 cannot turn the longer into floats
        used = [self.variables.get(name) for name in (statement.var, *get_identifiers(statement.expr))]
        doubles = any(isinstance(v, ArrayVariable) and v.dtype == np.float64 for v in used)
        single = prefs.core.default_float_dtype == np.float32 and not statement.scalar and not doubles
        if np.dtype(statement.dtype).kind == "f" and (gated := _GATED.search(code)):
            code = code.replace(gated[0], f" = {gated[1]} * ({gated[2]} ? 1.0 : 0.0);")  # needs no conversion
        if single:
            return _FLOAT_LITERAL.sub(r"\1f", code)  # or one literal would pull the whole line into double
        return code.replace("1.0f*", "1.0*")  # Brian2 would divide two integers in single precision

    def translate_statement_sequence(self, scalar: dict[Any, Any], vector: dict[Any, Any]) -> Any:
        statements = [statement for block in (*scalar.values(), *vector.values()) for statement in block]
        read, write, *_ = self.arrays_helper(statements)  # type: ignore[attr-defined]
        self.used, self.written = self._indexed(read | write), self._indexed(write)
        others = {name for s in statements for name in get_identifiers(s.expr)}
        others |= {s.var for s in statements if s.op not in ("+=", "-=")}
        self.summed = {array for array, _ in self.written} - {self.variables.get(name) for name in others}
        return super().translate_statement_sequence(scalar, vector)  # type: ignore[misc]

    def _indexed(self, names: Iterable[str]) -> set[tuple[Any, str]]:
        return {(self.variables[name], self.variable_indices[name]) for name in names}

    def independent(self, *distinct: str) -> bool:
        """Whether two turns of a loop can run at once, if these indices differ between them."""
        functions = [(name, v) for name, v in self.variables.items() if isinstance(v, Function)]
        return all(_is_pure(*function) for function in functions) and all(
            array.scalar
            or (index in distinct and all(by == index for used, by in self.used if used is array))
            for array, index in self.written
        )

    def loop_keywords(self) -> dict[str, Any]:
        name: Any = self.get_array_name  # type: ignore[attr-defined]
        return {
            "value": {
                n: f"{name(v)}[0]" if isinstance(v, ArrayVariable) else n for n, v in self.variables.items()
            },
            "own_arrays": sorted({name(array) for array, index in self.used if index == "_idx"}),
            "independent": self.independent,
            "neuron_indices": _NEURON_INDICES,
            "lines": _lines,
            "cost": _cost,
            "without_index_loads": lambda code: _INDEX_LOAD.sub("", _lines(code)),
            "rare_draw": _RARE_DRAW.search,
        }


def _lines(code: str | list[str]) -> str:
    return code if isinstance(code, str) else "\n".join(code)


def _cost(code: str | list[str]) -> int:
    """Roughly what one turn of a loop costs, in eighths of a plain synaptic update."""
    slow_calls = re.findall(r"\b(?:exp|log|sin|cos|tanh|_exprel|_brian_pow|_normal)\(", _lines(code))
    return 1 + _lines(code).count(";") // 4 + 32 * len(slow_calls)


def _is_pure(name: str, function: Function) -> bool:
    """A user's own C++ function may keep state, whatever it declares."""
    built_in = function is DEFAULT_FUNCTIONS.get(name) and function.stateless
    return bool(built_in or isinstance(function, TimedArray) or function is DRAWS.get(name))


class LoopGenerator(LoopAnalysis, CPPCodeGenerator):
    class_name = "reverie_loops"


DEFAULT_FUNCTIONS["clip"].implementations.add_implementation(LoopGenerator, None, name="_bounded")
