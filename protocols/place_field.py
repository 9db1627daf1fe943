"""One plateau makes a place field by BTSP, where pair STDP makes none.

This follows Milstein et al. 2021 on behavioural timescale synaptic plasticity (BTSP). An animal runs laps of
a circular track at 25 cm/s, and 200 Poisson inputs each peak at 40 Hz in their own place. Two silent neurons
get a plateau potential of 300 ms in the middle of one lap, which makes both fire a burst. Their synapses go
on learning in every lap. BTSP strengthens the inputs of the seconds around the plateau, and more those before
it, so the neuron then fires in that part of the track: it has a place field. The control has pair STDP, at
ten times its default amplitudes. It sees only the burst, and makes no field.
"""

import numpy as np
import pandas as pd
from brian2 import NeuronGroup, PoissonGroup, SpikeMonitor, ms, mV, second

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.report import BLUE, GREY, ORANGE, Claim, Outcome, panels

LAP = 7.5  # s
SPEED = 25  # cm/s
BINS = 30  # places on the track
BEFORE = 4  # laps before the one with the plateau
# Each field is a Gaussian with an SD of 0.6 s, or 15 cm.
RATES = f"40 * Hz * exp(-((t / second + {LAP} * (1.5 - i / 200)) % {LAP} - {LAP / 2})**2 / (2 * 0.6**2))"
NEURON = f"""
dv/dt = (ramp + 30 * mV * plateau - v) / (10 * ms) : volt (unless refractory)
dramp/dt = -ramp / (20 * ms) : volt
plateau = int(abs(t / second - {(BEFORE + 0.5) * LAP + 0.15}) < 0.15) : 1
"""


def run(target: str, seed: int, *, laps_after: int = 10) -> Outcome:
    rules = {
        "BTSP": rb.load_rule("btsp"),
        "Pair STDP": rb.load_rule("pair", a_plus=0.1, a_minus=0.105, w0=1, w_max=4.62),
    }
    with rb.Simulation(target, dt=1 * ms, seed=seed) as simulation:
        inputs = PoissonGroup(200, RATES)
        cells = NeuronGroup(
            2, NEURON, threshold="v > 14 * mV", reset="v = 0 * mV", refractory=5 * ms, method="euler"
        )
        synapses = [
            rb.PlasticSynapses(inputs, cells[k], rule, on_pre="ramp += 0.3 * mV * w")
            for k, rule in enumerate(rules.values())
        ]
        for projection in synapses:
            projection.connect()
        spikes = SpikeMonitor(cells)
    laps = BEFORE + 1 + laps_after
    (ramps,) = simulation.run(laps * LAP * second, record=[(cells, "ramp")])

    places = ((np.arange(BINS) + 0.5) / BINS - 0.5) * LAP * SPEED  # in cm from the plateau's start
    by_place = ramps.T.reshape(2, laps, BINS, -1).mean(axis=3) / float(mV)
    at_first = by_place[:, :BEFORE].mean(axis=(1, 2))
    gained = by_place[:, BEFORE + 1 :].mean(axis=1) - at_first[:, None]  # in mV, as [neuron, place]
    edges = np.linspace(0, laps * LAP, laps * BINS + 1)
    counts = [np.histogram(spikes.t_[spikes.i[:] == k], edges)[0] for k in (0, 1)]
    rates = np.reshape(counts, (2, laps, BINS)) * BINS / LAP  # in Hz, as [neuron, lap, place]
    field, control = rates[:, BEFORE + 1 :].mean(axis=1)
    claims = [
        Claim.below(
            "Before the plateau both neurons are nearly silent, in Hz", rates[:, :BEFORE].mean(), 0.5
        ),
        Claim.above("The plateau makes both fire a burst, in Hz", rates[:, BEFORE, BINS // 2], 50),
        Claim.above(
            "With BTSP, the neuron then fires there on every lap, in Hz",
            rates[0, BEFORE + 1 :, abs(places) < 20].mean(axis=0),
            10,
        ),
        Claim.below(
            "On the far side of the track it fires at under a tenth of its peak",
            field[abs(places) > 75].mean() / field.max(),
            0.1,
        ),
        Claim.below(
            "The field's centre lies before the plateau, in cm", np.average(places, weights=field + 1e-9), 0
        ),
        Claim.above(
            "Its ramp is over a second wide at half height", np.mean(gained[0] > gained[0].max() / 2) * LAP, 1
        ),
        Claim.below(
            "With pair STDP the neuron reaches under a tenth of that peak anywhere",
            control.max() / field.max(),
            0.1,
        ),
    ]

    figure, (*maps, profile) = panels(3)
    for ax, name, rate_map in zip(maps, rules, rates, strict=True):
        extent = (-LAP * SPEED / 2, LAP * SPEED / 2, laps + 0.5, 0.5)
        image = ax.imshow(rate_map, aspect="auto", cmap="Blues", vmin=0, vmax=rates.max(), extent=extent)
        ax.set(title=name, xlabel="From the plateau (cm)", ylabel="Lap", yticks=[1, BEFORE + 1, laps])
    figure.colorbar(image, ax=maps[1], label="Firing rate (Hz)")
    profile.axvspan(0, 0.3 * SPEED, color=GREY, alpha=0.3, linewidth=0, label="Plateau")
    for name, gain, colour in zip(rules, gained, (BLUE, ORANGE), strict=True):
        profile.plot(places, gain, color=colour, label=name)
    profile.set(
        xlabel="From the plateau (cm)", ylabel="Gain in depolarisation (mV)", ylim=(None, 1.45 * gained.max())
    )
    profile.legend(loc="upper left", handlelength=1, borderaxespad=0)
    table = pd.DataFrame(
        {"place_cm": places, "btsp_mv": gained[0], "pair_mv": gained[1], "btsp_hz": field, "pair_hz": control}
    )
    return Outcome(claims, figure, table, {"rules": rules})


if __name__ == "__main__":
    run_as_script(__file__)
