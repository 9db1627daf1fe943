"""Arithmetic fails, because each lag's association is marginal.

A marginal association links the answer to one earlier symbol, whatever the others were. The network learns
every line of "a + b = answer" (mod 5) with K = 4 lags, so both operands are in reach. But each operand goes
with each answer equally often, so no matrix can prefer one. In the control the answer depends on one operand
alone, and is learned perfectly.
"""

import numpy as np
import pandas as pd

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.report import BLUE, Claim, Outcome, panels, plot_lags
from reverie_brian.tasks import last_symbol_accuracy, learn, symbol_tasks

TASKS = {
    "(a + b) mod 5": symbol_tasks.arithmetic(),
    "(a + 1) mod 5": symbol_tasks.arithmetic(lambda a, b: a + 1),
}


def run(target: str, seed: int, *, epochs: int = 20) -> Outcome:
    figure, (*maps, bars) = panels(3, height=2.2)
    rows, weights = [], []
    for name, task in TASKS.items():
        net = learn(rb.LagNetwork(7, 4, connection_decay=0, target=target), task.epochs(epochs, seed))
        rows.append((name, last_symbol_accuracy(net, task.trials, task.n_answers)))
        weights.append(net.lag_connections[3, :5, :5])  # lag 4 reaches from a to the answer
    table = pd.DataFrame(rows, columns=["answer", "accuracy"])
    claims = [
        Claim.close("Addition stays at chance", table["accuracy"][0], task.chance, 1e-12),
        Claim.close("The weights from a to the answer are flat", np.ptp(weights[0]), 0, 1e-12),
        Claim.same("An answer that depends on a alone is learned", table["accuracy"][1], 1),
    ]

    plot_lags(maps, np.array(weights), range(5))
    for ax, name in zip(maps, TASKS, strict=True):
        ax.set(title=f"Lag 4, {name}", xlabel="Operand a", ylabel="Answer")
    bars.bar(table["answer"].str.removesuffix(" mod 5"), table["accuracy"], 0.6, color=BLUE)
    bars.axhline(task.chance, color="black", linestyle="--", linewidth=0.8, label="Chance")
    bars.set(ylabel="Accuracy", xlabel="Answer, mod 5")
    bars.legend(loc="upper left", borderaxespad=0)
    cells = pd.MultiIndex.from_product([list(TASKS), range(5), range(5)], names=["answer", "post", "pre"])
    table = pd.concat([table, pd.Series(np.ravel(weights), cells).reset_index(name="weight")])
    return Outcome(claims, figure, table, {"epochs": epochs, **net.parameters})


if __name__ == "__main__":
    run_as_script(__file__)
