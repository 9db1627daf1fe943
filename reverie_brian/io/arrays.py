"""Check the arrays that users pass in."""

import numpy as np
from brian2 import Quantity
from numpy.typing import DTypeLike

from reverie_brian.errors import InputError


def checked_array(
    name: str, values: object, shape: tuple[int | str, ...], dtype: DTypeLike = np.float64
) -> np.ndarray:
    """Finite numbers in this shape. A word in `shape`, such as 'ticks', allows any length."""
    try:
        given = np.asarray(values)
    except ValueError:
        raise InputError(f"The rows of {name} differ in length.") from None
    if given.dtype.kind not in "biuf" or (isinstance(values, Quantity) and not values.is_dimensionless):
        raise InputError(f"{name} must hold real numbers with no unit.")
    if not _has_shape(given, shape):
        raise InputError(f"{name} must have shape ({', '.join(map(str, shape))}), but has {given.shape}.")
    array = given
    if given.dtype != dtype:
        with np.errstate(over="ignore"):
            array = given.astype(dtype)
    if not np.isfinite(array).all():
        place = tuple(np.argwhere(~np.isfinite(array))[0].tolist())
        raise InputError(f"{name} must be finite, but has {given[place]} at {list(place)}.")
    return array


def _has_shape(array: np.ndarray, shape: tuple[int | str, ...]) -> bool:
    if array.ndim != len(shape):
        return False
    return all(
        isinstance(wanted, str) or wanted == length for wanted, length in zip(shape, array.shape, strict=True)
    )


def checked_series(name: str, values: object, columns: int | str, rows: int | str = "frames") -> np.ndarray:
    """A (frames, columns) array. A flat one is a single column."""
    if _is_flat(values) and (columns == 1 or isinstance(columns, str)):
        return checked_array(name, values, (rows,))[:, None]
    return checked_array(name, values, (rows, columns))


def _is_flat(values: object) -> bool:
    if hasattr(values, "columns"):  # a DataFrame yields its column names
        return False
    return np.iterable(values) and np.isscalar(next(iter(values), None))


def read_only(array: np.ndarray) -> np.ndarray:
    """A copy that refuses changes, which would otherwise be lost without a word."""
    array = array.copy()
    array.flags.writeable = False
    return array
