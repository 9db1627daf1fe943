"""A depressing synapse fades in a train and a facilitating one grows, both as the closed form says.

In the model of Tsodyks, Pawelzik and Markram 1998, each spike releases a share of the synapse's resources,
which is U for the first spike. The paper's depressing and facilitating parameter sets each get 10 s of
regular spikes at rates from 2 to 100 Hz. The rule is then fitted to the mossy fibre synapses of Chamberland
et al. 2018, whose error bars are over recorded sweeps.
"""

import numpy as np
import pandas as pd
from brian2 import NeuronGroup, SpikeGeneratorGroup, ms, second

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.report import BLUE, COLOURS, GREY, ORANGE, Claim, Outcome, panels

REVISION = 2
RATES = np.array([2, 5, 10, 20, 40, 50, 100])  # Hz
AT_20_HZ = 3  # its place among them


def responses(rule: rb.Rule, seconds: int, target: str) -> list[np.ndarray]:
    """For each rate, what every spike delivers, relative to the first spike's U."""
    trains = [np.arange(rate * seconds) * (1000 // rate) for rate in RATES]  # in ms
    with rb.Simulation(target, dt=1 * ms) as simulation:
        units = np.repeat(np.arange(len(RATES)), RATES * seconds)
        inputs = simulation.add(SpikeGeneratorGroup(len(RATES), units, np.concatenate(trains) * ms))
        cells = simulation.add(NeuronGroup(len(RATES), "total : 1", threshold="False", reset=""))
        simulation.add(rb.PlasticSynapses(inputs, cells, rule, on_pre="total += w * release")).connect(j="i")
    (total,) = simulation.run(seconds * second, record=[(cells, "total")])
    return [np.diff(total[steps, k], prepend=0) / rule.U for k, steps in enumerate(trains)]


def steady_state(rule: rb.Rule, rates: np.ndarray) -> np.ndarray:
    p = rule.numbers
    kept = np.exp(-1 / (rates * p["tau_facilitation"])) if p["tau_facilitation"] else 0
    missing = np.exp(-1 / (rates * p["tau_recovery"]))
    u = p["U"] / (1 - (1 - p["U"]) * kept)
    return np.asarray(u * (1 - missing) / (1 - (1 - u) * missing) / p["U"])


def run(target: str, seed: int, *, seconds: int = 10) -> Outcome:
    figure, axes = panels(3)
    claims, tables = [], []
    fine = np.geomspace(2, 100)
    for preset, colour, at_20_hz in (("depressing", BLUE, 0.1143), ("facilitating", ORANGE, 5.5162)):
        rule = rb.load_rule("short_term", preset)
        trains = responses(rule, seconds, target)
        firsts = [train[0] for train in trains]
        settled = np.array([train[-1] for train in trains])
        theory = steady_state(rule, RATES)
        claims += [
            Claim.close(f"The {preset} synapse's first spike releases U", firsts, 1, 1e-12),
            Claim.close(f"The {preset} synapse settles at the closed form", settled, theory, 1e-4),
            Claim.close(
                f"At 20 Hz that is {at_20_hz} times the first response", settled[AT_20_HZ], at_20_hz, 1e-4
            ),
        ]
        axes[0].plot(np.arange(1, 21), trains[AT_20_HZ][:20], "o-", color=colour, label=preset.capitalize())
        axes[1].plot(fine, steady_state(rule, fine), color=GREY)
        axes[1].plot(RATES, settled, "o", color=colour)
        tables.append(pd.DataFrame({"set": preset, "rate_hz": RATES, "response": settled, "theory": theory}))

    data = rb.load_data("chamberland2018_short_term")
    fit = rb.fit("short_term", data, cross_validate=True, bootstrap=0, seed=seed, target=target)
    published = rb.predict(rb.load_rule("short_term", "mossy_fibre"), data, target=target)
    rows = data.table.assign(response=1 + fit.prediction["model"], measured=1 + data.table["dw"])
    unexplained = np.var(fit.prediction["held_out"] - rows["dw"]) / np.var(rows["dw"])
    claims += [
        Claim.below("The fit's error is below that of the published fit", fit.error, rb.fit_error(published)),
        Claim.above("It explains most of the variance in trains that it has not seen", 1 - unexplained, 0.5),
    ]
    for name, colour in zip(("20Hz", "100Hz"), COLOURS[2:], strict=False):
        train = rows[rows["train"] == name]
        axes[2].plot(train["pulse"], train["response"], color=colour, label=name.replace("Hz", " Hz"))
        axes[2].errorbar(
            train["pulse"], train["measured"], train["sem"], fmt="o", color=colour, linewidth=0.8
        )

    axes[0].set(title="At 20 Hz", xlabel="Pulse", ylabel="Response / first response", ylim=(0, None))
    axes[1].set(title="Steady state, and its closed form", xlabel="Rate (Hz)", xscale="log", ylim=(0, None))
    axes[2].set(title="Mossy fibres, and the fit", xlabel="Pulse", ylim=(0, None))
    axes[0].legend(loc="center right")
    axes[2].legend()
    tables.append(rows[["label", "response", "measured", "sem"]].assign(set="mossy fibres"))
    return Outcome(claims, figure, pd.concat(tables), {"fit": fit.rule})


if __name__ == "__main__":
    run_as_script(__file__)
