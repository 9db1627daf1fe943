"""A protocol's settings are the keyword parameters of its `run`."""

import inspect
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType

from brian2 import Quantity, get_dimensions

from reverie_brian.errors import InputError, unknown
from reverie_brian.rules.declaration import blaming
from reverie_brian.rules.parameters import parse_quantity


def default_settings(protocol: ModuleType) -> dict[str, object]:
    parameters = inspect.signature(protocol.run).parameters.values()
    return {p.name: p.default for p in parameters if p.kind is p.KEYWORD_ONLY and p.name != "report"}


def checked_settings(protocol: ModuleType, given: Mapping[str, object]) -> dict[str, object]:
    """Each value must be like its default: text, a count, or a number with the same unit."""
    defaults = default_settings(protocol)
    checked: dict[str, object] = {}
    for name, value in given.items():
        if name not in defaults:
            raise unknown(f"parameter of {Path(str(protocol.__file__)).stem}:", name, defaults)
        checked[name] = _like_default(name, value, defaults[name])
    return checked


def _like_default(name: str, value: object, default: object) -> str | float | Quantity:
    if isinstance(default, str):
        return str(value)
    with blaming(name):
        number = parse_quantity(value)[0]
    has_same_unit = get_dimensions(number) == get_dimensions(default)
    if isinstance(default, int):
        if has_same_unit and number % 1 == 0 and number >= 1:
            return int(number)
        wanted = "a whole number from 1"
    else:
        if has_same_unit:
            return number
        wanted = "a number with the same unit"
    raise InputError(f"{name} must be like its default, {default}: {wanted}. It is {value!r}.")
