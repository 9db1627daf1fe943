"""The postsynaptic potential in an experiment: given, or from the neuron that a rule declares."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from reverie_brian.conventions import TIE
from reverie_brian.errors import InputError
from reverie_brian.rules import Rule
from reverie_brian.rules.arithmetic import in_reals
from reverie_brian.rules.statements import Statement, assignment, evaluate

_SETTLED = 1e-5  # a variable is at rest once a millisecond moves it by this much of its furthest excursion
_LONGEST_STRETCH = 100  # seconds after a spike, from which on the voltage is taken as constant


@dataclass(frozen=True)
class Voltage:
    """In volts and seconds. `values[k]` holds up to `ends[k]`, and the last value for ever after."""

    ends: np.ndarray  # one fewer than the values
    values: np.ndarray
    is_above_rest: bool = False

    def at_rest(self, rest: float) -> "Voltage":
        return replace(self, values=self.values + rest, is_above_rest=False) if self.is_above_rest else self

    def delayed(self, delay: float) -> "Voltage":
        return replace(self, ends=self.ends + delay)

    def means_before(self, times: np.ndarray) -> np.ndarray:
        """The mean between each time and the one before it; for the first, the value there."""
        inner = self.ends[(self.ends > times[0]) & (self.ends < times[-1])]
        edges = np.union1d(inner, times)
        heights = self.values[np.searchsorted(self.ends, (edges[:-1] + edges[1:]) / 2)] - self.values[0]
        areas = np.append(0, np.cumsum(heights * np.diff(edges)))
        means = self.values[0] + np.diff(areas[np.searchsorted(edges, times)]) / np.diff(times)
        return np.append(self.values[np.searchsorted(self.ends, times[0])], means)


class _Stretch(NamedTuple):
    """What the neuron does from one spike to the next."""

    ends: np.ndarray  # counted from its start
    voltages: np.ndarray
    final_state: dict[str, float]


class DeclaredNeuron:
    """It follows its equations by Euler's method. A spike's first step ends at the spike's time."""

    def __init__(self, rule: Rule) -> None:
        neuron = rule.dynamics.neuron
        if neuron is None or not rule.dynamics.reads:
            raise InputError(f"{rule.name} reads no potential from a [neuron].")
        self._neuron = neuron
        self._variable = next(iter(rule.dynamics.reads.values())).variable
        self._start: dict[str, float] = {}
        evaluate(_code(neuron.initial), self._start)
        # In these statements, `_h` is the step's length and `_dv` the change of v.
        changes = [f"_d{name} = _h * ({in_reals(right)})" for name, right in neuron.equations.items()]
        self._euler_step = "\n".join(
            [*changes, *(f"{name} = {name} + _d{name}" for name in neuron.equations)]
        )
        self._stretches: dict[tuple[float, tuple[str, ...]], _Stretch] = {}

    @property
    def rest(self) -> float:
        return float(self._start[self._variable])

    def voltage(self, spikes: np.ndarray) -> Voltage:
        starts = spikes - self._neuron.step
        state = self._start
        ends = [starts[:1]]
        values = [np.array([self.rest])]
        for start, length in zip(starts, np.diff(starts, append=math.inf), strict=True):
            # A repeated protocol soon repeats itself exactly.
            key = (round(length, 9), tuple(f"{value:.5g}" for value in state.values()))
            if key not in self._stretches:
                self._stretches[key] = self._after_a_spike(state, length)
            times, voltages, state = self._stretches[key]
            ends.append(start + times)
            values.append(voltages)
        all_values = np.concatenate(values)
        return Voltage(np.concatenate(ends)[: len(all_values) - 1], all_values)  # the last value has no end

    def _after_a_spike(self, before: dict[str, float], length: float) -> _Stretch:
        """For so many seconds, or until the neuron is at rest."""
        neuron = self._neuron
        state = dict(before)
        evaluate(_code(neuron.reset), state)
        # The next spike may cut this one short. The length is infinite after the last, hence the limit.
        spike_steps = math.ceil(min(length - TIE, 1) / neuron.step)
        voltages = list(neuron.spike[:spike_steps])
        excursions = dict.fromkeys(neuron.equations, 0.0)
        while True:
            elapsed = len(voltages) * neuron.step
            if length - elapsed <= TIE or elapsed >= _LONGEST_STRETCH:
                break
            state["_h"] = min(length - elapsed, neuron.step)
            with np.errstate(all="ignore"):
                evaluate(self._euler_step, state)
            voltages.append(state[self._variable])
            if not abs(voltages[-1]) < 1:  # this catches NaN too
                raise InputError(
                    "The rule's [neuron] runs away after a spike. It must come to rest by itself."
                )
            for name in excursions:
                excursions[name] = max(excursions[name], abs(state[name] - self._start[name]))
            if _is_at_rest(state, excursions):
                break
        ends = np.append(np.arange(1, len(voltages)) * neuron.step, length)
        return _Stretch(ends, np.array(voltages, float), {name: state[name] for name in before})


def _is_at_rest(state: dict[str, float], excursions: dict[str, float]) -> bool:
    return all(
        abs(state[f"_d{name}"]) <= _SETTLED * furthest * state["_h"] / 1e-3
        for name, furthest in excursions.items()
    )


def _code(statements: tuple[Statement, ...]) -> str:
    return "\n".join(assignment(line.target, line.operator, in_reals(line.expression)) for line in statements)
