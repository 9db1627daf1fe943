"""A spike-timing rule in the user's own Brian2 network."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from brian2 import second
from brian2.core.namespace import get_local_namespace
from numpy.typing import DTypeLike

from reverie_brian.engine.portable import add_synaptic_variable, connect_late, one_off_code, require_within
from reverie_brian.engine.sources import check_given_spikes
from reverie_brian.errors import InputError, unknown
from reverie_brian.rules import SIDES, Rule, RuleLike, load_rule
from reverie_brian.rules.code import RuleCode, declared
from reverie_brian.synapses.attach import check_spiking, dense_matrix
from reverie_brian.synapses.delays import DELAY_NAMES, checked_delay, copy_delays, on_grid, put_on_grid
from reverie_brian.synapses.wiring import RuleSynapses, event_of


class PlasticSynapses(RuleSynapses):
    """Brian2 `Synapses` whose weight `w` follows a rule. They run on whichever device is set.

    Parameters
    ----------
    source, target
        Any groups or subgroups that spike. Neither is changed.
    rule
        From `load_rule`, or the name or path to load.
    on_pre, on_post
        What a spike does to the neurons, such as ``"ge += w"``. It sees `w` before its own change.
    axonal_delay, dendritic_delay
        How long after a spike it reaches the synapse: one time, one for each synapse, or an expression.
        They can also be assigned after `connect`. `delay` is Brian2's name for `axonal_delay`.
    inputs
        For each event of the rule that comes from outside, such as a reward, the group that signals it.
    weight
        Another name for the weight, for neurons that have a `w` of their own.
    dtype
        The weight's type. The default keeps small changes, even if Brian2 is set to single precision.
    grows
        Allow `connect` between runs. Each synapse then keeps its own traces, which is slower.
    model, namespace, name, multisynaptic_index, method
        As for `Synapses`.
    """

    def __init__(
        self,
        source: Any,
        target: Any,
        rule: RuleLike = "pair",
        *,
        on_pre: str = "",
        on_post: str = "",
        axonal_delay: Any = None,
        dendritic_delay: Any = None,
        delay: Any = None,
        inputs: Mapping[str, Any] | None = None,
        weight: str = "w",
        dtype: DTypeLike = np.float64,
        grows: bool = False,
        model: str = "",
        name: str = "plasticsynapses*",
        **options: Any,
    ) -> None:
        rule, inputs = load_rule(rule), inputs or {}
        target = source if target is None else target
        _check_arguments(rule, (source, target, *inputs.values()), inputs, weight, (on_pre, on_post), options)
        if delay is not None and axonal_delay is not None:
            raise InputError("Give axonal_delay or delay, not both: they are the same thing.")
        given = {"pre": axonal_delay if delay is None else delay, "post": dendritic_delay}
        self._asked = {
            side: checked_delay(side, rule.delay(side) * second if given[side] is None else given[side])
            for side in SIDES
        }
        # The sides whose synapses all have one delay, and so can read their neuron's traces.
        self._uniform = {s for s in SIDES if not isinstance(self._asked[s], str) and self._asked[s].ndim == 0}
        self._started: dict[str, float] = {}  # each side's dt, from the first run on
        self._own_write, self._grows = False, grows
        one_clock = source.clock.dt_ == target.clock.dt_
        shared = {side for side in self._uniform if rule.traces(side) and one_clock and not grows}
        super().__init__(
            source,
            target,
            RuleCode(rule, weight, shared),
            model=f"stdp_started : boolean\n{model}",
            transmit={"pre": on_pre, "post": on_post},
            weight_dtype=dtype,
            clock=min(source.clock, target.clock, key=lambda clock: clock.dt_),
            name=name,
            **options,
        )
        for side, neurons in zip(SIDES, (source, target), strict=True):
            self.variables.add_reference(f"stdp_{side}_now", neurons.clock, "t")
            if side in shared:
                self._add_neuron_traces(side)
        for event, group in inputs.items():
            self._add_relay(event, group, one_each=len(group) == 1)

    @property
    def rule(self) -> Rule:
        return self._code.rule

    @property
    def axonal_delay(self) -> Any:
        """Each synapse's delay for presynaptic spikes; from the first run on, as rounded to whole steps."""
        return self.pre.delay

    @property
    def dendritic_delay(self) -> Any:
        return self.post.delay

    def __setattr__(self, name: str, value: Any, level: int = 0) -> None:
        side = {"delay": "pre", "axonal_delay": "pre", "dendritic_delay": "post"}.get(name)
        if side is None:
            super().__setattr__(name, value, level=level + 1)
            return
        value = checked_delay(side, value)
        uniform = side in self._uniform and not isinstance(value, str) and value.ndim == 0
        self._check_delay_change()
        self._write_delay(side, value, get_local_namespace(level + 1), uniform)
        self._asked[side] = value

    def connect(self, *args: Any, namespace: Any = None, level: int = 0, **options: Any) -> None:
        """As `Synapses.connect`. New synapses start at the rule's `w0`."""
        if self._started and (not self._grows or self._relays or self.rule.dynamics.between_events):
            raise InputError(
                "Synapses made after a run would pair with spikes that came before they existed. To connect "
                "between runs, pass grows=True, with a rule that has no inputs and no between_events."
            )
        arrays = [s for s in SIDES if not isinstance(self._asked[s], str) and self._asked[s].ndim]
        if arrays and self._connect_called:
            raise InputError(f"Assign an array to {DELAY_NAMES[arrays[0]]} after the last connect().")
        new = "not stdp_started" if self._connect_called else "True"
        namespace = get_local_namespace(level + 1) if namespace is None else namespace
        super().connect(*args, namespace=namespace, **options)
        self.state(self._code.weight).set_item(new, self.rule.w0, namespace={})
        for side in SIDES:
            if isinstance(self._asked[side], str) or np.any(self._asked[side] != 0 * second):
                self._write_delay(side, self._asked[side], namespace, own=True, where=new)
        self.stdp_started = True

    def freeze(self, where: Any = "True") -> None:
        """Stop learning, everywhere or at a Brian2 index such as ``"i < 10"``. Transmission goes on."""
        self._set_frozen(where, True)

    def resume(self, where: Any = "True") -> None:
        """Learn again. The traces have followed every spike in the meantime."""
        self._set_frozen(where, False)

    def weight_matrix(self, missing: float = 0.0) -> np.ndarray:
        """A copy of the weights, indexed [post, pre]. Several synapses between one pair are summed."""
        return dense_matrix(self, self.variables[self._code.weight].get_value(), missing)

    def rule_variable(self, name: str) -> Any:
        """One of the rule's parameters or state variables, for a monitor or for Brian2's `run_args`."""
        if declared(name) not in self.variables:
            raise unknown("variable", name, [*self.rule.numbers, *self.rule.dynamics.state])
        return self.state(declared(name))

    # Brian2 calls the next three.

    def check_variable_write(self, variable: Any) -> None:
        super().check_variable_write(variable)
        for side in SIDES:
            if variable is getattr(self, side).variables["delay"] and not self._own_write:
                self._check_delay_change()
                self._uniform.discard(side)  # so each synapse may get this side's spikes at its own time
                self._stop_sharing(side)

    def before_run(self, run_namespace: dict[str, Any]) -> None:
        if not self._connect_called:
            raise InputError(f"Call connect() on {self.name!r} before the run.")
        for group in (self.source, self.target, *(relay.source for relay in self._relays.values())):
            check_given_spikes(group)
        low, high = self.rule.bounds
        message = f"Every starting weight of {self.name} must lie within the bounds, {low:g} to {high:g}."
        require_within(self.variables[self._code.weight], low, high, message)
        dts = {side: getattr(self, side).clock.dt_ for side in SIDES}
        if not self._started:
            for side in SIDES if dts["pre"] != dts["post"] else ():
                self._stop_sharing(side)
            for relay in self._relays.values():
                connect_late(relay)
        elif dts != self._started and self._has_delays():
            raise InputError(f"dt cannot change between runs: {self.name} could lose the spikes in transit.")
        if not self._started or self._grows:
            self._put_delays_on_grid()
        self._started = dts
        super().before_run(run_namespace)
        if self.needs_after_run:
            self._settle = one_off_code(self, self._code.settle("t"))

    def after_run(self) -> None:
        if self.needs_after_run:
            self._settle()  # or the weights would read as they were at each synapse's last event
        super().after_run()

    @property
    def needs_after_run(self) -> bool:
        return bool(self.rule.dynamics.between_events)

    def _pathway_names(self, side: str) -> list[str]:
        events = self.rule.dynamics.events
        return [
            side,
            *(declared(name) for name, event in events.items() if event.side == side and event.delay),
        ]

    def _now(self, event: str) -> str:
        side = self.rule.dynamics.events[event].side
        return f"stdp_{side}_now" if side else "t"

    def _stop_sharing(self, side: str) -> None:
        if side in self._traces:
            # The list of a run's objects may be made already, so the group is switched off, not removed.
            self._traces.pop(side).retire()
            self._use(self._code, per_neuron=set(self._traces))

    def _has_delays(self) -> bool:
        uniform = [self._asked[side] for side in self._uniform]
        return len(uniform) < 2 or any(delay > 0 * second for delay in uniform) or len(self._pathways) > 2

    def _check_delay_change(self) -> None:
        if self._started:
            raise InputError("Delays cannot change after a run, because spikes may be in transit.")

    def _write_delay(self, side: str, delay: Any, namespace: Any, own: bool, where: str = "True") -> None:
        self._own_write = own
        try:
            getattr(self, side).delay.set_item(where, delay, namespace=namespace)
        finally:
            self._own_write = False

    def _put_delays_on_grid(self) -> None:
        self._own_write = True
        try:
            for pathway in reversed(self._pathways):  # an event that follows a spike, then the spike itself
                side, event = pathway.prepost, self.rule.dynamics.events[event_of(pathway)]
                extra = self.rule.values[event.delay] if event.delay else 0.0
                if side not in self._uniform:
                    if event.delay:
                        copy_delays(self, getattr(self, side), pathway, extra)
                    put_on_grid(pathway)
                elif asked := float(self._asked[side]) + extra:
                    pathway.delay = on_grid(asked, pathway.clock.dt_) * second
                    if side in self._traces and not event.delay:
                        self._traces[side].feed.delay = on_grid(asked, pathway.clock.dt_) * second
        finally:
            self._own_write = False

    def _set_frozen(self, where: Any, frozen: bool) -> None:
        self.check_variable_write(self.variables[self._code.weight])
        if "stdp_frozen" not in self.variables:  # synapses that are never frozen do not pay for the test
            add_synaptic_variable(self, "stdp_frozen", 1, bool)
            self._use(self._code, gate="int(not stdp_frozen)")
        self.stdp_frozen.set_item(where, frozen, namespace=get_local_namespace(2))


def _check_arguments(
    rule: Rule,
    groups: tuple[Any, ...],
    inputs: Mapping[str, Any],
    weight: str,
    transmit: tuple[Any, ...],
    options: Mapping[str, Any],
) -> None:
    for group in groups:
        if weight in check_spiking(group).variables:
            raise InputError(
                f"{group.name!r} has its own variable {weight!r}. Give the synapses' weight another name, "
                "as in weight='w_syn', and use that in on_pre."
            )
    if not all(isinstance(code, str) for code in transmit):
        raise InputError("on_pre and on_post must be strings of Brian2 statements.")
    outside = [name for name, event in rule.dynamics.events.items() if event.side is None]
    for name in inputs.keys() - outside:
        raise unknown(f"input of {rule.name}:", name, outside)
    passed_on = ("namespace", "multisynaptic_index", "method", "method_options", "codeobj_class")
    for name in options.keys() - passed_on:
        raise unknown("argument of PlasticSynapses:", name, passed_on)
