"""One synapse, driven by hand, that evaluates a rule's statements directly."""

import copy
import math
from collections.abc import Mapping
from functools import cache
from typing import Self

import numpy as np
from brian2 import Quantity, have_same_dimensions, second
from numpy.typing import ArrayLike

from reverie_brian.conventions import TIE
from reverie_brian.errors import InputError
from reverie_brian.rules import SIDES, Rule, RuleLike, Value, as_number, load_rule
from reverie_brian.rules.code import RuleCode, declared
from reverie_brian.rules.dynamics import other_side
from reverie_brian.rules.statements import evaluate
from reverie_brian.synapses.offline import on_spikes_alone

type Time = Quantity | float  # a plain number is in ms


@cache
def _default_rule() -> Rule:
    return load_rule("pair", pairing="nearest")


def _seconds(time: Quantity | ArrayLike) -> np.ndarray:
    if not isinstance(time, Quantity):
        return np.asarray(time, float) * 1e-3
    if not have_same_dimensions(time, second):
        raise InputError(f"A time is a Brian2 time or a number in ms, but this is {time!r}.")
    return np.asarray(time, float)


def _checked_weight(weight: float) -> float:
    if isinstance(weight, Quantity) or not math.isfinite(weight):
        raise InputError(f"A weight is a finite number with no unit, but this is {weight!r}.")
    return float(weight)


class STDP:
    """One synapse that you drive by hand, spike by spike, with no network.

    By default it follows the pair rule. With Δt = t_post − t_pre, a pair of spikes changes the weight by
    Δw = a_plus·exp(−Δt/tau_plus) if Δt > 0, and by Δw = −a_minus·exp(Δt/tau_minus) if Δt < 0.
    Simultaneous spikes do not pair.

    You keep the weight. Each spike adds its change to `accumulated_dw`, and `apply_update` adds that to
    your weight. Times are Brian2 quantities or plain numbers in ms. The rule's parameters are attributes
    that can be assigned, and read back as plain numbers in the unit of their defaults: ms for the pair
    rule's time constants.

    Parameters
    ----------
    rule : Rule, str, Path or list of these, optional
        Another rule, with its own pairing. It cannot have delays, read a neuron or need a clock. The
        default is the pair rule in which only the nearest spike of each side pairs.
    accumulated_dw : float
        The change that is waiting to be applied at the start.
    **parameters
        Values for the rule's parameters. The pair rule has the amplitudes `a_plus` and `a_minus` (0.01),
        the time constants `tau_plus` and `tau_minus` (20 ms), the bounds `w_min` and `w_max` (0 and 1),
        `pairing`, and the switches `multiplicative` and `anti_hebbian`.

    Attributes
    ----------
    accumulated_dw : float
        The sum of the changes since the last `apply_update` or `reset`.

    Examples
    --------
    >>> import reverie_brian as rb
    >>> stdp = rb.STDP(a_plus=0.01, tau_plus=20)
    >>> stdp.pre_spike(0, 0.5)
    0.0
    >>> round(stdp.post_spike(10, 0.5), 7)
    0.0060653
    >>> round(stdp.apply_update(0.5), 7)
    0.5060653
    """

    _rule: Rule
    _code: dict[str, str]  # the statements for each side's spike
    _values: dict[str, float]  # of the variables in those statements
    _origin: float | None  # the first spike's time, from which the others are counted
    _latest: dict[str, float]  # the time of each side's last spike

    def __init__(
        self, *, rule: RuleLike | None = None, accumulated_dw: float = 0.0, **parameters: object
    ) -> None:
        self._rule = _default_rule() if rule is None else load_rule(rule)
        self._origin = None
        self._set_parameters(parameters)
        self.reset()
        self.accumulated_dw = accumulated_dw

    @classmethod
    def with_params(cls, a_plus: float, a_minus: float, tau_plus: Time, tau_minus: Time) -> Self:
        """Make a synapse with the pair rule from the four numbers of its window.

        Parameters
        ----------
        a_plus, a_minus : float
            The amplitudes of potentiation and of depression. Neither is negative.
        tau_plus, tau_minus : float or Quantity
            The time constants of potentiation and of depression. A plain number is in ms.

        Returns
        -------
        STDP
            A synapse that has seen no spikes.
        """
        return cls(a_plus=a_plus, a_minus=a_minus, tau_plus=tau_plus, tau_minus=tau_minus)

    def as_multiplicative(self) -> Self:
        """Make a copy whose changes shrink as the weight nears the bound that they approach.

        Returns
        -------
        STDP
            The copy, with `multiplicative=True`. It remembers the same spikes and accumulated change.
        """
        twin = copy.copy(self)
        twin.multiplicative = True
        return twin

    def pre_spike(self, time: Time, current_weight: float) -> float:
        """Register a presynaptic spike, and add its change to `accumulated_dw`.

        Parameters
        ----------
        time : float or Quantity
            When it reaches the synapse. A plain number is in ms. Spikes must be given in order of time.
        current_weight : float
            The weight at that time. If the rule depends on it, it must lie within the bounds.

        Returns
        -------
        float
            The change of the weight that this spike causes, without clipping.
        """
        return self._spike("pre", time, current_weight)

    def post_spike(self, time: Time, current_weight: float) -> float:
        """Register a postsynaptic spike, and add its change to `accumulated_dw`.

        Parameters
        ----------
        time : float or Quantity
            When it reaches the synapse. A plain number is in ms. Spikes must be given in order of time.
        current_weight : float
            The weight at that time. If the rule depends on it, it must lie within the bounds.

        Returns
        -------
        float
            The change of the weight that this spike causes, without clipping.
        """
        return self._spike("post", time, current_weight)

    def apply_update(self, weight: float) -> float:
        """Add `accumulated_dw` to a weight, and set `accumulated_dw` back to zero.

        Parameters
        ----------
        weight : float
            The weight before the change, with no unit.

        Returns
        -------
        float
            The new weight, clipped to the bounds.
        """
        low, high = self._rule.bounds
        updated = min(max(_checked_weight(weight) + self.accumulated_dw, low), high)
        self.accumulated_dw = 0.0
        return float(updated)

    def window(self, dt: Quantity | ArrayLike) -> float | np.ndarray:
        """Work out the change from one lone pair of spikes, before any multiplicative scaling.

        The spikes that have been registered play no part. A rule that still depends on the weight is taken
        at its starting weight, `w0`.

        Parameters
        ----------
        dt : float, array_like or Quantity
            The interval t_post − t_pre, or many of them. Plain numbers are in ms.

        Returns
        -------
        float or ndarray
            The change of the weight for each interval.
        """
        rule = self._rule
        if rule.values.get("multiplicative"):
            rule = rule.replace(multiplicative=False)
        intervals = _seconds(dt)
        pre_first = _change_from_a_pair(rule, "pre", np.abs(intervals))
        post_first = _change_from_a_pair(rule, "post", np.abs(intervals))
        change = np.where(intervals >= 0, pre_first, post_first)
        return change if change.ndim else float(change)

    def reset(self) -> None:
        """Forget every spike and the accumulated change. The parameters stay."""
        self._values = _at_rest(self._rule)
        self._origin = None
        self._latest = dict.fromkeys(SIDES, -math.inf)
        self.accumulated_dw = 0.0

    def clone_from(self, source: "STDP") -> None:
        """Become an independent copy of another synapse.

        Parameters
        ----------
        source : STDP
            The synapse whose rule, remembered spikes and accumulated change are copied.
        """
        vars(self).update(vars(source))
        self._values = dict(source._values)
        self._latest = dict(source._latest)

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.clone_from(self)
        return twin

    def __getattr__(self, name: str) -> Value:
        if name.startswith("_") or name not in self._rule.values:
            raise AttributeError(f"STDP has no field {name!r}.")
        value = self._rule.w0 if name == "w0" else self._rule.values[name]
        return self._rule.declaration.parameters[name].bare(value)

    def __setattr__(self, name: str, value: object) -> None:
        if name.startswith("_") or name == "accumulated_dw":
            super().__setattr__(name, value)
        else:
            self._set_parameters({name: value})

    def __repr__(self) -> str:
        hidden = ("w0", "axonal_delay", "dendritic_delay")
        names = [name for name in (*self._rule.values, "accumulated_dw") if name not in hidden]
        fields = [f"{name}={getattr(self, name)!r}" for name in names]
        if self._rule.declaration.origin != "pair":
            fields.insert(0, f"rule={self._rule.declaration.origin!r}")
        return f"STDP({', '.join(fields)})"

    def _set_parameters(self, parameters: Mapping[str, object]) -> None:
        with_units = dict(parameters)
        for name, value in parameters.items():
            parameter = self._rule.declaration.parameter(name)
            if parameter.unit:
                with_units[name] = as_number(parameter.check_bare(value)) * parameter.scale
        rule = on_spikes_alone(self._rule.replace(**with_units), "STDP")
        if rule.delay("pre") or rule.delay("post") or rule.dynamics.delays:
            raise InputError("STDP takes spikes as they reach the synapse, so its rule cannot have delays.")
        code = RuleCode(rule, bounded=False)
        self._code = {side: code.event(side, "stdp_now") for side in SIDES}
        self._rule = rule
        has_spiked = self._origin is not None
        self._values = _at_rest(rule) | (self._values if has_spiked else {})
        self._values |= {declared(name): value for name, value in rule.numbers.items()}

    def _spike(self, side: str, time: Time, weight: float) -> float:
        now = float(_seconds(time))
        weight = _checked_weight(weight)
        latest = max(self._latest.values())
        low, high = self._rule.bounds
        if not math.isfinite(now):
            raise InputError(f"A spike's time must be finite, but is {time}.")
        if now < latest - TIE:
            raise InputError(f"Time cannot go backwards, from {latest * 1e3:g} ms to {now * 1e3:g} ms.")
        if now - self._latest[side] <= TIE:
            raise InputError(f"The {side}synaptic neuron has already spiked at {now * 1e3:g} ms.")
        if self._rule.weight_dependent and not low <= weight <= high:
            raise InputError(f"The weight {weight:g} is outside the bounds, {low:g} to {high:g}.")
        if self._origin is None:
            self._origin = now
        start = weight if self._rule.weight_dependent else 0.0  # from zero, a small change keeps its digits
        self._values |= {"w": start, "stdp_now": now - self._origin}
        evaluate(self._code[side], self._values)
        self._latest[side] = now
        change = float(self._values["w"] - start)
        self.accumulated_dw += change
        return change


def _at_rest(rule: Rule) -> dict[str, float]:
    """The parameters, and the variables as they are before any spike."""
    code = RuleCode(rule)
    values = dict.fromkeys(code.variables(), 0.0)
    values |= {declared(name): value for name, value in rule.numbers.items()}
    evaluate("\n".join(f"{name} = {start}" for name, start in code.starts().items()), values)
    return values


def _change_from_a_pair(rule: Rule, first_side: str, gaps: np.ndarray) -> float | np.ndarray:
    """From rest, with the other side's spike so many seconds after this side's."""
    code = RuleCode(rule, bounded=False)
    start = rule.w0 if rule.weight_dependent else 0.0
    values: dict[str, float | np.ndarray] = {**_at_rest(rule), "w": start, "stdp_now": 0.0}
    evaluate(code.event(first_side, "stdp_now"), values)
    values["stdp_now"] = gaps
    evaluate(code.event(other_side(first_side), "stdp_now"), values)
    return values["w"] - start
