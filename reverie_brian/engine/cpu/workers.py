"""Give each worker of a divided network its own table of arguments, and copies of the neurons' arrays.

The kernels are those of the single loop. Only the table tells a worker which part is its own. The first
worker uses the real arrays, and the others' parts are copied back after each call.
"""

import ctypes
from collections.abc import Sequence

import numpy as np
from brian2.core.variables import ArrayVariable

from reverie_brian.engine.codegen.arguments import Value
from reverie_brian.engine.codegen.delay_line import ENDS_FIELD, FIRSTS_FIELD
from reverie_brian.engine.codegen.recording import LATEST
from reverie_brian.engine.cpu.ownership import Domain, Ownership, Source, home_index, is_of_synapses
from reverie_brian.engine.stepping.compiled import Block
from reverie_brian.engine.storage import aligned_zeros

MAIL_FIELDS = 7  # of `Mail` in templates/mail.h
GRAIN = 16  # neurons; parts meet at a multiple of this, so that their vectors stay aligned
_MAIL_DEPTH = 32  # steps; no worker can be more than twice the lag ahead of another's reading


class Worker:
    """`table` starts as the single loop's. `copies` has this worker's stand-ins for arrays, by address."""

    def __init__(self, table: np.ndarray, number: int) -> None:
        self.table, self.number = table.copy(), number
        self.copies: dict[int, np.ndarray] = {}
        self.held: dict[int, np.ndarray] = {}  # generated code has only their addresses

    def copy_of(self, array: np.ndarray) -> np.ndarray:
        if not self.number:
            return array
        if array.ctypes.data not in self.copies:
            self.copies[array.ctypes.data] = aligned_zeros(array.size, array.dtype).reshape(array.shape)
        return self.copies[array.ctypes.data]

    def point(self, place: int, array: np.ndarray) -> None:
        self.table[place], self.held[place] = array.ctypes.data, array


class Workers:
    """`held` has the value of each word of `table`. `fractions` says where the workers' parts meet."""

    def __init__(
        self,
        plan: Ownership,
        blocks: Sequence[Block],
        table: np.ndarray,
        held: Sequence[Value],
        fractions: np.ndarray,
    ) -> None:
        self.plan, self.blocks, count = plan, blocks, len(fractions) - 1
        self.all = [Worker(table, number) for number in range(count)]
        self.tables = (ctypes.c_void_p * count)(*(worker.table.ctypes.data for worker in self.all))
        self.busy = np.zeros(count, np.int64)  # nanoseconds, since the parts were last judged
        self._replicas = [array.get_value() for array in plan.replicated]
        self._replicas += [block.kernel.recording.filled for block in blocks if block.kernel.recording]
        self._rings = [block.kernel.line.ring for block in blocks if block.kernel.line]
        self._parts: list[tuple[np.ndarray, np.ndarray]] = []  # of a divided array: the real one, and a copy
        self._own_tallies: list[np.ndarray] = []
        self._point_at_copies(held)
        self._mail = [self._set_up_mail(source) for source in plan.sources]
        self.divide(fractions)

    def divide(self, fractions: np.ndarray) -> None:
        self.fractions, self._parts = fractions, []
        for domain in self.plan.divided:
            arrays = self._neurons_arrays(domain)
            size = max([*map(len, arrays), *(len(s.block.kernel.owner) for s in self._sources_of(domain))])
            cuts = np.append(np.round(fractions[:-1] * size / GRAIN).astype(int) * GRAIN, size).clip(0, size)
            for block in domain.blocks:
                self._divide_block(block, cuts)
            for worker, first, end in zip(self.all[1:], cuts[1:-1], cuts[2:], strict=True):
                self._parts += [(array[first:end], worker.copy_of(array)[first:end]) for array in arrays]

    def hand_out(self) -> None:
        for part, copy in self._parts:
            copy[:] = part
        for worker in self.all[1:]:
            for array in self._replicas:
                worker.copy_of(array)[:] = array
            for ring in self._rings:
                copy, most = worker.copy_of(ring), ring[:, -1].max()
                copy[:, :most], copy[:, -1] = ring[:, :most], ring[:, -1]
        for mail in self._mail:
            mail[:, :, 0] = 0

    def take_back(self) -> None:
        for part, copy in self._parts:
            part[:] = copy
        for tally in self._own_tallies:
            for copy in (worker.copy_of(tally) for worker in self.all[1:]):
                tally += copy
                copy[:] = 0

    def _sources_of(self, domain: Domain) -> list[Source]:
        return [source for source in self.plan.sources if source.block in domain.blocks]

    def _neurons_arrays(self, domain: Domain) -> list[np.ndarray]:
        events = {source.block.kernel.events for source in self.plan.sources}
        return [array.get_value() for array in domain.arrays - events if not is_of_synapses(array)]

    def _point_at_copies(self, held: Sequence[Value]) -> None:
        """Synapses stay where they are, and so do the columns of a divided state monitor."""
        variables = self.plan.replicated.union(*(domain.arrays for domain in self.plan.divided))
        arrays = [*self._replicas, *self._rings]
        for block in self.blocks:
            line, recording = block.kernel.line, block.kernel.recording
            arrays += block.writer.scratches
            if line:
                arrays.append(line.tally)
            if recording:
                is_whole = self.plan.domain_of(block) is None
                arrays += [column for name, column in recording.columns.items() if is_whole or name == "t"]
        private = set(map(id, arrays))
        for place, value in enumerate(held):
            if isinstance(value, ArrayVariable) and value in variables and not is_of_synapses(value):
                value = value.get_value()
            elif not (isinstance(value, np.ndarray) and id(value) in private):
                continue
            for worker in self.all:
                worker.point(place, worker.copy_of(value))

    def _set_up_mail(self, source: Source) -> np.ndarray:
        """A worker finds its own events in one array. Everybody's arrive later, in the usual one."""
        events = source.block.kernel.events
        assert events is not None
        domain, everybodys = self.plan.domain_of(source.block), events.get_value()
        assert domain is not None
        local = [block for block in source.listeners if block in domain.blocks and _is_local(block)]
        remote = [block for block in source.listeners if block not in local]
        delays = [
            b.kernel.line.rows.delays.min(initial=LATEST)
            for b in remote
            if b.kernel.line and b.kernel.line.rows
        ]
        stride = (events.size + 2 + 15) // 16 * 16
        mail = aligned_zeros(len(self.all) * _MAIL_DEPTH * stride, np.int32).reshape(-1, _MAIL_DEPTH, stride)
        finders = [b for b in domain.blocks if b.kernel.events is events and b not in source.listeners]
        self._own_tallies += [block.kernel.line.tally for block in local if block.kernel.line]
        for worker in self.all:
            own = np.zeros_like(everybodys)
            for block in (*finders, *local):
                if events in block.writer.arguments.places:
                    worker.point(block.offset + block.writer.arguments.places[events], own)
            for k, array in enumerate((mail, own, worker.copy_of(everybodys))):
                worker.point(source.offset + k, array)
            numbers = [events.size - 1, _MAIL_DEPTH, stride, min(delays, default=LATEST)]
            numbers += [block in local for block in source.listeners]
            worker.table[source.offset + 3 : source.offset + 3 + len(numbers)] = numbers
        return mail

    def _divide_block(self, block: Block, cuts: np.ndarray) -> None:
        kernel, places = block.kernel, block.writer.arguments.places
        if kernel.line is not None:
            rows = kernel.line.rows
            assert rows is not None
            bounds = rows.cut_by_others(cuts) if kernel.runner.prepost == "pre" else rows.cut_by_sources(cuts)
            for worker in self.all:
                worker.point(block.offset + places["line"] + FIRSTS_FIELD, bounds[worker.number])
                worker.point(block.offset + places["line"] + ENDS_FIELD, bounds[worker.number + 1])
            return
        shift = kernel.analysis.shift_of(home_index(kernel)) or 0
        if kernel.template_name == "statemonitor":
            owners = np.searchsorted(cuts, _recorded_neurons(block) + shift, side="right") - 1
            for worker in self.all:
                worker.point(block.offset + places["skipped"], owners != worker.number)
        elif "share" in places:
            place, own_cuts = block.offset + places["share"], np.maximum(cuts - shift, 0)
            for worker in self.all:
                worker.table[place : place + 2] = own_cuts[worker.number : worker.number + 2]


def _recorded_neurons(block: Block) -> np.ndarray:
    """For each element of a state monitor, the neuron whose owner records it."""
    source, recorded = block.kernel.owner.source, block.kernel.variables["_indices"].get_value()
    if "_synaptic_post" in source.variables:
        return np.asarray(source.variables["_synaptic_post"].get_value()[recorded])
    return np.asarray(recorded)


def _is_local(block: Block) -> bool:
    """Whether a pathway needs only its worker's own spikes, and leaves none in transit."""
    line = block.kernel.line
    if line is None or line.rows is None or line.rows.delays.any():
        return False
    return bool(block.kernel.runner.prepost == "post" or line.rows.is_one_to_one)


def can_divide_now(plan: Ownership, blocks: Sequence[Block], count: int) -> bool:
    """What depends on the synapses themselves, which may change from run to run."""
    for block in blocks:
        line = block.kernel.line
        if line is None or line.rows is None:
            continue
        is_cut = plan.domain_of(block) is not None
        if line.has_waiting() or (is_cut and len(line.rows.offsets) * count > 2**26):
            return False
        if is_cut and block.kernel.runner.prepost == "pre" and not line.rows.is_sorted:
            return False
    return True
