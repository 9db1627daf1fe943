"""How many of the GPU's threads take a model's steps, and how they share a phase. Only timing can tell.

A short step is mostly waiting, and fewer threads wait less. A long one needs them all.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass

_BLOCK, _CLUSTER = 512, 16  # threads in a block, and blocks that can wait for each other in hardware
_ELEMENTS_EACH = 8  # so that a small model gets one block
_LARGE = 20_000_000  # elements, from which one piece of a phase can use the whole GPU
_TRIAL_TICKS, _ROUNDS, _FIRST_TRIAL = 24, 2, 1000
_HOPELESS = 1.5  # times the best time so far


@dataclass(frozen=True)
class Shape:
    threads: int  # at most; the GPU may have fewer
    in_crews: bool  # whether a phase's pieces run side by side, each on some of the threads


class Shapes:
    """Tries each shape on a few of the run's own ticks, and again whenever the run is four times as long."""

    def __init__(self, elements: int) -> None:
        self.elements = elements
        most = max(elements // _ELEMENTS_EACH, 1)
        fewer = [Shape(threads, True) for threads in (_CLUSTER * _BLOCK, _BLOCK) if threads < most]
        self.all = [Shape(most, True), Shape(most, False), *fewer]
        self.best = Shape(most, in_crews=elements < _LARGE)
        self._ticks, self._next_trial = 0, _FIRST_TRIAL

    def take(self, ticks: int, advance: Callable[[Shape, int], bool]) -> bool:
        """Take so many ticks. `advance` takes some in one shape, and says whether the run is over."""
        self._ticks += ticks
        if self._ticks < self._next_trial + ticks or ticks <= _ROUNDS * _TRIAL_TICKS * len(self.all):
            return advance(self.best, ticks)
        self._next_trial = 4 * self._ticks - 3 * ticks
        seconds = dict.fromkeys(self.all, 0.0)
        for _ in range(_ROUNDS):
            for shape in list(seconds):
                started = time.perf_counter()
                if advance(shape, _TRIAL_TICKS):
                    return True
                ticks -= _TRIAL_TICKS
                seconds[shape] += time.perf_counter() - started
                if shape.threads < self.all[0].threads and seconds[shape] > _HOPELESS * seconds[self.all[0]]:
                    seconds = {
                        other: spent for other, spent in seconds.items() if other.threads > shape.threads
                    }
                    break
        self.best = min(seconds, key=seconds.__getitem__)
        return advance(self.best, ticks)
