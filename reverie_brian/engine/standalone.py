"""`set_device("reverie_cpp")`: Brian2's C++ standalone device with fast loops, threads and cached builds."""

import copy
import itertools
import os
import shlex
import time
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np
from brian2 import DEFAULT_FUNCTIONS, prefs
from brian2.codegen.generators.cpp_generator import c_data_type
from brian2.core.variables import AuxiliaryVariable, Constant
from brian2.devices.cpp_standalone.codeobject import CPPStandaloneCodeObject
from brian2.devices.cpp_standalone.device import CPPStandaloneDevice
from jinja2 import ChoiceLoader, PrefixLoader

from reverie_brian.engine.compilers import cpp_compiler
from reverie_brian.engine.draws import DRAWS
from reverie_brian.engine.loops import LoopGenerator, single_precision, with_counted_draws
from reverie_brian.engine.machine import usable_cores
from reverie_brian.engine.merging import HEADER, build_program, has_own_files
from reverie_brian.engine.portable import preferring
from reverie_brian.engine.whole_run import WholeRun

_FAST_TEMPLATES = ("stateupdate", "threshold", "synapses", "synapses_push_spikes")
_BRIANS_FLAGS = {"-O3", "-ffast-math", "-fno-finite-math-only", "-march=native", "-std=c++11"}
_BRIANS_RAND = "brian::_random_generators[0].rand()"
_BRIANS_DRAWS = {name: DEFAULT_FUNCTIONS[name] for name in DRAWS}


class StandaloneGenerator(LoopGenerator):
    def determine_keywords(self) -> dict[str, Any]:
        self.device.analyses[self.name] = self
        keywords = super().determine_keywords() | self.loop_keywords()
        prologue = ["_Team& _team = _shared_team();"]
        if keys := [name for name in self.variables if name.startswith("_key")]:
            # Keys come from Brian2's generator, so seed() governs these streams too.
            prologue += [f"static const int64_t {key} = {_BRIANS_RAND} * (1LL << 53);" for key in keys]
            prologue += ["static int64_t _calls = 0;", "const int64_t _draw_step = _calls++;"]
        keywords["pointers_lines"] = [*keywords["pointers_lines"], *prologue]
        return keywords


class FastCodeObject(CPPStandaloneCodeObject):
    generator_class = StandaloneGenerator
    templater = CPPStandaloneCodeObject.templater.derive(
        ("reverie_brian.engine",) * 2, templates_dir=("templates/standalone", "templates/loops")
    )
    # Our templates extend Brian2's of the same name, and fall back on them.
    templater.env.loader = ChoiceLoader(
        [PrefixLoader({"brian": CPPStandaloneCodeObject.templater.env.loader}), templater.env.loader]
    )


class ReverieCppDevice(CPPStandaloneDevice):
    """Takes the same options and preferences. It uses every core unless `openmp_threads` is set."""

    def __init__(self) -> None:
        super().__init__()
        self.flags: tuple[list[str], list[str]] = ([], [])
        self.threads = 0
        self.analyses: dict[str, Any] = {}  # what the generator found out about each code object
        self.extra_link_args.append("-pthread")

    def code_object(
        self,
        owner: Any,
        name: str,
        abstract_code: Any,
        variables: dict[str, Any],
        template_name: str,
        *more: Any,
        **rest: Any,
    ) -> Any:
        chosen = self.code_object_class(rest.get("codeobj_class"))
        if template_name in _FAST_TEMPLATES and chosen is CPPStandaloneCodeObject:
            rest["codeobj_class"] = FastCodeObject
            if all(variables.get(draw, own) is own for draw, own in _BRIANS_DRAWS.items()):
                abstract_code = {None: _counted(abstract_code[None], variables)}
            compiler_kwds = rest["compiler_kwds"] = dict(rest.get("compiler_kwds") or {})
            compiler_kwds["headers"] = [*compiler_kwds.get("headers", []), f'"{HEADER}"']
        with _own_threads():
            code = super().code_object(owner, name, abstract_code, variables, template_name, *more, **rest)
        if code.name in self.analyses:
            self.analyses[code.name].pathway = (rest.get("template_kwds") or {}).get("pathway")
        return code

    def build(self, *arguments: Any, **options: Any) -> None:
        self.threads = prefs.devices.cpp_standalone.openmp_threads
        with _own_threads():
            super().build(*arguments, **options)

    def run(self, *arguments: Any, **options: Any) -> None:
        threads = prefs.devices.cpp_standalone.openmp_threads or self.threads or usable_cores()
        os.environ["REVERIE_BRIAN_THREADS"] = str(threads)
        with _own_threads():
            super().run(*arguments, **options)

    def generate_codeobj_source(self, writer: Any) -> None:
        whole_run = WholeRun(self)
        for code in self.code_objects.values():
            for name, constant in code.variables.items() if isinstance(code, FastCodeObject) else ():
                if isinstance(constant, Constant) and single_precision(constant):
                    constant = code.variables[name] = copy.copy(constant)
                    constant.dtype = np.float32
            code.code.cpp_file = whole_run.complete(code)
        super().generate_codeobj_source(writer)

    def copy_source_files(self, writer: Any, directory: str) -> None:
        super().copy_source_files(writer, directory)
        header = FastCodeObject.templater.env.get_template("reverie.h").render(
            real=c_data_type(prefs.core.default_float_dtype), single_run=WholeRun(self).is_single
        )
        writer.write(HEADER, header)

    def generate_makefile(
        self, writer: Any, compiler: str, compiler_flags: str, linker_flags: str, **rest: Any
    ) -> None:
        self.flags = (
            [flag for flag in shlex.split(compiler_flags) if flag not in _BRIANS_FLAGS],
            shlex.split(linker_flags),
        )
        super().generate_makefile(writer, compiler, compiler_flags, linker_flags, **rest)

    def compile_source(self, directory: str, compiler: str, debug: bool, clean: bool) -> None:
        if debug or has_own_files(self, directory):
            super().compile_source(directory, compiler, debug, clean)
            return
        started = time.perf_counter()
        build_program(Path(directory), self.writer, WholeRun(self).each_step, cpp_compiler(), *self.flags)
        self.timers["compile"]["make"] = time.perf_counter() - started


def _counted(code: str, variables: dict[str, Any]) -> str:
    numbers = itertools.count()

    def new_key() -> str:
        key = f"_key{next(numbers)}"
        for name in (key, "_draw_step"):
            variables[name] = AuxiliaryVariable(name, dtype=np.int64, scalar=True)
        return key

    return with_counted_draws(code, variables, new_key)


def _own_threads() -> AbstractContextManager[None]:
    """Keep Brian2's OpenMP out of the code, and let Ctrl-C end a run with an error, not with results."""
    return preferring({"devices.cpp_standalone.openmp_threads": 0, "core.stop_on_keyboard_interrupt": False})
