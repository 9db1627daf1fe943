"""The Brian2 objects that carry a rule, whether time comes from a clock or from a list of spikes."""

from collections.abc import Mapping

import numpy as np
from brian2 import Synapses, Unit, get_dimensions, second
from brian2.core.variables import ArrayVariable
from brian2.groups.group import Group
from brian2.synapses.synapses import SynapticPathway
from brian2.utils.stringtools import get_identifiers
from numpy.typing import DTypeLike

from reverie_brian.engine.internals import (
    add_synaptic_variable,
    announce_nested,
    connect_late,
    pathways_of,
    put_variable,
    refer,
    runs_later,
    whole_group,
)
from reverie_brian.rules import SIDES
from reverie_brian.rules.code import RuleCode, declared
from reverie_brian.synapses.groups import RefreshedSynapses
from reverie_brian.synapses.traces import NeuronTraces

# For the index of a synapse's variable, that by which a relay reaches it. Brian2 cannot index an index,
# so a relay keeps its own copy of each synapse's neurons.
_INDEX_IN_RELAY = {
    "_idx": "_postsynaptic_idx",
    "_presynaptic_idx": "stdp_own_pre",
    "_postsynaptic_idx": "stdp_own_post",
}
# The pathways get their statements just before a run, when it is known where the traces live.
_NO_CODE_YET = " "


def event_of(pathway: SynapticPathway) -> str:
    return str(pathway.objname.removesuffix(declared("")))


class RuleSynapses(RefreshedSynapses):
    """Synapses with a pathway for each side's spikes. The subclass says what the time is."""

    start = 0  # brian2cuda reads this from a relay's target, unless the target's class is named Synapses

    def __init__(
        self,
        source: Group,
        target: Group,
        code: RuleCode,
        *,
        model: str = "",
        transmit: Mapping[str, str] | None = None,
        weight_dtype: DTypeLike = np.float64,
        neuron_parameters: Mapping[str, tuple[str, str]] | None = None,
        **options: object,
    ) -> None:
        # `transmit` has the user's statements for each side. Brian2's `Synapses` takes the options.
        self._code = code
        self._transmit = transmit or {}
        self._traces: dict[str, NeuronTraces] = {}
        self._relays: dict[str, Synapses] = {}
        self._neuron_parameters = neuron_parameters or {}  # the side and the variable that holds each
        super().__init__(
            source,
            target,
            f"{code.weight} : 1\n{model}",
            on_pre=dict.fromkeys(self._pathway_names("pre"), _NO_CODE_YET),
            on_post=dict.fromkeys(self._pathway_names("post"), _NO_CODE_YET),
            dtype={code.weight: weight_dtype},
            **options,
        )
        for name, value in code.rule.numbers.items():
            unit = code.rule.declaration.parameters[name].scale
            dtype = weight_dtype if name in ("w_min", "w_max") else float
            if name in self._neuron_parameters:
                side, variable = self._neuron_parameters[name]
                alias = f"{variable}_{side}"
                self.variables.add_reference(declared(name), self, alias, self.variables.indices[alias])
            elif name in code.varying:
                add_synaptic_variable(self, declared(name), unit, dtype)
            else:
                self._add_shared_parameter(declared(name), unit, value, dtype)
        self._switch_to(code)

    def _pathway_names(self, side: str) -> list[str]:
        return [side]

    @property
    def _spike_pathways(self) -> list[SynapticPathway]:
        return [pathway for pathway in pathways_of(self) if pathway.event == "spike"]

    def _now(self, event: str) -> str:
        """The name of the variable that holds the time of this event."""
        raise NotImplementedError

    def _add_shared_parameter(self, name: str, unit: Unit | int, value: float, dtype: DTypeLike) -> None:
        chosen = None if dtype is float else dtype  # None is Brian2's default precision
        self.variables.add_array(name, 1, get_dimensions(unit), dtype=chosen, scalar=True, index="0")
        self.variables[name].set_value(value)

    def _switch_to(self, code: RuleCode) -> None:
        """Use other statements, and add whatever they store."""
        self._code = code
        self._pathways_are_current = False
        for name, (unit, dtype) in self._code.variables().items():
            if name not in self.variables:
                add_synaptic_variable(self, name, unit, dtype)

    def _neurons(self, side: str) -> Group:
        return self.source if side == "pre" else self.target

    def _add_neuron_traces(self, side: str, interval: str = "dt") -> None:
        traces = NeuronTraces(self._code, side, self._neurons(side), interval, f"{self.name}_{side}_traces")
        self._link_helper(traces, side, traces.trace_names)
        self._traces[side] = traces

    def _link_helper(self, helper: Group, side: str, names: list[str]) -> None:
        """A group beside one side's neurons gets the parameters. The synapses get these of its variables."""
        shared = [declared(name) for name in self._code.rule.numbers if name not in self._code.varying]
        helper.variables.add_references(self, shared)
        for name, (own_side, variable) in self._neuron_parameters.items():
            if own_side == side:
                refer(helper, declared(name), whole_group(self._neurons(side)), variable)
        for name in names:
            self.variables.add_reference(name, helper, index=f"_{side}synaptic_idx")
        self.contained_objects.append(helper)

    def _add_relay(self, event: str, source: Group, one_each: bool) -> Synapses:
        """Synapses onto these synapses, which carry an event that is neither side's spike."""
        relay = Synapses(
            source,
            self,
            on_pre=_NO_CODE_YET,
            delay=0 * second,
            clock=source.clock,
            name=f"{self.name}_{event}_in",
        )
        # If no synapse is reached twice in a step, every target can work on them all at once.
        relay.variables["_synaptic_post"].unique = one_each
        relay.pre.order = 2  # after both sides' spikes
        announce_nested(relay)
        if self._code.in_network and self._reads_neurons:
            for side in SIDES:
                add_synaptic_variable(relay, f"stdp_own_{side}", 1, np.int32)
                relay.variables.add_reference(
                    f"stdp_their_{side}", self, f"_synaptic_{side}", _INDEX_IN_RELAY["_idx"]
                )
        self._relays[event] = relay
        self._pathways_are_current = False
        self.contained_objects.append(relay)
        return relay

    @property
    def _reads_neurons(self) -> bool:
        return bool(
            self._code.rule.dynamics.reads or self._code.placement.on_neurons or self._neuron_parameters
        )

    def _connect_relays(self) -> None:
        """Each source of an input reaches every synapse."""
        for relay in self._relays.values():
            if runs_later(relay.variables["N"]) or not len(relay):
                connect_late(relay)
                if self._reads_neurons:
                    for side in SIDES:
                        relay.state(f"stdp_own_{side}").set_item("True", f"stdp_their_{side}", namespace={})

    def refresh(self) -> None:
        if not self._pathways_are_current:
            self._write_pathways()
            self._pathways_are_current = True

    def _write_pathways(self) -> None:
        for pathway in pathways_of(self):
            event = event_of(pathway)
            pathway.code = self._code.event(event, self._now(event), self._transmit.get(event, ""))
            pathway.user_code = self._transmit.get(event, "")
        for event, relay in self._relays.items():
            relay.pre.code = self._code.event(event, self._now(event))
            relay.pre.user_code = ""
            # Variables may have been added since the relay was made.
            for name in sorted(get_identifiers(relay.pre.code)):
                variable = self.variables.get(name)
                is_fed = name in relay.variables and relay.variables.indices[name] == "_presynaptic_idx"
                if isinstance(variable, ArrayVariable) and not variable.scalar and not is_fed:
                    put_variable(relay, name, variable, _INDEX_IN_RELAY[self.variables.indices[name]])
