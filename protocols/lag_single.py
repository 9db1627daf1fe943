"""With K = 1 the multi-lag rule is the single-lag rule.

With one lag, the network learns only which symbol comes next. Each A followed by B adds the learning rate to
the weight from A to B, which then decays, so the weight is a geometric series. A second check gives the same
graded random input to networks with K = 1 and K = 3 lags. The only matrix of the first must equal the
second's matrix for lag 1.
"""

import numpy as np
import pandas as pd

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.report import BLUE, GREY, Claim, Outcome, panels
from reverie_brian.tasks import one_hot

A, B, C = range(3)


def run(target: str, seed: int, *, rate: float = 0.03, decay: float = 0.01, rounds: int = 100) -> Outcome:
    net = rb.LagNetwork(3, 1, stdp_learning_rate=rate, connection_decay=decay, target=target)
    weights = []
    for _ in range(rounds):
        net.run(one_hot([C, A, B], 3))
        weights.append(net.connections[B, A])
    counts = np.arange(1, rounds + 1)
    kept = (1 - decay) ** 3  # the share of a weight that outlasts one round
    series = rate * (1 - kept**counts) / (1 - kept)

    inputs = np.random.default_rng(seed).random((500, 12))
    single, triple = (rb.LagNetwork(12, k, stdp_learning_rate=[rate] * k, target=target) for k in (1, 3))
    single.run(inputs)
    triple.run(inputs)
    claims = [
        Claim.close("The weight from A to B follows the geometric series", weights, series, 1e-12),
        Claim.close("K = 1 equals the first matrix of K = 3", single.connections, triple.connections, 1e-12),
    ]

    figure, (course, scatter) = panels(2)
    course.plot(counts, series, color=GREY, label="Closed form")
    course.plot(counts[::4], weights[::4], "o", color=BLUE, label="K = 1")
    course.set(xlabel="Repetitions of C A B", ylabel="Weight from A to B")
    course.legend()
    scatter.axline((0, 0), slope=1, color=GREY)
    scatter.plot(single.connections.ravel(), triple.connections.ravel(), "o", color=BLUE)
    scatter.set(xlabel="Weight at K = 1", ylabel="Weight at lag 1 of K = 3")
    table = pd.concat(
        [
            pd.DataFrame({"panel": "a", "x": counts, "y": weights, "theory": series}),
            pd.DataFrame({"panel": "b", "x": single.connections.ravel(), "y": triple.connections.ravel()}),
        ]
    )
    return Outcome(claims, figure, table, net.parameters)


if __name__ == "__main__":
    run_as_script(__file__)
