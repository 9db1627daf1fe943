"""A spike-timing rule in the user's own Brian2 network."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Any

import numpy as np
from brian2 import Quantity, second
from brian2.core.namespace import get_local_namespace
from brian2.core.variables import Variable, VariableView
from numpy.typing import DTypeLike

from reverie_brian.engine.internals import may_meet_an_operation
from reverie_brian.engine.portable import (
    OneOffCode,
    connect_late,
    preview_run_args,
    require_within,
    require_within_later,
    runs_later,
)
from reverie_brian.engine.sources import check_given_spikes
from reverie_brian.errors import InputError, unknown
from reverie_brian.rules import SIDES, Rule, RuleLike, load_rule
from reverie_brian.rules.code import RuleCode, declared
from reverie_brian.synapses import parameters
from reverie_brian.synapses.attach import check_spiking, dense_matrix
from reverie_brian.synapses.checkpoints import FROZEN, CheckpointedSynapses, SetUp
from reverie_brian.synapses.delays import (
    DELAY_NAMES,
    checked_delay,
    copy_delays,
    fill_delays,
    is_one_time,
    on_grid,
    put_on_grid,
)
from reverie_brian.synapses.wiring import event_of

_DELAY_SIDES = {"delay": "pre", "axonal_delay": "pre", "dendritic_delay": "post"}


class PlasticSynapses(CheckpointedSynapses):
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
        delays = {
            side: checked_delay(side, rule.delay(side) * second if given[side] is None else given[side])
            for side in SIDES
        }
        uniform = {side for side in SIDES if is_one_time(delays[side])}
        self._set_up = SetUp(delays, uniform)
        self._own_write, self._grows = False, grows
        self._settle: OneOffCode | None = None
        one_clock = source.clock.dt_ == target.clock.dt_
        shared = {side for side in uniform if rule.traces(side) and one_clock and not grows}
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
        if name in _DELAY_SIDES:
            self._assign_delay(_DELAY_SIDES[name], value, get_local_namespace(level + 1))
            return
        super().__setattr__(name, value, level=level + 1)
        if "_code" in vars(self) and name == self._code.weight:
            self._set_up.weights_assigned = "all"

    def connect(self, *args: Any, namespace: Any = None, level: int = 0, **options: Any) -> None:
        """As `Synapses.connect`. New synapses start at the rule's `w0`."""
        set_up = self._set_up
        if set_up.started and (not self._grows or self._relays or self.rule.dynamics.between_events):
            raise InputError(
                "Synapses made after a run would pair with spikes that came before they existed. To connect "
                "between runs, pass grows=True, with a rule that has no inputs and no between_events."
            )
        for side, delay in set_up.delays.items():
            if self._connect_called and not isinstance(delay, str) and delay.ndim:
                raise InputError(f"Assign an array to {DELAY_NAMES[side]} after the last connect().")
        if set_up.first_off_grid is None:
            set_up.first_off_grid = 0 if self._runs_later else len(self)
        new = "not stdp_started" if self._connect_called else "True"
        namespace = get_local_namespace(level + 1) if namespace is None else namespace
        super().connect(*args, namespace=namespace, **options)
        with self._own_writes():
            self.state(self._code.weight).set_item(new, self.rule.w0, namespace={})
            for side, delay in set_up.delays.items():
                if isinstance(delay, str) or np.any(delay != 0 * second):
                    getattr(self, side).delay.set_item(new, delay, namespace=namespace)
        self.stdp_started = True
        if set_up.weights_assigned == "all":
            set_up.weights_assigned = "some"

    def freeze(self, where: Any = "True") -> None:
        """Stop learning, everywhere or at a Brian2 index such as ``"i < 10"``. Transmission goes on."""
        self._set_frozen(where, True)

    def resume(self, where: Any = "True") -> None:
        """Learn again. The traces have followed every spike in the meantime."""
        self._set_frozen(where, False)

    def weight_matrix(self, missing: float = 0.0) -> np.ndarray:
        """A copy of the weights, indexed [post, pre]. Several synapses between one pair are summed."""
        return dense_matrix(self, self.variables[self._code.weight].get_value(), missing)

    def rule_variable(self, name: str) -> VariableView:
        """One of the rule's parameters or state variables: to read, assign, monitor or give to `run_args`.

        A value assigned to a parameter acts as it would in `load_rule`, or is refused.
        """
        if name in self.rule.values and name not in self.rule.numbers:
            raise InputError(f"{name} changes the rule's equations. Pass it to load_rule instead.")
        if declared(name) not in self.variables:
            raise unknown("variable", name, [*self.rule.numbers, *self.rule.dynamics.state])
        return self.state(declared(name))

    # Brian2 or the device calls the next three.

    def check_variable_write(self, variable: Variable) -> None:
        super().check_variable_write(variable)
        if self._own_write:
            return
        if variable is self.variables[self._code.weight] and self._set_up.weights_assigned == "none":
            self._set_up.weights_assigned = "some"
        for pathway in self._pathways:
            if variable is not pathway.variables["delay"]:
                continue
            if parameter := self.rule.dynamics.events[event_of(pathway)].delay:
                raise InputError(f"This delay follows from the rule. Assign rule_variable({parameter!r}).")
            self._check_delay_change()
            self._set_up.uniform.discard(pathway.prepost)  # each synapse may get its spikes at its own time
            self._share_traces(set(self._code.per_neuron) - {pathway.prepost})

    def refresh(self) -> None:
        if not self._connect_called:
            raise InputError(f"Call connect() on {self.name!r} before the run.")
        for group in (self.source, self.target, *(relay.source for relay in self._relays.values())):
            check_given_spikes(group)
        # Generated code and writes to the arrays themselves can change a parameter unseen.
        if changes := parameters.changed(self, self.rule):
            self._change_parameters(changes)
        self._check_values()
        if FROZEN not in self.variables and may_meet_an_operation(self):
            self._allow_freezing()  # it may call freeze(), and code cannot change during a run
        set_up, dts = self._set_up, {side: getattr(self, side).clock.dt_ for side in SIDES}
        if not set_up.started and dts["pre"] != dts["post"]:
            self._share_traces(set())
        if set_up.started and dts != set_up.dts and self._has_delays():
            raise InputError(f"dt cannot change between runs: {self.name} could lose the spikes in transit.")
        if set_up.first_off_grid is not None:
            self._put_delays_on_grid(set_up.first_off_grid)
            set_up.first_off_grid = None
        if not set_up.started:
            for relay in self._relays.values():
                if self._runs_later or not len(relay):
                    connect_late(relay)
        set_up.dts = dts
        super().refresh()

    def after_run(self) -> None:
        if self._settle is not None:
            self._settle.run()  # or the weights would read as they were at each synapse's last event
        super().after_run()

    def _pathway_names(self, side: str) -> list[str]:
        events = self.rule.dynamics.events
        return [
            side,
            *(declared(name) for name, event in events.items() if event.side == side and event.delay),
        ]

    def _now(self, event: str) -> str:
        side = self.rule.dynamics.events[event].side
        return f"stdp_{side}_now" if side else "t"

    def _write_pathways(self) -> None:
        super()._write_pathways()
        if self.rule.dynamics.between_events:
            self._settle = OneOffCode(self, self._code.settle("t"))

    @property
    def _runs_later(self) -> bool:
        return runs_later(self.variables["N"])

    @contextmanager
    def _own_writes(self) -> Iterator[None]:
        """Writes in this block do not count as the user's."""
        self._own_write = True
        try:
            yield
        finally:
            self._own_write = False

    def _set_frozen(self, where: Any, frozen: bool) -> None:
        super().check_variable_write(self.variables[self._code.weight])
        if FROZEN not in self.variables and getattr(self.variables["N"].device, "is_running", False):
            raise InputError(
                f"{self.name} can be frozen for the first time only between runs or in a network operation. "
                "To freeze it here, call resume() once before the run."
            )
        self._allow_freezing()
        self.state(FROZEN).set_item(where, frozen, namespace=get_local_namespace(2))

    # Parameters

    def _add_shared(self, name: str, unit: Quantity | int, value: float, dtype: DTypeLike) -> None:
        parameters.add(self, name, unit, value, dtype)

    def _change_parameters(self, changes: dict[str, float]) -> None:
        """Do all that follows from new values, in SI units. After a refusal nothing has changed."""
        rule = parameters.with_changes(self.rule, changes)
        if changes.keys() & parameters.delay_names(rule):
            self._check_delay_change()
        if "w0" in changes and self._set_up.started and not self._grows:
            raise InputError(
                f"w0 is the starting weight, and {self.name} has run. Assign {self._code.weight} instead."
            )
        if rule.w0 != self.rule.w0:
            if not self._set_up.started:
                self._move_starting_weights(rule.w0)
            self.variables[declared("w0")].set_value(rule.w0)
        for side, name in DELAY_NAMES.items():
            if name in changes:
                self._assign_delay(side, rule.delay(side) * second, {})
        self._code = replace(self._code, rule=rule)  # the statements hold no numbers, so they stay

    def _move_starting_weights(self, w0: float) -> None:
        """Give a new `w0` to the synapses whose weight the user has not assigned."""
        weights, assigned = self.variables[self._code.weight], self._set_up.weights_assigned
        if assigned == "all":
            return
        if self._runs_later and assigned == "none":
            with self._own_writes():
                self.state(self._code.weight).set_item("True", w0, namespace={})
            return
        if not self._runs_later:
            values = weights.get_value()
            at_start = values == values.dtype.type(self.rule.w0)
            if assigned == "none" or not at_start.any():
                values[at_start] = w0
                return
        raise InputError(
            f"This moves the starting weight of {self.name} to {w0:g}, but some weights have been assigned. "
            "Change the parameter before you assign weights, or pass it to load_rule."
        )

    def _check_values(self) -> None:
        weights, (low, high) = self.variables[self._code.weight], self.rule.bounds
        message = f"Every starting weight of {self.name} must lie within the bounds, {low:g} to {high:g}."
        if not self._runs_later:
            require_within(weights, low, high, message)
            return
        # A standalone program may get values that Python never sees, from `run_args` or an expression.
        preview_run_args()
        fixed = {"w0", *parameters.delay_names(self.rule)}
        starts_at_w0 = not self._set_up.started and self._set_up.weights_assigned != "all"
        if starts_at_w0 and self.rule.values["w0"] is None:
            fixed |= {"w_min", "w_max"}
        parameters.check_later(self, self.rule, fixed)
        bounds = [self.variables[declared(name)] for name in ("w_min", "w_max")]
        message = f"{message.removesuffix('.')} unless run_args changed them."
        require_within_later(weights, bounds[0], bounds[1], message)

    # Delays

    def _has_delays(self) -> bool:
        uniform = [self._set_up.delays[side] for side in self._set_up.uniform]
        return len(uniform) < 2 or any(float(delay) > 0 for delay in uniform) or len(self._pathways) > 2

    def _check_delay_change(self) -> None:
        if self._set_up.started:
            raise InputError(
                "Delays cannot change after a run, because spikes may be in transit. "
                "Set them before the first run, or restore a state that was stored before it."
            )

    def _assign_delay(self, side: str, delay: Quantity | str, namespace: Mapping[str, object]) -> None:
        delay = checked_delay(side, delay)
        self._check_delay_change()
        stays_uniform = side in self._set_up.uniform and is_one_time(delay)
        with self._own_writes() if stays_uniform else nullcontext():
            getattr(self, side).delay.set_item("True", delay, namespace=namespace)
        self._set_up.delays[side] = delay

    def _put_delays_on_grid(self, first: int) -> None:
        for pathway in reversed(self._pathways):  # an event that follows a spike, then the spike itself
            side, event = pathway.prepost, self.rule.dynamics.events[event_of(pathway)]
            extra = self.rule.values[event.delay] if event.delay else 0.0
            if side not in self._set_up.uniform:
                with self._own_writes():
                    if event.delay:
                        copy_delays(self, getattr(self, side), pathway, extra, first)
                    put_on_grid(pathway)
            elif asked := float(self._set_up.delays[side]) + extra:
                rounded = on_grid(asked, pathway.clock.dt_)
                with self._own_writes():
                    fill_delays(pathway, rounded)
                if side in self._code.per_neuron and not event.delay:
                    fill_delays(self._traces[side].feed.pre, rounded)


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
