"""With spike suppression, the first pair of a triplet decides the sign of the change.

In the rule of Froemke and Dan 2002, a neuron's second spike counts for less than its first. A synapse gets
three spikes, 2 to 20 ms apart, from its presynaptic and postsynaptic side in turn. Pre-post-pre potentiates
and post-pre-post depresses, where a plain sum over pairs gives the two the same change.
"""

import numpy as np
import pandas as pd
from brian2 import ms

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.report import BLUE, GREY, ORANGE, Claim, Outcome, panels, zero_line

GAPS = np.arange(2.0, 21)  # ms between neighbouring spikes


def run(target: str, seed: int) -> Outcome:
    rule = rb.load_rule("suppression", "froemke2002", w_min=-np.inf, w_max=np.inf)
    shared = ("a_plus", "a_minus", "tau_plus", "tau_minus", "w_min", "w_max")
    plain = rb.load_rule("pair").replace(**{name: getattr(rule, name) for name in shared})
    pre_post_pre = [([0, 2 * gap] * ms, [gap] * ms) for gap in GAPS]
    post_pre_post = [([gap] * ms, [0, 2 * gap] * ms) for gap in GAPS]
    table = pd.DataFrame({"gap_ms": GAPS})
    table["sum over pairs"] = rb.final_weights(plain, pre_post_pre, target=target)
    table["pre-post-pre"] = rb.final_weights(rule, pre_post_pre, target=target)
    table["post-pre-post"] = rb.final_weights(rule, post_pre_post, target=target)

    # The paper's window. A second spike recovers with τ = 28 ms if it is presynaptic, or else 88 ms.
    up = 1.01 * np.exp(-GAPS / 14.8)
    down = -0.52 * np.exp(-GAPS / 33.8)
    theory = {
        "pre-post-pre": up + down * (1 - np.exp(-2 * GAPS / 28)),
        "post-pre-post": down + up * (1 - np.exp(-2 * GAPS / 88)),
    }
    claims = [
        Claim.above("Pre-post-pre potentiates, as its first pair does", table["pre-post-pre"], 0),
        Claim.below("Post-pre-post depresses, as its first pair does", table["post-pre-post"], 0),
        *(
            Claim.close(f"{name.capitalize()} equals the closed form", table[name], dw, 1e-12)
            for name, dw in theory.items()
        ),
    ]

    figure, (ax,) = panels(1)
    for (name, dw), colour in zip(theory.items(), (BLUE, ORANGE), strict=True):
        ax.plot(GAPS, dw, color=colour, linewidth=0.9)
        ax.plot(GAPS, table[name], "o", color=colour, label=name.capitalize())
    ax.plot(GAPS, table["sum over pairs"], "--", color=GREY, label="Either, with no suppression")
    zero_line(ax).set(
        xlabel="Interval between spikes (ms)", ylabel="Relative weight change", xticks=range(0, 21, 5)
    )
    ax.legend(title="Lines: closed form", title_fontsize=7, alignment="left")
    return Outcome(claims, figure, table, {"rule": rule})


if __name__ == "__main__":
    run_as_script(__file__)
