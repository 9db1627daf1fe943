"""A network's clocks, as Brian2 advances them. `codegen/templates/clocks.h` is the compiled twin."""

import math
import weakref
from collections.abc import Sequence

import numpy as np
from brian2 import Clock, second

from reverie_brian.engine.internals import dt_has_changed, interval_end

_TOLERANCE, _EVENT_TOLERANCE = Clock.epsilon_dt, 1e-14  # of a step, and in seconds between two listed times


class Clocks:
    """`steps` and `times` are the clocks' own arrays. A clock of listed times, as `run_at` has, has no dt."""

    def __init__(self, clocks: Sequence[Clock]) -> None:
        self._clocks = [weakref.ref(clock) for clock in clocks]
        self.variables = [(clock.variables["timestep"], clock.variables["t"]) for clock in clocks]
        self.steps: list[np.ndarray] = [step.get_value() for step, _ in self.variables]
        self.times: list[np.ndarray] = [t.get_value() for _, t in self.variables]
        self.listed: list[np.ndarray | None] = [
            None if isinstance(clock, Clock) else np.array(clock.variables["times"].get_value())
            for clock in clocks
        ]
        self._dt_arrays = {
            k: c.variables["dt"].get_value() for k, c in enumerate(clocks) if isinstance(c, Clock)
        }
        self.dts, self.ends = [math.inf] * len(clocks), [0] * len(clocks)

    def __len__(self) -> int:
        return len(self.steps)

    def set_interval(self, start: float, end: float) -> None:
        for k, reference in enumerate(self._clocks):
            clock = reference()
            assert clock is not None
            if self.listed[k] is not None:
                clock.set_interval(start * second, end * second)
                self.ends[k] = interval_end(clock)
                continue
            self.dts[k] = dt = self._dt_arrays[k].item()
            if dt_has_changed(clock, dt):
                clock.set_interval(start * second, end * second)  # slow, but it checks the new dt
            self.ends[k] = first_step_from(end, dt)
            self.move(k, first_step_from(start, dt))

    def move(self, k: int, step: int) -> None:
        listed = self.listed[k]
        self.steps[k][0], self.times[k][0] = step, step * self.dts[k] if listed is None else listed[step]

    def unfinished(self) -> list[int]:
        return [k for k, step in enumerate(self.steps) if step.item() < self.ends[k]]

    def now(self) -> float:
        """The time of the coming tick."""
        return float(min(map(np.ndarray.item, self.times)))

    def due(self) -> list[int]:
        """The clocks of the coming tick, or none at the end of the interval."""
        unfinished = self.unfinished()
        if len(unfinished) < 2:
            return unfinished
        first = min(unfinished, key=lambda k: self.times[k].item())
        return [k for k in unfinished if self._coincide(k, first)]

    def _coincide(self, a: int, b: int) -> bool:
        dt = min(self.dts[a], self.dts[b])
        tolerance = _EVENT_TOLERANCE if dt == math.inf else _TOLERANCE * dt
        return bool(abs(self.times[a].item() - self.times[b].item()) < tolerance)


def first_step_from(time: float, dt: float) -> int:
    nearest = round(time / dt)
    return nearest if abs(nearest * dt - time) / dt <= _TOLERANCE else math.ceil(time / dt)
