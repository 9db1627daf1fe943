"""The Hebbian readout learns on every tenth tick, only for positive outputs, and ends at the clamp.

One output starts with positive weights and one with negative ones. The rule has no target and can only
potentiate, so the first drifts to +w_max whatever the input, and the second never changes.
"""

import numpy as np
import pandas as pd

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.report import BLUE, GREY, ORANGE, Claim, Outcome, panels

REVISION = 2


def run(
    target: str, seed: int, *, n: int = 200, eta: float = 0.01, fine: int = 60, ticks: int = 3000
) -> Outcome:
    start = np.outer([0.05, -0.05, 0], np.ones(n))
    reservoir = rb.Reservoir(
        n, connection_probability=0.1, w_out=start, input_bias=1.2, reflex_eta=eta, seed=seed, target=target
    )
    course, steps, positive = [start], [], False
    for tick in range(1, fine + 1):
        output = reservoir.step(np.zeros(reservoir.n_in))
        steps.append(eta * reservoir.trace_pre * (positive and tick % 10 == 0))
        course.append(reservoir.w_out)
        positive = output[0] > 0
    changes = np.diff(course, axis=0)[:, 0]
    times = [*range(fine + 1), *range(2 * fine, ticks + 1, fine)]
    for _ in times[fine + 1 :]:
        reservoir.run(np.zeros((fine, reservoir.n_in)))
        course.append(reservoir.w_out)
    tenth = np.arange(1, fine + 1) % 10 == 0
    claims = [
        Claim.close("Between tenth ticks nothing changes", changes[~tenth], 0, 0),
        Claim.above("On tenth ticks the positive output's weights rise", changes[tenth].sum(), 0),
        Claim.close("They rise by reflex_eta times the trace", changes, steps, 1e-12),
        Claim.close("The negative output's weights never change", reservoir.w_out[1], start[1], 0),
        Claim.close("Nor do those of an output that is exactly zero", reservoir.w_out[2], 0, 0),
        Claim.close("The positive output's weights all end at w_max", reservoir.w_out[0], reservoir.w_max, 0),
    ]

    table = pd.DataFrame(np.mean(course, axis=2)[:, :2], columns=["positive", "negative"]).assign(tick=times)
    figure, (early, late) = panels(2)
    early.step(table["tick"][: fine + 1], table["positive"][: fine + 1], where="post", color=BLUE)
    early.set(xlabel="Tick", ylabel="Mean weight, positive output")
    late.plot(table["tick"], table["positive"], color=BLUE, label="Positive output")
    late.plot(table["tick"], table["negative"], color=ORANGE, label="Negative output")
    late.axhline(reservoir.w_max, color=GREY, linestyle="--", linewidth=0.8, label="w_max")
    late.set(xlabel="Tick", ylabel="Mean weight")
    late.legend(loc="center right")
    return Outcome(claims, figure, table, reservoir.parameters)


if __name__ == "__main__":
    run_as_script(__file__)
