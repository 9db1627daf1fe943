"""Repeated plateaus take each weight to an equilibrium that depends on its timing, and not on its start.

In behavioural timescale synaptic plasticity (BTSP), a plateau potential in the dendrite changes the synapses
that are active within seconds of it (Milstein et al. 2021). In every lap, each input fires in a bump of 40
Hz, at its own time before or after a plateau of 300 ms. One neuron's weights start weak and another's strong.
The rule potentiates at the rate k₊q₊ and depresses at k₋q₋, where each q grows with the overlap of the
input's trace and the plateau's. With Q the integral of q over a lap, the equilibrium is w_max k₊Q₊ / (k₊Q₊ +
k₋Q₋).
"""

import numpy as np
import pandas as pd
from brian2 import NeuronGroup, ms, second
from scipy.signal import lfilter
from scipy.special import expit

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.report import BLUE, GREY, ORANGE, Claim, Outcome, panels, zero_line

OFFSETS = np.linspace(-4, 3, 29)  # each bump's centre after the plateau's start, in s
WIDTH = 0.85  # a bump's SD, in s
LAP = 20  # seconds, with the plateau in the middle
STARTS = (1, 4)  # the two neurons' first weights
# An input spikes regularly, each time that the integral of its rate passes 1.
INPUT = f"""
dphase/dt = 40 * Hz * exp(-(t % ({LAP} * second) / second - {LAP / 2} - offset)**2 / (2 * {WIDTH}**2)) : 1
offset : 1 (constant)
"""
PLATEAU = f"plateau = int((t_in_timesteps + {LAP * 500}) % {LAP * 1000} < 300) : 1"


def strengths(rule: rb.Rule) -> tuple[np.ndarray, np.ndarray]:
    """k₊Q₊ and k₋Q₋, from the rates themselves."""
    p = rule.numbers
    t = np.arange(-LAP / 2, LAP / 2, 1e-3)

    def filtered(signal: np.ndarray, tau: float) -> np.ndarray:
        return np.asarray(lfilter([1 - np.exp(-1e-3 / tau)], [1, -np.exp(-1e-3 / tau)], signal))

    bumps = np.exp(-((t - OFFSETS[:, None]) ** 2) / (2 * WIDTH**2))
    overlap = filtered(bumps, p["tau_ET"]) * filtered((t >= 0) & (t < 0.3), p["tau_IS"])

    def strength(sign: str) -> np.ndarray:
        value, at_none, at_full = (
            expit(2 * (x - p[f"theta_{sign}"]) / p[f"width_{sign}"]) for x in (overlap, 0, 1)
        )
        return np.asarray(p[f"k_{sign}"] * np.sum((value - at_none) / (at_full - at_none), axis=1) * 1e-3)

    return strength("plus"), strength("minus")


def run(target: str, seed: int, *, laps: int = 40) -> Outcome:
    rule = rb.load_rule("btsp")
    with rb.Simulation(target, dt=1 * ms) as simulation:
        inputs = NeuronGroup(len(OFFSETS), INPUT, threshold="phase > 1", reset="phase -= 1", method="euler")
        inputs.offset, inputs.phase = OFFSETS, 0.5
        cells = NeuronGroup(2, PLATEAU, threshold="False", reset="")
        synapses = simulation.add(rb.PlasticSynapses(simulation.add(inputs), simulation.add(cells), rule))
        synapses.connect()
        synapses.set_weight_matrix(np.outer(STARTS, np.ones(len(OFFSETS))))
    (course,) = simulation.run(laps * LAP * second, record=[(synapses, "w")], every=LAP * second)
    first = course[0].reshape(-1, 2).T  # the weights after one lap, as [neuron, input]
    last = course[-1].reshape(-1, 2).T

    up, down = strengths(rule)
    equilibrium = rule.w_max * up / (up + down)
    starts = np.array(STARTS)[:, None]
    one_lap = up * (rule.w_max - starts) - down * starts
    is_settled = up + down > 0.15  # the others are still on their way after so many laps
    claims = [
        Claim.close(
            "One plateau changes each weight as the paper's integrals say", first - starts, one_lap, 0.05
        ),
        Claim.close(
            "Both neurons end at the closed form", last[:, is_settled], equilibrium[is_settled], 0.05
        ),
        Claim.above(
            "Weak inputs potentiate even 2 s before the plateau", first[0, OFFSETS == -2], STARTS[0] + 0.5
        ),
        Claim.below("Strong inputs depress, whatever their timing", first[1, is_settled], STARTS[1]),
    ]

    figure, axes = panels(2)
    for k, (colour, marker) in enumerate(((BLUE, "o"), (ORANGE, "x"))):
        axes[0].plot(OFFSETS, one_lap[k], color=GREY)
        axes[0].plot(OFFSETS, first[k] - STARTS[k], marker, color=colour, label=f"From w = {STARTS[k]}")
        axes[1].plot(OFFSETS, last[k], marker, color=colour)
    axes[1].plot(OFFSETS, equilibrium, color=GREY, label="Closed form", zorder=1)
    zero_line(axes[0]).set(title="After one plateau", ylabel="Weight change")
    axes[1].set(title=f"After {laps} plateaus", ylabel="Weight", ylim=(0, rule.w_max))
    for ax in axes:
        ax.set(xlabel="Input's peak after the plateau's start (s)")
        ax.legend()
    columns = {"weak_first": first[0], "strong_first": first[1], "weak_last": last[0], "strong_last": last[1]}
    return Outcome(
        claims, figure, pd.DataFrame({"offset_s": OFFSETS, **columns, "theory": equilibrium}), {"rule": rule}
    )


if __name__ == "__main__":
    run_as_script(__file__)
