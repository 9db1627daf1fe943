"""Adding variables to groups that exist already, on any device that a user may have set."""

from brian2 import Quantity, Synapses, get_dimensions, prefs
from brian2.core.variables import ArrayVariable
from brian2.groups.group import Group
from numpy.typing import DTypeLike

from reverie_brian.engine.internals.devices import runs_later


def add_synaptic_variable(synapses: Synapses, name: str, unit: Quantity | float, dtype: DTypeLike) -> None:
    """Give every synapse one more variable, at zero, even after `connect`."""
    dtype = prefs.core.default_float_dtype if dtype is float else dtype
    synapses.variables.add_dynamic_array(name, size=0, dimensions=get_dimensions(unit), dtype=dtype)
    variable, sources = synapses.variables[name], synapses.variables["_synaptic_pre"]
    synapses.register_variable(variable)
    if not runs_later(variable):
        variable.resize(len(synapses))
    elif synapses._connect_called:
        variable.device.resize(variable, f"{variable.device.get_array_name(sources, False)}.size()")
        variable.device.array_cache[variable] = None


def add_shared_variable(synapses: Synapses, variable: ArrayVariable, value: float) -> None:
    """Add a scalar variable that was made elsewhere, which Brian2's own `add_array` cannot."""
    synapses.variables._add_variable(variable.name, variable, index="0")
    variable.device.init_with_zeros(variable, variable.dtype)
    variable.set_value(value)


def set_subexpression(group: Group, name: str, expression: str) -> None:
    """Add or replace a value with no unit that is worked out whenever it is read."""
    group.variables._variables.pop(name, None)
    group.variables.add_subexpression(name, expression, dtype=prefs.core.default_float_dtype, index="_idx")


def refer(group: Group, alias: str, other: Group, name: str) -> None:
    """Let a group read a variable of another that has the same indices, even a linked one."""
    if alias in group.variables:
        return
    index = other.variables.indices[name]
    if index not in ("_idx", "0"):
        refer(group, f"{alias}_index", other, index)
        index = f"{alias}_index"
    if isinstance(other.variables[name], ArrayVariable):
        put_variable(group, alias, other.variables[name], index)
    else:
        group.variables.add_reference(alias, other, name, index)


def put_variable(group: Group, name: str, variable: ArrayVariable, index: str) -> None:
    """A reference that replaces any other of its name, through an index that Brian2 would not accept."""
    group.variables._variables[name] = variable
    group.variables.indices[name] = index


def show_on_synapses(synapses: Synapses, name: str, group: Group, variable: str, side: str) -> None:
    """Let users read and monitor what a group holds for one side's neurons.

    Each gets its own name for the index, because a StateMonitor refuses two variables that share one.
    """
    index = f"{name}_index"
    put_variable(synapses, index, synapses.variables[f"_synaptic_{side}"], "_idx")
    synapses.variables._variables.pop(name, None)
    synapses.variables.add_reference(name, group, variable, index)
