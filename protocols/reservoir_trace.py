"""The eligibility trace is a sum of geometric decays, one for each spike.

Each neuron of the reservoir keeps a trace of its recent spikes, from which the readout learns. Here five
pulses make one neuron spike. Each spike adds 1 to the trace, which loses the fraction 1 / `tau_trace` on each
tick of 1 ms. That is not quite an exponential: 20 ticks after a spike it stands at 0.358, where exp(−1) is
0.368.
"""

import numpy as np
import pandas as pd

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.report import BLUE, GREY, ORANGE, Claim, Outcome, panels

TICKS = np.arange(200)
SPIKES = np.array([10, 50, 60, 66, 130])  # the ticks with a pulse


def run(target: str, seed: int) -> Outcome:
    reservoir = rb.Reservoir(w=[[0]], w_in=[[1]], sigma=0, target=target)
    has_pulse = np.isin(TICKS, SPIKES)
    result = reservoir.run(40.0 * has_pulse, record=("trace", "spikes"))
    ages = TICKS[:, None] - SPIKES  # of each spike, at each tick
    theory = np.where(ages >= 0, (1 - 1 / reservoir.tau_trace) ** ages, 0).sum(axis=1)
    claims = [
        Claim.same("The neuron spikes at each pulse", result.spikes[:, 0], has_pulse),
        Claim.close("The trace equals the closed form", result.trace[:, 0], theory, 1e-12),
        Claim.close(
            "One time constant after a lone spike it is 0.95^20", result.trace[30, 0], 0.358486, 1e-6
        ),
    ]

    figure, (ax,) = panels(1)
    ax.plot(TICKS, theory, color=GREY, label="Closed form")
    ax.plot(TICKS[::2], result.trace[::2, 0], "o", color=BLUE, markersize=2, label="Trace")
    ax.plot(
        SPIKES,
        np.full(len(SPIKES), -0.12),
        "|",
        color=ORANGE,
        markersize=7,
        markeredgewidth=1.5,
        label="Spikes",
    )
    ax.set(xlabel="Time (ms)", ylabel="Eligibility trace")
    ax.legend()
    return Outcome(
        claims,
        figure,
        pd.DataFrame({"tick": TICKS + 1, "trace": result.trace[:, 0], "theory": theory}),
        reservoir.parameters,
    )


if __name__ == "__main__":
    run_as_script(__file__)
