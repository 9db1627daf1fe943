"""Inhibitory STDP brings a neuron's rate near its target, whatever its excitatory drive.

Nine neurons have three excitatory drives and three target rates ρ₀. Each has 200 plastic inhibitory inputs at
10 Hz, whose weights start at zero (Vogels et al. 2011). The rule sees a neuron's rate through its window:
each pair of an input and an output spike counts exp(−|Δt| / τ) / 2τ, and the sum for one input spike settles
at ρ₀. For independent spikes that is the plain rate. But an input's own spike makes the next output spike
less likely, so the plain rate settles somewhat higher.
"""

import numpy as np
import pandas as pd
from brian2 import Hz, NeuronGroup, PoissonGroup, SpikeMonitor, ms, mV, second
from scipy.signal import lfilter

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.report import COLOURS, Claim, Outcome, panels

REVISION = 2
TARGETS = [3, 5, 10]  # Hz
DRIVES = [20, 30, 40]  # mV
DT = 0.5 * ms
BIN_SECONDS = 5  # over which each rate is measured
BIN_STEPS = 10_000
NEURON = """
dv/dt = (-60 * mV - v + drive + gi * (-80 * mV - v)) / (20 * ms)
        + 2 * mV * xi / sqrt(10 * ms) : volt (unless refractory)
dgi/dt = -gi / (10 * ms) : 1
drive : volt
fired : integer
"""


def counts(spikes: SpikeMonitor, steps: int, rows: int) -> np.ndarray:
    """As (rows, steps). With one row, it holds the whole group's spikes."""
    places = spikes.i[:] % rows * steps + np.rint(spikes.t[:] / DT).astype(int)
    return np.bincount(places, minlength=rows * steps).reshape(rows, steps)


def rate_in_window(pre: np.ndarray, post: np.ndarray, tau: float, first: int) -> np.ndarray:
    """In Hz, over the pairs that end from step `first` on."""
    kept = np.exp(-float(DT) / tau)
    x, y = (lfilter([0, kept], [1, -kept], spikes) for spikes in (pre, post))
    return np.asarray((pre * y + post * x)[:, first:].sum(axis=1) / (2 * tau * pre[:, first:].sum()))


def run(target: str, seed: int, *, inputs: int = 200, seconds: float = 200.0) -> Outcome:
    rule = rb.load_rule("inhibitory", eta=0.005)
    size = len(DRIVES)  # of the group for each target
    probes = []
    with rb.Simulation(target, dt=DT, seed=seed) as simulation:
        sources = simulation.add(PoissonGroup(inputs, 10 * Hz))
        spiking = {"threshold": "v > -50 * mV", "reset": "v = -60 * mV; fired += 1", "refractory": 5 * ms}
        neurons = simulation.add(NeuronGroup(size * len(TARGETS), NEURON, method="euler", **spiking))
        neurons.v = -60 * mV
        neurons.drive = np.tile(DRIVES, len(TARGETS)) * mV
        for k, rate in enumerate(TARGETS):
            group = neurons[k * size : (k + 1) * size]
            synapses = rb.PlasticSynapses(
                sources, group, rule.replace(rho_0=rate * Hz), on_pre="gi += 0.03 * w"
            )
            simulation.add(synapses).connect()
            probes.append((synapses, "w"))
        sent = simulation.add(SpikeMonitor(sources))
        emitted = simulation.add(SpikeMonitor(neurons))
    fired, *courses = simulation.run(seconds * second, record=[(neurons, "fired"), *probes], every=BIN_STEPS)

    rates = np.diff(fired, axis=0, prepend=0) / BIN_SECONDS
    times = BIN_SECONDS * (np.arange(len(rates)) + 0.5)
    goals = np.repeat(TARGETS, size)  # each neuron's target
    half = len(rates) // 2  # the neurons are judged on the second half of the run
    settled = rates[half:].mean(axis=0)
    pre = counts(sent, BIN_STEPS * len(rates), 1)
    post = counts(emitted, BIN_STEPS * len(rates), len(goals))
    tau = rule.numbers["tau"]
    seen = rate_in_window(pre, post, tau, BIN_STEPS * half)
    # Summed over the spikes, the rule says that Δw = 2τη (seen − ρ₀) for each input spike.
    growth = np.concatenate([(w[-1] - w[half - 1]).reshape(inputs, size).sum(axis=0) for w in courses])
    drift = growth / (2 * tau * rule.eta * pre[:, BIN_STEPS * half :].sum())
    noise = 3 / np.sqrt(goals.sum() * seconds / 2)  # three SDs of a Poisson count of the output spikes
    claims = [
        Claim.above("At first every neuron fires at over twice its target", rates[0] / goals, 2),
        Claim.close("In the end each is within 30% of its target", settled / goals, 1, 0.3),
        Claim.close(
            "Through the rule's window, their mean rate is the target", seen.sum() / goals.sum(), 1, noise
        ),
        Claim.close("The weights' drift accounts for the rest exactly, in Hz", seen - drift, goals, 1e-9),
    ]

    figure, (course, ends) = panels(2, width_ratios=[3, 2])
    for rate, colour in zip(TARGETS, COLOURS, strict=False):
        lines = course.plot(times, rates[:, goals == rate], color=colour, linewidth=0.8)
        lines[0].set_label(f"ρ₀ = {rate} Hz")
        ends.plot(DRIVES, settled[goals == rate], "o", color=colour, markerfacecolor="none")
        ends.plot(DRIVES, seen[goals == rate], "o", color=colour)
        for ax in (course, ends):
            ax.axhline(rate, color=colour, linestyle="--", linewidth=0.8)
    course.set(xlabel="Time (s)", ylabel="Firing rate (Hz)")
    course.legend()
    ends.set(
        xlabel="Excitatory drive (mV)", ylabel="Settled rate (Hz; dashed: ρ₀)", xticks=DRIVES, ylim=(0, None)
    )
    ends.plot([], [], "o", color="black", markerfacecolor="none", label="Plain")
    ends.plot([], [], "o", color="black", label="Through the rule's window")
    ends.legend(loc="lower left", handletextpad=0, borderaxespad=0)
    cells = pd.MultiIndex.from_product([times, TARGETS, DRIVES], names=["time_s", "target_hz", "drive_mv"])
    table = pd.Series(rates.ravel(), cells).reset_index(name="rate_hz")
    ending = table[["target_hz", "drive_mv"]][: len(goals)].assign(settled_hz=settled, in_window_hz=seen)
    return Outcome(claims, figure, pd.concat([table, ending]), {"rule": rule, "inputs": inputs})


if __name__ == "__main__":
    run_as_script(__file__)
