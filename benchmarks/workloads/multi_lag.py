"""Workload C: the lag network at K = 3, learning and predicting on every tick. Times are for one tick."""

import numpy as np
from common import main, stopwatch

K, RATE, DECAY, HEBBIAN = 3, 0.01, 0.001, 0.001
CASES = {
    "small": (32, 1.0, 20_000),
    "dense": (1024, 1.0, 100),
    "sparse": (1024, 0.02, 200),
    "single": (32, 1.0, 5000),
}


def inputs(case):
    n, active, ticks = CASES[case]
    rng = np.random.default_rng(0)
    return rng.random((ticks, n)) * (rng.random((ticks, n)) < active)


def finish(result, u, weights, prediction):
    return {
        "seconds": result["seconds"] / len(u),
        "checks": {"weights": np.abs(weights).sum(), "p": np.abs(prediction).sum()},
    }


def product(case):
    import reverie_brian as rb

    u, result = inputs(case), {}
    net = rb.LagNetwork(u.shape[1], K, target="cpp")
    with stopwatch(result):
        if case == "single":
            for row in u:
                net.excite(row)
        else:
            net.run(u)
    return finish(result, u, net.lag_connections, net.prediction)


def numpy(case):
    u, result = inputs(case), {}
    n = u.shape[1]
    w, past = np.zeros((K, n, n)), np.zeros((K, n))
    with stopwatch(result):
        for row in u:
            a = np.clip(row, 0, 2)
            w *= 1 - DECAY
            for k in range(K):
                w[k] += np.outer(RATE * a, past[k])
                w[k] -= np.outer(past[k], RATE * a)
            w[0] += np.outer(HEBBIAN * a, a)
            np.fill_diagonal(w[0], 0)
            past[1:], past[0] = past[:-1], a
            p = sum(w[k] @ past[k] for k in range(K))
    return finish(result, u, w, p)


if __name__ == "__main__":
    main(globals())
