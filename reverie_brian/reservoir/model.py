"""The reservoir's declaration. Its values are plain numbers in ms and mV."""

from functools import cache
from typing import Any

from reverie_brian.errors import InputError
from reverie_brian.rules import Declaration, load_declaration


@cache
def declaration() -> Declaration:
    return load_declaration("reservoir")


def resolve(preset: str | None, changes: dict[str, Any]) -> dict[str, Any]:
    parameter = declaration().parameter
    values = {name: parameter(name).bare(value) for name, value in declaration().resolve(preset).items()}
    values |= {name: parameter(name).check_bare(value) for name, value in changes.items()}
    if values["v_reset"] >= values["v_thresh"]:
        raise InputError("v_reset must be below v_thresh, or a neuron would spike while it is held.")
    return values


def statements(name: str) -> str:
    return declaration().equations[name]
