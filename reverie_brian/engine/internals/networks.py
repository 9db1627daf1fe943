"""Networks and clocks."""

from collections.abc import Mapping
from functools import cache

import numpy as np
from brian2 import BrianObject, Group, Network, NetworkOperation, prefs, second
from brian2.core.clocks import Clock


def in_schedule_order(network: Network) -> list[BrianObject]:
    """`sorted_objects`, whose way of reading a preference takes as long as a short run."""
    place = _places(tuple(network._schedule or prefs["core.network.default_schedule"]))
    found, waiting = set(), list(network.objects)
    while waiting:
        found.add(part := waiting.pop())
        waiting += part.contained_objects
    return sorted(found, key=lambda part: (place[part.when], part.order, part._name))


@cache
def _places(schedule: tuple[str, ...]) -> dict[str, int]:
    slots = [f"{prefix}{when}" for when in schedule for prefix in ("before_", "", "after_")]
    return {slot: k for k, slot in enumerate(slots)}


def check_network(network: Network, objects: list[BrianObject], namespace: Mapping[str, object]) -> None:
    """Brian2's checks of names and dependencies. It calls each active object's `before_run`."""
    network._clocks = {brian_object.clock for brian_object in objects}
    network.before_run(namespace)


def may_meet_an_operation(part: BrianObject) -> bool:
    """Whether a network operation exists that is, or may yet be put, in this object's network."""
    operations = [reference() for reference in list(NetworkOperation.__instances__())]
    return any(getattr(found, "_network", False) in (None, part._network) for found in operations)


def clear_stop(network: Network) -> None:
    network._stopped = Network._globally_stopped = False


def stop_requested(network: Network) -> bool:
    return bool(network._stopped or Network._globally_stopped)


def set_profile(network: Network, seconds: dict[str, float] | None) -> None:
    network._profiling_info = None if seconds is None else [(n, s * second) for n, s in seconds.items()]


def warn_of_invalid_states(group: Group) -> None:
    """Brian2's warning about NaN and huge values, whose own test costs more than a short run."""
    for name in getattr(vars(group).get("equations"), "diff_eq_names", ()):
        values = group.variables[name].get_value()
        if values.size and not float(np.maximum.reduce(np.abs(values))) <= 1e50:
            group._check_for_invalid_values(name, values)


def dt_has_changed(clock: Clock, dt: float) -> bool:
    return clock._old_dt is not None and clock._old_dt != dt


def interval_end(clock: Clock) -> int:
    return int(clock._i_end)
