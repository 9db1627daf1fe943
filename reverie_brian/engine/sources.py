"""Checks on lists of spikes that Brian2's `SpikeGeneratorGroup` would silently misplay."""

from weakref import WeakKeyDictionary

import numpy as np
from brian2 import BrianObject, SpikeGeneratorGroup

from reverie_brian.engine.internals import given_spikes
from reverie_brian.errors import InputError

# The spike times and the dt with which each group last passed.
_passed: WeakKeyDictionary[SpikeGeneratorGroup, tuple[np.ndarray, float]] = WeakKeyDictionary()


def check_given_spikes(group: BrianObject) -> None:
    if not isinstance(group, SpikeGeneratorGroup):
        return
    dt = group.clock.dt_
    units, times = given_spikes(group)
    passed_times, passed_dt = _passed.get(group, (None, None))
    if passed_times is not times or passed_dt != dt:
        _check_spikes(group, units, times, dt)
        _passed[group] = (times, dt)


def _check_spikes(group: SpikeGeneratorGroup, units: np.ndarray, times: np.ndarray, dt: float) -> None:
    steps = np.floor(times / dt + 1e-3)  # as Brian2 bins them
    if not np.all(steps < 2**31):
        raise InputError(f"The spike times of {group.name!r} must be finite and within 2^31 steps.")
    if np.any(units != np.floor(units)):
        raise InputError(f"The indices of {group.name!r} must be whole numbers.")
    if np.any(np.diff(steps) < 0):
        raise InputError(f"{group.name!r} was made with sorted=True, but its times are not sorted.")
    slots = np.sort(steps.astype(np.int64) * len(group) + units.astype(np.int64), kind="stable")
    repeated = slots[1:][np.diff(slots) == 0]
    if len(repeated):
        step, unit = divmod(repeated[0], len(group))
        raise InputError(
            f"Unit {unit} of {group.name!r} spikes twice in the step at {step * dt * 1e3:g} ms. "
            "Use a smaller dt, or replay(), which needs no grid."
        )
