"""A plasticity rule: a declaration together with a value for each parameter."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

import numpy as np
from brian2 import Quantity

from reverie_brian.errors import InputError
from reverie_brian.io.files import PathLike, staged
from reverie_brian.rules.arithmetic import in_reals, names_in
from reverie_brian.rules.declaration import Declaration, blaming
from reverie_brian.rules.describe import describe
from reverie_brian.rules.dynamics import Dynamics
from reverie_brian.rules.parameters import Setting, Value, as_number
from reverie_brian.rules.parsing import parse_dynamics
from reverie_brian.rules.statements import evaluate


@dataclass(frozen=True, repr=False)
class Rule:
    """A plasticity rule: the equations of one file, with a value for each parameter.

    Make one with `load_rule`. Each parameter reads as an attribute, with its unit, as in `rule.tau_plus`.
    A rule never changes: `replace` gives a changed copy. `print(rule)` shows its equations and
    parameters, and a notebook typesets them.

    Parameters
    ----------
    declaration : Declaration
        The rule's file, once it has been read and checked.
    values : dict
        Every parameter's value, as a plain number in SI units or as one of its choices.
    dynamics : Dynamics
        The traces, state, equations and events that the file declares, with the chosen variants applied.

    Examples
    --------
    >>> import reverie_brian as rb
    >>> rule = rb.load_rule("pair")
    >>> rule.tau_plus
    20. * msecond
    >>> stronger = rule.replace(a_plus=0.02, w_max=2)
    >>> stronger.a_plus, stronger.bounds, stronger.w0
    (0.02, (0.0, 2.0), 1.0)
    """

    declaration: Declaration
    values: dict[str, Value]  # in SI units
    dynamics: Dynamics = field(compare=False)

    @classmethod
    def of(cls, declaration: Declaration, values: dict[str, Value]) -> "Rule":
        """Make a rule from a file that has been read. `load_rule` calls this, and checks the values first.

        Parameters
        ----------
        declaration : Declaration
            The rule's file.
        values : dict
            Every parameter's value, in SI units.

        Returns
        -------
        Rule
            The rule, with the variants that `values` switches on.
        """
        with blaming(declaration.origin):
            dynamics = parse_dynamics(declaration, declaration.variants_on(values))
        return cls(declaration, values, dynamics)

    def __post_init__(self) -> None:
        low, high = self.bounds
        if low >= high:
            raise InputError(f"w_min must be below w_max, but they are {low:g} and {high:g}.")
        if not low <= self.w0 <= high:
            raise InputError(f"The starting weight {self.w0:g} is outside the bounds, {low:g} to {high:g}.")
        for bound in sorted({"w_min", "w_max"} & self.dynamics.names):
            if math.isinf(self._number(bound)):
                raise InputError(f"{bound} must be finite, because this rule's changes depend on it.")
        for trace in self.dynamics.traces.values():
            tau = self._value_of(trace.tau)
            is_allowed_zero = tau == 0 and any(map(self.may_be_zero, names_in(trace.tau)))
            if not (tau > 0 or is_allowed_zero):
                raise InputError(f"{trace.tau} must be positive, because it is a time constant.")
        for delay in self.dynamics.delays:
            if self._number(delay) < 0:
                raise InputError(f"{delay} cannot be negative, because it is a delay.")

    def __getattr__(self, name: str) -> Quantity | float:
        """A parameter. It is typed as a number, though a choice may be text, so that arithmetic passes."""
        if name not in vars(self).get("values", ()):  # a rule that is being unpickled has none yet
            raise AttributeError(f"The rule has no parameter {name!r}.")
        return cast("Quantity | float", self.declaration.parameters[name].with_unit(self.values[name]))

    def __repr__(self) -> str:
        values = ", ".join(f"{name}={value!r}" for name, value in self.settings.items())
        return f"load_rule({self.declaration.origin!r}, {values})"

    def __str__(self) -> str:
        return describe(self.declaration, self.values)

    def _repr_markdown_(self) -> str:
        return describe(self.declaration, self.values, "markdown")

    @property
    def name(self) -> str:
        """The name of the rule's file without `.toml`. A combination joins its rules' names with `+`."""
        return self.declaration.name

    @property
    def settings(self) -> dict[str, Setting]:
        """The parameters as plain numbers and text that `load_rule` reads, as in `{'tau_plus': '20 ms'}`."""
        return self.declaration.shown(self.values)

    @property
    def pairing(self) -> str:
        """Which spikes pair: "all", "nearest" or "reduced". A trace may have a pairing of its own."""
        return str(self.values["pairing"])

    @property
    def bounds(self) -> tuple[float, float]:
        """The lowest and the highest weight, `(w_min, w_max)`. Weights have no unit."""
        return self._number("w_min"), self._number("w_max")

    @property
    def w0(self) -> float:
        """The starting weight.

        Unless it was given, it is the middle of the bounds. If a bound is infinite, it is the allowed
        weight that is nearest to 0.
        """
        if self.values["w0"] is not None:
            return float(self.values["w0"])
        low, high = self.bounds
        if math.isfinite(high - low):
            return (low + high) / 2
        return min(max(0.0, low), high)

    @property
    def numbers(self) -> dict[str, float]:
        """The parameters that are numbers, and not choices, by name and in SI units."""
        parameters = self.declaration.parameters
        values = self.values | {"w0": self.w0}
        return {name: as_number(value) for name, value in values.items() if not parameters[name].choices}

    @property
    def weight_dependent(self) -> bool:
        """Whether the rule's changes depend on the weight or on its bounds."""
        return bool({"w", "w_min", "w_max"} & self.dynamics.names)

    @property
    def variants(self) -> list[str]:
        """The names of the variants that are switched on, such as `multiplicative`."""
        return self.declaration.variants_on(self.values)

    @property
    def uses_traces_up(self) -> bool:
        """Whether any trace pairs with only one spike of the other side, as with `pairing="reduced"`."""
        return "reduced" in map(self.pairing_of, self.dynamics.traces)

    def pairing_of(self, trace: str) -> str:
        """Tell which spikes pair through a trace.

        Parameters
        ----------
        trace : str
            The name of one of the rule's traces.

        Returns
        -------
        str
            "all", "nearest" or "reduced": the trace's own pairing if the file gives it one, and otherwise
            the rule's.
        """
        return self.dynamics.traces[trace].pairing or self.pairing

    def may_be_zero(self, name: str) -> bool:
        """Tell whether a parameter's range begins with zero itself.

        Parameters
        ----------
        name : str
            The parameter's name.

        Returns
        -------
        bool
            True if zero is its lowest allowed value. False otherwise, and if there is no such parameter.
        """
        parameter = self.declaration.parameters.get(name)
        return parameter is not None and parameter.low == 0 and not parameter.positive

    def delay(self, side: str) -> float:
        """Tell how long one side's spikes take to reach the synapse.

        Parameters
        ----------
        side : str
            "pre" for the axonal delay, or "post" for the dendritic delay.

        Returns
        -------
        float
            The delay in seconds.
        """
        return float(self._number("axonal_delay" if side == "pre" else "dendritic_delay"))

    def traces(self, side: str) -> list[str]:
        """List the traces that one side's spikes raise.

        Parameters
        ----------
        side : str
            "pre" or "post".

        Returns
        -------
        list of str
            The traces' names, in the file's order.
        """
        return [name for name, trace in self.dynamics.traces.items() if trace.side == side]

    def replace(self, **changes: object) -> "Rule":
        """Make a copy in which some parameters have other values.

        Parameters
        ----------
        **changes
            New values by name, as `load_rule` takes them. A value with a unit is a Brian2 quantity or
            text such as "17 ms".

        Returns
        -------
        Rule
            The copy. This rule stays as it is.
        """
        return self.with_values(self.declaration.checked(changes))

    def save(self, path: PathLike) -> None:
        """Write the rule's whole declaration with its present values, as a file that `load_rule` reads.

        Parameters
        ----------
        path : str or Path
            The TOML file to write. One that exists is replaced.
        """
        import tomli_w

        text = tomli_w.dumps({**self.declaration.table, "values": self.settings}, multiline_strings=True)
        with staged(Path(path).parent) as stage:
            (stage / Path(path).name).write_text(text, encoding="utf-8")

    def with_values(self, checked: Mapping[str, Value]) -> "Rule":
        """Make a copy as `replace` does, from values whose units and ranges have been checked already.

        Parameters
        ----------
        checked : dict
            New values by name, as plain numbers in SI units or as choices.

        Returns
        -------
        Rule
            The copy.
        """
        values = {**self.values, **checked}
        if checked.keys() & self.declaration.variants.keys():
            return Rule.of(self.declaration, values)
        return Rule(self.declaration, values, self.dynamics)

    def _number(self, name: str) -> float:
        return as_number(self.values[name])

    def _value_of(self, expression: str) -> float:
        if expression in self.values:
            return self._number(expression)
        values = {name: np.float64(value) for name, value in self.numbers.items()}
        with np.errstate(all="ignore"):
            evaluate(f"_value = {in_reals(expression)}", values)
        return float(values["_value"])
