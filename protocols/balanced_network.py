"""Inhibitory STDP takes a network of 10,000 neurons to irregular firing near the target rate.

This is the network of Vogels et al. 2011, with the weights of the Brian example that a co-author wrote. The
inhibition of the 8,000 excitatory neurons starts at zero. In the first second it is frozen, which is the
control: they fire fast and regularly. Then it learns. Rates and intervals are measured in 200 of the neurons,
and irregularity is the coefficient of variation (CV) of a neuron's intervals. The rule aims at 3 Hz for
independent spikes, and the rate settles nearer 4 Hz. The protocol `inhibitory_balance` measures such a bias.

To save time, the learning rate is ten times the example's. At full size it is the example's, for ten times as
long.
"""

import numpy as np
import pandas as pd
from brian2 import Hz, NeuronGroup, SpikeMonitor, Synapses, ms, second

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.engine import Report
from reverie_brian.report import BLUE, GREY, ORANGE, Claim, Outcome, panels, plot_raster

SLOW = True
FULL = {"eta": 0.001, "seconds": 600}
WATCHED = 200  # excitatory neurons
LATE = 10  # the seconds at the end in which they are judged
# Conductances are in units of the leak, 10 nS, through which 200 pA give 20 mV.
NEURON = """
dv/dt = (-60 * mV - v + 20 * mV - ge * v + gi * (-80 * mV - v)) / (20 * ms) : volt (unless refractory)
dge/dt = -ge / (5 * ms) : 1
dgi/dt = -gi / (10 * ms) : 1
"""


def irregularity(spikes: pd.DataFrame) -> pd.Series:
    """Each neuron's coefficient of variation of its intervals: 0 for a clock, and 1 for a Poisson process."""
    intervals = spikes.groupby("neuron")["time_s"].diff().groupby(spikes["neuron"])
    return (intervals.std() / intervals.mean()).dropna()


def run(
    target: str, seed: int, *, eta: float = 0.01, rate: float = 3.0, seconds: int = 60, report: Report = None
) -> Outcome:
    """`eta` is the learning rate, and `rate` the target in Hz."""
    rule = rb.load_rule("inhibitory", eta=eta, rho_0=rate * Hz, w0=0, w_max=10)
    with rb.Simulation(target, seed=seed) as simulation:
        spiking = {"threshold": "v > -50 * mV", "reset": "v = -60 * mV", "refractory": 5 * ms}
        cells = NeuronGroup(10_000, NEURON, method="euler", **spiking)
        cells.v = "-60 * mV + 10 * mV * rand()"
        excitatory, inhibitory = cells[:8000], cells[8000:]
        Synapses(excitatory, cells, on_pre="ge += 0.03").connect(p=0.02)
        Synapses(inhibitory, inhibitory, on_pre="gi += 0.3").connect(p=0.02)
        plastic = rb.PlasticSynapses(inhibitory, excitatory, rule, on_pre="gi += w")
        plastic.connect(p=0.02)
        monitor = SpikeMonitor(cells[:WATCHED])
    plastic.freeze()
    simulation.run(1 * second)
    plastic.resume()
    simulation.run(seconds * second, report=report)

    spikes = pd.DataFrame({"neuron": monitor.i[:], "time_s": monitor.t_[:]})
    rates = np.histogram(spikes["time_s"], np.arange(seconds + 2))[0] / WATCHED
    frozen = irregularity(spikes[spikes["time_s"].between(0.2, 1)])
    learned = irregularity(spikes[spikes["time_s"] > seconds + 1 - LATE])
    claims = [
        Claim.above("Frozen, the neurons fire at over ten times the target", rates[0], 10 * rate),
        Claim.below("Frozen, they fire regularly: the median CV is under 0.3", frozen.median(), 0.3),
        Claim.close("With learning, the rate ends within 1 Hz of the target", rates[-LATE:].mean(), rate, 1),
        Claim.close("The firing is then about as irregular as a Poisson process", learned.median(), 1, 0.2),
    ]

    figure, (before, after, course, spread) = panels(2, 2, height=2)
    plot_raster(before, monitor, 0.8 * second, 1 * second, bin_width=2 * ms).set(title="Frozen")
    plot_raster(after, monitor, seconds * second).set(title=f"After {seconds} s of learning")
    course.stairs(rates, np.arange(seconds + 2), baseline=None, color=BLUE, linewidth=1.3)
    course.axhline(rate, color=GREY, linestyle="--", linewidth=0.8, label="Target")
    course.set(xlabel="Time (s)", ylabel="Excitatory rate (Hz)", yscale="log")
    course.legend()
    for values, colour, name in ((frozen, ORANGE, "Frozen"), (learned, BLUE, "After learning")):
        spread.hist(values, 40, range=(0, 1.6), color=colour, label=name)
    spread.set(xlabel="CV of the intervals", ylabel="Neurons")
    spread.legend()
    tables = [
        pd.DataFrame({"time_s": np.arange(len(rates)), "rate_hz": rates}),
        pd.DataFrame({"cv_frozen": frozen, "cv_learned": learned}).reset_index(),
    ]
    return Outcome(claims, figure, pd.concat(tables), {"rule": rule})


if __name__ == "__main__":
    run_as_script(__file__)
