"""Growth and propagation rise K-fold unless the rate is divided by K, and feedback runs away to the cap.

A network with K lags learns a cycle of 32 symbols. Growth is the summed size of its weights, and propagation
is the strength of its prediction. The original specification, the design document that this model comes from,
expects both to rise about K-fold if each lag learns at the full rate. That holds only while the network does
not learn from its own predictions. With such feedback they rise faster, and only the cap stops the
activations. This is why `encoding_gain`, which sets that feedback, is 0 by default.
"""

import numpy as np
import pandas as pd

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.report import BLUE, GREEN, GREY, Claim, Outcome, panels

DEPTHS = np.array([1, 2, 3, 4, 6])
FEEDBACK, EQUAL, DIVIDED = "Equal rates, with feedback", "Equal rates", "Divided by K"
CASES = (FEEDBACK, EQUAL, DIVIDED)
FEEDBACK_GAIN = 0.5


def run(
    target: str, seed: int, *, n_cells: int = 32, rate: float = 0.01, rounds: int = 10, long: int = 100
) -> Outcome:
    """Growth is measured after `rounds` of the cycle, and the runaway is followed for `long` rounds."""
    cycle = np.eye(n_cells)
    rows = []
    for depth in DEPTHS.tolist():
        for case in CASES:
            rates = rate if case == DIVIDED else [rate] * depth  # a single number is shared among the lags
            net = rb.LagNetwork(n_cells, depth, stdp_learning_rate=rates, connection_decay=0, target=target)
            if case == FEEDBACK:
                net = net.replace(encoding_gain=FEEDBACK_GAIN)
            net.run(np.tile(cycle, (rounds, 1)))
            growth = np.abs(net.lag_connections).sum()
            propagation = net.predict(cycle)[-2].max()
            rows.append((case, depth, growth, propagation))
    table = pd.DataFrame(rows, columns=["case", "K", "growth", "propagation"])
    courses = {}
    for gain in (FEEDBACK_GAIN, 0):
        net = rb.LagNetwork(n_cells, connection_decay=0, encoding_gain=gain, target=target)
        courses[gain] = net.run(np.tile(cycle, (long, 1))).reshape(long, -1).max(axis=1)

    figure, axes = panels(3)
    claims = []
    for ax, measure in zip(axes, ("growth", "propagation"), strict=False):
        table[measure] /= table.groupby("case")[measure].transform("first")
        feedback, equal, divided = (table[measure][table["case"] == case].to_numpy() for case in CASES)
        edge = DEPTHS.max() / (n_cells * rounds)  # the first K ticks have no history
        claims += [
            Claim.close(f"Equal rates: {measure} is K-fold", equal / DEPTHS, 1, edge),
            Claim.close(f"Divided by K: {measure} is level", divided, 1, edge),
            Claim.above(f"With feedback: {measure} is more than K-fold", (feedback / DEPTHS)[1:], 1 + edge),
        ]
        ax.plot(DEPTHS, DEPTHS, color=GREY, linewidth=0.8, label="K-fold")
        for case, values, marker in zip(CASES, (feedback, equal, divided), "^os", strict=True):
            ax.plot(DEPTHS, values, marker, label=case)
        ax.set(
            xlabel="Lags, K", ylabel=f"{measure.capitalize()}, relative to K = 1", xticks=DEPTHS, ylim=(0, 13)
        )
    axes[0].legend(loc="upper left", handletextpad=0.3, handlelength=1.2, borderaxespad=0)
    claims += [
        Claim.close(
            "With feedback the activations run away, and stop at the cap",
            [courses[FEEDBACK_GAIN].max(), courses[FEEDBACK_GAIN][-1]],
            2,
            0,
        ),
        Claim.same("Without it they stay at the input", courses[0], 1),
    ]
    for (gain, course), colour in zip(courses.items(), (BLUE, GREEN), strict=True):
        axes[2].plot(np.arange(1, long + 1), course, color=colour, label=f"encoding_gain = {gain}")
    axes[2].axhline(2, color=GREY, linestyle="--", linewidth=0.8, label="Cap")
    axes[2].set(xlabel="Rounds of the cycle", ylabel="Largest activation", ylim=(0, 2.2))
    axes[2].legend(loc="lower right")
    runaway = [
        pd.DataFrame({"case": f"encoding_gain = {gain}", "round": range(1, long + 1), "activation": course})
        for gain, course in courses.items()
    ]
    return Outcome(
        claims, figure, pd.concat([table, *runaway]), {"n_cells": n_cells, "rate": rate, "rounds": rounds}
    )


if __name__ == "__main__":
    run_as_script(__file__)
