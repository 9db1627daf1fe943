"""The step loop as one CUDA kernel. The state stays on the GPU, and a run allocates nothing."""

import ctypes
from collections.abc import Sequence

import numpy as np
from brian2 import Function
from brian2.core.variables import ArrayVariable

from reverie_brian.engine.build.compilers import Compiler, cuda_compiler
from reverie_brian.engine.codegen.arguments import Borrowed
from reverie_brian.engine.codegen.expressions import BOOL, DOUBLE, LONG, Term
from reverie_brian.engine.codegen.kernel import Kernel
from reverie_brian.engine.codegen.phases import Piece, is_serial, phases
from reverie_brian.engine.codegen.writer import Writer
from reverie_brian.engine.cpu.functions import implementation
from reverie_brian.engine.cuda.memory import Buffer, Card
from reverie_brian.engine.cuda.mirror import Mirror, Twin, fetch_those_in_view
from reverie_brian.engine.cuda.shapes import Shape, Shapes
from reverie_brian.engine.internals import return_kind
from reverie_brian.engine.stepping.clocks import Clocks
from reverie_brian.engine.stepping.compiled import IN_CREWS, THREADS, TRANSFERS, Block, CompiledLoop
from reverie_brian.engine.stepping.loop import Call, Slot, Transfer, Work


def cuda_obstacle(name: str, function: Function) -> str | None:
    """A user's function runs on the GPU if it has CUDA code that needs nothing else."""
    own = implementation(function, "cuda")
    if (
        own is None
        or own.dynamic
        or own.dependencies
        or own.get_namespace(None)
        or any(own.compiler_kwds.values())
    ):
        return f"{name} has no self-contained CUDA code"
    return None


class CudaLoop(CompiledLoop):
    back_end, is_gpu, has_own_memory = "cuda", True, True

    def __init__(self, slots: Sequence[Slot], clocks: Clocks, mirror: Mirror) -> None:
        super().__init__(slots, clocks)
        self.mirror, self.card = mirror, Card(self.library)
        self._twins: set[Twin] = set()
        # For the table, the result, feeds and records. They only grow.
        self._buffers: dict[object, Buffer] = {}
        self._written: set[Twin] = set()
        self._fed: set[Twin] = set()
        self._transfers: Sequence[Transfer] = ()
        self._n_feeds = 0
        self.shapes = Shapes(0)

    def compiler(self) -> Compiler:
        return cuda_compiler()

    def arrange(self, blocks: Sequence[Block]) -> list[list[Piece]]:
        arranged = phases(blocks)
        self.laps += [[piece.block for piece in pieces] for pieces in arranged]
        return arranged

    def options(self, kernel: Kernel) -> dict[str, object]:
        def needs_order(slot: Slot) -> bool:
            if slot.kernel is None or slot.obstacle:
                return True
            listens = slot.kernel is not kernel and slot.kernel.events is kernel.events
            return listens and (slot.kernel.template_name == "spikemonitor" or is_serial(slot.kernel))

        is_threshold = kernel.template_name == "threshold"
        return {"serial": is_serial(kernel), "ordered": is_threshold and any(map(needs_order, self.slots))}

    def user_call(self, writer: Writer, name: str, terms: Sequence[Term], element: str) -> Term:
        function = writer.variables[name]
        own = function.implementations["cuda"]
        code = own.get_code(None) or {}
        parts = (
            [code]
            if isinstance(code, str)
            else [code.get("hashdefine_code", ""), code.get("support_code", "")]
        )
        writer.support += [part for part in parts if part not in writer.support]
        result = {"boolean": BOOL, "integer": LONG}.get(return_kind(function), DOUBLE)
        values = [term.code for term in terms]
        if function.auto_vectorise:
            values.append(element)
        return Term(f"({result}){own.name or name}({', '.join(values)})", result)

    def locate(self, array: ArrayVariable | np.ndarray | Borrowed) -> int:
        twin = self.mirror.twin(array.array if isinstance(array, Borrowed) else array)
        twin.is_borrowed = isinstance(array, Borrowed)
        self._twins.add(twin)
        return twin.place_on(self.card)

    def lend(self, array: np.ndarray) -> np.ndarray:
        return self.mirror.lend(array)

    def peek(self, array: np.ndarray, rows: int) -> np.ndarray:
        twin = self.mirror.twin(array)
        if twin.card_is_ahead and twin.buffer is not None:
            twin.buffer.read(array[:rows])
        return array[:rows]

    def bind(self) -> None:
        self._twins = set()
        super().bind()
        self._buffer("table", self.table.nbytes).write(self.table)
        written: list[ArrayVariable | np.ndarray] = [self._lap_counts]
        for kernel in (block.kernel for block in self.blocks):
            written += kernel.written
            if kernel.line:
                written.append(kernel.line.ring)
            if kernel.recording:
                written += [kernel.recording.filled, *kernel.recording.columns.values()]
        self._written = set(map(self.mirror.twin, written))
        for array in written:
            self.locate(array)
        recorded = {id(column) for recording in self._recordings for column in recording.columns.values()}
        elements = max(twin.host().size for twin in self._twins if id(twin.host()) not in recorded)
        if elements != self.shapes.elements:
            self.shapes = Shapes(elements)
        self._point_at_transfers()

    def follow_cursors(self) -> None:
        super().follow_cursors()
        self._buffers["table"].write(self.table)

    def begin(self, work: Work) -> None:
        super().begin(work)
        self._transfers, self._n_feeds = (*work.feeds, *work.records), len(work.feeds)
        self._point_at_transfers()
        for k, (table, _) in enumerate(work.feeds):
            self._buffers[k].write(table)

    def _point_at_transfers(self) -> None:
        fields = [
            (self._buffer(k, table.nbytes).address, self.locate(variable), table.shape[1] * table.itemsize)
            for k, (table, variable) in enumerate(self._transfers)
        ]
        self._fed = {self.mirror.twin(variable) for _, variable in self._transfers[: self._n_feeds]}
        if fields:
            listed = np.array(fields, np.int64)
            self._buffer("transfers", listed.nbytes).write(listed)
            self.control[TRANSFERS] = self._buffers["transfers"].address

    def end(self, work: Work) -> None:
        rows = (self.clocks.steps[0].item() - work.first_step) // work.every  # an interrupted run has fewer
        for k, (table, _) in enumerate(work.records, len(work.feeds)):
            self._buffers[k].read(table[:rows])
        self._transfers = ()
        super().end(work)

    def enter(self) -> None:
        for twin in self._twins:
            twin.send()

    def leave(self) -> None:
        super().leave()
        fetch_those_in_view(self._twins)

    def take(self, ticks: int, work: Work, call: Call) -> bool:
        take = super().take

        def advance(shape: Shape, count: int) -> bool:
            self.control[THREADS], self.control[IN_CREWS] = shape.threads, shape.in_crews
            return take(count, work, call)

        # Python's slots may stop a run early, and would swamp the timing.
        if len(self.stretches) > 1:
            return advance(self.shapes.best, ticks)
        return self.shapes.take(ticks, advance)

    def launch(self) -> None:
        for recording in self._recordings:  # emptied, perhaps, since `enter`
            self.mirror.twin(recording.filled).send()
        result = self._buffer("result", ctypes.sizeof(self.control))
        status = self.library.advance(self._buffers["table"].address, self.control, result.address)
        for twin in (*self._written, *self._fed):
            twin.card_is_ahead = True
        self.card.check(status)

    def _buffer(self, key: object, size: int) -> Buffer:
        if key not in self._buffers or self._buffers[key].size < size:
            self._buffers.pop(key, None)
            self._buffers[key] = Buffer(self.card, size)
        return self._buffers[key]
