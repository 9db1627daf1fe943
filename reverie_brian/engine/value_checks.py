"""Refuse values that are out of range, also in a standalone program, which has none until it runs."""

import json
import math

import numpy as np
from brian2 import get_device
from brian2.core.variables import ArrayVariable

from reverie_brian.engine.internals import runs_later
from reverie_brian.engine.storage import same_everywhere
from reverie_brian.errors import InputError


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
