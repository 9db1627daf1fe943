"""A cue is learned exactly when it lies within K ticks of its answer.

One of four cues is followed by filler symbols and then by its own answer, one symbol in each tick. A network
with K lags looks K ticks back. If the cue lies further back than that, it sees only the filler, and is at
chance.
"""

import numpy as np
import pandas as pd

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.report import Claim, Outcome, panels
from reverie_brian.tasks import last_symbol_accuracy, learn, symbol_tasks

DEPTHS = [1, 2, 3, 4, 6]
DISTANCES = range(1, 9)
CELLS = 9  # four answers, four cues and the filler


def run(target: str, seed: int, *, epochs: int = 20) -> Outcome:
    rows = []
    for depth in DEPTHS:
        net = rb.LagNetwork(CELLS, depth, target=target)
        for distance in DISTANCES:
            task = symbol_tasks.delayed_cue(distance)
            net.lag_connections = np.zeros((depth, CELLS, CELLS))
            learn(net, task.epochs(epochs, seed))
            rows.append((depth, distance, last_symbol_accuracy(net, task.trials, task.n_answers)))
    table = pd.DataFrame(rows, columns=["K", "distance", "accuracy"])
    within = table["distance"] <= table["K"]
    claims = [
        Claim.same("Within K ticks every answer is anticipated", table["accuracy"][within], 1),
        Claim.close(
            "Beyond K ticks the network is at chance", table["accuracy"][~within], task.chance, 1e-12
        ),
    ]

    figure, (ax,) = panels(1)
    grid = table.pivot(index="K", columns="distance", values="accuracy")
    image = ax.imshow(grid, vmin=0, vmax=1, origin="lower", aspect="auto", cmap="Blues")
    figure.colorbar(image, label="Accuracy")
    for (row, column), accuracy in np.ndenumerate(grid.to_numpy()):
        ax.text(
            column, row, f"{accuracy:.2f}", ha="center", va="center", color="w" if accuracy > 0.6 else "k"
        )
    ax.set_xticks(range(len(DISTANCES)), list(map(str, DISTANCES)))
    ax.set_yticks(range(len(DEPTHS)), list(map(str, DEPTHS)))
    ax.set(xlabel="Distance from cue to answer (ticks)", ylabel="Lags, K")
    return Outcome(claims, figure, table, {"depths": DEPTHS, "epochs": epochs})


if __name__ == "__main__":
    run_as_script(__file__)
