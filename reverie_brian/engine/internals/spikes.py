"""Pathways and spike generators."""

import numpy as np
from brian2 import SpikeGeneratorGroup
from brian2.synapses.synapses import SynapticPathway

from reverie_brian.engine.internals.objects import shadowed
from reverie_brian.engine.internals.synapses import is_connected


def initialise_lightly(pathway: SynapticPathway) -> None:
    """`initialise_queue` reads every synapse's source and delay, so it is called only for its complaints."""
    dts = {group.clock.dt_ for group in (pathway.source, pathway.synapses, pathway.target)}
    if len(dts) > 1 or not is_connected(pathway.synapses):
        SynapticPathway.initialise_queue(pathway)
    pathway.eventspace = pathway.source.variables[pathway.eventspace_name].get_value()


def given_spikes(generator: SpikeGeneratorGroup) -> tuple[np.ndarray, np.ndarray]:
    """Its units and their times in seconds, on any device. `set_spikes` always makes new arrays."""
    return generator._neuron_index, generator._spike_time


def take_new_spikes(generator: SpikeGeneratorGroup) -> None:
    """After `set_spikes` during a run. Brian2 would play the new neurons at the old times."""
    if generator._spikes_changed:
        with shadowed(generator, "create_code_objects", lambda run_namespace: None):
            SpikeGeneratorGroup.before_run(generator, {})


def replace_spikes(generator: SpikeGeneratorGroup, units: np.ndarray, steps: np.ndarray) -> None:
    """Give a prepared generator other spikes, in order of their steps, and no more than it has room for."""
    indices, bins = generator.variables["neuron_index"], generator.variables["_timebins"]
    spare = bins.size - len(steps)
    indices.set_value(np.pad(units, (0, spare)))
    bins.set_value(np.pad(steps, (0, spare), constant_values=np.iinfo(bins.dtype).max))


def wind_to(generator: SpikeGeneratorGroup, step: int) -> None:
    """Move a generator's place in its list of spikes, after a jump in time."""
    bins, (period,) = (generator.variables[name].get_value() for name in ("_timebins", "_period_bins"))
    now = min(step % int(period) if period else step, np.iinfo(bins.dtype).max)
    generator.variables["_lastindex"].set_value(np.searchsorted(bins, bins.dtype.type(now)))
