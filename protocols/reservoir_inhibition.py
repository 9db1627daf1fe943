"""Inhibition raises the threshold and lowers the rate, up to its limit of 3.

The reservoir's inhibition is one number, each unit of which raises every neuron's threshold by 15 mV. It is
clipped to the range from 0 to 3. Without noise, a neuron under a steady drive climbs geometrically from reset
to threshold, which gives its rate in closed form. The same levels are then run with noise, and with the
recurrent synapses too. At their default strength those make no difference to the rate.
"""

from functools import partial

import numpy as np
import pandas as pd

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.report import GREY, Claim, Outcome, panels

LEVELS = np.linspace(-0.5, 3.5, 17)
AT_0, AT_3 = np.searchsorted(LEVELS, [0, 3])


def run(target: str, seed: int, *, n: int = 500, drive: float = 3.3, ticks: int = 2000) -> Outcome:
    build = partial(rb.Reservoir, n, n_in=1, input_bias=drive, seed=seed, target=target)
    cases = {
        "No noise, no recurrence": partial(build, sigma=0, connection_probability=0),
        "Noise, no recurrence": partial(build, connection_probability=0),
        "Noise and recurrence": partial(build, connection_probability=0.1),
    }
    table = pd.DataFrame({"inhibition": LEVELS})
    for case, build_case in cases.items():
        reservoir = build_case()
        rates = []
        for level in LEVELS:
            reservoir.reset()
            rates.append(reservoir.run(np.zeros(ticks), inhibition=level).rate_hz)
        table[case] = rates

    ceiling = reservoir.v_rest + drive * reservoir.tau_m  # where the potential would settle
    threshold = reservoir.v_thresh + 15 * np.clip(LEVELS, 0, 3)
    climb = np.log((ceiling - threshold) / (ceiling - reservoir.v_reset)) / np.log(1 - 1 / reservoir.tau_m)
    table["Closed form"] = 1000 / (5 + np.ceil(climb))  # a spike holds the neuron for 5 ticks of 1 ms
    noiseless, unconnected, recurrent = (table[case].to_numpy() for case in cases)
    claims = [
        Claim.close(
            "Without noise the rate is the closed form's, to one spike",
            noiseless,
            table["Closed form"],
            1000 / ticks,
        ),
        Claim.below(
            "With noise, each step of inhibition from 0 to 3 lowers the rate",
            np.diff(recurrent[AT_0 : AT_3 + 1]),
            0,
        ),
        Claim.same("Inhibition below 0 or above 3 adds nothing", recurrent[[0, -1]], recurrent[[AT_0, AT_3]]),
        Claim.close("Recurrence changes the rate by under 1%", recurrent / unconnected, 1, 0.01),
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
