"""A rule's parameters as Brian2 variables, which tell their synapses when they are assigned."""

from collections.abc import Collection, Mapping

import numpy as np
from brian2 import Synapses, Unit, get_dimensions, prefs
from brian2.core.variables import ArrayVariable, VariableView
from brian2.groups.group import Group
from numpy.typing import ArrayLike, DTypeLike

from reverie_brian.engine.internals import add_shared_variable
from reverie_brian.engine.value_checks import require_within_later
from reverie_brian.errors import InputError
from reverie_brian.rules import Rule
from reverie_brian.rules.code import declared
from reverie_brian.rules.declaration import blaming
from reverie_brian.synapses.delays import DELAY_NAMES


class _ParameterView(VariableView):
    """Every assignment in Brian2 ends in `set_item`. Its own hook is called too early to see the value."""

    def set_item(
        self,
        item: slice | str | ArrayLike,
        value: str | ArrayLike,
        level: int = 0,
        namespace: Mapping[str, object] | None = None,
    ) -> None:
        before = _known_value(self.variable)
        super().set_item(item, value, level=level + 1, namespace=namespace)
        after = _known_value(self.variable)
        if after is None:
            return  # the standalone program checks it
        try:
            self.variable.owner._change_parameters({self.variable.name.removesuffix(declared("")): after})
        except InputError:
            if before is not None:
                self.variable.set_value(before)
            raise


class _ParameterVariable(ArrayVariable):
    def check_feed(self, table: np.ndarray) -> None:
        """Refuse a table of values for each step if `load_rule` would refuse one of them."""
        name = self.name.removesuffix(declared(""))
        rule = self.owner.rule
        if name in {"w0", *delay_names(rule)}:
            raise InputError(f"{name} is used before a run, so it cannot be fed. Assign it instead.")
        for value in _extremes(table):
            with_changes(rule, {name: value})

    def get_addressable_value(self, name: str, group: Group) -> VariableView:
        return _ParameterView(name, self, group)

    def get_addressable_value_with_unit(self, name: str, group: Group) -> VariableView:
        return _ParameterView(name, self, group, self.dim)


def add(synapses: Synapses, name: str, unit: Unit | int, value: float, dtype: DTypeLike) -> None:
    variable = _ParameterVariable(
        name,
        owner=synapses.variables.owner,
        size=1,
        device=synapses.variables.device,
        dimensions=get_dimensions(unit),
        dtype=prefs.core.default_float_dtype if dtype is float else dtype,
        scalar=True,
    )
    add_shared_variable(synapses, variable, value)


def _extremes(values: np.ndarray) -> list[float]:
    return [float(values.min()), float(values.max())] if values.size else []


def _known_value(variable: ArrayVariable) -> float | None:
    """None if only a standalone program will know it."""
    try:
        value = variable.get_value()[0]
    except NotImplementedError:
        return None
    return float(str(value))  # so that 0.2 in single precision comes back as 0.2


def changed(synapses: Synapses, rule: Rule) -> dict[str, float]:
    """The shared parameters whose variables no longer hold the rule's values."""
    changes = {}
    variables = synapses.variables
    for name, expected in rule.numbers.items():
        variable = variables[declared(name)]
        if not isinstance(variable, _ParameterVariable):
            continue
        try:
            held = variable.get_value()
        except NotImplementedError:  # the standalone program checks it
            continue
        if held.item() != expected and held[0] != held.dtype.type(expected):
            changes[name] = float(str(held[0]))
    return changes


def with_changes(rule: Rule, changes: Mapping[str, float]) -> Rule:
    """The rule with new values in SI units, checked as `load_rule` checks them."""
    parameters = rule.declaration.parameters
    return rule.replace(**{name: parameters[name].with_unit(value) for name, value in changes.items()})


def delay_names(rule: Rule) -> set[str]:
    """The parameters that set a pathway's delay."""
    return {*DELAY_NAMES.values(), *rule.dynamics.delays}


def check_varying(synapses: Synapses, rule: Rule, names: Collection[str]) -> None:
    """Check parameters that have many values as `load_rule` checks one."""
    for name in names:
        values = np.asarray(synapses.state(declared(name), use_units=False)[:], float).ravel()
        with blaming(synapses.name):
            rule.declaration.parameters[name].check_numbers(values)
            if name not in ("w_min", "w_max"):  # each synapse's bounds are checked against its own weight
                for value in _extremes(values):
                    rule.with_values({name: value})


def check_later(synapses: Synapses, rule: Rule, fixed: Collection[str]) -> None:
    """Make a standalone program refuse a parameter out of its range, or a new value for a fixed one."""
    for name, value in rule.numbers.items():
        variable = synapses.variables[declared(name)]
        parameter = rule.declaration.parameters[name]
        if not isinstance(variable, ArrayVariable) or not (variable.scalar or variable.dynamic):
            continue  # the neurons' own
        limits = np.finfo(variable.dtype if np.dtype(variable.dtype).kind == "f" else float)
        if name in fixed:
            message = (
                f"{name} of {synapses.name} is used while the network is built, so run_args or an "
                "expression cannot change it. Pass it to load_rule instead."
            )
            # An infinite end would not be tested, so the largest number stands in for it.
            low, high = min(value, float(limits.max)), max(value, float(limits.min))
            require_within_later(variable, low, high, message)
            continue
        low, high = parameter.low, parameter.high
        if parameter.positive:
            low = max(low, float(limits.tiny))
        if not parameter.infinite:
            low, high = max(low, float(limits.min)), min(high, float(limits.max))
        message = f"{name} of {synapses.name} is outside its range. Pass it to load_rule to see the range."
        require_within_later(variable, low, high, message)
