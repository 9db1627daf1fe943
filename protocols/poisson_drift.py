"""Under independent Poisson firing, the pair and triplet rules drift as their closed forms say.

A synapse without bounds gets independent Poisson spikes on its two sides: presynaptic ones at 10 Hz, and
postsynaptic ones at 2 to 40 Hz. Its drift is the mean change of its weight in a second. With all-to-all pairs
the drift is proportional to both rates, and never changes sign. Nearest-spike pairs and triplets both depress
at low postsynaptic rates and potentiate at high ones, as the rate-based rule of Bienenstock, Cooper and Munro
(BCM) does.
"""

import numpy as np
import pandas as pd
from brian2 import Hz, second

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.report import BLUE, GREY, Claim, Outcome, panels, zero_line
from reverie_brian.tasks import poisson_pairs

RATES = np.array([2.0, 5, 10, 15, 20, 30, 40])  # in Hz, as `pre` is
UNBOUNDED = {"w_min": -np.inf, "w_max": np.inf}


def closed_form(rule: rb.Rule, pre: float, post: np.ndarray) -> np.ndarray:
    p = rule.numbers
    up: float | np.ndarray  # potentiation and depression, for each unit of pre × post
    down: float | np.ndarray
    if rule.name == "triplet":
        up = p["tau_plus"] * (p["a2_plus"] + p["a3_plus"] * p["tau_y"] * post)
        down = p["tau_minus"] * (p["a2_minus"] + p["a3_minus"] * p["tau_x"] * pre)
    elif rule.pairing == "nearest":
        up = p["a_plus"] / (1 / p["tau_plus"] + pre)
        down = p["a_minus"] / (1 / p["tau_minus"] + post)
    else:
        up = p["a_plus"] * p["tau_plus"]
        down = p["a_minus"] * p["tau_minus"]
    return np.asarray(pre * post * (up - down))


def run(target: str, seed: int, *, pre: float = 10.0, seconds: float = 50.0, trains: int = 40) -> Outcome:
    pair = rb.load_rule("pair", a_minus=0.006, tau_plus="17 ms", tau_minus="34 ms").replace(**UNBOUNDED)
    rules = {
        "Pair, all to all": pair,
        "Pair, nearest": pair.replace(pairing="nearest"),
        "Triplet": rb.load_rule("triplet").replace(**UNBOUNDED),
    }
    rng = np.random.default_rng(seed)
    pairs = []
    for rate in RATES:
        pairs += poisson_pairs(pre * Hz, rate * Hz, seconds * second, trains, rng)
    fine = np.linspace(0, RATES[-1])
    figure, axes = panels(3)
    claims, tables = [], []
    for ax, (name, rule) in zip(axes, rules.items(), strict=True):
        drifts = rb.final_weights(rule, pairs, target=target).reshape(len(RATES), trains) / seconds
        mean = drifts.mean(axis=1)
        sem = drifts.std(axis=1, ddof=1) / np.sqrt(trains)
        theory = closed_form(rule, pre, RATES)
        claims.append(
            Claim.close(f"{name}: the drift is the closed form's (in SEMs)", (mean - theory) / sem, 0, 4)
        )
        tables.append(
            pd.DataFrame({"rule": name, "post_hz": RATES, "drift": mean, "sem": sem, "theory": theory})
        )
        ax.plot(fine, closed_form(rule, pre, fine), color=GREY, label="Closed form")
        ax.errorbar(RATES, mean, sem, fmt="o", color=BLUE, capsize=2, linewidth=0.8, label="Simulated ± SEM")
        zero_line(ax).set(title=name, xlabel="Postsynaptic rate (Hz)")
    axes[0].set(ylabel="Drift of the weight (1/s)")
    axes[2].legend(loc="upper left")
    return Outcome(
        claims,
        figure,
        pd.concat(tables),
        {"rules": rules, "pre_hz": pre, "seconds": seconds, "trains": trains},
    )


if __name__ == "__main__":
    run_as_script(__file__)
