"""The `cuda` target: brian2cuda writes the statements and atomics, and the state stays on the GPU."""

import ctypes
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np
from brian2.utils.stringtools import get_identifiers
from brian2cuda import cuda_generator

from reverie_brian.engine.codegen import Binding, CppBlock
from reverie_brian.engine.compilers import Compiler, cuda_compiler
from reverie_brian.engine.device import PrivateDevice
from reverie_brian.engine.engines import CppEngine, Transfer
from reverie_brian.engine.phases import phases
from reverie_brian.errors import TargetError

_SMALL = 40  # bytes
_OUT_OF_MEMORY = 2
_NO_GPU = (34, 35, 100)  # a stub for a driver, too old a driver, no device


class CudaGenerator(Binding, cuda_generator.CUDACodeGenerator):
    class_name = "reverie_cuda_library"
    # brian2cuda's own also holds its atomics, which ask for its device and a GPU.
    universal_support_code = "".join(
        getattr(cuda_generator, f"_{part}_support_code") for part in ("hightype", "mod", "floordiv", "pow")
    )

    def translate_statement_sequence(self, scalar: dict[Any, Any], vector: dict[Any, Any]) -> Any:
        self._use_atomics = self._commute(vector[None])
        self.serial = not self._use_atomics or any(s.op != ":=" for s in scalar[None])
        return super().translate_statement_sequence(scalar, vector)

    def _commute(self, statements: Sequence[Any]) -> bool:
        """Whether threads can run these at once: what they share, they only add to or only set."""
        read = {name for statement in statements for name in get_identifiers(statement.expr)}
        writes = [statement for statement in statements if statement.op != ":="]
        for write in writes:
            array, index = self.variables.get(write.var), self.variable_indices[write.var]
            indices = {self.variable_indices[name] for name in read if self.variables.get(name) is array}
            operators = {other.op for other in writes if self.variables.get(other.var) is array}
            distinct = index == "_idx" or getattr(self.variables.get(index), "unique", False)
            if distinct and indices <= {index}:
                continue
            if indices or not (operators <= {"+=", "-="} or operators == {"="}):
                return False
        return True

    def determine_keywords(self) -> dict[str, Any]:
        return super().determine_keywords() | {"serial": self.serial}


class CudaBlock(CppBlock):
    templater = CppBlock.templater.derive("reverie_brian.engine", templates_dir="templates/cuda")
    generator_class = CudaGenerator


class CudaEngine(CppEngine):
    """Mirrors the arrays on the GPU. One crosses over only when Python has asked for it."""

    code_object = CudaBlock

    def __init__(self, device: PrivateDevice, runners: Sequence[Any], step: np.ndarray) -> None:
        super().__init__(device, runners, step)
        pointer, count = ctypes.c_void_p, ctypes.c_int64
        self.library.allocate.argtypes = [pointer, count]
        self.library.release.argtypes = [pointer]
        self.library.copy.argtypes = [pointer, pointer, count]
        self.library.describe.restype = ctypes.c_char_p
        self.mirrored: dict[int, tuple[np.ndarray, int]] = {}  # by host address: the array, and its twin
        self.lent: set[int] = set()  # the arrays whose host copy is the one that counts
        self.list = np.zeros(3, np.int64)
        weakref.finalize(self, _release, self.library, self.mirrored)
        device.mirror = self

    def compiler(self) -> Compiler:
        return cuda_compiler()

    def turns(self, codes: Sequence[Any]) -> list[Any]:
        return phases(codes, self.device.analyses)

    def bind(self) -> int:
        """The table that launch.h describes."""
        rings = {id(code.variables["_queue"].ring) for _, code in self.schedule if "_queue" in code.variables}
        arrays = [a if isinstance(a, np.ndarray) else self.device.stored(a) for a in self.arguments]
        # Eight elements for each thread, so that a small model gets one block, which waits quickly.
        self.threads = max((array.size for array in arrays), default=0) // 8
        places, constants = {}, b""
        for k, (argument, array) in enumerate(zip(self.arguments, arrays, strict=True)):
            fixed = id(array) not in rings if argument is array else argument.read_only and argument.constant
            if fixed and 0 < array.nbytes <= _SMALL:
                places[k] = 8 * (1 + len(arrays)) + len(constants)
                constants += array.tobytes() + bytes(-array.nbytes % 8)
        table = np.concatenate([np.zeros(1 + len(arrays), np.int64), np.frombuffer(constants, np.int64)])
        twin = self.locate(table)
        table[0] = len(table)
        table[1 : 1 + len(arrays)] = [
            twin + places[k] if k in places else self.locate(a) for k, a in enumerate(arrays)
        ]
        self.check(self.library.copy(twin, table.ctypes.data, table.nbytes))
        return twin

    def listed(self, numbers: list[int]) -> int:
        if len(numbers) > len(self.list):
            self.list = np.zeros(len(numbers), np.int64)
        self.list[: len(numbers)] = numbers
        twin = self.locate(self.list)
        self.check(self.library.copy(twin, self.list.ctypes.data, self.list.nbytes))
        return twin

    def locate(self, array: np.ndarray, upload: bool = True) -> int:
        if not array.size:
            return 0
        host = array.ctypes.data
        if host not in self.mirrored:
            twin = ctypes.c_void_p()
            self.check(self.library.allocate(ctypes.byref(twin), array.nbytes))
            self.mirrored[host] = (array, twin.value or 0)
            self.check(self.library.copy(twin, host, array.nbytes if upload else 0))
        return self.mirrored[host][1]

    def lend(self, array: np.ndarray) -> None:
        """Bring an array up to date for Python, which may change it before the next run."""
        host = array.ctypes.data
        if array.size and host in self.mirrored and host not in self.lent:
            self.check(self.library.copy(host, self.mirrored[host][1], array.nbytes))
            self.lent.add(host)

    def lend_all(self) -> None:
        for array, _ in self.mirrored.values():
            self.lend(array)

    def run(self, steps: int, every: int, feeds: list[Transfer], records: list[Transfer]) -> None:
        # The feeds are copied, so that none can be mistaken for an array that is mirrored already.
        feeds = [(table.copy(), variable) for table, variable in feeds]
        while self.lent:
            array, twin = self.mirrored[host := self.lent.pop()]
            self.check(self.library.copy(twin, host, array.nbytes))
        first = int(self.step[0])
        try:
            for table, _ in records:
                self.locate(table, upload=False)
            super().run(steps, every, feeds, records)
        finally:
            for table, _ in records:  # an interrupted run has filled only some rows
                if filled := table[: (self.step[0] - first) // every].nbytes:
                    self.check(self.library.copy(table.ctypes.data, self.locate(table), filled))
            for table, _ in feeds + records:
                if table.size and table.ctypes.data in self.mirrored:
                    self.library.release(self.mirrored.pop(table.ctypes.data)[1])

    def close(self) -> None:
        """Hand every array back, before the model's structure changes."""
        self.lend_all()
        _release(self.library, self.mirrored)
        self.device.mirror = None

    def check(self, status: int) -> None:
        if not status:
            return
        cause = self.library.describe(status).decode()
        if status in _NO_GPU:
            raise TargetError(f"The cuda target needs an NVIDIA GPU and its driver ({cause}). Try 'cpp'.")
        if status == _OUT_OF_MEMORY:
            held = sum(array.nbytes for array, _ in self.mirrored.values())
            raise TargetError(f"The GPU ran out of memory after {held / 1e9:.2f} GB of this model.")
        raise TargetError(f"CUDA failed: {cause}.")


def _release(library: ctypes.CDLL, mirrored: dict[int, tuple[np.ndarray, int]]) -> None:
    while mirrored:
        library.release(mirrored.popitem()[1][1])
