"""Association, direction, decay and the activation cap all hold at K = 3.

The source asks that its 73 earlier tests pass at K = 3. Those tests are not available, so this protocol
checks the four behaviours that the source names, each against its closed form.
"""

import numpy as np
import pandas as pd

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.report import BLUE, GREY, Claim, Outcome, panels

ROUNDS = np.arange(1, 31)


def run(target: str, seed: int) -> Outcome:
    # Cells 0 and 1 fire together; then 2 fires just before 3. Each pair is its own trial.
    net, rows = rb.LagNetwork(4, connection_decay=0, target=target), []
    for _ in ROUNDS:
        net.run([[1, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]], starts=[True, True, False])
        rows.append(net.connections[[1, 0, 3, 2], [0, 1, 2, 3]])
    one_way, other_way, forward, backward = np.transpose(rows)
    step = net.stdp_learning_rate / net.stdp_lags

    fading, ticks, left = net.replace(connection_decay=0.001), np.arange(100, 3001, 100), []
    for _ in ticks:
        fading.run(np.zeros((100, 4)))
        left.append(fading.connections[3, 2] / forward[-1])

    drive = np.linspace(-1, 4, 26)
    capped = rb.LagNetwork(len(drive), baseline=0.25, target=target).excite(drive)
    curves = {
        "Association": (
            ROUNDS,
            one_way,
            net.hebbian_rate * ROUNDS,
            "Times active together",
            "Weight, either way",
        ),
        "Direction": (ROUNDS, forward, step * ROUNDS, "Times A precedes B", "Weight from A to B"),
        "Decay": (ticks, left, 0.999**ticks, "Silent ticks", "Fraction left"),
        "Cap": (drive, capped, np.clip(0.25 + drive, 0, 2.5), "Input", "Activation"),
    }
    claims = [
        Claim.close(f"{name} follows its closed form", y, theory, 1e-9)
        for name, (_, y, theory, *_) in curves.items()
    ]
    claims.append(Claim.close("Association is symmetric", one_way, other_way, 1e-12))
    claims.append(
        Claim.close(
            "The weight from B to A falls as much as that from A to B rises", backward, -forward, 1e-12
        )
    )

    figure, axes = panels(4, height=1.9)
    tables = []
    for ax, (name, (x, y, theory, xlabel, ylabel)) in zip(axes, curves.items(), strict=True):
        ax.plot(x, theory, color=GREY, label="Closed form")
        ax.plot(x[::2], y[::2], "o", color=BLUE, markersize=2.5, label="K = 3")
        ax.set(title=name, xlabel=xlabel, ylabel=ylabel)
        tables.append(pd.DataFrame({"behaviour": name, "x": x, "y": y, "theory": theory}))
    axes[2].legend(handlelength=1)
    return Outcome(claims, figure, pd.concat(tables), net.parameters)


if __name__ == "__main__":
    run_as_script(__file__)
