"""What a step loop is given and must do, and the one that needs no compiler."""

import time
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from brian2 import BrianObject
from brian2.core.variables import ArrayVariable

from reverie_brian.engine.codegen.kernel import Kernel
from reverie_brian.engine.stepping.clocks import Clocks

# A table with one row for each stretch of a run, and the variable that it feeds or records.
Transfer = tuple[np.ndarray, ArrayVariable]


@dataclass(frozen=True)
class Slot:
    """An object's place in the schedule. It is compiled unless there is an `obstacle`."""

    owner: "weakref.ref[BrianObject]"
    name: str
    clock: int
    kernel: Kernel | None
    obstacle: str | None


@dataclass
class Work:
    """One run. Feeds and records follow the first clock, a row for `every` steps from `first_step` on."""

    feeds: Sequence[Transfer] = ()
    records: Sequence[Transfer] = ()
    every: int = 1
    first_step: int = 0
    seconds: dict[str, float] | None = None  # for each object, if the run is profiled


Call = Callable[[Slot], bool]  # runs a slot in Python, and says whether to stop after this tick


class Loop:
    """Runs every slot through Python. The compiled loops override what they do otherwise."""

    has_own_memory = False
    has_copies = False  # of users' arrays, which must be taken again for each run

    def __init__(self, slots: Sequence[Slot], clocks: Clocks) -> None:
        self.slots, self.clocks = slots, clocks

    def bind(self) -> None:
        """Take note that numbers or arrays have changed."""

    def is_outdated(self) -> bool:
        """Whether it must be bound again for a reason of its own."""
        return False

    def follow_cursors(self) -> None:
        """Take note that nothing has changed but the streams and the cursors' offsets."""

    def begin(self, work: Work) -> None:
        pass

    def end(self, work: Work) -> None:
        pass

    def enter(self) -> None:
        """Take the arrays over from Python."""

    def leave(self) -> None:
        """Hand the arrays back, as users expect to find them."""

    def take(self, ticks: int, work: Work, call: Call) -> bool:
        """Take so many whole ticks at most, and say whether the interval is over."""
        clocks, step, stop = self.clocks, self.clocks.steps[0], False
        due = clocks.due()
        while ticks and due and not stop:
            row, phase = divmod(step.item() - work.first_step, work.every)
            if phase == 0 and 0 in due:
                for table, variable in work.feeds:
                    variable.get_value()[:] = table[row]
            for slot in self.slots:
                if slot.clock in due:
                    stop |= self.timed(call, slot, work)
            for k in due:
                clocks.move(k, clocks.steps[k].item() + 1)
            ticks, due = ticks - 1, clocks.due()
            rows, phase = divmod(step.item() - work.first_step, work.every)
            if phase == 0 and (0 in due or not due):
                for table, variable in work.records:
                    table[rows - 1] = variable.get_value()
        return not due

    def timed(self, call: Call, slot: Slot, work: Work) -> bool:
        if work.seconds is None:
            return call(slot)
        started = time.perf_counter()
        stop = call(slot)
        work.seconds[slot.name] += time.perf_counter() - started
        return stop
