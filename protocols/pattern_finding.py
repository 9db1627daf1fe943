"""With STDP between immediate neighbours, one neuron finds a repeating pattern hidden in 2,000 noisy inputs.

This is the experiment of Masquelier, Guyonneau and Thorpe 2008, with the parameters of Hathway and Goodman
2018. For a quarter of the time, half of the inputs repeat the same 50 ms of spikes, which their rates do not
betray. Only spikes that are immediate neighbours pair, which is called reduced pairing. The neuron is scored
on the last third of the run. The paper succeeds in 96 runs of 100, so the claims are on the median of
several. As controls, neurons with all-to-all and nearest pairing get the same input in the first run.

To save time, 30 s of input are played six times. At full size, 150 s are played three times, in each of 20
runs.
"""

import numpy as np
import pandas as pd
from brian2 import NeuronGroup, SpikeGeneratorGroup, SpikeMonitor, ms, second

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.engine import Report
from reverie_brian.report import BLUE, GREY, ORANGE, Claim, Outcome, panels, plot_weight_histogram

SLOW = True
FULL = {"seconds": 150, "repeats": 3, "runs": 20}
INPUTS = 2000
STEPS_PER_SECOND = 10_000
WINDOW = 500  # the pattern's length, in steps
JITTER = 10  # the SD of a spike's time in each copy of the pattern, in steps
PAIRINGS = ["reduced", "nearest", "all"]
# Each input's rate wanders between 0 and 90 Hz.
DRIFT = """
slope = clip(slope + 360 * (2 * rand() - 1), -1800, 1800)
rate = clip(rate + slope / 1000, 0, 90)
"""
NEURON = """
du/dt = (4**(4 / 3) * x - u) / (10 * ms) - 3 * 500 * a / (2.5 * ms) : 1
dx/dt = -x / (2.5 * ms) : 1
da/dt = -a / (2.5 * ms) : 1
"""


def background(seconds: int, target: str, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Each spike's input and step, before the pattern is put in."""
    with rb.Simulation(target, dt=1 * ms, seed=int(rng.integers(2**31))) as simulation:
        fires = "rand() < rate / 1000 or t - last > 49.5 * ms"  # no input is silent for 50 ms
        cells = NeuronGroup(
            INPUTS, "rate : 1 \n slope : 1 \n last : second", threshold=fires, reset="last = t"
        )
        cells.rate = "90 * rand()"
        cells.last = "-50 * ms * rand()"
        cells.run_regularly(DRIFT)
        spikes = SpikeMonitor(cells)
    simulation.run(seconds * second)
    steps = np.round(spikes.t_[:] * STEPS_PER_SECOND).astype(int)
    return np.asarray(spikes.i), steps + rng.integers(10, size=len(steps))  # anywhere in its millisecond


def make_input(
    seconds: int, target: str, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each spike's input and step, and for each window whether it holds the pattern."""
    units, steps = background(seconds, target, rng)
    length = STEPS_PER_SECOND * seconds

    # Only even windows can show the pattern, so that it never comes twice in a row.
    shown = np.zeros(length // WINDOW, bool)
    shown[2 * rng.choice(len(shown) // 2, len(shown) // 4, replace=False)] = True
    starts = np.flatnonzero(shown) * WINDOW

    # The pattern is what half of the inputs do in the last such window. It replaces their spikes in each one.
    is_carrier = units < INPUTS // 2
    in_pattern = is_carrier & (steps // WINDOW == starts[-1] // WINDOW)
    jitter = rng.normal(0, JITTER, (len(starts), in_pattern.sum())).round().astype(int)
    pasted = (starts[:, None] + steps[in_pattern] % WINDOW + jitter) % length
    is_kept = ~(is_carrier & shown[steps // WINDOW])

    # With a spike coded as step × INPUTS + input, one sort puts them in order and shows up any duplicates.
    codes = [
        steps[is_kept] * INPUTS + units[is_kept],
        (pasted * INPUTS + units[in_pattern]).ravel(),
        rng.integers(length * INPUTS, size=10 * INPUTS * seconds),  # 10 Hz of noise on every input
    ]
    ordered = np.sort(np.concatenate(codes))
    is_new = np.diff(ordered, prepend=-1) > 0
    steps, units = np.divmod(ordered[is_new], INPUTS)
    return units, steps, shown


def learn(
    pairings: list[str], seconds: int, repeats: int, target: str, rng: np.random.Generator, report: Report
) -> tuple[pd.DataFrame, np.ndarray]:
    """The spikes of a neuron for each pairing, and the first one's weights. A false alarm has no latency."""
    units, steps, shown = make_input(seconds, target, rng)
    rule = rb.load_rule(
        "pair", a_plus=2**-5, a_minus=0.85 * 2**-5, tau_plus=16.8 * ms, tau_minus=33.7 * ms, w0=0.475
    )
    with rb.Simulation(target) as simulation:
        inputs = SpikeGeneratorGroup(INPUTS, units, steps * 0.1 * ms, period=seconds * second, sorted=True)
        spiking = {"threshold": "u > 500", "reset": "u = 1000; x = 0; a = 1", "refractory": 1 * ms}
        cells = NeuronGroup(len(pairings), NEURON, method="rk2", **spiking)
        synapses = [
            rb.PlasticSynapses(inputs, cells[k], rule.replace(pairing=pairing), on_pre="x += w")
            for k, pairing in enumerate(pairings)
        ]
        for projection in synapses:
            projection.connect()
        spikes = SpikeMonitor(cells)
    simulation.run(seconds * repeats * second, report=report)
    window, latency = np.divmod(np.round(spikes.t_[:] * STEPS_PER_SECOND).astype(int), WINDOW)
    table = pd.DataFrame({"pairing": np.take(pairings, spikes.i), "time_s": spikes.t_[:], "window": window})
    table["latency_ms"] = np.where(shown[window % len(shown)], latency / 10, np.nan)
    return table, synapses[0].weight_matrix()[0]


def run(
    target: str, seed: int, *, seconds: int = 30, repeats: int = 6, runs: int = 5, report: Report = None
) -> Outcome:
    """Each of the `runs` makes `seconds` of input, and plays them `repeats` times."""
    rng = np.random.default_rng(seed)
    duration = seconds * repeats
    results = [
        learn(PAIRINGS if k == 0 else PAIRINGS[:1], seconds, repeats, target, rng, report)
        for k in range(runs)
    ]
    spikes = pd.concat(table.assign(run=k) for k, (table, _) in enumerate(results))
    late = spikes[spikes["time_s"] >= duration * 2 / 3]
    patterns = duration / 3 * STEPS_PER_SECOND / WINDOW / 4  # shown in the last third

    def score(fired: pd.DataFrame) -> dict[str, float]:
        hits = fired.dropna()
        return {
            "hits": hits["window"].nunique() / patterns,
            "false_alarms": len(fired) - len(hits),
            "latency_ms": hits["latency_ms"].mean(),
        }

    scores = pd.DataFrame(
        [score(late[(late["pairing"] == "reduced") & (late["run"] == k)]) for k in range(runs)]
    )
    succeeded = (scores["hits"] > 0.98) & (scores["false_alarms"] == 0) & (scores["latency_ms"] < 10)
    others = [score(late[late["pairing"] == pairing])["hits"] for pairing in PAIRINGS[1:]]
    claims = [
        Claim.above("The neuron fires at over 98% of the patterns", scores["hits"].median(), 0.98),
        Claim.same("It fires at no other time", scores["false_alarms"].median(), 0),
        Claim.below("Its latency is under 10 ms", scores["latency_ms"].median(), 10),
        Claim.above("Most runs meet all three criteria", succeeded.mean(), 0.5),
        Claim.below("With nearest or all-to-all pairing it misses nearly every pattern", others, 0.05),
    ]

    figure, (course, totals, weights) = panels(3, width_ratios=[3, 2, 2])
    first = spikes[(spikes["run"] == 0) & (spikes["pairing"] == "reduced")]
    course.plot(first["time_s"], first["latency_ms"], ".", color=BLUE, markersize=1.5, label="In the pattern")
    alarms = first["time_s"][first["latency_ms"].isna()]
    course.plot(alarms, np.full(len(alarms), -3), "|", color=ORANGE, label="False alarms")
    course.set(xlabel="Time (s)", ylabel="Latency (ms)")
    course.legend(markerscale=2)
    hits = [scores["hits"].median(), *others]
    totals.bar_label(totals.bar(PAIRINGS, hits, 0.6, color=[BLUE, GREY, GREY]), fmt="%.2f", fontsize=7)
    totals.set(xlabel="Pairing", ylabel="Share of patterns hit")
    _, first_weights = results[0]
    plot_weight_histogram(weights, first_weights, 20).set(xlabel="Final weight")
    return Outcome(claims, figure, pd.concat([scores.rename_axis("run").reset_index(), first]))


if __name__ == "__main__":
    run_as_script(__file__)
