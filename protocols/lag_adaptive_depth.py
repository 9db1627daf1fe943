"""Adaptive depth finds a planted lag that it was not told, and shrinks again when the lag does.

Random cues are echoed at a lag drawn between 5 and 8, and later at lag 2. The network starts at K = 3, tries
deeper lags in turn, and keeps the deepest whose weights move consistently. A fixed K = 3 misses the far echo.
"""

import numpy as np
import pandas as pd

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.report import BLUE, SKY, Claim, Outcome, panels, plot_bars
from reverie_brian.tasks import hits, one_hot, symbol_tasks


def run(
    target: str,
    seed: int,
    *,
    n: int = 6,
    block: int = 4000,
    blocks: int = 6,
    max_lags: int = 12,
    reliability: float = 0.8,
) -> Outcome:
    rng = np.random.default_rng(seed)
    planted, mapping = [int(rng.integers(5, 9)), 2], rng.permutation(n)
    adaptive, fixed = (rb.LagNetwork(2 * n, 3, target=target) for _ in range(2))
    courses, rows, claims = [], [], []
    for phase, lag in enumerate(planted):
        cues = rng.integers(n, size=block * blocks + 500)
        echo = symbol_tasks.echo(cues, lag, mapping, reliability, rng)
        inputs = np.hstack([one_hot(cues, n), one_hot(echo, n)])
        adaptive, course = rb.adapt_depth(adaptive, inputs[:-500], max_lags=max_lags, block=block)
        fixed.run(inputs[:-500])
        courses.append(course.assign(tick=course["tick"] + phase * block * blocks, planted=lag))
        for name, net in (("Adaptive", adaptive), ("Fixed K = 3", fixed)):
            accuracy = hits(net.predict(inputs[-500:])[10:-1, n:], mapping[np.roll(cues, lag)][-489:]).mean()
            rows.append((f"Lag {lag}", name, accuracy))
        claims.append(Claim.close(f"K ends at the planted lag, {lag}", adaptive.stdp_lags, lag, 0))
    course, scores = pd.concat(courses), pd.DataFrame(rows, columns=["echo", "network", "accuracy"])
    claims += [
        Claim.above("The adaptive network predicts both echoes", scores["accuracy"][::2], 0.95),
        Claim.close(
            "A fixed K = 3 is at chance on the far one",
            scores["accuracy"][1],
            1 / n,
            3 * np.sqrt(5 / 36 / 489),
        ),
    ]

    figure, (depths, bars) = panels(2, width_ratios=[3, 2])
    edges = np.append(0, course["tick"]) / 1000
    depths.stairs(course["tried"], edges, color=SKY, alpha=0.35, fill=True, label="On trial")
    depths.stairs(course["planted"], edges, baseline=None, color="black", linestyle="--", label="Planted")
    depths.plot(edges[1:], course["kept"], "o", color=BLUE, label="Kept")
    depths.set(xlabel="Ticks (thousands)", ylabel="Lags, K")
    depths.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0.2)
    plot_bars(bars, scores, "echo", "network", "accuracy").axhline(
        1 / n, color="black", linestyle="--", linewidth=0.8
    )
    bars.set(ylabel="Accuracy (dashed: chance)", xlabel="Planted echo")
    return Outcome(
        claims,
        figure,
        pd.concat([course, scores]),
        {"planted": planted, "block": block, "max_lags": max_lags},
    )


if __name__ == "__main__":
    run_as_script(__file__)
