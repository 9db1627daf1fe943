"""What follows when a user assigns a parameter, a delay or a weight of plastic synapses."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import replace

import numpy as np
from brian2 import Unit, second
from brian2.core.variables import Variable, VariableView
from numpy.typing import DTypeLike

from reverie_brian.engine.internals import runs_later
from reverie_brian.engine.value_checks import preview_run_args, require_within, require_within_later
from reverie_brian.errors import InputError
from reverie_brian.rules import Rule
from reverie_brian.rules.arithmetic import names_in
from reverie_brian.rules.code import declared
from reverie_brian.synapses import parameters, starts
from reverie_brian.synapses.checkpoints import CheckpointedSynapses
from reverie_brian.synapses.delays import (
    DELAY_NAMES,
    Delay,
    checked_delay,
    copy_delays,
    fill_delays,
    is_one_time,
    on_grid,
    own_delay,
    put_on_grid,
)
from reverie_brian.synapses.wiring import event_of

BOUNDS = ("w_min", "w_max")


class AdjustableSynapses(CheckpointedSynapses):
    """Synapses that check each assignment, and keep their rule and their set-up in step with it."""

    _is_own_write: bool
    _grows: bool

    @property
    def rule(self) -> Rule:
        """The `Rule` that the synapses follow, with any parameters that have been assigned since."""
        return self._code.rule

    @property
    def _runs_later(self) -> bool:
        return runs_later(self.variables["N"])

    @property
    def _bounds_vary(self) -> bool:
        return any(name in self._code.varying for name in BOUNDS)

    @contextmanager
    def _own_writes(self) -> Iterator[None]:
        """Writes in this block do not count as the user's."""
        self._is_own_write = True
        try:
            yield
        finally:
            self._is_own_write = False

    def _catch_up(self) -> None:
        """In a network operation, bring up to date whatever has changed since each synapse's last event."""
        raise NotImplementedError

    def _require_connected(self) -> None:
        """Raise Brian2's own error for an assignment that comes before `connect`."""
        super().check_variable_write(self.variables[self._code.weight])

    def state(self, name: str, use_units: bool = True, level: int = 0) -> VariableView:
        """Get a variable by its name in Brian2, as `Synapses.state` does, once it is up to date.

        Parameters
        ----------
        name : str
            The variable's name, such as "w".
        use_units : bool
            Whether its values come with their unit, or as plain numbers in SI units.
        level : int
            How many calls further up the stack to look for outside names in expressions.

        Returns
        -------
        VariableView
            Brian2's live view of the variable.
        """
        self._catch_up()
        return super().state(name, use_units, level + 1)

    def check_variable_write(self, variable: Variable) -> None:
        """Refuse an assignment that is not allowed now. Brian2 calls this before each assignment.

        Parameters
        ----------
        variable : Variable
            The variable that is about to be assigned.
        """
        super().check_variable_write(variable)
        if self._is_own_write:
            return
        self._catch_up()
        if variable is self.variables[self._code.weight] and self._set_up.weights_assigned == "none":
            self._set_up.weights_assigned = "some"
        for pathway in self._spike_pathways:
            if variable is not pathway.variables["delay"]:
                continue
            if parameter := self.rule.dynamics.events[event_of(pathway)].delay:
                raise InputError(f"This delay follows from the rule. Assign rule_variable({parameter!r}).")
            self._check_delay_change()
            self._set_up.uniform.discard(pathway.prepost)  # each synapse may get its spikes at its own time
            self._share_traces(set(self._code.per_neuron) - {pathway.prepost})

    # Parameters

    def _add_shared_parameter(self, name: str, unit: Unit | int, value: float, dtype: DTypeLike) -> None:
        parameters.add(self, name, unit, value, dtype)

    def _change_parameters(self, changes: dict[str, float]) -> None:
        """Do all that follows from new values, in SI units. After a refusal nothing has changed."""
        self._catch_up()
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
        if not self._set_up.started:
            starts.again(self, self._code, changes)

    def _move_starting_weights(self, w0: float) -> None:
        """Give a new `w0` to the synapses whose weight the user has not assigned."""
        assigned = self._set_up.weights_assigned
        if assigned == "all":
            return
        if self._runs_later and assigned == "none":
            with self._own_writes():
                self.state(self._code.weight).set_item("True", w0, namespace={})
            return
        if not self._runs_later:
            values = self.variables[self._code.weight].get_value()
            at_start = values == values.dtype.type(self.rule.w0)
            if assigned == "none" or not at_start.any():
                values[at_start] = w0
                return
        raise InputError(
            f"This moves the starting weight of {self.name} to {w0:g}, but some weights have been assigned. "
            "Change the parameter before you assign weights, or pass it to load_rule."
        )

    def _within_bounds(self, weights: np.ndarray, origin: str) -> np.ndarray:
        """Bounds that differ by synapse are checked before the next run."""
        if self._bounds_vary:
            return weights
        low, high = self.rule.bounds
        clipped = np.clip(weights.astype(float), low, high)
        # A weight that was at its bound in single precision lies a rounding away from it.
        if not np.allclose(weights, clipped, rtol=np.finfo(np.float32).eps, atol=0):
            raise InputError(f"{origin} has weights outside the bounds, {low:g} to {high:g}.")
        return np.asarray(clipped)

    def _check_values(self) -> None:
        """The parameters must lie in their ranges, and the weights within their bounds."""
        low, high = self.rule.bounds
        demand = f"Every starting weight of {self.name} must lie within the bounds, {low:g} to {high:g}"
        weights = self.variables[self._code.weight]
        if self._runs_later:
            # A standalone program may get values that Python never sees, from `run_args` or an expression.
            preview_run_args()
            parameters.check_later(self, self.rule, self._parameters_used_in_building())
            if not self._bounds_vary:
                w_min, w_max = (self.variables[declared(name)] for name in BOUNDS)
                require_within_later(weights, w_min, w_max, f"{demand} unless run_args changed them.")
            return
        parameters.check_varying(self, self.rule, self._code.varying)
        if not self._bounds_vary:
            require_within(weights, low, high, f"{demand}.")
            return
        lows, highs = (np.asarray(self.state(declared(name))[:], weights.dtype) for name in BOUNDS)
        if not np.all((lows <= weights.get_value()) & (weights.get_value() <= highs)):
            raise InputError(f"Every starting weight of {self.name} must lie within its own bounds.")

    def _parameters_used_in_building(self) -> set[str]:
        """Those that are used while the network is built, so that a standalone program cannot change them."""
        used = {"w0", *parameters.delay_names(self.rule)}
        starts_at_w0 = not self._set_up.started and self._set_up.weights_assigned != "all"
        if starts_at_w0 and self.rule.values["w0"] is None:
            used.update(BOUNDS)
        for start in self._code.starts().values():
            used |= {name for name in self.rule.numbers if declared(name) in names_in(start)}
        return used - self._code.varying.keys()

    # Delays

    def _is_delayed(self, side: str) -> bool:
        return side not in self._set_up.uniform or float(self._set_up.delays[side]) > 0

    def _has_delays(self) -> bool:
        return any(map(self._is_delayed, DELAY_NAMES)) or bool(self.rule.dynamics.delays)

    def _check_delay_change(self) -> None:
        if self._set_up.started:
            raise InputError(
                "Delays cannot change after a run, because spikes may be in transit. "
                "Set them before the first run, or restore a state that was stored before it."
            )

    def _assign_delay(self, side: str, delay: Delay, namespace: Mapping[str, object]) -> None:
        delay = checked_delay(side, delay)
        self._check_delay_change()
        stays_uniform = side in self._set_up.uniform and is_one_time(delay)
        with self._own_writes() if stays_uniform else nullcontext():
            getattr(self, side).delay.set_item("True", delay, namespace=namespace)
        self._set_up.delays[side] = delay

    def _put_delays_on_grid(self, first: int) -> None:
        """`first` is the first synapse that has been made since the last time."""
        for pathway in reversed(self._spike_pathways):  # an event that follows a spike, then the spike itself
            side = pathway.prepost
            event = self.rule.dynamics.events[event_of(pathway)]
            extra = own_delay(self.rule, event)
            if side not in self._set_up.uniform:
                with self._own_writes():
                    if event.delay:
                        copy_delays(self, getattr(self, side), pathway, extra, first)
                    put_on_grid(pathway)
            elif (asked := float(self._set_up.delays[side]) + extra) > 0:
                rounded = on_grid(asked, pathway.clock.dt_)
                with self._own_writes():
                    fill_delays(pathway, rounded)
                if side in self._code.per_neuron and not event.delay:
                    fill_delays(self._traces[side].feed.pre, rounded)
