"""What synapses need from Brian2 beyond its public interface, on any device that a user may have set."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from brian2 import Synapses, get_device, get_dimensions, prefs
from brian2.codegen.codeobject import create_runner_codeobj
from brian2.devices.device import RuntimeDevice
from numpy.typing import ArrayLike

from reverie_brian.errors import InputError


@contextmanager
def preferring(ours: dict[str, Any]) -> Iterator[None]:
    """Change Brian2's preferences for a while. One that this version lacks is skipped."""
    theirs = {name: prefs[name] for name in ours if name in prefs}
    try:
        prefs.update({name: ours[name] for name in theirs})
        yield
    finally:
        prefs.update(theirs)


def _runs_later(variable: Any) -> bool:
    """Whether the variable lives in a standalone program, which has no values until it runs."""
    return not isinstance(variable.device, RuntimeDevice)


def add_synaptic_variable(synapses: Synapses, name: str, unit: Any, dtype: Any) -> None:
    """Give every synapse one more variable, at zero, even after `connect`."""
    dtype = prefs.core.default_float_dtype if dtype is float else dtype
    synapses.variables.add_dynamic_array(name, size=0, dimensions=get_dimensions(unit), dtype=dtype)
    variable, sources = synapses.variables[name], synapses.variables["_synaptic_pre"]
    synapses.register_variable(variable)
    if not _runs_later(variable):
        variable.resize(len(synapses))
    elif synapses._connect_called:
        variable.device.resize(variable, f"{variable.device.get_array_name(sources, False)}.size()")
        variable.device.array_cache[variable] = None


def require_within(variable: Any, low: float, high: float, message: str) -> None:
    """Refuse values outside [low, high]: at once, or when a standalone program gets this far."""
    low, high = np.array([low, high]).astype(variable.dtype).tolist()
    if not _runs_later(variable):
        values = variable.get_value()
        if values.size and not low <= values.min() <= values.max() <= high:
            raise InputError(message)
        return
    tests = [f"value {sign} {end!r}" for sign, end in ((">=", low), ("<=", high)) if math.isfinite(end)]
    variable.device.insert_code(
        "main",
        f"for (const double value : {variable.device.get_array_name(variable, False)}) "
        f"if (!({' && '.join(tests) or 'value == value'})) "
        f"{{ std::cerr << {json.dumps(message)} << std::endl; exit(2); }}",
    )


def announce_nested(synapses: Synapses) -> None:
    """Standalone devices look for synapses only at the top level of a network, not inside other objects."""
    getattr(get_device(), "synapses", set()).add(synapses)


def connect_late(synapses: Synapses) -> None:
    """Connect all to all while a run is being prepared."""
    synapses.codeobj_class = _setup_code()
    synapses.connect(namespace={})
    synapses.codeobj_class = None


def _setup_code() -> Any:
    return get_device().code_object_class(fallback_pref="codegen.string_expression_target")


def one_off_code(group: Any, code: str) -> Any:
    """A callable that runs statements once on every element, in step with the device's other work."""
    return create_runner_codeobj(group, code, "stateupdate", run_namespace={}, codeobj_class=_setup_code())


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
    arrays[synapses.variables["_synaptic_pre"]].defer(np.broadcast_to(counts, len(synapses.source)))
    for name, values in {"_synaptic_post": targets, **variables}.items():
        variable = synapses.variables[name]
        arrays[variable].take(np.require(values, variable.dtype, ["C", "W"]))


def connect_all(synapses: Synapses) -> None:
    """In a `Simulation`, connect each source to each target: synapse i × n_targets + j is from i to j."""
    n_targets = len(synapses.target)
    targets = np.tile(np.arange(n_targets, dtype=np.int32), len(synapses.source))
    connect_sorted(synapses, n_targets, targets)
