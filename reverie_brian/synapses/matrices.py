"""One value for each synapse, as a matrix that is indexed [post, pre]."""

import numpy as np
from brian2 import Synapses, have_same_dimensions
from numpy.typing import ArrayLike

from reverie_brian.errors import InputError


def dense_matrix(synapses: Synapses, weights: np.ndarray, missing: float = 0.0) -> np.ndarray:
    """Several synapses between one pair are summed."""
    places, shape = _places(synapses)
    matrix = np.bincount(places, weights, shape[0] * shape[1]).astype(float)
    if missing != 0:
        matrix[np.bincount(places, minlength=matrix.size) == 0] = missing
    return matrix.reshape(shape)


def weights_from(synapses: Synapses, matrix: ArrayLike) -> np.ndarray:
    """The inverse of `dense_matrix`. Several synapses between one pair get equal shares."""
    try:
        places, shape = _places(synapses)
    except NotImplementedError:
        raise InputError(
            "A standalone program draws these synapses only when it runs. To give it a matrix, connect with "
            "post, pre = matrix.nonzero(); connect(i=pre, j=post)."
        ) from None
    values = np.asarray(matrix)
    if values.dtype.kind not in "biuf" or not have_same_dimensions(matrix, 1):
        raise InputError("The matrix must be a dense array of numbers with no unit.")
    if values.shape != shape:
        raise InputError(f"The matrix must have the shape {shape}, as [post, pre], but has {values.shape}.")
    values = values.astype(float).ravel()
    counts = np.bincount(places, minlength=values.size)
    unused = values[(counts == 0) & ~np.isnan(values)]
    if len(unused) and np.ptp(unused) > 0:
        raise InputError(
            "The matrix has weights between neurons that have no synapse. Is it indexed [post, pre]? "
            "To leave them out, set them to 0 or NaN."
        )
    if not np.isfinite(values[places]).all():
        raise InputError("The matrix must have a finite weight wherever there is a synapse.")
    return np.asarray(values[places] / counts[places])


def _places(synapses: Synapses) -> tuple[np.ndarray, tuple[int, int]]:
    """Each synapse's place in the flattened matrix, and the matrix's shape."""
    pre, post = (synapses.variables[f"_synaptic_{side}"].get_value() for side in ("pre", "post"))
    shape = (len(synapses.target), len(synapses.source))
    rows, columns = post - synapses.target.start, pre - synapses.source.start
    return np.asarray(np.ravel_multi_index((rows, columns), shape)), shape
