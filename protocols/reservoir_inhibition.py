"""Inhibition raises the threshold and lowers the rate, up to its limit of 3.

Without noise, a neuron under a steady drive climbs geometrically from reset to threshold, which gives its
rate in closed form. At the default strength the recurrence makes no difference to the rate.
"""

import numpy as np
import pandas as pd

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.report import GREY, Claim, Outcome, panels

LEVELS = np.linspace(-0.5, 3.5, 17)


def run(target: str, seed: int, *, n: int = 500, drive: float = 3.3, ticks: int = 2000) -> Outcome:
    cases: dict[str, dict] = {
        "No noise, no recurrence": {"sigma": 0, "connection_probability": 0},
        "Noise, no recurrence": {"connection_probability": 0},
        "Noise and recurrence": {"connection_probability": 0.1},
    }
    table = pd.DataFrame({"inhibition": LEVELS})
    for case, parameters in cases.items():
        reservoir, rates = (
            rb.Reservoir(n, n_in=1, input_bias=drive, seed=seed, target=target, **parameters),
            [],
        )
        for level in LEVELS:
            reservoir.reset()
            rates.append(reservoir.run(np.zeros(ticks), inhibition=level).rate_hz)
        table[case] = rates
    ceiling, threshold = (
        reservoir.v_rest + drive * reservoir.tau_m,
        reservoir.v_thresh + 15 * np.clip(LEVELS, 0, 3),
    )
    climb = np.log((ceiling - threshold) / (ceiling - reservoir.v_reset)) / np.log(1 - 1 / reservoir.tau_m)
    table["Closed form"] = 1000 / (5 + np.ceil(climb))
    quiet, alone, full = (table[case].to_numpy() for case in cases)
    claims = [
        Claim.close(
            "Without noise the rate is the closed form's, to one spike",
            quiet,
            table["Closed form"],
            1000 / ticks,
        ),
        Claim.below(
            "With noise, each step of inhibition from 0 to 3 lowers the rate", np.diff(full[2:-2]), 0
        ),
        Claim.close("Inhibition below 0 or above 3 adds nothing", full[[0, -1]], full[[2, -3]], 0),
        Claim.close("Recurrence changes the rate by under 1%", full / alone, 1, 0.01),
    ]

    figure, (ax,) = panels(1)
    ax.plot(LEVELS, table["Closed form"], color=GREY, label="Closed form")
    for case, marker in zip(cases, "os+", strict=True):
        ax.plot(LEVELS, table[case], marker, label=case, markersize=5 if marker == "+" else 3.5)
    ax.set(xlabel="Inhibition", ylabel="Firing rate (Hz)", ylim=(0, None))
    ax.legend()
    return Outcome(claims, figure, table, {"drive": drive, "ticks": ticks, **reservoir.parameters})


if __name__ == "__main__":
    run_as_script(__file__)
