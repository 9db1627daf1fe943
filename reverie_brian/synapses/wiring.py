"""The Brian2 objects that carry a rule, whether time comes from a clock or from a list of spikes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from brian2 import Synapses, get_dimensions, second
from numpy.typing import DTypeLike

from reverie_brian.engine.portable import add_synaptic_variable, announce_nested
from reverie_brian.rules import SIDES
from reverie_brian.rules.code import RuleCode, declared
from reverie_brian.synapses.attach import RefreshedSynapses
from reverie_brian.synapses.traces import NeuronTraces


def event_of(pathway: Any) -> str:
    return str(pathway.objname.removesuffix(declared("")))


class RuleSynapses(RefreshedSynapses):
    """Synapses with a pathway for each side's spikes. The subclass says what the time is."""

    start = 0  # brian2cuda reads this from a relay's target, unless the target's class is named Synapses

    def __init__(
        self,
        source: Any,
        target: Any,
        code: RuleCode,
        *,
        model: str = "",
        transmit: Mapping[str, str] | None = None,
        weight_dtype: DTypeLike = np.float64,
        shared_parameters: bool = True,
        **options: Any,
    ) -> None:
        self._code, self._transmit = code, transmit or {}
        self._traces: dict[str, NeuronTraces] = {}
        self._relays: dict[str, Synapses] = {}
        options["dtype"] = {code.weight: weight_dtype, **options.get("dtype", {})}
        # The pathways get their statements just before a run, when it is known where the traces live.
        options["on_pre"], options["on_post"] = (
            dict.fromkeys(self._pathway_names(side), " ") for side in SIDES
        )
        super().__init__(source, target, f"{code.weight} : 1\n{model}", **options)
        for name, value in code.rule.numbers.items():
            unit = code.rule.declaration.parameters[name].scale
            dtype = weight_dtype if name in ("w_min", "w_max") else float
            if shared_parameters:
                self._add_shared(declared(name), unit, value, dtype)
            else:
                add_synaptic_variable(self, declared(name), unit, dtype)
        self._use(code)

    def _pathway_names(self, side: str) -> list[str]:
        return [side]

    def _now(self, event: str) -> str:
        raise NotImplementedError

    def _add_shared(self, name: str, unit: Any, value: float, dtype: Any) -> None:
        dtype = None if dtype is float else dtype
        self.variables.add_array(name, 1, get_dimensions(unit), dtype=dtype, scalar=True, index="0")
        self.variables[name].set_value(value)

    def _use(self, code: RuleCode, **changes: Any) -> None:
        """Switch to other statements, and add whatever they store."""
        self._code = replace(code, **changes)
        self._pathways_are_current = False
        for name, (unit, dtype) in self._code.variables().items():
            if name not in self.variables:
                add_synaptic_variable(self, name, unit, dtype)

    def _add_neuron_traces(self, side: str, interval: str = "dt") -> None:
        neurons = self.source if side == "pre" else self.target
        traces = NeuronTraces(self._code, side, neurons, interval, f"{self.name}_{side}_traces")
        traces.variables.add_references(self, map(declared, self._code.rule.numbers))
        for name in traces.trace_names:
            self.variables.add_reference(name, traces, index=f"_{side}synaptic_idx")
        self._traces[side] = traces
        self.contained_objects.append(traces)

    def _add_relay(self, event: str, source: Any, one_each: bool) -> Synapses:
        """Synapses onto these synapses, which carry an event that is neither side's spike."""
        relay = Synapses(
            source, self, on_pre=" ", delay=0 * second, clock=source.clock, name=f"{self.name}_{event}_in"
        )
        # If no synapse is reached twice in a step, every target can work on them all at once.
        relay.variables["_synaptic_post"].unique = one_each
        relay.pre.order = 2  # after both sides' spikes
        announce_nested(relay)
        self._relays[event] = relay
        self._pathways_are_current = False
        self.contained_objects.append(relay)
        return relay

    def refresh(self) -> None:
        if not self._pathways_are_current:
            self._write_pathways()
            self._pathways_are_current = True

    def _write_pathways(self) -> None:
        for pathway in self._pathways:
            event = event_of(pathway)
            pathway.code = self._code.event(event, self._now(event), self._transmit.get(event, ""))
            pathway.user_code = self._transmit.get(event, "")
        for event, relay in self._relays.items():
            # Variables may have been added since the relay was made.
            for name in (self._code.weight, *(n for n in self.variables if n.startswith("stdp_"))):
                if self.variables.indices[name] == "_idx":
                    relay.variables.add_reference(name, self, index="_postsynaptic_idx")
            relay.pre.code, relay.pre.user_code = self._code.event(event, self._now(event)), ""
