"""Additive STDP splits the weights into two groups; multiplicative STDP keeps them in one.

A thousand Poisson inputs at 15 Hz drive a conductance-based neuron for 300 s, with depression 5% stronger
than potentiation. Under the additive rule a change does not depend on the weight, so the synapses compete,
and end near the bounds (Song, Miller and Abbott 2000). Under the multiplicative rule a change shrinks as the
weight nears its bound, so each is drawn to `a_plus / (a_plus + a_minus)`. Sarle's coefficient tells the two
outcomes apart: it is 5/9 for uniform weights, and 1 for two sharp groups.
"""

import numpy as np
import pandas as pd
from brian2 import Hz, NeuronGroup, PoissonGroup, Quantity, second

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.report import BLUE, GREY, ORANGE, Claim, Outcome, panels

SLOW = True
NEURON = """
dv/dt = (-ge * v - 74 * mV - v) / (10 * ms) : volt
dge/dt = -ge / (5 * ms) : 1
"""


def bimodality(weights: np.ndarray) -> float:
    """Sarle's coefficient: 1/3 for a normal distribution, 5/9 for a uniform one, 1 for two points."""
    scores = (weights - weights.mean()) / weights.std()
    return float((np.mean(scores**3) ** 2 + 1) / np.mean(scores**4))


def run(
    target: str, seed: int, *, n_inputs: int = 1000, rate: Quantity = 15 * Hz, seconds: float = 300.0
) -> Outcome:
    additive = rb.load_rule("pair", a_minus=0.0105)
    rules = {"Additive": additive, "Multiplicative": additive.replace(multiplicative=True)}
    with rb.Simulation(target, seed=seed) as simulation:
        inputs = simulation.add(PoissonGroup(n_inputs, rate))
        neurons = simulation.add(
            NeuronGroup(2, NEURON, threshold="v > -54 * mV", reset="v = -60 * mV", method="euler")
        )
        neurons.v = "-60 * mV"
        probes = []
        for k, rule in enumerate(rules.values()):
            synapses = simulation.add(
                rb.PlasticSynapses(inputs, neurons[k : k + 1], rule, on_pre="ge += 0.01 * w")
            )
            synapses.connect()
            synapses.w = "rand()"
            probes.append((synapses, "w"))
    starts = [simulation.array(*probe).copy() for probe in probes]
    courses = simulation.run(seconds * second, record=probes, every=20_000)

    split, gathered = (course[-1] for course in courses)
    tenths = np.histogram(split, 10, (0, 1))[0] / n_inputs
    fixed_point = additive.a_plus / (additive.a_plus + additive.a_minus)
    claims = [
        Claim.above(
            "Additive: more bimodal than the uniform start (Sarle's coefficient)", bimodality(split), 5 / 9
        ),
        Claim.above("Additive: the lowest and the highest tenth each gain weights", tenths[[0, -1]], 0.1),
        Claim.below("Additive: each middle tenth loses weights", tenths[3:7], 0.1),
        Claim.below("Multiplicative: unimodal (Sarle's coefficient)", bimodality(gathered), 5 / 9),
        # An input's own effect on the output adds a little potentiation to the independent case.
        Claim.close("Multiplicative: the mean is at the fixed point", gathered.mean(), fixed_point, 0.02),
    ]

    figure, axes = panels(2, 2, height=2, sharey=True, sharex="col", width_ratios=[2, 1])
    times = np.linspace(0, seconds, len(courses[0]) + 1)
    tables = []
    for k, (name, colour) in enumerate(zip(rules, (BLUE, ORANGE), strict=True)):
        course = np.vstack([starts[k], courses[k]])
        over_time, at_end = axes[2 * k], axes[2 * k + 1]
        over_time.plot(times, course[:, :40], color=colour, linewidth=0.5, alpha=0.7)
        over_time.set(title=f"{name}: 40 of the synapses", ylabel="Weight", xlim=(0, seconds), ylim=(0, 1))
        at_end.hist(course[-1], 40, range=(0, 1), orientation="horizontal", color=colour)
        at_end.set(title=f"All, after {seconds:g} s")
        weights = pd.DataFrame(course, pd.Index(times, name="time_s")).rename_axis(columns="synapse").stack()
        shown = weights.reset_index(name="weight").query(f"synapse < 40 or time_s == {seconds}")
        tables.append(shown.assign(rule=name.lower()))
    axes[3].axhline(fixed_point, color=GREY, linestyle="--", linewidth=0.8, label="$a_+ / (a_+ + a_-)$")
    axes[3].legend()
    axes[2].set(xlabel="Time (s)")
    axes[3].set(xlabel="Synapses")
    parameters = {"rules": rules, "inputs": n_inputs, "rate": rate, "duration": seconds * second}
    return Outcome(claims, figure, pd.concat(tables), parameters)


if __name__ == "__main__":
    run_as_script(__file__)
