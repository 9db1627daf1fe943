"""The Hebbian readout learns on every tenth tick, only for positive outputs, and ends at the clamp.

On every tenth tick, an output that is positive adds each neuron's trace, times the learning rate
`reflex_eta`, to its weights. One output starts with positive weights, one with negative ones, and one with
zeros. The rule has no target and can only potentiate, so the first drifts to the clamp at `w_max` whatever
the input, and the others never change.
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
    """The first `fine` ticks are taken one by one, and the rest in stretches of that length."""
    start = np.outer([0.05, -0.05, 0], np.ones(n))
    reservoir = rb.Reservoir(
        n, connection_probability=0.1, w_out=start, input_bias=1.2, reflex_eta=eta, seed=seed, target=target
    )
    course = [start]
    expected_changes = []
    was_positive = False
    for tick in range(1, fine + 1):
        output = reservoir.step(np.zeros(reservoir.n_in))
        learns = was_positive and tick % 10 == 0
        expected_changes.append(eta * reservoir.trace_pre if learns else np.zeros(n))
        course.append(reservoir.w_out)
        was_positive = output[0] > 0
    changes = np.diff(course, axis=0)[:, 0]
    stretch_ends = range(2 * fine, ticks + 1, fine)
    times = [*range(fine + 1), *stretch_ends]
    for _ in stretch_ends:
        reservoir.run(np.zeros((fine, reservoir.n_in)))
        course.append(reservoir.w_out)
    tenth = np.arange(1, fine + 1) % 10 == 0
    claims = [
        Claim.same("Between tenth ticks nothing changes", changes[~tenth], 0),
        Claim.above("On tenth ticks the positive output's weights rise", changes[tenth].sum(), 0),
        Claim.close("They rise by reflex_eta times the trace", changes, expected_changes, 1e-12),
        Claim.same("The negative output's weights never change", reservoir.w_out[1], start[1]),
        Claim.same("Nor do those of an output that is exactly zero", reservoir.w_out[2], 0),
        Claim.same("The positive output's weights all end at w_max", reservoir.w_out[0], reservoir.w_max),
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
