"""What a rule keeps once for each neuron on the clock: the variables that it reads, filters and gates."""

from collections.abc import Mapping

import numpy as np
from brian2 import NeuronGroup, Subgroup, Synapses, Unit, get_dimensions, prefs
from brian2.groups.group import CodeRunner, Group
from brian2.utils.stringtools import get_identifiers, word_substitute

from reverie_brian.engine.internals import add_pathway, refer, show_on_synapses, whole_group
from reverie_brian.rules.code import TICK, RuleCode, declared, gate_event
from reverie_brian.synapses.delays import on_grid, own_delay


class Always(CodeRunner):
    """Statements for each neuron in each step. Time passes for them even while their synapses are off."""

    def __init__(self, group: NeuronGroup, code: str, name: str, when: str, order: int = 0) -> None:
        name = f"{group.name}_{name}"
        super().__init__(group, "stateupdate", code, "", clock=group.clock, when=when, order=order, name=name)

    @property
    def active(self) -> bool:
        return not getattr(self.group, "retired", False)

    @active.setter
    def active(self, value: bool) -> None:
        """Brian2 passes the synapses' setting down to all that they contain, and it is ignored here."""


class NeuronSide(NeuronGroup):
    """It stands beside one of the user's groups, which is never edited, and has the same indices."""

    def __init__(
        self, code: RuleCode, side: str, neurons: Group, meanings: Mapping[str, str], name: str
    ) -> None:
        """`meanings` has, for each variable that the rule reads, an expression in the neurons' own."""
        dynamics = code.rule.dynamics
        whole = whole_group(neurons)
        self.side = side
        self._trigger: Subgroup | None = None
        self.expressions: dict[str, str] = {}
        self.kept: list[str] = []  # the rule's names for what it holds
        self._runners: list[Always] = []
        self.reads = {name: read for name, read in dynamics.reads.items() if read.side == side}
        self.conditions = {
            key: event.when for key, event in code.events.items() if event.when and event.side == side
        }
        events = {declared(event): f"stdp_{event}_happens > 0" for event in self.conditions}
        options = {"clock": neurons.clock, "namespace": neurons.namespace, "name": name}
        super().__init__(neurons.stop, "stdp_steps : integer", events=events, **options)
        if neurons.start:  # it is made now, because a subgroup refuses some of the variables below
            self._trigger = Subgroup(self, neurons.start, neurons.stop, f"{name}_part")

        state = [name for name, place in code.placement.on_neurons.items() if place == side]
        units = {name: dynamics.state[name].unit for name in state}
        units |= {name: read.unit for name, read in self.reads.items()}
        self.kept = list(units)
        for name, unit in units.items():
            self._add_array(code.name_of(name), unit)
        for event in self.conditions:
            self._add_array(f"stdp_{event}_happens", 1)
            self._add_array(f"stdp_{event}_held", 1)
        for name, read in self.reads.items():
            used = get_identifiers(meanings[read.variable])
            aliases = {variable: f"stdp_their_{variable}" for variable in used if variable in whole.variables}
            for variable, alias in aliases.items():
                refer(self, alias, whole, variable)
            self.expressions[name] = word_substitute(meanings[read.variable], aliases)
            if read.delay:
                self._add_history(name, read.unit)

        # Synapses see the neurons as they are after this step's update, and before their reset.
        self._runners = [
            Always(self, "", "opening", "start", -1),
            Always(self, "", "update", "before_thresholds"),
        ]
        self.contained_objects.extend(self._runners)

    def attach_to(self, synapses: Synapses, code: RuleCode) -> None:
        """Show its variables there. Give each event a pathway from the neurons in which it happens."""
        for name in self.kept:
            show_on_synapses(synapses, declared(name), self, code.name_of(name), self.side)
        trigger = self if self._trigger is None else self._trigger
        for event in self.conditions:
            pathway = add_pathway(synapses, self.side, trigger, declared(event))
            # The rule's own events come first, then the step that has just ended, and then its spikes.
            pathway.order = -2 if event in (TICK, gate_event(self.side)) else -3

    def lags(self, code: RuleCode) -> dict[str, int]:
        """By how many steps each variable is read late."""
        dt = self.clock.dt_
        return {
            name: round(on_grid(own_delay(code.rule, read), dt) / dt) for name, read in self.reads.items()
        }

    def make_room(self, code: RuleCode) -> None:
        """For the past values of the variables that are read late."""
        for name, lag in self.lags(code).items():
            if lag:
                self.variables[f"stdp_{name}_past"].resize(lag * len(self))

    def write_code(self, code: RuleCode) -> None:
        """The statements for the start of each step, and those for after the neurons' own update."""
        opening = ["stdp_fresh = int(stdp_steps == 0)"]
        update = []
        for name, lag in self.lags(code).items():
            value = code.name_of(name)
            now = self.expressions[name]
            opening.append(f"{value} = stdp_fresh * ({now}) + (1 - stdp_fresh) * {value}")
            if not lag:
                update.append(f"{value} = {now}")
                continue
            # A ring of the last values. Until it has filled, the first value stands for the past.
            full = f"int(stdp_steps >= {lag})"
            past = f"stdp_{name}_past"
            opening.append(f"stdp_{name}_slot = t_in_timesteps % {lag} * N + i")
            update += [f"{value} = {full} * {past} + (1 - {full}) * {value}", f"{past} = {now}"]
        opening += code.first_values("stdp_fresh", self.side)
        update += code.neuron_state_step(self.side, "dt")
        for event, condition in self.conditions.items():
            holds = f"int({code.coded(condition)} > 0)"
            happens = f"stdp_{event}_happens"
            if event in (TICK, gate_event(self.side)):
                is_due = f"int(t_in_timesteps % {code.steps_in_an_update('dt')} == 0)"
                update.append(f"{happens} = {holds} * {is_due}")
            else:
                update += [f"{happens} = {holds} * (1 - stdp_{event}_held)", f"stdp_{event}_held = {holds}"]
        update.append("stdp_steps += int(stdp_steps < 2000000000)")  # it stops short of overflowing
        for runner, lines in zip(self._runners, (opening, update), strict=True):
            runner.abstract_code = "\n".join(lines)

    def _add_array(self, name: str, unit: Unit | int) -> None:
        self.variables.add_array(name, len(self), get_dimensions(unit), dtype=prefs.core.default_float_dtype)

    def _add_history(self, name: str, unit: Unit | int) -> None:
        slot = f"stdp_{name}_slot"
        dtype = prefs.core.default_float_dtype
        self.variables.add_array(slot, len(self), dtype=np.int32, unique=True)
        self.variables.add_dynamic_array(
            f"stdp_{name}_past", 0, get_dimensions(unit), dtype=dtype, index=slot
        )
