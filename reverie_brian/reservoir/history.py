"""The latest spikes at one bit each, and the statistics that are taken from them."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import DTypeLike

from reverie_brian.engine import usable_cores
from reverie_brian.reservoir.weights import Connections
from reverie_brian.rules.statements import evaluate

_SPARSE_COST = 150  # a sparse product's time for one pair of spikes, in BLAS multiplications
_ROWS_AT_ONCE = 64  # of a covariance matrix, for each job of a thread
_SYNAPSES_AT_ONCE = 1 << 14


def unpack(words: np.ndarray, n_neurons: int) -> np.ndarray:
    """Rows of packed words as rows of booleans."""
    return np.unpackbits(words.view(np.uint8), axis=1, count=n_neurons, bitorder="little").view(bool)


def count_spikes(words: np.ndarray) -> np.ndarray:
    """The number in each row of packed words."""
    widest = np.dtype(np.uint32 if words.shape[1] % 2 else np.uint64)  # wider words are quicker to count
    return np.asarray(np.bitwise_count(words.view(widest)).sum(axis=1, dtype=np.int32))


def covariance(words: np.ndarray, neurons: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    """XᵀX / (ticks − 1) for the centred columns X of these neurons."""
    byte, bit = np.divmod(neurons, 8)
    spikes = (words.view(np.uint8).take(byte, axis=1) & (1 << bit).astype(np.uint8)) != 0
    ticks = len(spikes)
    rates = spikes.mean(axis=0)
    pairs_of_spikes = np.square(spikes.sum(axis=1)).sum()
    if _SPARSE_COST * pairs_of_spikes > spikes.size * len(neurons):
        centred = ((spikes - rates) / np.sqrt(ticks - 1)).astype(dtype)
        return np.asarray(centred.T @ centred)
    from scipy.sparse import csr_array

    # Spikes are rare, so it is quicker to count pairs: cov = (pairs − ticks · rate · rate) / (ticks − 1).
    sparse = csr_array(spikes, dtype=dtype)
    by_neuron = sparse.T.tocsr() / (ticks - 1)
    scaled = (rates * np.sqrt(ticks / (ticks - 1))).astype(dtype)
    result = np.empty((len(neurons), len(neurons)), dtype)

    def fill(first: int) -> None:
        rows = slice(first, first + _ROWS_AT_ONCE)
        (by_neuron[rows] @ sparse).astype(dtype, copy=False).toarray(out=result[rows])
        result[rows] -= np.multiply.outer(scaled[rows], scaled)

    with ThreadPoolExecutor(usable_cores()) as pool:
        list(pool.map(fill, range(0, len(neurons), _ROWS_AT_ONCE)))
    return result


def covariance_update(
    words: np.ndarray, connections: Connections, rule: str, numbers: dict[str, float]
) -> np.ndarray:
    """The weights after one step of the covariance rule, with means over the whole history."""
    n = len(connections.counts)
    ticks = len(words)
    # Each neuron's own spikes, packed along time into whole 64-bit words.
    trains = np.zeros((n, 8 * math.ceil(ticks / 64)), np.uint8)
    trains[:, : math.ceil(ticks / 8)] = np.packbits(unpack(words, n), axis=0).T
    trains = trains.view(np.uint64)
    rates = np.bitwise_count(trains).sum(axis=1) / ticks
    ends = np.cumsum(connections.counts)
    updated = np.empty_like(connections.weights)
    for first in range(0, len(updated), _SYNAPSES_AT_ONCE):
        part = slice(first, first + _SYNAPSES_AT_ONCE)
        post = connections.targets[part]
        pre = np.searchsorted(ends, first + np.arange(len(post)), side="right")
        together = np.bitwise_count(trains.take(pre, axis=0) & trains.take(post, axis=0)).sum(axis=1) / ticks
        values: dict[str, float | np.ndarray] = {
            **numbers,
            "w": connections.weights[part],
            "together": together,
            "rate_pre": rates[pre],
            "rate_post": rates[post],
        }
        evaluate(rule, values)
        updated[part] = values["w"]
    return updated
