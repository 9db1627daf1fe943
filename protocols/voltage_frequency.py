"""With the paper's neuron, the voltage rule potentiates only as the pairing frequency rises.

This is Fig. 2b of Clopath et al. 2010: a synapse that starts at w = 0.5 gets 15 bursts of 5 spike pairs, +10
or −10 ms apart, at five frequencies. The ten values to match are those of the authors' program. That program
takes Euler steps of 1 ms, ends its post-pre bursts with a sixth postsynaptic spike, and misses the very first
one. Panel a repeats all of that, in a network whose traces decay in one step as they do with Euler's method.
Panel b is the rule in continuous time, on the experiment as Sjöström et al. 2001 performed it.
"""

import numpy as np
from brian2 import NeuronGroup, SpikeGeneratorGroup, TimedArray, ms, volt

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.report import BLUE, ORANGE, Claim, Outcome, panels
from reverie_brian.synapses.voltages import DeclaredNeuron

FREQUENCIES = [0.1, 10, 20, 40, 50]
# The authors' results in % of the first weight, for each frequency at +10 ms and then at −10 ms
PROGRAM = [100.0, 102.9, 115.7, 146.3, 165.0, 71.7, 59.6, 60.5, 117.8, 173.6]
PRE_POST, POST_PRE = slice(0, 5), slice(5, 10)


def programs_spikes(frequency: float, interval: int) -> tuple[np.ndarray, np.ndarray]:
    """The presynaptic and the postsynaptic spike times of the authors' program, in ms."""
    gap = round(1000 / frequency)
    n_bursts = 10 if frequency == 0.1 else 15
    period = max(10_000, 5 * gap + 11)
    bursts = np.arange(n_bursts)[:, None] * period
    pre = bursts + 10 + gap * np.arange(5)
    post = bursts + 10 + interval + gap * np.arange(5 if interval > 0 else 6)
    return pre.ravel(), post[post > 0]


def as_the_program(rule: rb.Rule, target: str) -> np.ndarray:
    trains = [programs_spikes(frequency, interval) for interval in (10, -10) for frequency in FREQUENCIES]
    steps = np.arange(max(post[-1] for _, post in trains) + 100)
    neuron = DeclaredNeuron(rule)
    potentials = np.transpose([neuron.voltage(post / 1000).means_before(steps / 1000) for _, post in trains])
    euler = {name: -ms / np.log(1 - ms / getattr(rule, name)) for name in ("tau_x", "tau_minus", "tau_plus")}
    with rb.Simulation(target, dt=1 * ms) as simulation:
        units = np.repeat(np.arange(10), [len(pre) for pre, _ in trains])
        inputs = simulation.add(
            SpikeGeneratorGroup(10, units, np.concatenate([pre for pre, _ in trains]) * ms)
        )
        given = {"potential": TimedArray(potentials * volt, dt=1 * ms)}
        cells = NeuronGroup(10, "v = potential(t, i) : volt", threshold="False", reset="", namespace=given)
        synapses = simulation.add(rb.PlasticSynapses(inputs, simulation.add(cells), rule.replace(**euler)))
        synapses.connect(j="i")
    simulation.run(len(steps))
    return np.asarray(100 * synapses.w[:] / rule.w0)


def run(target: str, seed: int) -> Outcome:
    rule = rb.load_rule("voltage", "visual")
    data = rb.load_data("sjostrom2001_frequency_bursts")
    repeated = as_the_program(rule, target)

    def in_percent(variant: rb.Rule) -> np.ndarray:
        return np.asarray(100 + 100 * rb.predict(variant, data, target=target)["model"].to_numpy() / rule.w0)

    performed = in_percent(rule)
    unlagged = in_percent(rule.replace(lag=0))
    claims = [
        Claim.close(
            "With the program's steps and spikes, the ten values are the program's", repeated, PROGRAM, 0.1
        ),
        Claim.close("In continuous time, pre-post pairs at 0.1 Hz change nothing", performed[0], 100, 0.5),
        Claim.above("Their potentiation grows with each step in frequency", np.diff(performed[PRE_POST]), 0),
        Claim.below("Post-pre pairs depress up to 20 Hz", performed[POST_PRE][:3], 100),
        Claim.above("They potentiate at 50 Hz", performed[POST_PRE][-1], 100),
        Claim.above("Without the filters' lag, pre-post pairs would potentiate at 0.1 Hz", unlagged[0], 120),
    ]

    figure, axes = panels(2, sharey=True)
    measured, errors = 100 + 100 * data.table["dw"], 100 * data.table["sem"]
    for rows, colour, name in ((PRE_POST, BLUE, "+10 ms"), (POST_PRE, ORANGE, "−10 ms")):
        axes[0].plot(FREQUENCIES, repeated[rows], color=colour, label=name)
        axes[0].plot(FREQUENCIES, PROGRAM[rows], "s", color=colour)
        axes[1].plot(FREQUENCIES, performed[rows], color=colour)
        axes[1].errorbar(
            FREQUENCIES, measured[rows], errors[rows], fmt="o", color=colour, capsize=2, linewidth=0.8
        )
    axes[0].set(title="As the authors' program (squares)", ylabel="Weight (% of its start)")
    axes[1].set(title="As performed, with Sjöström et al. 2001 (circles)")
    axes[0].legend()
    for ax in axes:
        ax.axhline(100, color="0.5", linewidth=0.5, zorder=0)
        ax.set(xlabel="Pairing frequency (Hz)")
    table = data.table[["label"]].assign(program=PROGRAM, repeated=repeated, performed=performed)
    return Outcome(claims, figure, table.assign(measured=measured, sem=errors), {"rule": rule})


if __name__ == "__main__":
    run_as_script(__file__)
