"""Dreaming replays a learned sequence, and with K > 1 it gets past a shared symbol.

To dream, the network gets one symbol as a cue, and then runs on its own predictions. It has learned two
sequences that cross at X: A B C X D E F and G H I X J K L. With one lag (K = 1) it cannot know at X which
sequence it is in. With three, it still sees the symbols before X.
"""

import numpy as np
import pandas as pd

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.report import ORANGE, Claim, Outcome, panels
from reverie_brian.tasks import hits, learn, one_hot

SEQUENCES = ["ABCXDEF", "GHIXJKL"]
SYMBOLS = "ABCDEFXGHIJKL"


def run(target: str, seed: int, *, rounds: int = 50) -> Outcome:
    sequences = np.array([[SYMBOLS.index(symbol) for symbol in sequence] for sequence in SEQUENCES])
    figure, axes = panels(2, height=2.7, sharey=True)
    scores = {}  # for each depth, the accuracy at each tick after the cue
    tables = []
    for ax, depth in zip(axes, (1, 3), strict=True):
        net = rb.LagNetwork(len(SYMBOLS), depth, connection_decay=0, target=target)
        learn(net, sequences.tolist() * rounds)
        dreams = np.array([net.dream(one_hot(sequence[:1], net.n_cells), 6) for sequence in sequences])
        scores[depth] = hits(dreams, sequences[:, 1:]).mean(axis=0)

        shown = np.maximum(dreams[0], 0) / dreams[0].max(axis=1, keepdims=True)
        image = ax.imshow(
            shown.T, cmap="Blues", vmin=0, vmax=1, aspect="auto", extent=(0.5, 6.5, len(SYMBOLS) - 0.5, -0.5)
        )
        ax.plot(range(1, 7), sequences[0, 1:], "o", color=ORANGE, label="The sequence that A begins")
        ax.set_yticks(range(len(SYMBOLS)), list(SYMBOLS))
        ax.set(title=f"K = {depth}", xlabel="Ticks after the cue A")
        tables.append(pd.DataFrame(shown, columns=list(SYMBOLS)).assign(tick=range(1, 7), lags=depth))
    axes[0].set(ylabel="Symbol")
    axes[0].legend(loc="lower left", handletextpad=0)
    figure.colorbar(image, ax=axes, label="Prediction, relative to the tick's largest")

    claims = [
        Claim.same("K = 1 replays both sequences as far as X", scores[1][:3], 1),
        Claim.close("K = 1 is at chance between the two after X", scores[1][3:], 0.5, 0),
        Claim.same("K = 3 replays both sequences to the end", scores[3], 1),
    ]
    return Outcome(
        claims, figure, pd.concat(tables), {"sequences": SEQUENCES, "rounds": rounds, "gain": net.gain}
    )


if __name__ == "__main__":
    run_as_script(__file__)
