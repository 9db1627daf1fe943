"""Voltage STDP with homeostasis forms assemblies that last, and half of one recalls the rest.

This follows Litwin-Kumar and Doiron 2014, with the neurons and rules of the authors' program. Groups of
neurons that do not overlap are stimulated in turn, so that each wires itself into an assembly. After a rest
of 10 s with learning still on, half of each group gets a cue of half the training's strength. Homeostasis
here means that the weights onto each neuron are normalised, and that inhibition learns too. The control has
neither. There the first assembly to grow strong fires at hundreds of Hz to the end of the run. The others
keep what weights they had, but cannot be recalled.

To save time there are a quarter of the paper's neurons, each with its full number of inputs, and four
assemblies get a short training. At full size, 20 assemblies are trained for 1,600 s.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from brian2 import Hz, NeuronGroup, SpikeMonitor, Synapses, ms, mV, second

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.engine import Report
from reverie_brian.report import Claim, Outcome, panels, plot_assemblies, plot_raster

SLOW = True
FULL = {"neurons": 4000, "groups": 20, "repeats": 20, "on": 1.0, "off": 3.0, "rest": 100.0}
CUE, GAP = 0.3, 0.2  # seconds
# A synapse's conductance is the difference of two exponentials, with an area that is its weight in pF.
SYNAPTIC = """
drise_e/dt = -rise_e / (1 * ms) : 1
dfall_e/dt = -fall_e / (6 * ms) : 1
drise_i/dt = -rise_i / (0.5 * ms) : 1
dfall_i/dt = -fall_i / (2 * ms) : 1
synaptic = pF * (-v * (fall_e - rise_e) / (5 * ms) + (-75 * mV - v) * (fall_i - rise_i) / (1.5 * ms)) : amp
"""
EXCITATORY = """
dv/dt = (-70 * mV - v + 2 * mV * exp((v - v_t) / (2 * mV))) / (20 * ms)
        + (synaptic - a) / (300 * pF) : volt (unless refractory)
dv_t/dt = (-52 * mV - v_t) / (30 * ms) : volt
da/dt = (4 * nS * (v + 70 * mV) - a) / (150 * ms) : amp
trained : 1
cued : 1
"""
INHIBITORY = "dv/dt = (-62 * mV - v) / (20 * ms) + synaptic / (300 * pF) : volt (unless refractory)"
DRIVE = "1.78 * (poisson(0.45) + trained * poisson(0.8) + cued * poisson(0.4))"  # 4.5, 8 and 4 kHz
# The authors' rule sees a spike's upswing, and not its peak.
AFTER_RESET = "v - (v + 60 * mV) * int(v > 20 * mV)"


@dataclass
class Recording:
    trained: np.ndarray  # the recurrent weights before the rest, as [post, pre]
    rested: np.ndarray  # and after it
    cue_rates: np.ndarray  # in Hz, as [cued group, neuron]
    spikes: SpikeMonitor


def adding(kind: str, weight: str | float) -> str:
    """The statements that add a weight to the excitatory ("e") or the inhibitory ("i") conductance."""
    return f"jump = {weight}; rise_{kind} += jump; fall_{kind} += jump"


def simulate(
    labels: np.ndarray,
    schedule: list[tuple[int, float]],
    homeostasis: bool,
    target: str,
    seed: int,
    report: Report,
) -> Recording:
    """Follow the schedule of (stimulated group, seconds), which ends with the rest. Then give the cues."""
    size = len(labels)
    p = 800 / size  # each neuron keeps the paper's number of inputs
    voltage = rb.load_rule(
        "voltage",
        a_ltd=8e-4,
        a_ltp=14e-4,
        theta_minus=-70 * mV,
        theta_plus=-49 * mV,
        lag=0,
        w0=2.86,
        w_min=1.78,
        w_max=21.4,
    )
    inhibitory_stdp = rb.load_rule(
        "inhibitory", eta=1 if homeostasis else 0, rho_0=3 * Hz, w0=48.7, w_min=48.7, w_max=243
    )
    with rb.Simulation(target, seed=seed) as simulation:
        shared = {"refractory": 1 * ms, "method": "euler"}
        reset = "v = -60 * mV; v_t = -42 * mV; a += 0.805 * pA"
        cells = NeuronGroup(size, EXCITATORY + SYNAPTIC, threshold="v > 20 * mV", reset=reset, **shared)
        inhibitory = NeuronGroup(
            size // 4, INHIBITORY + SYNAPTIC, threshold="v > -52 * mV", reset="v = -60 * mV", **shared
        )
        cells.v = inhibitory.v = "-60 * mV + 8 * mV * rand()"
        cells.v_t = -52 * mV
        cells.run_regularly(adding("e", DRIVE))
        inhibitory.run_regularly(adding("e", "1.27 * poisson(0.225)"))
        Synapses(cells, inhibitory, on_pre=adding("e", 1.27)).connect(p=p)
        Synapses(inhibitory, inhibitory, on_pre=adding("i", 16.2)).connect("i != j", p=p)
        rb.PlasticSynapses(inhibitory, cells, inhibitory_stdp, on_pre=adding("i", "w")).connect(p=p)
        recurrent = rb.PlasticSynapses(
            cells, cells, voltage, on_pre=adding("e", "w"), reads={"v": AFTER_RESET}
        )
        recurrent.connect("i != j", p=p)
        if homeostasis:
            recurrent.normalise(every=20 * ms, how="subtractive")
        spikes = SpikeMonitor(cells)

    def stimulate(group: int, seconds: float) -> None:
        cells.trained = labels == group
        simulation.run(seconds * second, report=report)

    *training, rest = schedule
    for stretch in training:
        stimulate(*stretch)
    before_rest = recurrent.weight_matrix(np.nan)
    stimulate(*rest)
    after_rest = recurrent.weight_matrix(np.nan)

    rates = []
    is_even = np.arange(size) % 2 == 0
    for group in range(labels.max() + 1):
        cells.cued = (labels == group) & is_even
        counts_before = spikes.count[:].copy()
        simulation.run(CUE * second)
        rates.append((spikes.count[:] - counts_before) / CUE)
        cells.cued = 0
        simulation.run(GAP * second)
    return Recording(before_rest, after_rest, np.array(rates), spikes)


def scores(labels: np.ndarray, recording: Recording) -> pd.DataFrame:
    """For each assembly, its mean weights and the rates during its cue."""
    rows = []
    is_uncued = np.arange(len(labels)) % 2 == 1
    for group, rates in enumerate(recording.cue_rates):
        is_member = labels == group
        rows.append(
            {
                "group": group,
                "trained": np.nanmean(recording.trained[is_member][:, is_member]),
                "rested": np.nanmean(recording.rested[is_member][:, is_member]),
                "from_outside": np.nanmean(recording.rested[is_member][:, ~is_member]),
                "uncued_half_hz": rates[is_member & is_uncued].mean(),
                "others_hz": rates[~is_member].mean(),
            }
        )
    return pd.DataFrame(rows)


def run(
    target: str,
    seed: int,
    *,
    neurons: int = 1000,
    groups: int = 4,
    repeats: int = 4,
    on: float = 0.5,
    off: float = 0.25,
    rest: float = 10.0,
    report: Report = None,
) -> Outcome:
    """In each of the `repeats`, a group is stimulated for `on` seconds, and then none for `off`."""
    labels = np.random.default_rng(seed).permutation(neurons) // (neurons // 20)
    labels[labels >= groups] = -1  # in no assembly
    nobody = groups  # a label that no neuron has
    training = [stretch for group in range(groups) for stretch in ((group, on), (nobody, off))]
    schedule = [(nobody, 1.0), *training * repeats, (nobody, rest)]
    stable = simulate(labels, schedule, True, target, seed, report)
    runaway = simulate(labels, schedule, False, target, seed, report)

    table = scores(labels, stable)
    control = scores(labels, runaway)
    recalled = (control["uncued_half_hz"] > 10 * control["others_hz"]).sum()
    claims = [
        Claim.above(
            "Weights within each assembly are five times those from outside",
            table["rested"] / table["from_outside"],
            5,
        ),
        Claim.above(
            "They keep nine tenths of their strength through the rest",
            table["rested"] / table["trained"],
            0.9,
        ),
        Claim.above(
            "A cue to half of an assembly takes the other half above 10 Hz", table["uncued_half_hz"], 10
        ),
        Claim.below("The mean rate of all other neurons stays below 3 Hz", table["others_hz"], 3),
        Claim.above("Without homeostasis some neurons run away, in Hz", runaway.cue_rates[-1].max(), 200),
        Claim.below("At most one assembly can then be recalled", recalled, 2),
    ]

    figure, axes = panels(2, 2, height=2.5, width_ratios=[2, 3])
    members = np.flatnonzero(labels >= 0)
    by_half = members[np.lexsort((members % 2, labels[members]))]  # by assembly, with its cued half first
    cues_begin = sum(seconds for _, seconds in schedule)
    recordings = {"With homeostasis": stable, "Without it": runaway}
    for (title, recording), matrix, raster in zip(recordings.items(), axes[::2], axes[1::2], strict=True):
        plot_assemblies(matrix, recording.rested[np.ix_(members, members)], labels[members], "Weight (pF)")
        matrix.set(title=title)
        plot_raster(raster, recording.spikes, (cues_begin - GAP) * second, neurons=by_half)
        raster.set(
            title="A cue to the lower half of each assembly in turn", ylabel="Neurons, by assembly", yticks=[]
        )
    return Outcome(
        claims, figure, pd.concat([table.assign(homeostasis=True), control.assign(homeostasis=False)])
    )


if __name__ == "__main__":
    run_as_script(__file__)
