"""Connecting synapses, and giving them more pathways."""

import numpy as np
from brian2 import Subgroup, Synapses, get_device, second
from brian2.groups.group import Group
from brian2.synapses.synapses import SynapticPathway
from numpy.typing import ArrayLike

from reverie_brian.engine.internals.devices import runs_later
from reverie_brian.engine.internals.one_off import setup_code
from reverie_brian.engine.storage import Narrow, Runs


def is_connected(synapses: Synapses) -> bool:
    return bool(synapses._connect_called)


def mark_connected(synapses: Synapses, connected: bool) -> None:
    synapses._connect_called = connected


def pathways_of(synapses: Synapses) -> list[SynapticPathway]:
    return list(synapses._pathways)


def announce_nested(synapses: Synapses) -> None:
    """Standalone devices look for synapses only at the top level of a network, not inside other objects."""
    getattr(get_device(), "synapses", set()).add(synapses)


def whole_group(group: Group) -> Group:
    """The group whose indices a synapse stores."""
    return group.source if isinstance(group, Subgroup) else group


def connect_late(synapses: Synapses) -> None:
    """Connect all to all while a run is being prepared. The target must be a whole group."""
    if runs_later(synapses.variables["N"]):
        synapses.codeobj_class = setup_code()
        synapses.connect(namespace={})
        synapses.codeobj_class = None
        return
    # A trial loop comes here after each `restore`, and `connect` would generate code each time.
    sources = np.arange(synapses.source.start, synapses.source.stop)
    targets = np.arange(len(synapses.target))
    synapses._connect_called = True
    synapses._resize(len(sources) * len(targets))
    synapses.variables["_synaptic_pre"].set_value(np.repeat(sources, len(targets)))
    synapses.variables["_synaptic_post"].set_value(np.tile(targets, len(sources)))
    synapses._update_synapse_numbers(0)


def connect_sorted(
    synapses: Synapses, counts: ArrayLike, targets: np.ndarray, **variables: np.ndarray
) -> None:
    """In a `Simulation`, make so many synapses for each source in turn, onto these targets.

    `connect(i=..., j=...)` holds several copies of the indices at once. This takes over the arrays that it
    is given, and writes out the source of each synapse only if something reads it.
    """
    synapses._connect_called = True
    synapses._resize(len(targets))
    arrays = synapses.variables["N"].device.arrays
    arrays[synapses.variables["_synaptic_pre"]].hold(Runs(np.broadcast_to(counts, len(synapses.source))))
    if targets.dtype == np.uint16:
        arrays[synapses.variables["_synaptic_post"]].hold(Narrow(np.ascontiguousarray(targets)))
    else:
        variables["_synaptic_post"] = targets
    for name, values in variables.items():
        variable = synapses.variables[name]
        arrays[variable].take(np.require(values, variable.dtype, ["C", "W"]))


def connect_all(synapses: Synapses) -> None:
    """In a `Simulation`, connect each source to each target: synapse i × n_targets + j is from i to j."""
    n_targets = len(synapses.target)
    targets = np.tile(np.arange(n_targets, dtype=np.int32), len(synapses.source))
    connect_sorted(synapses, n_targets, targets)


def add_pathway(synapses: Synapses, side: str, trigger: Group, event: str) -> SynapticPathway:
    """A pathway for an event of a group that stands in for that side's neurons, with the same indices."""
    end = "source" if side == "pre" else "target"
    neurons = getattr(synapses, end)
    vars(synapses)[end] = trigger
    del synapses._group_attribute_access_active  # as while Brian2 adds its own pathways
    try:
        return getattr(synapses, synapses._add_updater(" ", side, event, delay=0 * second, event=event))
    finally:
        vars(synapses)[end] = neurons
        synapses._enable_group_attributes()
