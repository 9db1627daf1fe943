"""The lag model's declaration: its parameters, and its statements written out for each lag."""

import re
from collections.abc import Iterable, Mapping

import numpy as np

from reverie_brian.engine.simulated_model import Setting, Values
from reverie_brian.errors import InputError
from reverie_brian.rules.cell_models import CellModel

KIND = "multi_lag"
PER_LAG = ("stdp_learning_rate", "connection_decay")
# A suffix is followed by no letter or digit: a_k and a_k_pre have one, and a_kept does not.
_SUFFIX_K = re.compile(r"_k(?![^\W_])")
_SUFFIX_J = re.compile(r"_j(?![^\W_])")
# A weight is stored as w_k, and is worth scale_k times that, so that decay changes only one number.
# The prediction is made a tick early, when the activation of k ticks before it is a_j, with j = k - 1.
_AS_STORED = {
    "cell": {"g": "feedback", "p": "continuing * p"},
    "prediction": {"w_k": "scale_k * w_k", "a_k_pre": "a_j_pre"},
    "learning": {
        "w_k": "scale_k * w_k",
        "w_1": "scale_1 * w_1",
        "rate_k": "step_k",
        "hebbian_rate": "learning * lr_scale * hebbian_rate / scale_1",
    },
}


class LagParameters:
    """The type of each parameter in multi_lag.toml, which says what they mean."""

    n_cells: int
    stdp_lags: int
    stdp_learning_rate: float | list[float]
    learning_rule: str
    error_rate: float
    connection_decay: float | list[float]
    hebbian_rate: float
    baseline: float
    saturation: float
    retention: float
    gain: float
    encoding_gain: float
    coincidence_cells: float  # a whole number, or infinity
    binding_rate: float
    binding_decay: float


class LagValues(Values, LagParameters):
    """The checked parameters of a lag network."""


def lists_among(parameters: Mapping[str, object]) -> dict[str, list[Setting]]:
    """Those of PER_LAG that are given with a value for each lag."""
    found = {}
    for name in PER_LAG:
        given = parameters.get(name)
        if isinstance(given, Iterable) and np.asarray(given).ndim == 1:
            found[name] = list(given)
    return found


def resolve(model: CellModel, parameters: Mapping[str, object]) -> LagValues:
    """Every parameter, checked. Those of PER_LAG stay as given: one number, or a list of K."""
    lists = lists_among(parameters)
    singles = {name: value for name, value in parameters.items() if name not in lists}
    values = LagValues(model.resolve(None, singles))
    for name, given in lists.items():
        if len(given) != values.stdp_lags:
            raise InputError(
                f"{name} needs one number, or {values.stdp_lags} (one for each lag), not {len(given)}."
            )
        parameter = model.declaration.parameter(name)
        values[name] = [float(parameter.check(value)) for value in given]
    return values


def rates_and_decays(values: LagValues) -> tuple[np.ndarray, np.ndarray]:
    """Each lag's learning rate and decay."""
    n_lags = values.stdp_lags
    if values.learning_rule == "error":
        rates = np.full(n_lags, values.error_rate)
    elif isinstance(values.stdp_learning_rate, list):
        rates = np.array(values.stdp_learning_rate)
    else:
        rates = np.full(n_lags, values.stdp_learning_rate / n_lags)
    return rates, np.full(n_lags, values.connection_decay, float)


def statements(model: CellModel, block: str, lags: Iterable[int] = (1,)) -> str:
    """One block of the declaration's equations, as it runs, repeated for these lags."""
    return for_lags(model.code(block, _AS_STORED.get(block, _AS_STORED["learning"])), lags)


def decay_statements(model: CellModel, lags: Iterable[int]) -> str:
    """They multiply each lag's scale, in place of all its weights."""
    lines = [
        "w_k = 1.0",
        model.code("decay"),
        "scale_k *= learning * w_k + (1 - learning)",
        "step_k = learning * lr_scale * rate_k / scale_k",
    ]
    return for_lags("\n".join(lines), lags)


def for_lags(code: str, lags: Iterable[int]) -> str:
    """The code once for each lag, with the lag's number for _k in a name, and one less for _j."""
    return "\n".join(_SUFFIX_J.sub(f"_{k - 1}", _SUFFIX_K.sub(f"_{k}", code)) for k in lags)
