"""Adaptive depth finds a planted lag that it was not told, and shrinks again when the lag does.

A network's depth K is the number of lags that it keeps. Random cues are followed by their echoes, at a lag
that is drawn between 5 and 8, and later at lag 2. The network starts at K = 3, tries deeper lags in turn, and
keeps the deepest whose weights move consistently. The control keeps K = 3, and so misses the far echo.
"""

import numpy as np
import pandas as pd

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.report import BLUE, SKY, Claim, Outcome, panels, plot_bars
from reverie_brian.tasks import hits, one_hot, symbol_tasks

TESTED = 500  # ticks at the end of each phase, on which nothing is learned
WARM_UP = 10  # of those ticks, whose predictions lack a history and are not scored
SCORED = TESTED - WARM_UP - 1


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
    """Each lag lasts `blocks` of `block` ticks, and `reliability` is the share of true echoes."""
    rng = np.random.default_rng(seed)
    planted = [int(rng.integers(5, 9)), 2]
    mapping = rng.permutation(n)  # each cue's echo
    adaptive, fixed = (rb.LagNetwork(2 * n, 3, target=target) for _ in range(2))
    courses, rows, claims = [], [], []
    for phase, lag in enumerate(planted):
        cues = rng.integers(n, size=block * blocks + TESTED)
        echo = symbol_tasks.echo(cues, lag, mapping, reliability, rng)
        inputs = np.hstack([one_hot(cues, n), one_hot(echo, n)])
        adaptive, course = rb.adapt_depth(adaptive, inputs[:-TESTED], max_lags=max_lags, block=block)
        fixed.run(inputs[:-TESTED])
        courses.append(course.assign(tick=course["tick"] + phase * block * blocks, planted=lag))
        for name, net in (("Adaptive", adaptive), ("Fixed K = 3", fixed)):
            predicted = net.predict(inputs[-TESTED:])[WARM_UP:-1, n:]  # at the echoes' cells
            answers = mapping[np.roll(cues, lag)][-SCORED:]
            rows.append((f"Lag {lag}", name, hits(predicted, answers).mean()))
        claims.append(Claim.close(f"K ends at the planted lag, {lag}", adaptive.stdp_lags, lag, 0))
    course = pd.concat(courses)
    scores = pd.DataFrame(rows, columns=["echo", "network", "accuracy"])
    accuracy = scores.set_index(["network", "echo"])["accuracy"]
    noise = 3 * np.sqrt(1 / 6 * 5 / 6 / SCORED)  # three SDs of the accuracy of guesses among six
    claims += [
        Claim.above("The adaptive network predicts both echoes", accuracy["Adaptive"], 0.95),
        Claim.close(
            "A fixed K = 3 is at chance on the far one",
            accuracy["Fixed K = 3", f"Lag {planted[0]}"],
            1 / n,
            noise,
        ),
    ]

    figure, (depths, bars) = panels(2, width_ratios=[3, 2])
    edges = np.append(0, course["tick"]) / 1000
    depths.stairs(course["tried"], edges, color=SKY, alpha=0.35, fill=True, label="On trial")
    depths.stairs(course["planted"], edges, baseline=None, color="black", linestyle="--", label="Planted")
    depths.plot(edges[1:], course["kept"], "o", color=BLUE, label="Kept")
    depths.set(xlabel="Ticks (thousands)", ylabel="Lags, K")
    depths.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0.2)
    plot_bars(bars, scores, "echo", "network", "accuracy")
    bars.axhline(1 / n, color="black", linestyle="--", linewidth=0.8)
    bars.set(ylabel="Accuracy (dashed: chance)", xlabel="Planted echo")
    return Outcome(
        claims,
        figure,
        pd.concat([course, scores]),
        {"planted": planted, "block": block, "max_lags": max_lags},
    )


if __name__ == "__main__":
    run_as_script(__file__)
