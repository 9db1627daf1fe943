"""Under voltage clamp, presynaptic spikes depress above one threshold and potentiate further up.

The rule of Clopath et al. 2010 reads the postsynaptic potential, and low-pass filtered copies of it. Here the
potential is held while 100 presynaptic pulses arrive at 2 Hz. Every filtered copy then equals the potential,
so the rule has a closed form. The curve for the paper's hippocampal parameters is drawn with the measurements
of Ngezahayo, Schachner and Artola 2000.
"""

import numpy as np
import pandas as pd
from brian2 import NeuronGroup, SpikeGeneratorGroup, ms, mV, second

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.report import BLUE, GREY, ORANGE, Claim, Outcome, panels, zero_line

CLAMPS = np.arange(-50.0, 1)  # in mV


def in_a_network(rule: rb.Rule, clamps: np.ndarray, pulses: int, target: str) -> np.ndarray:
    with rb.Simulation(target, dt=1 * ms) as simulation:
        source = simulation.add(SpikeGeneratorGroup(1, [0], [0] * ms, period=500 * ms))
        cells = simulation.add(NeuronGroup(len(clamps), "v : volt", threshold="False", reset=""))
        cells.v = clamps * mV
        synapses = simulation.add(rb.PlasticSynapses(source, cells, rule.replace(w0=1, w_max=3)))
        synapses.connect()
    simulation.run(pulses * 0.5 * second)
    return np.asarray(synapses.w[:] - 1)


def run(target: str, seed: int, *, pulses: int = 100) -> Outcome:
    rule = rb.load_rule("voltage", "hippocampus")
    over_low, over_high = (
        np.maximum(CLAMPS - theta / mV, 0) for theta in (rule.theta_minus, rule.theta_plus)
    )
    theory = pulses * over_low * (rule.a_ltp * over_high - rule.a_ltd)
    table = pd.DataFrame({"pre_ms": 0, "repetitions": pulses, "frequency_hz": 2, "clamp_mv": CLAMPS})
    predicted = rb.predict(rule, table, target=target)["model"].to_numpy()
    simulated = in_a_network(rule, CLAMPS[::5], pulses, target)
    data = rb.load_data("ngezahayo2000_clamp")
    measured = rb.predict(rule, data, target=target)

    claims = [
        Claim.close("The curve is the closed form", predicted, theory, 1e-9),
        Claim.close("A network gives the same", simulated, theory[::5], 1e-9),
        Claim.close("The change at −30 mV is the paper's", predicted[CLAMPS == -30], -0.242, 5e-4),
        Claim.close("The change at 0 mV is the paper's", predicted[CLAMPS == 0], 1.558, 5e-4),
        Claim.below(
            "Every measurement lies within two error bars of it",
            abs(measured["model"] - measured["dw"]) / measured["sem"],
            2,
        ),
    ]

    figure, (ax,) = panels(1)
    ax.plot(CLAMPS, theory, color=GREY, label="Closed form")
    ax.plot(CLAMPS[::5], simulated, "s", color=BLUE, label="In a network")
    ax.errorbar(
        data.table["clamp_mv"],
        measured["dw"],
        measured["sem"],
        fmt="o",
        color=ORANGE,
        capsize=2,
        label="Ngezahayo et al. 2000",
    )
    zero_line(ax).set(xlabel="Clamped potential (mV)", ylabel="Relative weight change")
    ax.legend()
    return Outcome(claims, figure, table.assign(dw=predicted, theory=theory), {"rule": rule})


if __name__ == "__main__":
    run_as_script(__file__)
