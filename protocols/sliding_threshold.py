"""With a sliding threshold, the triplet rule makes a neuron selective for one of two patterns.

Two groups of Poisson inputs take turns, a second each. Twenty Poisson neurons fire in proportion to their
weighted input, and start with equal responses to both. On such trains the minimal triplet rule is the rule of
Bienenstock, Cooper and Munro, or BCM (Pfister and Gerstner 2006): it depresses below a threshold rate, and
potentiates above it.

The threshold slides with the neuron's mean rate, as θ (mean rate / ρ₀)², where θ = a₂₋τ₋ / (a₃₊τ₊τ_y). So one
response settles at 4ρ₀² / θ and the other at zero. In the control the threshold is fixed, and the same
neurons fall silent.
"""

import numpy as np
import pandas as pd
from brian2 import Hz, NeuronGroup, PoissonGroup, ms, second

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.report import BLUE, GREY, ORANGE, Claim, Outcome, panels

SLOW = True
FIRST_RESPONSE = 10  # in Hz, at the default settings


def responses(
    rule: rb.Rule, group: int, neurons: int, rate: float, seconds: float, gain: float, target: str, seed: int
) -> np.ndarray:
    """In Hz, as (times, patterns, neurons)."""
    with rb.Simulation(target, dt=1 * ms, seed=seed) as simulation:
        rates = f"{rate} * Hz * int(i // {group} == t_in_timesteps // 1000 % 2)"
        inputs = simulation.add(PoissonGroup(2 * group, rates))
        cells = NeuronGroup(
            neurons,
            "drate/dt = -rate / (10 * ms) : Hz",
            threshold="rand() < rate * dt",
            reset="",
            method="exact",
        )
        on_pre = f"rate += {gain} * w / (10 * ms)"
        synapses = simulation.add(rb.PlasticSynapses(inputs, simulation.add(cells), rule, on_pre=on_pre))
        synapses.connect()
    (weights,) = simulation.run(seconds * second, record=[(synapses, "w")], every=10 * second, namespace={})
    return np.asarray(weights.reshape(-1, 2, group, neurons).sum(axis=2) * gain * rate)


def run(
    target: str,
    seed: int,
    *,
    group: int = 100,
    neurons: int = 20,
    rate: float = 10.0,
    seconds: float = 1200.0,
    gain: float = 0.04,
) -> Outcome:
    """Each input fires at `rate`, in Hz. At a weight of 1, each of its spikes adds `gain` output spikes."""
    rule = rb.load_rule("triplet", "visual_all_minimal", sliding=True, tau_rate=5 * second, w0=0.25)
    sliding = responses(rule, group, neurons, rate, seconds, gain, target, seed)
    fixed = responses(rule.replace(sliding=False), group, neurons, rate, seconds, gain, target, seed)

    threshold = rule.a2_minus * rule.tau_minus / (rule.a3_plus * rule.tau_plus * rule.tau_y)
    theory = float(4 * rule.rho_0**2 / threshold / Hz)
    to_a, to_b = sliding[-10:].mean(axis=0)  # each neuron's responses in the last 100 s
    preferred = np.maximum(to_a, to_b)
    other = np.minimum(to_a, to_b)
    claims = [
        Claim.above("Every neuron is selective: 1 − weaker / stronger response", 1 - other / preferred, 0.8),
        # The theory leaves out the spikes' noise in the threshold, and each input's own effect on the output.
        Claim.close(
            "The preferred response is where BCM theory puts it, in Hz",
            preferred.mean(),
            theory,
            0.15 * theory,
        ),
        Claim.below(
            "With a fixed threshold, every response falls below a third of its start",
            fixed[-1],
            FIRST_RESPONSE / 3,
        ),
    ]

    figure, axes = panels(3, width_ratios=[2, 2, 1.5], sharey=True)
    times = np.arange(1, len(sliding) + 1) * 10
    for ax, course, title in ((axes[0], sliding, "Sliding threshold"), (axes[1], fixed, "Fixed threshold")):
        for pattern, colour in enumerate((BLUE, ORANGE)):
            ax.plot(times, course[:, pattern, 0], color=colour, label=f"Pattern {'AB'[pattern]}")
        ax.set(title=f"{title}, one neuron", xlabel="Time (s)")
    axes[2].plot(to_b, to_a, "o", color="black", alpha=0.6)
    axes[2].set(title="Sliding, all neurons", xlabel="Response to B (Hz)", ylabel="Response to A (Hz)")
    axes[0].axhline(theory, color=GREY, linestyle="--", linewidth=0.8, label="BCM theory")
    axes[0].set(ylabel="Response (Hz)")
    axes[0].legend(loc="center right")
    columns = {
        "sliding_a": sliding[:, 0, 0],
        "sliding_b": sliding[:, 1, 0],
        "fixed_a": fixed[:, 0, 0],
        "fixed_b": fixed[:, 1, 0],
    }
    return Outcome(claims, figure, pd.DataFrame({"time_s": times, **columns}), {"rule": rule})


if __name__ == "__main__":
    run_as_script(__file__)
