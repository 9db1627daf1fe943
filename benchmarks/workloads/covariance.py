"""The covariance of 8,192 neurons over 1,000 ticks of the reservoir's own spikes."""

import numpy as np
from common import main, stopwatch
from reservoir import INPUTS

import reverie_brian as rb


def filled():
    import scipy.sparse  # noqa: F401  (so that neither side is timed on an import)

    reservoir = rb.Reservoir(8192, seed=1, dtype=np.float32)
    reservoir.run(INPUTS)
    return reservoir, {}


def product():
    reservoir, result = filled()
    with stopwatch(result):
        matrix, _ = reservoir.covariance()
    return result | {"checks": {"sum": np.abs(matrix).sum(dtype=float)}}


def numpy():
    """Only the product is timed, and NumPy finds that it is symmetric."""
    reservoir, result = filled()
    x = reservoir.history.astype(np.float32)
    x = (x - x.mean(axis=0)) / np.float32(np.sqrt(999))
    with stopwatch(result):
        matrix = x.T @ x
    return result | {"checks": {"sum": np.abs(matrix).sum(dtype=float)}}


if __name__ == "__main__":
    main(globals())
