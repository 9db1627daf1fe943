"""Rates and decays for each lag help when they suit the data, and hurt when they do not.

Random cues are echoed, unreliably, at one lag. Rates that halve with each lag cut the noise when the echo
is at lag 1, and lose the signal when it is at lag 4. In the second task a weak echo at lag 1 never changes,
and a sure one at lag 3 has just changed. One decay for all lags serves only one of the two.
There each lag's rate equals its decay, which gives every lag the same weight in the end.
"""

import numpy as np
import pandas as pd

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.report import Claim, Outcome, panels, plot_bars
from reverie_brian.tasks import hits, one_hot, symbol_tasks

RATES = {"Equal": [1, 1, 1, 1], "Halving": [1, 1 / 2, 1 / 4, 1 / 8]}
DECAYS = {"All slow": [0.0002] * 3, "All fast": [0.01] * 3, "Fast at lag 3": [0.0002, 0.0002, 0.01]}


def inputs(n: int, *streams: np.ndarray) -> np.ndarray:
    return np.hstack([one_hot(stream, n) for stream in streams])


def recalled(net: rb.LagNetwork, echoes: dict[int, np.ndarray], rng: np.random.Generator) -> list[float]:
    """For each echo (a lag and its mapping), how often fresh cues alone predict it."""
    n = net.n_cells // (1 + len(echoes))
    cues = rng.integers(n, size=500)
    predictions = net.predict(one_hot(cues, net.n_cells))[10:-1].reshape(-1, 1 + len(echoes), n)
    return [
        hits(predictions[:, k], mapping[np.roll(cues, lag)][11:]).mean()
        for k, (lag, mapping) in enumerate(echoes.items(), 1)
    ]


def trained(net: rb.LagNetwork, stream: np.ndarray) -> rb.LagNetwork:
    net.lag_connections = np.zeros_like(net.lag_connections)
    net.run(stream)
    return net


def run(target: str, seed: int, *, n: int = 6, repeats: int = 12) -> Outcome:
    rng, rows = np.random.default_rng(seed), []
    by_rate = {
        name: rb.LagNetwork(2 * n, 4, stdp_learning_rate=r, connection_decay=0, target=target)
        for name, r in RATES.items()
    }
    by_decay = {
        name: rb.LagNetwork(3 * n, 3, stdp_learning_rate=d, connection_decay=d, target=target)
        for name, d in DECAYS.items()
    }
    for _ in range(repeats):
        cues, (old, new, steady) = rng.integers(n, size=20_000), (rng.permutation(n) for _ in range(3))
        for lag in (1, 4):
            stream = inputs(n, cues, symbol_tasks.echo(cues, lag, steady, 0.4, rng))[:300]
            for name, net in by_rate.items():
                rows.append(
                    ("rates", f"Echo at lag {lag}", name, *recalled(trained(net, stream), {lag: steady}, rng))
                )
        changing = np.where(
            np.arange(len(cues)) < len(cues) - 400, old[np.roll(cues, 3)], new[np.roll(cues, 3)]
        )
        stream = inputs(n, cues, symbol_tasks.echo(cues, 1, steady, 0.3, rng), changing)
        for name, net in by_decay.items():
            scores = recalled(trained(net, stream), {1: steady, 3: new}, rng)
            rows += [
                ("decays", "Weak and steady", name, scores[0]),
                ("decays", "Just changed", name, scores[1]),
            ]
    table = pd.DataFrame(rows, columns=["varied", "echo", "setting", "accuracy"])

    mean = table.groupby(["echo", "setting"])["accuracy"].mean()
    both = table[table["varied"] == "decays"].groupby("setting")["accuracy"].mean()
    claims = [
        Claim.above(
            "Halving rates beat equal ones at lag 1",
            mean["Echo at lag 1", "Halving"],
            mean["Echo at lag 1", "Equal"],
        ),
        Claim.below(
            "They fall behind at lag 4", mean["Echo at lag 4", "Halving"], mean["Echo at lag 4", "Equal"]
        ),
        Claim.above(
            "A decay for each lag beats either single one, over both echoes",
            both["Fast at lag 3"],
            both[["All slow", "All fast"]].max(),
        ),
    ]

    figure, axes = panels(2, sharey=True)
    for ax, (_, rows_shown) in zip(axes, table.groupby("varied", sort=False), strict=True):
        plot_bars(ax, rows_shown, "echo", "setting", "accuracy").axhline(
            1 / n, color="black", linestyle="--", linewidth=0.8
        )
    axes[0].set(ylabel="Accuracy (dashed: chance)", xlabel="Rates for each lag")
    axes[1].set(xlabel="Decays for each lag")
    return Outcome(claims, figure, table, {"rates": RATES, "decays": DECAYS, "repeats": repeats})


if __name__ == "__main__":
    run_as_script(__file__)
