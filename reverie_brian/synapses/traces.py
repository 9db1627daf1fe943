"""Traces kept once for each neuron, beside a group that is never edited."""

from brian2 import Group, NeuronGroup, Synapses

from reverie_brian.rules.code import RuleCode
from reverie_brian.synapses.groups import one_to_one
from reverie_brian.synapses.neuron_side import Always


class NeuronTraces(NeuronGroup):
    """One side's traces. They rise and decay at the end of a step, after every synapse has read them."""

    def __init__(self, code: RuleCode, side: str, neurons: Group, interval: str, name: str) -> None:
        self.trace_names = [f"stdp_{trace}_shared" for trace in code.rule.traces(side)]
        self.retired = False  # true while the synapses keep these traces themselves
        self.feed: Synapses = None  # Brian2 allows no new attribute once the group is made
        equations = "\n".join(f"{variable} : 1" for variable in (*self.trace_names, "stdp_arrived"))
        if interval == "dt":  # in the traces' own precision, or dt would pull their decay into double
            equations += "\nstdp_dt = dt : second (shared)"
            interval = "stdp_dt"
        # Synapses index the whole group, even when they are attached to a subgroup of it.
        super().__init__(neurons.stop, equations, clock=neurons.clock, name=name)
        feed = one_to_one(neurons, self, "stdp_arrived_post = 1", neurons.start, name=f"{name}_feed")
        decay = Always(self, code.traces.neuron_step(side, interval), "decay", "end")
        self.contained_objects.extend([feed, decay])
        self.feed = feed
