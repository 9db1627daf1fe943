"""The lag model's declaration: its parameters, and its statements written out for each lag."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np

from reverie_brian.errors import InputError
from reverie_brian.rules import Declaration, load_declaration

PER_LAG = ("stdp_learning_rate", "connection_decay")


@cache
def declaration() -> Declaration:
    return load_declaration("multi_lag")


def resolve(parameters: dict[str, Any]) -> dict[str, Any]:
    """Every parameter, checked. Those of PER_LAG stay as given: one number, or a list of K."""
    lists = {name: parameters[name] for name in PER_LAG if np.ndim(parameters.get(name, 0)) == 1}
    values = declaration().resolve(**{name: value for name, value in parameters.items() if name not in lists})
    for name, given in lists.items():
        if len(given) != values["stdp_lags"]:
            raise InputError(
                f"{name} needs one number, or {values['stdp_lags']} (one for each lag), not {len(given)}."
            )
        values[name] = list(map(declaration().parameter(name).check, given))
    return values


def per_lag(values: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    """Each lag's learning rate and decay."""
    n_lags, (rate, decay) = values["stdp_lags"], (np.asarray(values[name], float) for name in PER_LAG)
    return np.broadcast_to(rate if rate.ndim else rate / n_lags, n_lags), np.broadcast_to(decay, n_lags)


def statements(name: str, lags: Iterable[int] = (1,)) -> str:
    """One block of the declaration's equations, repeated for these lags."""
    return for_lags(declaration().equations[name], lags)


def for_lags(code: str, lags: Iterable[int]) -> str:
    return "\n".join(
        re.sub(r"_j(?![^\W_])", f"_{k - 1}", re.sub(r"_k(?![^\W_])", f"_{k}", code)) for k in lags
    )
