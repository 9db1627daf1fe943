"""With power-law weight dependence, independent firing draws the weight to 1 / (1 + α^(1/μ)).

In the rule of Gütig et al. 2003, potentiation scales with (1 − w)^μ and depression with α w^μ. The two sides
of a synapse fire independent Poisson spikes at 40 Hz, so the weight settles where those two terms balance. As
μ falls towards 0, which is the additive rule, the slightest excess of depression drives the weight to zero.
"""

import numpy as np
import pandas as pd
from brian2 import Hz, Quantity, second

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.report import COLOURS, Claim, Outcome, panels
from reverie_brian.tasks import poisson_pairs

MUS = [0.1, 0.2, 0.4, 0.7, 1]
ALPHAS = [0.8, 1.05, 1.5]


def run(
    target: str, seed: int, *, rate: Quantity = 40 * Hz, seconds: float = 200.0, trains: int = 30
) -> Outcome:
    pairs = poisson_pairs(rate, rate, seconds * second, trains, np.random.default_rng(seed))
    rule = rb.load_rule("power_law", learning_rate=0.002)
    rows = []
    for alpha in ALPHAS:
        for mu in MUS:
            weights = rb.final_weights(rule.replace(alpha=alpha, mu=mu), pairs, target=target)
            rows.append((alpha, mu, weights.mean(), weights.std(ddof=1), 1 / (1 + alpha ** (1 / mu))))
    table = pd.DataFrame(rows, columns=["alpha", "mu", "mean", "sd", "theory"])
    # The mean of a noisy weight sits a little off the zero of its drift.
    claims = [Claim.close("The mean weight is at the fixed point", table["mean"], table["theory"], 0.03)]

    figure, (ax,) = panels(1)
    fine = np.linspace(0.02, 1, 100)
    for (alpha, shown), colour in zip(table.groupby("alpha"), COLOURS, strict=False):
        ax.plot(fine, 1 / (1 + alpha ** (1 / fine)), color=colour, linewidth=0.9)
        ax.errorbar(
            shown["mu"],
            shown["mean"],
            shown["sd"],
            fmt="o",
            color=colour,
            capsize=2,
            linewidth=0.8,
            label=f"α = {alpha}",
        )
    ax.set(xlabel="Exponent μ", ylabel="Final weight")
    ax.legend(title="Lines: fixed point. Points: mean ± SD", title_fontsize=7, ncols=3, loc="upper right")
    return Outcome(claims, figure, table, {"rule": rule, "rate": rate, "seconds": seconds, "trains": trains})


if __name__ == "__main__":
    run_as_script(__file__)
