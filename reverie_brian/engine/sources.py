"""Checks on lists of spikes that Brian2's `SpikeGeneratorGroup` would silently misplay."""

from typing import Any

import numpy as np
from brian2 import SpikeGeneratorGroup

from reverie_brian.errors import InputError


def check_given_spikes(group: Any) -> None:
    if not isinstance(group, SpikeGeneratorGroup):
        return
    units, dt = group._neuron_index, group.clock.dt_
    steps = np.floor(group._spike_time / dt + 1e-3)  # as Brian2 bins them
    if not np.all(steps < 2**31):
        raise InputError(f"The spike times of {group.name!r} must be finite and within 2^31 steps.")
    if np.any(units != np.floor(units)):
        raise InputError(f"The indices of {group.name!r} must be whole numbers.")
    if np.any(np.diff(steps) < 0):
        raise InputError(f"{group.name!r} was made with sorted=True, but its times are not sorted.")
    slots = np.sort(steps.astype(np.int64) * len(group) + units.astype(np.int64), kind="stable")
    for slot in slots[1:][np.diff(slots) == 0][:1]:
        step, unit = divmod(slot, len(group))
        raise InputError(
            f"Unit {unit} of {group.name!r} spikes twice in the step at {step * dt * 1e3:g} ms. "
            "Use a smaller dt, or replay(), which needs no grid."
        )
