"""Translate Brian2's code objects into functions that own no state.

Brian2 writes the statements. Arrays, sizes and constants all arrive as arguments, so the source holds
nothing but a model's structure: new numbers need no compile, and many models can share one library.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from brian2 import DEFAULT_FUNCTIONS, Clock, Function
from brian2.codegen.codeobject import CodeObject
from brian2.codegen.generators.cpp_generator import c_data_type
from brian2.codegen.templates import Templater
from brian2.core.variables import ArrayVariable, Constant

from reverie_brian.engine.delay_line import DelayLine
from reverie_brian.engine.draws import DRAWS
from reverie_brian.engine.loops import LoopAnalysis, LoopGenerator, single_precision


def steps_between(clock: Clock, device: Any) -> int:
    """How many of the device's steps make one of this clock's."""
    return round(clock.dt_ / device.defaultclock.dt_)


def _is_time(variable: ArrayVariable) -> bool:
    return isinstance(variable.owner, Clock) and variable.name in ("t", "timestep")


def _distinct_arrays(variables: Mapping[str, Any]) -> list[ArrayVariable]:
    return list(dict.fromkeys(v for v in variables.values() if isinstance(v, ArrayVariable)))


class Binding(LoopAnalysis):
    """The part of a generator that takes every variable from the function's arguments."""

    device: Any
    name: str

    def get_array_name(self, variable: ArrayVariable, access_data: bool = True, prefix: str = "") -> str:
        # Numbered, because the names of Brian2's objects depend on what else is alive in the process.
        return f"_array{_distinct_arrays(self.variables).index(variable)}_{variable.name}"

    def determine_keywords(self) -> dict[str, Any]:
        self.device.analyses[self.name] = self
        support: list[str] = []
        defines: list[str] = []
        added: set[Any] = set()
        for name, function in list(self.variables.items()):
            if isinstance(function, Function):
                found = self._add_user_function(name, function, added)  # type: ignore[attr-defined]
                if found:
                    defines += found[0]
                    support += found[2]
        arrays = {name: v for name, v in self.variables.items() if isinstance(v, ArrayVariable)}
        names = {name: self.get_array_name(variable) for name, variable in arrays.items()}
        return {
            "support_code_lines": "\n".join(filter(str.strip, support)),
            "hashdefine_lines": "\n".join(filter(str.strip, defines)),
            "declarations": [line for _, line, _ in declarations(self.variables, self.device)],
            "length": {name: f"{array}_length" for name, array in names.items()},
            **self.loop_keywords(),
        }


def declarations(variables: Mapping[str, Any], device: Any) -> list[tuple[str, str, list[Any]]]:
    """What a generated function declares first: each name, its line, and the arguments that it takes."""
    found: list[tuple[str, str, list[Any]]] = []

    def declare(name: str, line: str, *arguments: Any) -> None:
        taken = sum(len(earlier) for *_, earlier in found)
        found.append((name, line.format(*range(taken, taken + len(arguments))), list(arguments)))

    def declare_number(name: str, value: Any, dtype: Any = None) -> None:
        number = np.array([value], dtype)
        kind = c_data_type(number.dtype)
        declare(name, f"const {kind} {name} = *({kind}*)_arguments[{{}}];", number)

    for number, variable in enumerate(_distinct_arrays(variables)):
        name, kind = f"_array{number}_{variable.name}", c_data_type(variable.dtype)
        if _is_time(variable):
            period = steps_between(variable.owner, device)
            step = "_step" if period == 1 else f"(_step + {period - 1}) / {period}"
            if variable.name == "t":
                line = f"const double {name}[] = {{{{{step} * *(double*)_arguments[{{}}]}}}};"
                declare(name, line, variable.owner.variables["dt"])
            else:
                declare(name, f"const int64_t {name}[] = {{{{{step}}}}};")
            continue
        declare(name, f"{kind}* const __restrict {name} = ({kind}*)_arguments[{{}}];", variable)
        if variable.name == "_timebins" or variable.name.endswith("space"):
            declare_number(f"{name}_length", variable.size)
    for name, variable in variables.items():
        if isinstance(variable, Constant):
            declare_number(name, variable.value, np.float32 if single_precision(variable) else None)
        elif isinstance(variable, DelayLine):
            declare(name, f"const _DelayLine {name}(_arguments + {{}});", *variable.arrays())
    return found


class CppGenerator(Binding, LoopGenerator):
    class_name = "reverie_library"


for _name in DRAWS:  # Brian2 looks these up before the device replaces them
    DEFAULT_FUNCTIONS[_name].implementations.add_implementation(CppGenerator, None)


class CppBlock(CodeObject):
    """A code object whose source becomes part of a library, and which never runs by itself."""

    templater = Templater(
        ("reverie_brian.engine",) * 2, ".cpp", templates_dir=("templates/cpp", "templates/loops")
    )
    generator_class: type = CppGenerator

    def compile_block(self, block: str) -> None:
        pass

    def run_block(self, block: str) -> None:
        pass
