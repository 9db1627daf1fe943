"""Rates and decays for each lag help when they suit the data, and hurt when they do not.

In the first task, random cues are followed by unreliable echoes at one lag. Learning rates that halve with
each lag cut the noise when the echo is at lag 1, and lose the signal when it is at lag 4.

In the second task a weak echo at lag 1 never changes, and a sure one at lag 3 has just changed. The first
needs weights that decay slowly, and the second weights that decay fast, so one decay for all lags serves only
one of them. Here each lag's rate equals its decay, which gives every lag the same weight in the end.
"""

import numpy as np
import pandas as pd

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.report import Claim, Outcome, panels, plot_bars
from reverie_brian.tasks import hits, one_hot, symbol_tasks

RATES = {"Equal": [1, 1, 1, 1], "Halving": [1, 1 / 2, 1 / 4, 1 / 8]}
DECAYS = {"All slow": [0.0002] * 3, "All fast": [0.01] * 3, "Fast at lag 3": [0.0002, 0.0002, 0.01]}
TICKS = 20_000
SHORT_TRAINING = 300  # ticks, in the first task
SINCE_CHANGE = 400  # ticks, in the second
WARM_UP = 10  # ticks of a test whose predictions lack a history, and are not scored


def inputs(n: int, *streams: np.ndarray) -> np.ndarray:
    """Each stream of symbols drives `n` cells of its own."""
    return np.hstack([one_hot(stream, n) for stream in streams])


def recalled(net: rb.LagNetwork, echoes: dict[int, np.ndarray], rng: np.random.Generator) -> list[float]:
    """For each echo (a lag and its mapping), how often fresh cues alone predict it."""
    n = net.n_cells // (1 + len(echoes))
    cues = rng.integers(n, size=500)
    predictions = net.predict(one_hot(cues, net.n_cells))[WARM_UP:-1].reshape(-1, 1 + len(echoes), n)
    return [
        hits(predictions[:, k], mapping[np.roll(cues, lag)][WARM_UP + 1 :]).mean()
        for k, (lag, mapping) in enumerate(echoes.items(), 1)
    ]


def trained(net: rb.LagNetwork, stream: np.ndarray) -> rb.LagNetwork:
    net.lag_connections = np.zeros_like(net.lag_connections)
    net.run(stream)
    return net


def run(target: str, seed: int, *, n: int = 6, repeats: int = 12) -> Outcome:
    rng = np.random.default_rng(seed)
    by_rate = {
        name: rb.LagNetwork(2 * n, 4, stdp_learning_rate=rates, connection_decay=0, target=target)
        for name, rates in RATES.items()
    }
    by_decay = {
        name: rb.LagNetwork(3 * n, 3, stdp_learning_rate=decays, connection_decay=decays, target=target)
        for name, decays in DECAYS.items()
    }
    rows = []
    for _ in range(repeats):
        cues = rng.integers(n, size=TICKS)
        old, new, steady = (rng.permutation(n) for _ in range(3))  # mappings from a cue to its echo
        for lag in (1, 4):
            stream = inputs(n, cues, symbol_tasks.echo(cues, lag, steady, 0.4, rng))[:SHORT_TRAINING]
            for name, net in by_rate.items():
                (score,) = recalled(trained(net, stream), {lag: steady}, rng)
                rows.append(("rates", f"Echo at lag {lag}", name, score))

        is_before_change = np.arange(TICKS) < TICKS - SINCE_CHANGE
        changing = np.where(is_before_change, old[np.roll(cues, 3)], new[np.roll(cues, 3)])
        stream = inputs(n, cues, symbol_tasks.echo(cues, 1, steady, 0.3, rng), changing)
        for name, net in by_decay.items():
            of_steady, of_changed = recalled(trained(net, stream), {1: steady, 3: new}, rng)
            rows.append(("decays", "Weak and steady", name, of_steady))
            rows.append(("decays", "Just changed", name, of_changed))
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
        plot_bars(ax, rows_shown, "echo", "setting", "accuracy")
        ax.axhline(1 / n, color="black", linestyle="--", linewidth=0.8)
    axes[0].set(ylabel="Accuracy (dashed: chance)", xlabel="Rates for each lag")
    axes[1].set(xlabel="Decays for each lag")
    return Outcome(claims, figure, table, {"rates": RATES, "decays": DECAYS, "repeats": repeats})


if __name__ == "__main__":
    run_as_script(__file__)
