"""On NARMA-10 the Hebbian readout learns nothing, and only the memory preset gains from its recurrence.

NARMA-10 is a standard test, in which the answer is a nonlinear function of the last ten random inputs and
answers. Three readouts try it: the reservoir's own Hebbian rule, the delta rule, which learns from its errors
as it goes, and ridge regression. The Hebbian readout has no target, so its outputs get the best linear map
that there is. Each runs at the defaults and with the preset `memory`, with and without the recurrent
synapses.

The error is the RMS error over the target's standard deviation, on held-out frames, for three seeds. The
dashed line is a linear model of the last 20 inputs. The preset was tuned on another draw of this same task.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.report import Claim, Outcome, panels, plot_bars
from reverie_brian.tasks import delay_line, narma10, nrmse

SLOW = True
REVISION = 2
SETTINGS: dict[str, dict] = {"Defaults": {}, "Memory preset": {"preset": "memory"}}
WIRINGS: dict[str, dict] = {"Recurrent": {}, "No recurrence": {"connection_probability": 0}}


def errors(build: Callable[..., rb.Reservoir], u: np.ndarray, y: np.ndarray, train: int) -> dict[str, float]:
    """Each readout's error on the frames after the first `train`, for inputs `u` and answers `y`."""
    ridge = build().fit(u[:train], y[:train])

    # The other two readouts learn tick by tick, so they get each frame as `fit` would give it to them.
    hold = ridge.ticks_per_frame
    frame_ends = np.arange(hold - 1, len(u) * hold, hold)
    inputs = ((u - u[:train].mean()) / u[:train].std()).repeat(hold)
    targets = np.full(len(inputs), np.nan)  # a NaN teaches nothing
    targets[frame_ends[:train]] = y[:train]
    delta = build(n_out=1, plasticity="delta").run(inputs, targets=targets)
    hebbian = build(n_out=4, plasticity="readout_only").run(inputs)
    outputs = np.column_stack([hebbian.output[frame_ends], np.ones(len(u))])
    best_map = np.linalg.lstsq(outputs[train // 2 : train], y[train // 2 : train])[0]
    predictions = {
        "Hebbian": outputs[train:] @ best_map,
        "Delta": delta.output[frame_ends[train:], 0],
        "Ridge": ridge.predict(u[train:]),
    }
    return {readout: nrmse(predicted, y[train:]) for readout, predicted in predictions.items()}


def linear_error(u: np.ndarray, y: np.ndarray, train: int) -> float:
    taps = np.column_stack([delay_line(u), np.ones(len(u))])
    return nrmse(taps[train:] @ np.linalg.lstsq(taps[50:train], y[50:train])[0], y[train:])


def run(
    target: str,
    seed: int,
    *,
    n: int = 1024,
    train: int = 3000,
    test: int = 600,
    repeats: int = 3,
    draws: int = 30,
) -> Outcome:
    """The linear model's error differs by 0.03 from one draw to the next, so it is judged on `draws`."""
    first_seed = seed * repeats
    series = [narma10(train + test, first_seed + k) for k in range(max(draws, repeats))]
    linear_errors = [linear_error(u, y, train) for u, y in series]
    linear = linear_errors[:repeats]  # the draws that the reservoirs get
    rows = []
    for draw_seed, (u, y) in enumerate(series[:repeats], first_seed):
        for setting, parameters in SETTINGS.items():
            for wiring, control in WIRINGS.items():
                build = partial(
                    rb.Reservoir, n, n_in=1, seed=draw_seed, target=target, **parameters, **control
                )
                found = errors(build, u, y, train)
                rows += [(setting, wiring, readout, draw_seed, error) for readout, error in found.items()]
    table = pd.DataFrame(rows, columns=["setting", "wiring", "readout", "seed", "nrmse"])
    mean = table.groupby(["setting", "wiring", "readout"])["nrmse"].mean()
    defaults, preset = mean["Defaults"], mean["Memory preset"]
    claims = [
        Claim.close("A linear delay line gets about 0.38", np.mean(linear_errors), 0.38, 0.05),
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
        Claim.below(
            "With it, ridge comes within a quarter of the linear model, which recalls perfectly",
            preset["Recurrent", "Ridge"] / np.mean(linear),
            1.25,
        ),
    ]

    figure, axes = panels(2, sharey=True)
    for ax, (setting, shown) in zip(axes, table.groupby("setting", sort=False), strict=True):
        plot_bars(ax, shown, "readout", "wiring", "nrmse").set(xlabel=f"Readout ({str(setting).lower()})")
        ax.axhline(np.mean(linear), color="black", linestyle="--", linewidth=0.8)
    axes[0].set(ylabel="RMS error / SD")
    baseline = pd.DataFrame({"readout": "Linear delay line", "seed": table["seed"].unique(), "nrmse": linear})
    return Outcome(
        claims, figure, pd.concat([table, baseline]), {"n_neurons": n, "train": train, "test": test}
    )


if __name__ == "__main__":
    run_as_script(__file__)
