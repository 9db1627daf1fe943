"""What synapses need from Brian2 beyond its public interface, on any device that a user may have set."""

import json
import math

import numpy as np
from brian2 import Quantity, Subgroup, Synapses, get_device, get_dimensions, prefs, second
from brian2.codegen.codeobject import CodeObject, create_runner_codeobj
from brian2.core.variables import ArrayVariable
from brian2.devices.device import RuntimeDevice
from brian2.groups.group import Group
from brian2.synapses.synapses import SynapticPathway
from numpy.typing import ArrayLike, DTypeLike

from reverie_brian.engine.storage import Narrow, Runs, same_everywhere
from reverie_brian.errors import InputError


def runs_later(variable: ArrayVariable) -> bool:
    """Whether the variable lives in a standalone program, which has no values until it runs."""
    return not isinstance(variable.device, RuntimeDevice)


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


def require_within(variable: ArrayVariable, low: float, high: float, message: str) -> None:
    """Refuse values outside [low, high]: at once, or when a standalone program gets this far."""
    if runs_later(variable):
        require_within_later(variable, low, high, message)
        return
    one = same_everywhere(variable)
    if variable.size and not _all_within(variable.get_value() if one is None else one, low, high):
        raise InputError(message)


def _all_within(values: np.ndarray, low: float, high: float) -> bool:
    if not values.size:
        return True
    ends = np.array([low, high], values.dtype)
    if low == 0:
        # One pass is enough here: as unsigned integers, negative numbers and NaN lie above all others.
        unsigned = f"u{values.itemsize}"
        if values.view(unsigned).max() <= ends.view(unsigned)[1]:
            return True
    return bool(ends[0] <= values.min() and values.max() <= ends[1])


def require_within_later(
    variable: ArrayVariable, low: float | ArrayVariable, high: float | ArrayVariable, message: str
) -> None:
    """Make a standalone program stop here unless each value lies between two numbers or shared variables."""
    device, tests = variable.device, ["value == value"]
    for sign, end in ((">=", low), ("<=", high)):
        if isinstance(end, ArrayVariable):
            tests.append(f"value {sign} {device.get_array_name(end, False)}[0]")
        elif math.isfinite(end):
            tests.append(f"value {sign} {np.array(end, variable.dtype).item()!r}")
    array = device.get_array_name(variable, False)
    if variable.scalar:
        opening = f"{{ const double value = {array}[0];"
    else:
        opening = f"for (const double value : {array}) {{"
    refusal = f"std::cerr << {json.dumps(message)} << std::endl; exit(2);"
    device.insert_code("main", f"{opening} if (!({' && '.join(tests)})) {{ {refusal} }} }}")


def preview_run_args() -> None:
    """Let a standalone program's checks see its `run_args`, which Brian2 applies only after them."""
    device = get_device()
    if not device.run_args_applied:
        device.insert_code("main", "set_from_command_line(args);")


def announce_nested(synapses: Synapses) -> None:
    """Standalone devices look for synapses only at the top level of a network, not inside other objects."""
    getattr(get_device(), "synapses", set()).add(synapses)


def connect_late(synapses: Synapses) -> None:
    """Connect all to all while a run is being prepared. The target must be a whole group."""
    if runs_later(synapses.variables["N"]):
        synapses.codeobj_class = _setup_code()
        synapses.connect(namespace={})
        synapses.codeobj_class = None
        return
    # A trial loop comes here after each `restore`, and `connect` would generate code each time.
    sources = np.arange(synapses.source.start, synapses.source.stop)
    targets = np.arange(len(synapses.target))
    synapses._connect_called = True
    synapses._resize(len(sources) * len(targets))
    synapses.variables["_synaptic_pre"].set_value(np.repeat(sources, len(targets)))
    synapses.variables["_synaptic_post"].set_value(np.tile(targets, len(sources)))
    synapses._update_synapse_numbers(0)


def _setup_code() -> type[CodeObject]:
    return get_device().code_object_class(fallback_pref="codegen.string_expression_target")


def whole_group(group: Group) -> Group:
    """The group whose indices a synapse stores."""
    return group.source if isinstance(group, Subgroup) else group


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


def add_pathway(synapses: Synapses, side: str, trigger: Group, event: str) -> SynapticPathway:
    """A pathway for an event of a group that stands in for that side's neurons, with the same indices."""
    end = "source" if side == "pre" else "target"
    neurons = getattr(synapses, end)
    vars(synapses)[end] = trigger
    del synapses._group_attribute_access_active  # as while Brian2 adds its own pathways
    try:
        return getattr(synapses, synapses._add_updater(" ", side, event, delay=0 * second, event=event))
    finally:
        vars(synapses)[end] = neurons
        synapses._enable_group_attributes()


def sum_options(synapses: Synapses, array: str | None) -> dict[str, object]:
    """For code that runs on every synapse and, if an array is named, sums `_synaptic_var` for each target."""
    if array is None:
        return {"template": "stateupdate"}
    index, target = "_synaptic_post", synapses.target
    keywords = {"_target_var": synapses.variables[array], "_index_var": synapses.variables[index]}
    keywords |= {"_target_size_name": "N_post", "_target_start": target.start, "_target_stop": target.stop}
    return {
        "template": "summed_variable",
        "needed_variables": [array, "N_post", index],
        "template_kwds": keywords,
    }


class OneOffCode:
    """Statements to run once on every element of a group, in step with the device's other work."""

    def __init__(self, group: Synapses, statements: str, summed_into: str | None = None) -> None:
        self.statements, self._in_memory = statements, not runs_later(group.variables["N"])
        options = sum_options(group, summed_into)
        self._code: CodeObject = create_runner_codeobj(
            group,
            statements,
            options.pop("template"),
            run_namespace={},
            codeobj_class=_setup_code(),
            **options,
        )

    def run(self) -> None:
        if self._in_memory:
            self._code.variables_to_namespace()  # the arrays may have moved or changed size
        self._code()


def connect_sorted(
    synapses: Synapses, counts: ArrayLike, targets: np.ndarray, **variables: np.ndarray
) -> None:
    """In a `Simulation`, make so many synapses for each source in turn, onto these targets.

    `connect(i=..., j=...)` holds several copies of the indices at once. This takes over the arrays that it
    is given, and writes out the source of each synapse only if something reads it.
    """
    synapses._connect_called = True
    synapses._resize(len(targets))
    arrays = synapses.variables["N"].device.arrays
    arrays[synapses.variables["_synaptic_pre"]].hold(Runs(np.broadcast_to(counts, len(synapses.source))))
    if targets.dtype == np.uint16:
        arrays[synapses.variables["_synaptic_post"]].hold(Narrow(np.ascontiguousarray(targets)))
    else:
        variables["_synaptic_post"] = targets
    for name, values in variables.items():
        variable = synapses.variables[name]
        arrays[variable].take(np.require(values, variable.dtype, ["C", "W"]))


def connect_all(synapses: Synapses) -> None:
    """In a `Simulation`, connect each source to each target: synapse i × n_targets + j is from i to j."""
    n_targets = len(synapses.target)
    targets = np.tile(np.arange(n_targets, dtype=np.int32), len(synapses.source))
    connect_sorted(synapses, n_targets, targets)
