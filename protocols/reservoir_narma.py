"""On NARMA-10 the Hebbian readout learns nothing, and only the memory preset gains from its recurrence.

The error is the RMS error over the target's standard deviation, on held-out frames, for three seeds. The
Hebbian readout has no target, so its outputs get the best linear map that there is. The dashed line is a
linear model of the last 20 inputs. The preset was tuned on another draw of this same task.
"""

from typing import Any

import numpy as np
import pandas as pd

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.report import Claim, Outcome, panels, plot_bars
from reverie_brian.tasks import delay_line, narma10, nrmse

SLOW = True
N, TRAIN, TEST, REPEATS = 1024, 3000, 600, 3
DRAWS = 30  # for the claim on the linear model, whose error differs by 0.03 from one draw to the next
SETTINGS: dict[str, dict] = {"Defaults": {}, "Memory preset": {"preset": "memory"}}


def errors(u: np.ndarray, y: np.ndarray, **options: Any) -> dict[str, float]:
    ridge = rb.Reservoir(N, n_in=1, **options).fit(u[:TRAIN], y[:TRAIN])
    hold = ridge.ticks_per_frame
    inputs = ((u - u[:TRAIN].mean()) / u[:TRAIN].std()).repeat(hold)
    targets = np.full(len(inputs), np.nan)
    targets[hold - 1 : TRAIN * hold : hold] = y[:TRAIN]
    delta = rb.Reservoir(N, n_in=1, n_out=1, plasticity="delta", **options).run(inputs, targets=targets)
    hebbian = rb.Reservoir(N, n_in=1, n_out=4, plasticity="readout_only", **options).run(inputs)
    outputs = np.column_stack([hebbian.output[hold - 1 :: hold], np.ones(len(u))])
    mapped = outputs[TRAIN:] @ np.linalg.lstsq(outputs[TRAIN // 2 : TRAIN], y[TRAIN // 2 : TRAIN])[0]
    found = {
        "Hebbian": mapped,
        "Delta": delta.output[hold - 1 :: hold, 0][TRAIN:],
        "Ridge": ridge.predict(u[TRAIN:]),
    }
    return {readout: nrmse(predicted, y[TRAIN:]) for readout, predicted in found.items()}


def linear_error(seed: int) -> float:
    u, y = narma10(TRAIN + TEST, seed)
    taps = np.column_stack([delay_line(u), np.ones(len(u))])
    return nrmse(taps[TRAIN:] @ np.linalg.lstsq(taps[50:TRAIN], y[50:TRAIN])[0], y[TRAIN:])


def run(target: str, seed: int) -> Outcome:
    first, rows = seed * REPEATS, []
    many = [linear_error(own) for own in range(first, first + max(DRAWS, REPEATS))]
    linear = many[:REPEATS]  # the draws that the reservoirs get
    for own in range(first, first + REPEATS):
        u, y = narma10(TRAIN + TEST, own)
        for setting, parameters in SETTINGS.items():
            for wiring, control in (("Recurrent", {}), ("No recurrence", {"connection_probability": 0})):
                found = errors(u, y, seed=own, target=target, **parameters, **control)
                rows += [(setting, wiring, readout, own, error) for readout, error in found.items()]
    table = pd.DataFrame(rows, columns=["setting", "wiring", "readout", "seed", "nrmse"])
    mean = table.groupby(["setting", "wiring", "readout"])["nrmse"].mean()
    defaults, preset = mean["Defaults"], mean["Memory preset"]
    claims = [
        Claim.close("A linear delay line gets about 0.38", np.mean(many), 0.38, 0.05),
        Claim.above(
            "The Hebbian readout explains under a fifth of the variance", mean[:, :, "Hebbian"], np.sqrt(0.8)
        ),
        Claim.close(
            "At the defaults, recurrence changes nothing",
            defaults["Recurrent", "Ridge"],
            defaults["No recurrence", "Ridge"],
            0.03,
        ),
        Claim.below(
            "In the preset, recurrence helps the ridge readout",
            preset["Recurrent", "Ridge"],
            preset["No recurrence", "Ridge"],
        ),
        Claim.below("And the delta readout", preset["Recurrent", "Delta"], preset["No recurrence", "Delta"]),
    ]

    figure, axes = panels(2, sharey=True)
    for ax, (setting, shown) in zip(axes, table.groupby("setting", sort=False), strict=True):
        plot_bars(ax, shown, "readout", "wiring", "nrmse").set(xlabel=f"Readout ({str(setting).lower()})")
        ax.axhline(np.mean(linear), color="black", linestyle="--", linewidth=0.8)
    axes[0].set(ylabel="RMS error / SD")
    baseline = pd.DataFrame({"readout": "Linear delay line", "seed": table["seed"].unique(), "nrmse": linear})
    return Outcome(
        claims, figure, pd.concat([table, baseline]), {"n_neurons": N, "train": TRAIN, "test": TEST}
    )


if __name__ == "__main__":
    run_as_script(__file__)
