"""There are K matrices, and each holds the pairs at its own lag.

A network with K = 3 lags sees A B C A B C …, one symbol in each tick. Its matrix for lag 1 then holds A→B,
and that for lag 2 holds A→C. The rule is antisymmetric: what it adds to A→B it takes from B→A. So lag 3 stays
empty, because there each symbol meets itself. For the same reason A B A B … cancels.
"""

import numpy as np
import pandas as pd

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.report import Claim, Outcome, panels, plot_lags
from reverie_brian.tasks import one_hot

A, B, C = range(3)


def run(target: str, seed: int, *, rounds: int = 10) -> Outcome:
    net = rb.LagNetwork(3, 3, connection_decay=0, target=target)
    net.run(one_hot([A, B, C] * rounds, 3))
    w = net.lag_connections  # as [lag − 1, later symbol, earlier symbol]
    step = np.sum(net.stdp_learning_rate) / net.stdp_lags  # each lag gets an equal share of the total
    alternating = rb.LagNetwork(2, 3, connection_decay=0, target=target)
    alternating.run(one_hot([A, B] * rounds + [A], 2))
    shape = rb.LagNetwork(5, 4, target=target).lag_connections.shape
    claims = [
        Claim.same("lag_connections has shape (K, n, n)", shape, (4, 5, 5)),
        Claim.close("Lag 1 holds A→B, one step for each round", w[0, B, A], rounds * step, 1e-12),
        Claim.close("Lag 2 holds A→C, one step for each round", w[1, C, A], rounds * step, 1e-12),
        Claim.close("Each reverse weight is the negative", w, -w.transpose(0, 2, 1), 1e-12),
        Claim.close("Lag 3 is empty, because a repeat is never learned", w[2], 0, 1e-12),
        Claim.close("An unbroken A B A B … A cancels", alternating.lag_connections, 0, 1e-12),
    ]

    figure, axes = panels(3, height=2.2)
    plot_lags(axes, w, "ABC")
    cells = pd.MultiIndex.from_product([[1, 2, 3], list("ABC"), list("ABC")], names=["lag", "post", "pre"])
    return Outcome(claims, figure, pd.Series(w.ravel(), cells).reset_index(name="weight"), net.parameters)


if __name__ == "__main__":
    run_as_script(__file__)
