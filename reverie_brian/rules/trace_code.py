"""The statements that keep a rule's traces. What is stored is each trace's distance from its rest.

A trace lives in one of two places. *Per neuron*, it decays at every step and synapses only read it.
*Per synapse*, it is held as it was just before its side's last spike, beside the time of that spike:
the other side can then read it with or without the rise, which is how simultaneous spikes stay unpaired.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
from brian2 import Unit, second
from numpy.typing import DTypeLike

from reverie_brian.conventions import TIE
from reverie_brian.rules.arithmetic import in_reals, names_in, substituted
from reverie_brian.rules.dynamics import SIDES, other_side
from reverie_brian.rules.rule import Rule

Variables = dict[str, tuple[Unit | int, DTypeLike]]
_NEGLIGIBLE = 1e-30  # a trace is zeroed here, before it becomes a denormal number and slows every step


def declared(name: str) -> str:
    """What a name in a rule's file is called in Brian2, where it must not clash with a neuron's."""
    return f"{name}_stdp"


@dataclass(frozen=True)
class TraceCode:
    rule: Rule
    per_neuron: Collection[str]

    @property
    def own_sides(self) -> list[str]:
        """The sides whose last spike each synapse remembers."""
        sides = [side for side in SIDES if side not in self.per_neuron]
        return [side for side in sides if self.rule.traces(side) or self.rule.uses_traces_up]

    def variables(self) -> Variables:
        stored: Variables = {}
        for side in self.own_sides:
            stored |= {f"stdp_{side}_time": (second, np.float64), f"stdp_{side}_fired": (1, bool)}
            stored |= {f"stdp_{trace}_held": (1, float) for trace in self.rule.traces(side)}
            if self.rule.uses_traces_up:
                stored[f"stdp_{side}_before"] = (second, np.float64)
        return stored

    def stored_as(self, name: str) -> str:
        return f"stdp_{name}_{'shared' if self._is_shared(name) else 'held'}"

    def starts(self) -> dict[str, str]:
        """What is stored at first, for each trace that does not start at rest."""
        return {
            name: self._less_rest(name, self._coded(trace.initial))
            for name, trace in self.rule.dynamics.traces.items()
            if trace.initial
        }

    def read(self, event: str, now: str) -> list[str]:
        """The lines after which `meanings` holds."""
        lines = []
        for side in self.own_sides:
            since, tied = f"stdp_{side}_since", f"stdp_{side}_tied"
            lines.append(f"{since} = abs({now} - stdp_{side}_time)")
            if side != event:
                lines.append(f"{tied} = int({since} <= {TIE} * second)")
            for trace in self.rule.traces(side):
                value = self._decayed(trace, since)
                if side != event:
                    value = f"{tied} * stdp_{trace}_held + (1 - {tied}) * {value}"
                lines.append(f"stdp_{trace}_read = {value}")
        return lines

    def meanings(self, event: str, averaged_over: str = "") -> dict[str, str]:
        """Each trace as an event sees it or, with `averaged_over`, its mean over the last step."""
        found = {}
        for name, trace in self.rule.dynamics.traces.items():
            value = f"stdp_{name}_{'shared' if self._is_shared(name) else 'read'}"
            if averaged_over:
                value = f"{value} * exprel(clip({averaged_over} / {self.tau(name)}, 0, 50))"
            if event == other_side(trace.side) and self.rule.pairing_of(name) == "reduced":
                value = f"{value} * {self._is_unused(trace.side)}"
            found[name] = self._plus_rest(name, value)
        return found

    def write(self, event: str, now: str) -> list[str]:
        """The lines by which a synapse remembers a spike, after those of `read`."""
        if event not in self.own_sides:
            return []
        lines = [f"stdp_{trace}_held = stdp_{trace}_read" for trace in self.rule.traces(event)]
        if self.rule.uses_traces_up:
            lines.append(f"stdp_{event}_before = stdp_{event}_time")
        return [*lines, f"stdp_{event}_time = {now}", f"stdp_{event}_fired = True"]

    def value_at(self, name: str, time: str) -> str:
        """One expression for the trace, with every spike so far in it. A shared one is as it is now."""
        if self._is_shared(name):
            return self._plus_rest(name, f"stdp_{name}_shared")
        side = self.rule.dynamics.traces[name].side
        return self._plus_rest(name, self._decayed(name, f"abs({time} - stdp_{side}_time)"))

    def derivative(self, name: str, value: str) -> str:
        return f"-({self._less_rest(name, value)}) / {self.tau(name)}"

    def neuron_step(self, side: str, interval: str) -> str:
        """End a step of per-neuron traces: rise where `stdp_arrived` is 1, then decay for the interval."""
        traces = self.rule.traces(side)
        lines = []
        for trace in traces:
            old = f"stdp_{trace}_shared"
            risen = self._risen(trace, "shared")
            decay = f"exp(-{interval} / {self.tau(trace)})"
            lines.append(f"stdp_{trace}_next = ({old} + stdp_arrived * ({risen} - {old})) * {decay}")
        for trace in traces:  # only now, because one trace's rise may read another
            new = f"stdp_{trace}_next"
            lines.append(f"stdp_{trace}_shared = {new} * int(abs({new}) > {_NEGLIGIBLE})")
        return "\n".join([*lines, "stdp_arrived = 0"])

    def tau(self, name: str) -> str:
        """A time constant of zero means that the trace is gone at once, and must not be divided by."""
        tau = self.rule.dynamics.traces[name].tau
        may_be_zero = any(map(self.rule.may_be_zero, names_in(tau)))
        return f"({self._coded(tau)} + 1e-30 * second)" if may_be_zero else f"({self._coded(tau)})"

    def _is_shared(self, name: str) -> bool:
        return self.rule.dynamics.traces[name].side in self.per_neuron

    def _decayed(self, name: str, since: str) -> str:
        """A synapse's own trace, this long after its side's last spike."""
        trace = self.rule.dynamics.traces[name]
        fired = f"int(stdp_{trace.side}_fired)"
        value = f"{fired} * {self._risen(name, 'held')}"
        if trace.initial:
            value = f"({value} + (1 - {fired}) * stdp_{name}_held)"
        return f"{value} * exp(-{since} / {self.tau(name)})"

    def _is_unused(self, side: str) -> str:
        """1 if no spike of the other side has come since this side's last one before now."""
        tied = f"stdp_{side}_tied"
        last = f"{tied} * stdp_{side}_before + (1 - {tied}) * stdp_{side}_time"
        return f"int({last} >= stdp_{other_side(side)}_time - {TIE} * second)"

    def _risen(self, name: str, place: str) -> str:
        """A trace just after a spike, from its side's traces just before."""
        trace = self.rule.dynamics.traces[name]
        before = {own: self._plus_rest(own, f"stdp_{own}_{place}") for own in self.rule.traces(trace.side)}
        rise = self._coded(trace.rise.expression, before)
        if self.rule.pairing_of(name) == "all":
            return f"(stdp_{name}_{place} + ({rise}))"
        return f"({self._less_rest(name, rise)})"

    def _plus_rest(self, name: str, distance: str) -> str:
        rest = self.rule.dynamics.traces[name].rest
        return f"({self._coded(rest)}) + {distance}" if rest else distance

    def _less_rest(self, name: str, value: str) -> str:
        rest = self.rule.dynamics.traces[name].rest
        return f"({value}) - ({self._coded(rest)})" if rest else value

    def _coded(self, expression: str, more: Mapping[str, str] | None = None) -> str:
        names = {name: declared(name) for name in self.rule.values}
        return substituted(in_reals(expression), names | dict(more or {}))
