"""One calcium rule gives six types of STDP curve, and potentiates at every timing above 29 Hz.

In the rule of Graupner and Brunel 2012, spikes raise calcium, which depresses a synapse above one threshold
and potentiates it above another. Six of the paper's parameter sets each get 60 pairs at 1 Hz. A curve's type
names the depression (D) and potentiation (P) met from left to right, and a prime means that lone spikes
depress too. The paper's cortical set is run with 75 pairs at each frequency, over every timing.
"""

from itertools import groupby

import numpy as np
import pandas as pd

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.report import BLUE, GREEN, ORANGE, SKY, Claim, Outcome, panels, zero_line

TYPES = {"dp": "DP", "dpd": "DPD", "dpd_prime": "DPD′", "p": "P", "d": "D", "d_prime": "D′"}
INTERVALS = np.arange(-100.0, 101)  # ms
FAR_APART = 500  # ms, at which the two spikes of a pair act as lone ones
FREQUENCIES = np.arange(20, 35.01, 0.25)  # Hz
PHASES = np.linspace(0, 1, 100, endpoint=False)  # Δt, as a share of the period


def curve_type(dw: np.ndarray, lone: float, visible: float) -> str:
    """A change smaller than `visible` counts as none."""
    signs = np.sign(dw[abs(dw) > visible])
    letters = ["P" if sign > 0 else "D" for sign, _ in groupby(signs)]
    return "".join(letters) + ("′" if lone < -visible else "")


def run(target: str, seed: int, *, visible: float = 0.002) -> Outcome:
    """`visible` is the smallest relative change that counts towards a curve's type."""
    figure, axes = panels(4, 2, height=1.9)
    type_axes = [*axes[:3], *axes[4:7]]
    by_frequency, by_phase = axes[3], axes[7]
    pairs = pd.DataFrame({"dt_ms": [*INTERVALS, FAR_APART], "repetitions": 60, "frequency_hz": 1})
    claims, tables = [], []
    for ax, (preset, name) in zip(type_axes, TYPES.items(), strict=True):
        *dw, lone = rb.predict(rb.load_rule("calcium", preset), pairs, target=target)["model"]
        found = curve_type(np.array(dw), lone, visible)
        claims.append(Claim.true(f"The set {name} gives a curve of that type", found == name))
        tables.append(pd.DataFrame({"set": preset, "dt_ms": INTERVALS, "dw": dw}))
        ax.plot(INTERVALS, dw, color=BLUE)
        zero_line(ax).set(title=name, ylim=(-0.42, 0.32), xlabel="Δt (ms)")

    frequency, phase = (grid.ravel() for grid in np.meshgrid(FREQUENCIES, PHASES, indexing="ij"))
    sweep = pd.DataFrame({"dt_ms": 1000 * phase / frequency, "repetitions": 75, "frequency_hz": frequency})
    cortical = rb.load_rule("calcium", "cortical_slices")
    grid = rb.predict(cortical, sweep, target=target)["model"].to_numpy().reshape(len(FREQUENCIES), -1)
    last_depression = FREQUENCIES[grid.min(axis=1) < 0].max(initial=0)
    claims.append(Claim.close("Every timing potentiates above 29 Hz", last_depression, 29, 0.5))
    tables.append(
        pd.DataFrame(
            {
                "set": "cortical_slices",
                "frequency_hz": FREQUENCIES,
                "dw": grid.min(axis=1),
                "dw_max": grid.max(axis=1),
            }
        )
    )

    by_frequency.fill_between(FREQUENCIES, grid.min(axis=1), grid.max(axis=1), color=SKY, linewidth=0)
    by_frequency.axvline(29, color="black", linestyle="--", linewidth=0.8)
    zero_line(by_frequency).set(title="Cortical, all timings", xlabel="Frequency (Hz)")
    for frequency_hz, colour in ((22, ORANGE), (32, GREEN)):
        by_phase.plot(PHASES, grid[frequency_hz == FREQUENCIES][0], color=colour, label=f"{frequency_hz} Hz")
    zero_line(by_phase).set(title="Cortical", xlabel="Δt / period", ylim=(-0.45, 0.8))
    by_phase.legend(
        ncols=2, handlelength=0.8, columnspacing=0.8, handletextpad=0.4, borderaxespad=0, loc="upper center"
    )
    figure.supylabel("Relative weight change", fontsize=8)
    return Outcome(claims, figure, pd.concat(tables), {"cortical": cortical})


if __name__ == "__main__":
    run_as_script(__file__)
