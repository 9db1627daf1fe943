"""Coincidence cells learn the addition table and delayed XOR, but only the lines that they have seen.

Each coincidence cell is active when two (symbol, lag) inputs both are. The pairs are all of them, or a
random sample, chosen with no knowledge of the task. On lines held out of training the network is no better
than chance: remembering a table is not arithmetic.
"""

import numpy as np
import pandas as pd

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.report import ORANGE, Claim, Outcome, panels, plot_bars
from reverie_brian.tasks import last_symbol_accuracy, learn, symbol_tasks

SAMPLES = [25, 75, 150, 250, 378]
TASKS = {"Addition mod 5": symbol_tasks.arithmetic(), "Delayed XOR": symbol_tasks.delayed_xor()}


def run(target: str, seed: int, *, epochs: int = 20, repeats: int = 3) -> Outcome:
    def accuracy(task: symbol_tasks.SymbolTask, cells: float, held_out: list[list[int]], seed: int) -> float:
        net = rb.LagNetwork(
            task.n_symbols, 4, coincidence_cells=cells, connection_decay=0, seed=seed, target=target
        )
        learn(net, [trial for trial in task.epochs(epochs, seed) if trial not in held_out])
        return last_symbol_accuracy(net, held_out or task.trials, task.n_answers)

    rows, claims = [], []
    for name, task in TASKS.items():
        folds = np.array_split(np.random.default_rng(seed).permutation(task.trials), min(5, len(task.trials)))
        plain, bound = (accuracy(task, cells, [], seed) for cells in (0, np.inf))
        unseen = float(np.mean([accuracy(task, np.inf, fold.tolist(), seed) for fold in folds]))
        rows += [(name, "Plain", plain), (name, "Binding", bound), (name, "Binding, unseen", unseen)]
        claims += [
            Claim.close(f"{name}: the plain rule is at chance", plain, task.chance, 1e-12),
            Claim.above(f"{name}: with all pairs it is learned", bound, 0.95),
            Claim.below(f"{name}: unseen lines are no better than chance", unseen, task.chance + 1e-12),
        ]
    scores = pd.DataFrame(rows, columns=["task", "network", "accuracy"])
    addition = TASKS["Addition mod 5"]
    sampled = pd.DataFrame(
        [
            (cells, accuracy(addition, cells, [], seed * repeats + k))
            for cells in SAMPLES
            for k in range(repeats)
        ],
        columns=["coincidence_cells", "accuracy"],
    )

    figure, (bars, curve) = panels(2, sharey=True)
    plot_bars(bars, scores, "task", "network", "accuracy").set(ylabel="Accuracy (dashed: chance)")
    for container in bars.containers:
        bars.bar_label(container, fmt="%.2f", fontsize=6, padding=1)  # type: ignore[arg-type]
    bars.hlines(
        [p.chance for p in TASKS.values()], [-0.45, 0.55], [0.45, 1.45], "black", "dashed", linewidth=0.8
    )
    curve.plot(sampled.groupby("coincidence_cells")["accuracy"].mean(), color=ORANGE)
    curve.plot(sampled["coincidence_cells"], sampled["accuracy"], ".", color="black")
    curve.axhline(addition.chance, color="black", linestyle="--", linewidth=0.8)
    curve.set(title="Addition mod 5", xlabel="Random coincidence cells, of 378 possible", ylim=(0, 1.08))
    return Outcome(claims, figure, pd.concat([scores, sampled]), {"epochs": epochs, "stdp_lags": 4})


if __name__ == "__main__":
    run_as_script(__file__)
