"""When to visit a synapse between its events, where a rule needs a clock and only spike times are given.

A fixed step would spend nearly all its time in the seconds between an experiment's repetitions.
"""

import math
from collections.abc import Sequence

import numpy as np

from reverie_brian.engine import require_memory
from reverie_brian.rules.code import RuleCode, declared
from reverie_brian.synapses.voltages import Voltage

# Times are in seconds, and voltages in volts.
_FIRST_STEP = 0.5e-3  # after an event, unless the rule has its own step
# Each step is longer than the last by this share, or by the first step's share of the span if that is less.
_GROWTH = 0.08
_GROWTH_SPAN = 6e-3
# A voltage counts as constant while it stays within a band: 10% of its distance from rest, or 0.1 mV.
_BAND = 0.1
_NEAR_REST = 1e-3  # within this distance, the bands stop narrowing
# After a jump over more than so many bands, some steps follow while the rule's filters catch up.
_JUMP_BANDS = 2
_STEP_AFTER_A_JUMP = 1.001e-3
_GROWTH_AFTER_A_JUMP = 0.4
_BYTES_FOR_A_TICK = 80


def tick_times(code: RuleCode, events: np.ndarray, end: float, voltages: Sequence[Voltage]) -> np.ndarray:
    """For rising times of events, the last of which may be followed by ticks until `end`."""
    dynamics = code.rule.dynamics
    step = code.rule.numbers[dynamics.step] if dynamics.step else _FIRST_STEP
    ticks = [np.array([end]), *(_changes(voltage, end) for voltage in voltages)]
    filters = {declared(name) for name, state in dynamics.state.items() if state.side}
    if code.solution.looks_back:  # an equation that is not linear in its own variable allows no long step
        start = min(events[0], *(times.min(initial=end) for times in ticks))
        require_memory(
            _BYTES_FOR_A_TICK * (end - start) / step,
            f"Integrating {code.rule.name} in steps of {step * 1e3:g} ms",
        )
        ticks.append(np.arange(start, end, step))
    elif code.solution.held - filters:
        growth = min(_GROWTH, step / _GROWTH_SPAN)
        ticks.append(_ever_longer(events, np.append(events[1:], end), step, growth))
    return np.concatenate(ticks)


def _changes(voltage: Voltage, end: float) -> np.ndarray:
    """Where it leaves its band, and a few times after each jump, while the rule's filters catch up."""
    bands = np.round(np.arcsinh((voltage.values - voltage.values[0]) / _NEAR_REST) / _BAND)
    bands_crossed = np.abs(np.diff(bands))
    changes = voltage.ends[bands_crossed > 0]
    next_changes = np.append(changes, end)[1:]
    is_jump = bands_crossed[bands_crossed > 0] > _JUMP_BANDS
    catching_up = _ever_longer(
        changes[is_jump], next_changes[is_jump], _STEP_AFTER_A_JUMP, _GROWTH_AFTER_A_JUMP
    )
    found = np.append(changes, catching_up)
    return found[found < end]


def _ever_longer(starts: np.ndarray, ends: np.ndarray, step: float, growth: float) -> np.ndarray:
    """The times between each start and its end, in steps of which each is longer by the share `growth`."""
    counts = np.floor(np.log1p(np.maximum(ends - starts, 0) * growth / step) / math.log1p(growth)).astype(int)
    require_memory(_BYTES_FOR_A_TICK * int(counts.sum()), "Integrating the rule between its spikes")
    firsts = np.cumsum(counts) - counts
    numbers = np.arange(counts.sum()) - np.repeat(firsts, counts) + 1  # 1, 2, 3, … after each start
    return np.asarray(np.repeat(starts, counts) + step * ((1 + growth) ** numbers - 1) / growth)
