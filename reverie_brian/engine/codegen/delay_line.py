"""A synaptic pathway's spikes in transit, and the synapses that each one reaches."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from brian2.core.variables import ArrayVariable
from brian2.synapses.synapses import SynapticPathway

from reverie_brian.engine.codegen.arguments import Value
from reverie_brian.engine.codegen.cursor import Cursor
from reverie_brian.engine.codegen.rows import Rows, Wiring, index_type, table_size
from reverie_brian.engine.internals import QueueState, SpikeQueue, StoredQueue, queue_state, restore_queue
from reverie_brian.engine.storage import aligned_zeros, same_everywhere
from reverie_brian.errors import InputError

# Of `DelayLine` in templates/delay_line.h: its fields, and where some of them lie.
FIELDS, FIRSTS_FIELD, ENDS_FIELD, OFFSET_FIELD, ALIKE_FIELD = 23, 10, 11, 20, 22
_LARGEST_TABLE = 2**27  # entries in the ring and the table of rows; beyond it Brian2's own queue is smaller


class Host(Protocol):
    """What a delay line needs of its device."""

    def lend(self, array: np.ndarray) -> np.ndarray: ...
    def revision_of(self, variable: ArrayVariable) -> int: ...


def new_ring(depth: int, n_sources: int) -> np.ndarray:
    """A row of spikes for each step, whose last element counts them. Vectors may read past its end."""
    return aligned_zeros(depth * (n_sources + 1), np.int32).reshape(depth, -1)


class DelayLine(Cursor, StoredQueue):
    """Stands in for Brian2's spike queue, with all its state in plain arrays.

    A ring keeps the source's latest spikes, and a step walks the rows of those that are due: nothing is
    queued for each synapse. Before delays or synapses change, the spikes in transit are turned into lists of
    the synapses that are `waiting` for them, so they arrive where and when Brian2 would have them.
    """

    def __init__(self, host: Host, start: int, stop: int, brians: SpikeQueue) -> None:
        super().__init__()
        self.host, self.start, self.n_sources = host, start, stop - start
        self.brians, self.handed_over = brians, False
        self.rows: Rows | None = None
        self.ring = new_ring(1, self.n_sources)
        self.tally = np.zeros(1, np.int64)  # of the spikes that compiled code has pushed
        self.revision = 0
        self.dt = 0.0
        self.index_type: type[np.integer] = np.int32
        self._wiring: tuple[int, ...] = ()
        self._seconds = np.zeros(0)
        self._fields: list[Value] = []
        self._waiting, self._turns, self._waiting_from = np.zeros(0, np.int32), np.zeros(1, np.int64), 0

    def update(self, pathway: SynapticPathway, compiled_elsewhere: bool) -> None:
        """Follow any change in the pathway's synapses, delays or dt."""
        delay, dt = pathway.variables["delay"], pathway.clock.dt_
        one = same_everywhere(delay)
        seconds = delay.get_value() if one is None else one
        self._sources, self._targets = pathway.synapse_sources, pathway.synapse_targets
        wiring = (*map(self.host.revision_of, (self._sources, self._targets)), len(pathway.target))
        is_same = (dt, wiring) == (self.dt, self._wiring) and self._has_delays(seconds)
        if is_same and (self.rows is None or not compiled_elsewhere):
            return
        uniform = bool(seconds.size) and seconds.min() == seconds.max()
        seconds = np.array(seconds[:1] if uniform else seconds)
        steps = np.floor(seconds.astype(float) / dt + 0.5)
        if not np.all((steps >= 0) & (steps < 2**31)):
            raise InputError(f"The delays of {pathway.name!r} must be finite and not negative.")
        delays, delay_of = np.unique(steps.astype(np.int32), return_inverse=True)
        depth = 1 << int(delays.max(initial=0)).bit_length()  # a power of two needs no division

        self._wait_for(self._in_transit(), stretch=self.dt / dt if self.dt else 1)
        self.dt, self._wiring, self._seconds = dt, wiring, seconds
        self.handed_over, self.rows = False, None
        self.rows_have_moved()
        if compiled_elsewhere or table_size(delays, depth, self.n_sources) > _LARGEST_TABLE:
            self._hand_over(delay.get_value(), dt, self._sources.get_value())
            return
        self.index_type = index_type(pathway.target)
        self.rows = Rows(
            Wiring(self._sources, self._targets, pathway.target), self.start, self.n_sources, delays, delay_of
        )
        self.ring = new_ring(depth, self.n_sources)

    def fields(self) -> list[Value]:
        """What `DelayLine` in generated code is made of."""
        if not self._fields:
            assert self.rows is not None
            waiting = self._waiting
            ends = [
                v.get_value()[waiting] if len(waiting) else waiting for v in (self._sources, self._targets)
            ]
            self._fields = [*self.rows.fields(), len(self.ring), self.ring, self.tally]
            self._fields += [
                len(self._turns) - 1,
                self._turns,
                np.column_stack([waiting, *ends]).astype(np.int32),
            ]
        return [*self._fields, self.offset, self._waiting_from, 0]

    def rows_have_moved(self) -> None:
        self._fields = []
        self.revision += 1

    def has_waiting(self) -> bool:
        return self.now() - self._waiting_from < len(self._turns) - 1

    def recent(self) -> list[np.ndarray]:
        """The ring's rows for the spikes that are still in transit, oldest first."""
        ring = self.host.lend(self.ring)
        longest = self.rows.delays.max(initial=0) if self.rows else 0
        return [ring[(self.position - age) % len(ring)] for age in range(longest, 0, -1)]

    def _has_delays(self, seconds: np.ndarray) -> bool:
        known = self._seconds
        if len(known) == 1 and len(seconds) > 1:
            return bool(seconds.min() == known[0] == seconds.max())
        return len(seconds) == len(known) and bool((seconds == known).all())

    def _in_transit(self) -> list[np.ndarray]:
        """The synapses that a spike will reach at each coming step, in Brian2's order."""
        if self.handed_over:
            return _unrolled(queue_state(self.brians))
        turns = self._turns[self.position - self._waiting_from :]
        synapses = [self._waiting[turns[0] :] if len(turns) else self._waiting[:0]]
        arrivals = [np.arange(max(len(turns) - 1, 0)).repeat(np.diff(turns))]
        slots = self.recent()
        if slots and self.rows is not None:
            counts = [int(slot[-1]) for slot in slots]
            by_step = [slot[:count] for slot, count in zip(slots, counts, strict=True)]
            spikes = np.concatenate(by_step)
            ages = np.arange(len(slots), 0, -1).repeat(counts)
            for k, delay in reversed(list(enumerate(self.rows.delays.tolist()))):
                reached, lengths = self.rows.synapses(self.rows.of(k, spikes[ages <= delay]))
                synapses.append(reached)
                arrivals.append((delay - ages[ages <= delay]).repeat(lengths))
        when = np.concatenate(arrivals)
        in_order = np.concatenate(synapses)[np.argsort(when, kind="stable")]
        return np.split(in_order, np.cumsum(np.bincount(when))[:-1]) if len(when) else []

    def _wait_for(self, steps: Sequence[np.ndarray], stretch: float = 1) -> None:
        """From now on these synapses are all that is in transit. `stretch` is the old dt over the new."""
        self.host.lend(self.ring)[:, -1] = 0
        if not len(self._waiting) and not any(map(len, steps)):
            return
        turns = np.floor(np.arange(len(steps)) * stretch + 0.5).astype(np.int64)
        counts = np.bincount(turns, [len(synapses) for synapses in steps]).astype(np.int64)
        self._waiting = np.concatenate([np.zeros(0, np.int32), *steps]).astype(np.int32)
        self._turns = np.append(0, np.cumsum(counts if len(self._waiting) else counts[:0]))
        self._waiting_from = self.position
        self.rows_have_moved()

    def _hand_over(self, delays: np.ndarray, dt: float, sources: np.ndarray) -> None:
        state = self.state()
        self.brians.prepare(delays, dt, sources)  # first, or it would rescale these spikes to its last dt
        restore_queue(self.brians, state)
        self.brians.prepare(delays, dt, sources)
        self.handed_over, self.rows = True, None

    # What Brian2 calls: its NumPy templates, `store` and `restore`.

    def prepare(self, delays: np.ndarray, dt: float, sources: np.ndarray) -> None:
        """`update` does this, once it is known how the pathway will run."""

    def push(self, spikes: np.ndarray) -> None:
        if self.handed_over:
            self.brians.push(spikes)
            return
        spikes = spikes[(spikes >= self.start) & (spikes < self.start + self.n_sources)][: self.n_sources]
        slot = self.host.lend(self.ring)[self.now() % len(self.ring)]
        slot[: len(spikes)], slot[-1] = spikes, len(spikes)

    def peek(self) -> np.ndarray:
        if self.rows is None:
            return self.brians.peek()
        now, ring, due = self.now(), self.host.lend(self.ring), []
        for k, delay in reversed(list(enumerate(self.rows.delays.tolist()))):
            slot = ring[(now - delay) % len(ring)]
            if slot[-1]:
                due.append(self.rows.of(k, slot[: slot[-1]]))
        reached = self.rows.synapses(np.concatenate(due))[0] if due else self._waiting[:0]
        if not self.has_waiting():
            return reached
        first, end = self._turns[now - self._waiting_from :][:2]
        return np.concatenate([self._waiting[first:end], reached])

    def advance(self) -> None:
        if self.handed_over:
            self.brians.advance()
        else:  # a step with no spikes pushes nothing
            self.host.lend(self.ring)[(self.now() + 1) % len(self.ring), -1] = 0

    def get_capsule(self) -> object:
        return self.brians.get_capsule()

    def state(self) -> QueueState:
        return 0, [synapses.tolist() for synapses in self._in_transit()]

    def restore(self, state: QueueState | None) -> None:
        if self.handed_over:
            restore_queue(self.brians, state)
            self._wiring = ()  # its ring may now be too short for the delays
        else:
            self._wait_for(_unrolled(state) if state else [])


def _unrolled(state: QueueState) -> list[np.ndarray]:
    place, ring = state
    return [np.array(synapses, np.int32) for synapses in (*ring[place:], *ring[:place])]
