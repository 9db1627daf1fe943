"""A schedule that is ready to run: compiled stretches, and between them the slots that Python takes."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol

from brian2 import Network, SpikeGeneratorGroup

from reverie_brian.engine.codegen.cursor import Cursor
from reverie_brian.engine.codegen.streams import Streams
from reverie_brian.engine.host.workers import stop_if_abandoned
from reverie_brian.engine.internals import stop_requested, take_new_spikes
from reverie_brian.engine.stepping.clocks import Clocks
from reverie_brian.engine.stepping.interrupts import HeldInterrupt
from reverie_brian.engine.stepping.loop import Loop, Slot, Work

_LONGEST_SLICE = 0.2  # seconds


class Host(Protocol):
    """What a plan needs of its device. `version` rises whenever a number changes or an array moves."""

    version: int
    streams: Streams
    is_running: bool


class Watcher(Protocol):
    """Looks in on a run between two ticks, about every `period` seconds, and may end it."""

    period: float

    def is_due(self) -> bool: ...
    def look(self) -> None: ...


class Plan:
    def __init__(self, host: Host, slots: Sequence[Slot], clocks: Clocks, loop: Loop) -> None:
        self.host, self.slots, self.clocks, self.loop = host, slots, clocks, loop
        self.kernels = [slot.kernel for slot in slots if slot.kernel]
        self.uncompiled = {slot.name: slot.obstacle for slot in slots if slot.obstacle}
        self.runs_users_code = any(not s.kernel or s.kernel.analysis.user_functions for s in slots)
        self._in_numpy = [slot.kernel.in_numpy() for slot in slots if slot.kernel and slot.obstacle]
        self._generators = [slot.owner for slot in slots if isinstance(slot.owner(), SpikeGeneratorGroup)]
        self._lines, self._drawing = [], []
        for slot in slots:
            owner, step = slot.owner(), clocks.steps[slot.clock]
            assert owner is not None
            kernel = vars(owner).get("codeobj")
            if isinstance(vars(owner).get("queue"), Cursor):
                self._lines.append((owner.queue, step))
            if hasattr(kernel, "draws") and kernel.analysis.draw_sites:
                self._drawing.append((kernel.draws, slot.name, owner.id, step))
        self._drawing.sort(key=lambda drawing: host.streams.ranks.get(drawing[2], 0))
        self._cursors: list[Cursor] = []
        self._bound_to: object = None
        self._offsets: list[object] = []
        self._slice = 1

    def realign_streams(self) -> None:
        """Put each stream at its clock's step, so that the noise is a function of the time."""
        for _, name, owner, step in self._drawing:
            self.host.streams.of(name, owner).position = step.item()

    def run(self, network: Network, work: Work, watcher: Watcher | None = None) -> bool:
        """Run the clocks' interval in slices, so that Ctrl-C is heard promptly. False if it was stopped.

        Only a run with a watcher heeds `stop()`, whose flag may still stand from another network's run.
        """
        if self.loop.has_copies:
            self._bound_to = None
        is_over, is_stopped = not self.clocks.unfinished(), False
        with HeldInterrupt() as interrupt:
            call = partial(self._call, network, interrupt, watcher is not None)
            if self._drawing:
                self.host.streams.begin_run()
            self._bind()
            self.loop.begin(work)
            self.loop.enter()
            try:
                self.host.is_running = True
                while not (is_over or is_stopped or interrupt.heard):
                    stop_if_abandoned()
                    started = time.perf_counter()
                    is_over = self.loop.take(self._slice, work, call)
                    if not is_over:
                        self._adapt_slice(time.perf_counter() - started, watcher)
                        if watcher is not None and watcher.is_due():
                            self._outside(network, watcher.look)
                    is_stopped = watcher is not None and stop_requested(network)
            finally:
                self.host.is_running = False
                self._leave(network)
                self.loop.end(work)
                if self._drawing:
                    self.host.streams.end_run()
        return not is_stopped

    def _adapt_slice(self, elapsed: float, watcher: Watcher | None) -> None:
        longest = min(_LONGEST_SLICE, watcher.period) if watcher else _LONGEST_SLICE
        if elapsed > longest:
            self._slice = max(1, self._slice // 4)
        elif elapsed < longest / 10:
            self._slice *= 4

    def _bind(self) -> None:
        """Point every cursor at its clock, and fill in the arguments again if anything has changed."""
        self._cursors = []
        state: list[object] = [self.host.version]
        offsets: list[object] = []
        for draws, name, owner, step in self._drawing:
            draws.stream = stream = self.host.streams.of(name, owner)
            offsets += stream, stream.follow(step)
            self._cursors.append(stream)
        for line, step in self._lines:
            state.append(line.revision)
            offsets.append(line.follow(step))
            self._cursors.append(line)
        if state != self._bound_to or self.loop.is_outdated():
            for code in self._in_numpy:
                code.variables_to_namespace()
            self.loop.bind()
        elif offsets != self._offsets:
            self.loop.follow_cursors()
        self._bound_to, self._offsets = state, offsets

    def _leave(self, network: Network) -> None:
        for cursor in self._cursors:
            cursor.stop_following()
        self.loop.leave()
        network.t_ = self.clocks.now()

    def _outside(self, network: Network, action: Callable[[], object]) -> None:
        """Let Python do anything that it may do between two runs."""
        self._leave(network)
        try:
            action()
            for generator in self._generators:
                take_new_spikes(generator())
        finally:
            self._bind()
            self.loop.enter()

    def _call(self, network: Network, interrupt: HeldInterrupt, can_stop: bool, slot: Slot) -> bool:
        owner, kernel = slot.owner(), slot.kernel
        assert owner is not None
        if kernel is None:
            self._outside(network, owner.run)
        elif self.loop.has_own_memory or kernel.analysis.user_functions:
            self._outside(network, partial(_run_in_numpy, slot))
        else:
            _run_in_numpy(slot)
        return interrupt.heard or (can_stop and stop_requested(network))


def _run_in_numpy(slot: Slot) -> None:
    assert slot.kernel is not None
    if slot.kernel.line is not None:
        slot.kernel.runner.push_spikes()
    slot.kernel.in_numpy()()
