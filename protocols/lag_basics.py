"""Association, direction, decay and the activation cap all hold at K = 3.

A network with K = 3 lags should keep four behaviours of a network with one. Cells that are active together
become linked both ways. A cell that comes just before another gains a weight towards it. Weights fade in
silence, and activations stop at a cap. Each behaviour is checked against its closed form.

The original specification, the design document that this model comes from, asks that 73 earlier tests pass at
K = 3. Those tests are not available, so these four checks, of the behaviours that it names, take their place.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.report import BLUE, GREY, Claim, Outcome, panels

ROUNDS = np.arange(1, 31)


class Curve(NamedTuple):
    x: np.ndarray
    measured: np.ndarray
    theory: np.ndarray
    xlabel: str
    ylabel: str


def run(target: str, seed: int) -> Outcome:
    # Cells 0 and 1 fire together; then 2 fires just before 3. Each pair is its own trial.
    net = rb.LagNetwork(4, connection_decay=0, target=target)
    rows = []
    for _ in ROUNDS:
        net.run([[1, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]], starts=[True, True, False])
        w = net.connections
        rows.append((w[1, 0], w[0, 1], w[3, 2], w[2, 3]))
    one_way, other_way, forward, backward = np.transpose(rows)
    step = np.sum(net.stdp_learning_rate) / net.stdp_lags  # each lag gets an equal share of the total

    fading = net.replace(connection_decay=0.001)
    ticks = np.arange(100, 3001, 100)
    remaining = []
    for _ in ticks:
        fading.run(np.zeros((100, 4)))
        remaining.append(fading.connections[3, 2] / forward[-1])

    drive = np.linspace(-1, 4, 26)
    capped = rb.LagNetwork(len(drive), baseline=0.25, target=target).excite(drive)

    curves = {
        "Association": Curve(
            ROUNDS, one_way, net.hebbian_rate * ROUNDS, "Times active together", "Weight, either way"
        ),
        "Direction": Curve(ROUNDS, forward, step * ROUNDS, "Times A precedes B", "Weight from A to B"),
        "Decay": Curve(ticks, np.array(remaining), 0.999**ticks, "Silent ticks", "Fraction left"),
        "Cap": Curve(drive, capped, np.clip(0.25 + drive, 0, 2.5), "Input", "Activation"),
    }
    claims = [
        Claim.close(f"{name} follows its closed form", curve.measured, curve.theory, 1e-9)
        for name, curve in curves.items()
    ]
    claims += [
        Claim.close("Association is symmetric", one_way, other_way, 1e-12),
        Claim.close(
            "The weight from B to A falls as much as that from A to B rises", backward, -forward, 1e-12
        ),
    ]

    figure, axes = panels(4, height=1.9)
    tables = []
    for ax, (name, curve) in zip(axes, curves.items(), strict=True):
        ax.plot(curve.x, curve.theory, color=GREY, label="Closed form")
        ax.plot(curve.x[::2], curve.measured[::2], "o", color=BLUE, markersize=2.5, label="K = 3")
        ax.set(title=name, xlabel=curve.xlabel, ylabel=curve.ylabel)
        tables.append(
            pd.DataFrame({"behaviour": name, "x": curve.x, "y": curve.measured, "theory": curve.theory})
        )
    axes[2].legend(handlelength=1)
    return Outcome(claims, figure, pd.concat(tables), net.parameters)


if __name__ == "__main__":
    run_as_script(__file__)
