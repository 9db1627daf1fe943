"""Take the steps of a prepared network: in NumPy, or in a compiled library."""

import ctypes
import re
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from brian2 import NumpyCodeObject
from brian2.codegen.generators.cpp_generator import c_data_type

from reverie_brian.engine.codegen import CppBlock, declarations, steps_between
from reverie_brian.engine.compilers import Compiler, cpp_compiler
from reverie_brian.engine.device import PrivateDevice
from reverie_brian.engine.machine import usable_cores
from reverie_brian.engine.tiling import Tiling, tiled_groups
from reverie_brian.engine.workers import stop_if_abandoned

# A table with one row for each stretch of a run, and the variable that it feeds or records.
Transfer = tuple[np.ndarray, Any]


class Engine:
    """Runs in slices, so that Ctrl-C is heard promptly and always finds the model between two steps."""

    code_object: type

    def __init__(self, device: PrivateDevice, runners: Sequence[Any], step: np.ndarray) -> None:
        self.device, self.step = device, step
        self.schedule = [
            (steps_between(runner.clock, device), code) for runner in runners for code in runner.code_objects
        ]
        self.slice = 1

    def run(self, steps: int, every: int, feeds: list[Transfer], records: list[Transfer]) -> None:
        done = 0
        while done < steps:
            stop_if_abandoned()
            end, started = min(done + self.slice, steps), time.perf_counter()
            self.advance(done, end, every, feeds, records)
            elapsed = time.perf_counter() - started
            if elapsed > 0.2:
                self.slice = max(1, self.slice // 4)
            elif elapsed < 0.02 and end - done == self.slice:
                self.slice *= 4
            done = end

    def advance(
        self, first: int, end: int, every: int, feeds: list[Transfer], records: list[Transfer]
    ) -> None:
        raise NotImplementedError


class NumpyEngine(Engine):
    code_object = NumpyCodeObject

    def __init__(self, device: PrivateDevice, runners: Sequence[Any], step: np.ndarray) -> None:
        super().__init__(device, runners, step)
        self.clocks: list[Any] = [
            (
                steps_between(clock, device),
                clock.dt_,
                *(clock.variables[n].get_value() for n in ("timestep", "t")),
            )
            for clock in {device.defaultclock, *(runner.clock for runner in runners)}
        ]
        # Brian2's generator of given spikes keeps a place in its list, which a jump in time would lose.
        self.generators = [code.owner for _, code in self.schedule if code.template_name == "spikegenerator"]

    def advance(
        self, first: int, end: int, every: int, feeds: list[Transfer], records: list[Transfer]
    ) -> None:
        for generator in self.generators:
            bins, (period,) = (generator.variables[n].get_value() for n in ("_timebins", "_period_bins"))
            now = self.step[0] % period if period else self.step[0]
            generator.variables["_lastindex"].set_value(np.searchsorted(bins, bins.dtype.type(now)))
        with _interrupt_held():
            for done in range(first, end):
                row, phase = divmod(done, every)
                for table, variable in feeds if phase == 0 else ():
                    variable.get_value()[:] = table[row]
                self._take_step(int(self.step[0]))
                for table, variable in records if phase == every - 1 else ():
                    table[row] = variable.get_value()

    def _take_step(self, step: int) -> None:
        for period, dt, timestep, t in self.clocks:
            timestep[0] = own_step = -(-step // period)
            t[0] = own_step * dt
        for period, code in self.schedule:
            if step % period == 0:
                code.run_block("run")
        self.step[0] = step + 1


@contextmanager
def _interrupt_held() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    heard = []
    previous = signal.signal(signal.SIGINT, lambda *_: heard.append(True))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
    if heard:
        signal.raise_signal(signal.SIGINT)


@dataclass
class Block:
    code: str
    period: int
    offset: int  # of its first argument in the table of all arguments


class CppEngine(Engine):
    """The library works on the NumPy arrays themselves, so nothing is copied around a run."""

    code_object: Any = CppBlock

    def __init__(self, device: PrivateDevice, runners: Sequence[Any], step: np.ndarray) -> None:
        super().__init__(device, runners, step)
        self.arguments: list[Any] = []
        self.blocks: list[Block] = []
        for period, code in self.schedule:
            self.blocks.append(Block(code.code, period, len(self.arguments)))
            for name, _, taken in declarations(code.variables, device):
                # Brian2 lists arrays that the code never reads, which need not be filled in or copied.
                unused = name.startswith("_array") and len(re.findall(rf"\b{name}\b", code.code)) < 2
                self.arguments += [np.zeros(0)] if unused and name.endswith(("_pre", "_post")) else taken
        turns = self.turns([code for _, code in self.schedule])
        self.source = self.code_object.templater.env.get_template("library.cpp").render(
            blocks=self.blocks,
            turns=turns,
            n_arguments=len(self.arguments),
            real=c_data_type(device.dtype),
            brian_support=self.code_object.generator_class.universal_support_code,
        )
        self.path = self.compiler().library(self.source)
        self.library = ctypes.CDLL(str(self.path))
        pointer, count = ctypes.c_void_p, ctypes.c_int64
        self.library.advance.argtypes = [pointer, pointer, count, count, count, pointer, *[ctypes.c_int] * 3]
        self.addresses: dict[Any, int] = {}
        self.table: Any = None
        self.step_address, self.threads = step.ctypes.data, usable_cores()

    def compiler(self) -> Compiler:
        return cpp_compiler()

    def turns(self, codes: Sequence[Any]) -> list[Any]:
        """The order of a step's work: groups of code objects, and the tiling of any group of several."""
        turns, ends = [], [*(block.offset for block in self.blocks[1:]), len(self.arguments)]
        for group in tiled_groups(codes, self.device.analyses):
            own, span = [codes[k] for k in group], range(self.blocks[group[0]].offset, ends[group[-1]])
            analyses = [self.device.analyses[code.name] for code in own]
            turns.append((group, Tiling.of(own, analyses, span, self.arguments) if len(group) > 1 else None))
        return turns

    def bind(self) -> Any:
        """The table of the arguments' addresses."""
        return self.listed(
            [self.locate(a) if isinstance(a, np.ndarray) else self.address(a) for a in self.arguments]
        )

    def listed(self, numbers: list[int]) -> Any:
        """These numbers, where generated code can read them."""
        return (ctypes.c_int64 * len(numbers))(*numbers)

    def address(self, variable: Any) -> int:
        if variable not in self.addresses:
            self.addresses[variable] = self.locate(self.device.stored(variable))
        return self.addresses[variable]

    def locate(self, array: np.ndarray) -> int:
        """Where generated code finds an array."""
        return int(array.ctypes.data)

    def advance(
        self, first: int, end: int, every: int, feeds: list[Transfer], records: list[Transfer]
    ) -> None:
        if self.table is None:
            self.table = self.bind()
        fields = []
        for table, variable in feeds + records:
            fields += [self.locate(table), self.address(variable), table.shape[1] * table.itemsize]
        transfers = (self.listed(fields), len(feeds), len(feeds) + len(records))
        status = self.library.advance(
            self.table, self.step_address, first, end, every, *transfers, self.threads
        )
        self.check(status)

    def check(self, status: int) -> None:
        """Code on the CPU has no way to fail."""
