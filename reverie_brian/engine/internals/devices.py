"""Switching devices, and making a private one work beside the user's."""

import inspect
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache, wraps

from brian2 import Group, Synapses
from brian2.codegen import generators, translation
from brian2.core.variables import ArrayVariable, VariableView
from brian2.devices.device import Device, RuntimeDevice, _do_set_device

select_device = _do_set_device  # `set_device` without its stack of earlier devices


def swap_device(device: Device) -> Device:
    """Make this the active device, and return the last. `set_device` would also copy dt across."""
    module = vars(sys.modules["brian2.devices.device"])
    previous, module["active_device"] = module["active_device"], device
    return previous


@contextmanager
def uncached_statements() -> Iterator[None]:
    """Brian2's cache of statements is keyed by every variable in reach, which takes longer than the work."""
    cached = translation.make_statements
    translation.make_statements = generators.base.make_statements = inspect.unwrap(cached)
    try:
        yield
    finally:
        translation.make_statements = generators.base.make_statements = cached


def longest_run(device: Device) -> float:
    return math.inf if device._maximum_run_time is None else float(device._maximum_run_time)


def note_run(device: Device, seconds: float, fraction: float) -> None:
    device._last_run_time, device._last_run_completed_fraction = seconds, fraction


@cache
def run_set_up_code_at_home() -> None:
    """Let `connect` and expressions in strings work on a private device's objects outside its block.

    Brian2 makes such code for whichever device is active, and that one does not have these objects' arrays.
    """

    def at_home(kind: type, name: str, device_of: Callable[[Group], Device]) -> None:
        original = getattr(kind, name)

        @wraps(original)
        def method(self: Group, *arguments: object, **options: object) -> object:
            device = device_of(self)
            with device.active() if getattr(device, "is_private", False) else nullcontext():
                return original(self, *arguments, **options)

        setattr(kind, name, method)

    for name in ("set_with_expression", "set_with_expression_conditional"):
        at_home(VariableView, name, lambda view: view.variable.device)
    for name in ("get_with_expression", "get_subexpression_with_index_array"):
        at_home(VariableView, name, lambda view: view.variable.device)
    for name in ("_add_synapses_generator", "_add_synapses_from_arrays"):
        at_home(Synapses, name, lambda synapses: synapses.variables["N"].device)


def runs_later(variable: ArrayVariable) -> bool:
    """Whether the variable lives in a standalone program, which has no values until it runs."""
    return not isinstance(variable.device, RuntimeDevice)
