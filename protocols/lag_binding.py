"""Coincidence cells learn the addition table and delayed XOR, but only the lines that they have seen.

The plain multi-lag rule cannot learn an answer that depends on two symbols together. Binding adds coincidence
cells, each of which is active when two inputs both are: one symbol at one lag, and another at another. The
network gets a cell for every such pair, or for a random sample that is chosen with no knowledge of the task.
On lines held out of training it is no better than chance: remembering a table is not arithmetic.
"""

import numpy as np
import pandas as pd
from matplotlib.container import BarContainer

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.report import ORANGE, Claim, Outcome, panels, plot_bars
from reverie_brian.tasks import last_symbol_accuracy, learn, symbol_tasks

SAMPLES = [25, 75, 150, 250, 378]  # numbers of random coincidence cells
ALL_PAIRS = np.inf
TASKS = {"Addition mod 5": symbol_tasks.arithmetic(), "Delayed XOR": symbol_tasks.delayed_xor()}


def run(target: str, seed: int, *, epochs: int = 20, repeats: int = 3) -> Outcome:
    def accuracy(task: symbol_tasks.SymbolTask, cells: float, held_out: list[list[int]], seed: int) -> float:
        """On the lines that are held out of training, or on all lines if none is."""
        net = rb.LagNetwork(
            task.n_symbols, 4, coincidence_cells=cells, connection_decay=0, seed=seed, target=target
        )
        learn(net, [trial for trial in task.epochs(epochs, seed) if trial not in held_out])
        return last_symbol_accuracy(net, held_out or task.trials, task.n_answers)

    rows, claims = [], []
    for name, task in TASKS.items():
        folds = np.array_split(np.random.default_rng(seed).permutation(task.trials), min(5, len(task.trials)))
        plain = accuracy(task, 0, [], seed)
        binding = accuracy(task, ALL_PAIRS, [], seed)
        unseen = float(np.mean([accuracy(task, ALL_PAIRS, fold.tolist(), seed) for fold in folds]))
        rows += [(name, "Plain", plain), (name, "Binding", binding), (name, "Binding, unseen", unseen)]
        claims += [
            Claim.close(f"{name}: the plain rule is at chance", plain, task.chance, 1e-12),
            Claim.above(f"{name}: with all pairs it is learned", binding, 0.95),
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
        if isinstance(container, BarContainer):
            bars.bar_label(container, fmt="%.2f", fontsize=6, padding=1)
    chances = [task.chance for task in TASKS.values()]
    bars.hlines(chances, [-0.45, 0.55], [0.45, 1.45], "black", "dashed", linewidth=0.8)
    curve.plot(sampled.groupby("coincidence_cells")["accuracy"].mean(), color=ORANGE)
    curve.plot(sampled["coincidence_cells"], sampled["accuracy"], ".", color="black")
    curve.axhline(addition.chance, color="black", linestyle="--", linewidth=0.8)
    curve.set(title="Addition mod 5", xlabel="Random coincidence cells, of 378 possible", ylim=(0, 1.08))
    return Outcome(claims, figure, pd.concat([scores, sampled]), {"epochs": epochs, "stdp_lags": 4})


if __name__ == "__main__":
    run_as_script(__file__)
