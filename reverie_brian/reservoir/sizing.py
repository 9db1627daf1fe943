"""How large a reservoir is, and whether it fits, before anything is allocated."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from reverie_brian.engine import require_memory
from reverie_brian.engine.simulated_model import Setting
from reverie_brian.errors import InputError
from reverie_brian.reservoir.model import ReservoirValues, n_taps
from reverie_brian.reservoir.weights import Matrix

_SINGLE_PRECISION_FROM = 16_384  # neurons


def with_given_sizes(
    parameters: Mapping[str, Setting],
    n_neurons: int | None,
    w: Matrix | None,
    w_in: ArrayLike | None,
    w_out: ArrayLike | None,
) -> dict[str, Setting]:
    """The parameters, with any size that they leave out taken from the user's matrices."""
    sizes: dict[str, Setting] = {}
    for matrix, axes in (
        (w_out, ("n_out", "n_neurons")),
        (w_in, ("n_neurons", "n_in")),
        (w, ("n_neurons", "n_neurons")),
    ):
        if matrix is not None:
            sizes.update(zip(axes, np.shape(matrix), strict=False))
    if n_neurons is not None:
        sizes["n_neurons"] = n_neurons
    return {**sizes, **parameters}


def float_type(n_neurons: int, dtype: DTypeLike | None) -> np.dtype:
    """The type that was asked for, or the one that suits so many neurons."""
    if dtype is None:
        return np.dtype(np.float32 if n_neurons >= _SINGLE_PRECISION_FROM else np.float64)
    asked = np.dtype(dtype)
    if asked not in (np.float32, np.float64):
        raise InputError(f"dtype must be float32 or float64, but is {asked}.")
    return asked


def check_size(values: ReservoirValues, dtype: np.dtype, w: Matrix | None, n_reservoirs: int = 1) -> None:
    """Refuse what cannot fit."""
    n = values.n_neurons
    synapses = n * (n - 1) * values.connection_probability if w is None else getattr(w, "nnz", n * n)
    bytes_per_synapse = 4 + 1.5 * dtype.itemsize + (28 if values.plasticity == "recurrent_stdp" else 0)
    bytes_per_neuron = 200 + 20 * n_taps(values) + 44 * values.n_out + values.hist_depth / 8
    needed = n_reservoirs * (synapses * bytes_per_synapse + n * bytes_per_neuron)
    subject = "A reservoir" if n_reservoirs == 1 else f"An ensemble of {n_reservoirs} reservoirs"
    require_memory(needed, f"{subject} of {n:,} neurons and {synapses:,.0f} synapses")
    if max(synapses, n * n_taps(values), n * values.n_out) > 0.99 * 2**31:
        raise InputError(
            f"{subject} of {n:,} neurons would pass Brian2's limit of 2^31 synapses in one group."
        )
