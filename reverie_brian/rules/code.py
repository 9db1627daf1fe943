"""Turn a rule into Brian2 statements. The conventions on order and clipping are written here, once."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from brian2 import second

from reverie_brian.rules.arithmetic import in_reals, names_in, substituted
from reverie_brian.rules.dynamics import SIDES, Event
from reverie_brian.rules.placement import Placement, Varying, unknown_to
from reverie_brian.rules.rule import Rule
from reverie_brian.rules.solving import Solution, solve
from reverie_brian.rules.statements import CONSTANTS, Statement, assignment
from reverie_brian.rules.trace_code import TraceCode, Variables, declared

__all__ = ["TICK", "RuleCode", "declared", "gate_event"]

TICK = "stdp_tick"  # the event by which the clock brings every synapse up to date
RESPONSES = ("stdp_first_response", "stdp_last_response")
_ELAPSED = declared("elapsed")


def gate_event(side: str) -> str:
    return f"stdp_{side}_gate"


@dataclass(frozen=True)
class RuleCode:
    rule: Rule
    weight: str = "w"
    per_neuron: Collection[str] = ()  # the sides whose traces are not kept by each synapse
    gate: str = ""  # a factor on every change of the weight
    bounded: bool = True
    in_network: bool = False  # whether there is a clock, on which neurons can keep state and open gates
    varying: Varying = field(default_factory=dict)
    records_responses: bool = False

    @cached_property
    def traces(self) -> TraceCode:
        return TraceCode(self.rule, self.per_neuron)

    @cached_property
    def placement(self) -> Placement:
        if self.in_network:
            return Placement.in_network(self.rule.dynamics, self.varying)
        return Placement(self.rule.dynamics.equations)

    @property
    def drifts(self) -> bool:
        """Whether a synapse changes between its events, and so must be brought up to date at each."""
        return bool(
            self.placement.at_events or self.rule.dynamics.between_events or self._starts_from_reads(None)
        )

    @property
    def needs_ticks(self) -> bool:
        """Whether bringing a synapse up to date is right only over a short time, so a clock must do it."""
        dynamics = self.rule.dynamics
        follows_neurons = self._drift_reads & {*dynamics.reads, *self.placement.on_neurons}
        return bool(self.solution.held or follows_neurons or (dynamics.reads and not self.in_network))

    @cached_property
    def events(self) -> dict[str, Event]:
        """The rule's own, and those by which the clock reaches the synapses."""
        events = dict(self.rule.dynamics.events)
        for side, gate in self.placement.gates.items():
            events[gate_event(side)] = Event((), side, when=gate.condition)
        if self.needs_ticks:
            events[TICK] = Event((), "pre", when="1")
        return events

    def can_share(self, side: str) -> bool:
        """Whether this side's traces could be kept once for each neuron."""
        traces = self.rule.traces(side)
        if not traces or self.rule.uses_traces_up or self._drift_reads.intersection(traces):
            return False
        used = {name for trace in traces for name in self.rule.dynamics.traces[trace].names}
        return used.isdisjoint(unknown_to(side, self.varying))

    def keeps_on_the_clock(self, side: str) -> bool:
        """Whether this side's neurons have anything to do in each step, apart from their traces."""
        has_reads = any(read.side == side for read in self.rule.dynamics.reads.values())
        has_conditions = any(event.when and event.side == side for event in self.events.values())
        has_state = side in self.placement.on_neurons.values()
        return has_reads or has_conditions or has_state

    def variables(self) -> Variables:
        """The unit and type of what each synapse stores besides its weight."""
        stored: Variables = {
            declared(name): (state.unit, float)
            for name, state in self.rule.dynamics.state.items()
            if name not in self.placement.on_neurons
        }
        if self.drifts:
            stored["stdp_settled"] = (second, np.float64)
        if self._starts_from_reads(None):
            stored["stdp_begun"] = (1, float)
        if self.records_responses:
            stored |= dict.fromkeys((*RESPONSES, "stdp_responded"), (1, float))
        return stored | self.traces.variables()

    def starts(self) -> dict[str, str]:
        """An expression in the parameters for each variable, of a synapse or a neuron, that starts at one."""
        dynamics = self.rule.dynamics
        found = {
            self.name_of(name): self.coded(state.initial)
            for name, state in dynamics.state.items()
            if state.initial and names_in(state.initial).isdisjoint(dynamics.reads)
        }
        return found | {self.traces.stored_as(name): value for name, value in self.traces.starts().items()}

    def first_values(self, is_first: str, side: str | None) -> list[str]:
        """Start the state that begins at a neuron's variable: this side's, or with None the synapse's."""
        starts = self._starts_from_reads(side).items()
        return [f"{name} = {is_first} * ({value}) + (1 - {is_first}) * {name}" for name, value in starts]

    def _starts_from_reads(self, side: str | None) -> dict[str, str]:
        dynamics = self.rule.dynamics
        return {
            self.name_of(name): self.coded(state.initial)
            for name, state in dynamics.state.items()
            if state.initial and names_in(state.initial) & dynamics.reads.keys()
            if self.placement.on_neurons.get(name) == side
        }

    def event(self, name: str, now: str, transmit: str = "") -> str:
        """All that happens at an event. `transmit` sees the weight before the event's own change."""
        event = self.events[name]
        release = self.rule.dynamics.release
        meanings = self.traces.meanings(name)
        sees_traces = name in SIDES or (event.when and name != TICK)
        reading = self.traces.read(name, now) if sees_traces else []
        lines = [self.settle(now)]
        if name == "pre" and release:
            lines += [*reading, f"release = {self.coded(release, meanings)}", *self._record_response()]
            lines.append(transmit)
            meanings |= {"release": "release"}
        else:
            lines += [transmit, *reading]
        lines += self._translate(event.statements, meanings)
        if event.side and name == gate_event(event.side):
            lines += self._gated_step(event.side)
        lines += self.traces.write(name, now)
        return "\n".join(line for line in lines if line)

    def settle(self, now: str) -> str:
        """Carry the state from the last event up to now."""
        if not self.drifts:
            return ""
        lines = [f"{_ELAPSED} = clip({now} - stdp_settled, 0 * second, inf * second)"]
        if first_values := self.first_values("(1 - stdp_begun)", None):
            lines += [*first_values, "stdp_begun = 1"]
        lines += self._translate(self.rule.dynamics.between_events, {"elapsed": _ELAPSED})
        for name in self._drifting_traces:
            lines.append(f"stdp_{name}_then = {self.traces.value_at(name, 'stdp_settled')}")
        lines += self.solution.lines
        for name in map(self.name_of, self.placement.at_events):
            value = self.solution.values[name]
            lines.append(self._change_weight("+", value) if name == self.weight else f"{name} = {value}")
        return "\n".join([*lines, f"stdp_settled = {now}"])

    @cached_property
    def solution(self) -> Solution:
        """Of the equations that a synapse solves at its events, with the traces that they read."""
        then = {name: f"stdp_{name}_then" for name in self._drifting_traces}
        equations = {value: self.traces.derivative(name, value) for name, value in then.items()}
        for name, right in self.placement.at_events.items():
            equations[self._names[name]] = self.coded(right, then)
        return solve(equations, _ELAPSED, self._positives, self.weight)

    def neuron_state_step(self, side: str, interval: str) -> list[str]:
        """Carry the state that this side's neurons keep over one step."""
        equations = {
            self.name_of(name): self.coded(right)
            for name, right in self.rule.dynamics.equations.items()
            if self.placement.on_neurons.get(name) == side
        }
        solution = solve(equations, interval, self._positives)
        return [*solution.lines, *(f"{name} = {value}" for name, value in solution.values.items())]

    def steps_in_an_update(self, dt: str) -> str:
        """An expression for the number of the clock's steps in one of the rule's own."""
        step = self.rule.dynamics.step
        return f"int(clip({declared(step)} / {dt} + 0.5, 1, 2e9))" if step else "1"

    def readout(self) -> str:
        return "\n".join(self._translate(self.rule.dynamics.readout, {}))

    def name_of(self, name: str) -> str:
        """What the statements call one of the rule's parameters, state variables or reads."""
        return self._names[name]

    def coded(self, expression: str, more: Mapping[str, str] | None = None) -> str:
        """One of the rule's expressions, in Brian2's language and names."""
        return substituted(in_reals(expression), self._names | dict(more or {}))

    @cached_property
    def _names(self) -> dict[str, str]:
        dynamics = self.rule.dynamics
        names = (*self.rule.values, *dynamics.state, *dynamics.reads)
        on_neurons = (*self.placement.on_neurons, *dynamics.reads) if self.in_network else ()
        shared = {name: f"stdp_{name}_shared" for name in on_neurons}
        return {name: declared(name) for name in names} | shared | {"w": self.weight}

    @cached_property
    def _positives(self) -> set[str]:
        """The names whose values are sure to be above zero."""
        parameters = self.rule.declaration.parameters.values()
        names = [parameter.name for parameter in parameters if parameter.positive or parameter.low > 0]
        return {*map(declared, names), *CONSTANTS}

    @cached_property
    def _drift_reads(self) -> set[str]:
        """The names on which a synapse's change between its events depends."""
        between = [statement.expression for statement in self.rule.dynamics.between_events]
        return {name for right in (*self.placement.at_events.values(), *between) for name in names_in(right)}

    @property
    def _drifting_traces(self) -> list[str]:
        return [name for name in self.rule.dynamics.traces if name in self._drift_reads]

    def _gated_step(self, side: str) -> list[str]:
        """Euler's method, with each trace at its exact mean."""
        dt = f"stdp_{side}_dt"
        terms = self.placement.gates[side].terms
        meanings = self.traces.meanings(gate_event(side), averaged_over=dt)
        interval = f"{self.steps_in_an_update(dt)} * {dt}"
        lines = [f"stdp_{name}_change = {interval} * ({self.coded(terms[name], meanings)})" for name in terms]
        changes = [Statement(name, "+=", f"stdp_{name}_change") for name in terms]
        return lines + self._translate(changes, {})

    def _record_response(self) -> list[str]:
        """Keep the first and the latest response to a presynaptic spike, which experiments compare."""
        if not self.records_responses:
            return []
        first, last = RESPONSES
        return [
            f"{last} = {self.weight} * release",
            f"{first} = {first} + (1 - stdp_responded) * {last}",
            "stdp_responded = 1",
        ]

    def _translate(self, statements: Iterable[Statement], meanings: Mapping[str, str]) -> list[str]:
        names = {"dw": declared("dw"), **meanings}
        lines = []
        for statement in statements:
            expression = self.coded(statement.expression, names)
            if statement.target == "w":
                lines.append(self._change_weight(statement.operator.removesuffix("="), expression))
            else:
                names[statement.target] = declared(statement.target)
                lines.append(assignment(declared(statement.target), statement.operator, expression))
        return lines

    def _change_weight(self, sign: str, change: str) -> str:
        changed = f"{self.weight} {sign} ({change})"
        if self.gate:
            changed += f" * {self.gate}"
        if self.bounded:
            changed = f"clip({changed}, {declared('w_min')}, {declared('w_max')})"
        return f"{self.weight} = {changed}"
