"""The reservoir's random matrices. Each has a generator of its own, so none depends on another's size."""

import math
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from reverie_brian.errors import InputError
from reverie_brian.io.arrays import checked_array
from reverie_brian.reservoir.model import ReservoirValues

if TYPE_CHECKING:  # SciPy is slow to import
    from scipy.sparse import csc_array, sparray, spmatrix

type Matrix = ArrayLike | sparray | spmatrix

_STREAMS = ("places", "w", "radius", "w_in", "w_out", "leak", "bias", "covariance", "features")
_CHUNK = 1 << 16  # synapses at a time, which stay in the cache


def generator(seed: int, stream: str, *more: int) -> np.random.Generator:
    return np.random.Generator(np.random.SFC64(np.random.SeedSequence([seed, _STREAMS.index(stream), *more])))


@dataclass(frozen=True)
class Connections:
    """Each source's number of synapses, then every synapse's target and weight, source by source."""

    counts: np.ndarray
    targets: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, matrix: Matrix, n: int, dtype: DTypeLike) -> "Connections":
        """The entries of a [post, pre] matrix: the nonzero ones if it is dense, else the stored ones."""
        from scipy.sparse import csc_array, issparse

        if not issparse(matrix):
            matrix = checked_array("w", matrix, (n, n))
        elif np.shape(matrix) != (n, n):
            raise InputError(f"w must have shape ({n}, {n}), but has {np.shape(matrix)}.")
        columns = csc_array(matrix, copy=True)
        columns.sum_duplicates()
        return cls(
            np.diff(columns.indptr), columns.indices, checked_array("w", columns.data, ("synapses",), dtype)
        )

    def matrix(self) -> "csc_array":
        """As a SciPy sparse array, [post, pre], on the same memory."""
        from scipy.sparse import csc_array

        targets = self.targets.astype(np.promote_types(self.targets.dtype, np.int32), copy=False)
        starts = np.append(0, np.cumsum(self.counts)).astype(targets.dtype)
        n = len(self.counts)
        return csc_array((self.weights, targets, starts), shape=(n, n))


def random_connections(n: int, probability: float, radius: float, seed: int, dtype: DTypeLike) -> Connections:
    """Normal weights on independently chosen pairs of different neurons, scaled to the spectral radius."""
    expected = n * (n - 1) * probability
    if not expected:
        return Connections(np.zeros(n, int), np.zeros(0, np.int32), np.zeros(0, dtype))
    room = int(expected + 10 * math.sqrt(expected) + 50)  # memory that is never written costs nothing
    with ThreadPoolExecutor(1) as helper:
        drawn = helper.submit(generator(seed, "w").standard_normal, room, np.float32)
        counts, targets = _random_places(n, probability, room, generator(seed, "places"))
    connections = Connections(counts, targets, drawn.result()[: len(targets)].astype(dtype, copy=False))
    # The circular law gives the radius only for many neurons with many synapses each.
    found = math.sqrt(expected / n)
    if radius and (n < 2048 or expected < 40 * n):
        if measured := _radius(connections.matrix(), generator(seed, "radius")):
            found = measured
        else:
            warnings.warn(
                "The synapses form no loop, so spectral_radius cannot be met. Add more.", stacklevel=4
            )
    np.multiply(connections.weights, radius / found, out=connections.weights)
    return connections


def _random_places(
    n: int, probability: float, room: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Walk the n × (n − 1) possible synapses in geometric strides."""
    targets = np.empty(room + _CHUNK, np.uint16 if n <= 2**16 else np.int32)
    counts = np.zeros(n, np.int64)
    stride = -1 / math.log1p(-probability) if probability < 1 else 0
    total = n * (n - 1)
    made = 0
    last = -1  # the place of the latest synapse
    while last < total:
        gaps = rng.standard_exponential(min(_CHUNK, room))
        gaps *= stride
        places = np.minimum(gaps, total, out=gaps).astype(np.int64)
        places += 1
        places[0] += last
        last = int(np.cumsum(places, out=places)[-1])
        places = places[: np.searchsorted(places, total)]
        if len(places):
            rows = np.arange(places[0] // (n - 1), places[-1] // (n - 1) + 1)
            # Each row is cut in two at the diagonal. A place less its row's first is a target, and the
            # targets from the diagonal on move up by one, since no neuron connects to itself.
            cuts = np.column_stack([rows * (n - 1), rows * n]).ravel()
            lengths = np.diff(np.searchsorted(places, cuts), append=len(places))
            shifts = np.column_stack([rows * (n - 1), rows * (n - 1) - 1]).ravel()
            np.subtract(
                places, shifts.repeat(lengths), out=targets[made : made + len(places)], casting="unsafe"
            )
            counts[rows] += lengths[::2] + lengths[1::2]
            made += len(places)
    return counts, targets[:made]


def _radius(matrix: "csc_array", rng: np.random.Generator, steps: int = 300) -> float:
    """The rate at which a vector grows. Eigensolvers stall on a rim of near-equal eigenvalues."""
    vector = rng.standard_normal(matrix.shape[0]).astype(matrix.dtype)
    logs = []
    for _ in range(steps):
        vector = matrix @ vector
        length = math.sqrt(np.square(vector).sum())
        if length == 0:
            return 0.0
        vector /= length
        logs.append(math.log(length))
    return math.exp(np.mean(logs[steps // 5 :]))


def random_inputs(values: ReservoirValues, seed: int) -> np.ndarray:
    """w_in with a few synapses on each neuron, each from a random input at a random delay."""
    n = values.n_neurons
    each = values.input_synapses
    rng = generator(seed, "w_in")
    chances = np.exp(-np.arange(values.input_delay + 1) / values.delay_scale).repeat(values.n_in)
    taps = rng.choice(len(chances), (n, each), p=chances / chances.sum())
    matrix = np.zeros((n, len(chances)))
    np.add.at(matrix, (np.arange(n)[:, None], taps), rng.standard_normal((n, each)) / math.sqrt(each))
    return matrix


def random_matrix(name: str, shape: tuple[int, int], seed: int) -> np.ndarray:
    """Normal, with a standard deviation of √(2 / the number of columns)."""
    return generator(seed, name).standard_normal(shape) * math.sqrt(2 / shape[1])
