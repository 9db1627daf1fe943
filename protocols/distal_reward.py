"""A reward that comes 1 to 3 s late finds one synapse among 80,000, and a reward at random times does not.

This is the network of Izhikevich 2007, as in the author's program: 1,000 neurons fire at about 1 Hz, and
their synapses learn by reward-modulated STDP. One chosen synapse starts at zero. Whenever its two neurons
fire in order within 20 ms, and no reward is on its way, a reward is sent to every synapse. A run ends when
the chosen weight reaches its bound, or after an hour. By chance, a few dozen other synapses reach the bound
too. The control is the first run again, for as long, with rewards at random times and the same mean rate.

The paper succeeds in most runs, and not in all. To save time, runs stop once the majority of five is settled.
At full size, all of 20 runs are made.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from brian2 import Hz, NeuronGroup, SpikeMonitor, Synapses, linked_var, ms, second

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.engine import Report
from reverie_brian.report import (
    BLUE,
    ORANGE,
    Claim,
    Outcome,
    panels,
    plot_weight_courses,
    plot_weight_histogram,
)

SLOW = True
FULL = {"runs": 20, "fewest_runs": 20}
STRETCH = 20  # the weights are read after so many seconds
W_MAX = 4
AT_BOUND = 0.99 * W_MAX
CELL = "v : 1 \n u : 1 \n current : 1 \n last : second \n a : 1 (constant) \n d : 1 (constant)"
STEP = """
current += 13 * (rand() - 0.5)
v += 0.5 * ((0.04 * v + 5) * v + 140 - u + current)
v += 0.5 * ((0.04 * v + 5) * v + 140 - u + current)
u += a * (0.2 * v - u)
current = 0
"""
# `first` and `then` are the last spikes of the chosen synapse's two neurons, and `due` is the reward's time.
PAIRED = "t - then < 1.5 * ms and first < then and then - first < 20.5 * ms and due < t"


@dataclass
class Run:
    courses: np.ndarray  # of the chosen synapse, and then of 50 others
    others: np.ndarray  # all the other weights, at the end
    rewards: int

    @property
    def chosen(self) -> np.ndarray:
        """The chosen synapse's weight at each of the times."""
        return self.courses[:, 0]

    @property
    def times(self) -> np.ndarray:
        """In seconds."""
        return STRETCH * np.arange(len(self.courses))


def simulate(
    rule: rb.Rule, seconds: int, target: str, seed: int, report: Report, random_rate: float | None = None
) -> Run:
    """With a `random_rate`, in Hz, rewards come at random in place of being earned."""
    with rb.Simulation(target, dt=1 * ms, seed=seed) as simulation:
        cells = NeuronGroup(1000, CELL, threshold="v >= 30", reset="v = -65; u += d; last = t")
        cells.v = -65
        cells.u = -13
        cells.last = -1 * second
        cells.a = np.repeat([0.02, 0.1], [800, 200])  # 800 are excitatory, and 200 inhibitory
        cells.d = np.repeat([8, 2], [800, 200])
        cells.run_regularly(STEP, when="end")
        Synapses(cells[800:], cells[:800], on_pre="current -= 1").connect(
            j="k for k in sample(800, size=100)"
        )

        rewarded = "abs(t - due) <= dt / 2" if random_rate is None else "rand() < rate * dt"
        watcher = NeuronGroup(
            1,
            "first : second (linked) \n then : second (linked) \n due : second",
            threshold=rewarded,
            reset="",
            events={"paired": PAIRED},
            namespace={"rate": (random_rate or 0) * Hz},
        )
        watcher.due = -1 * second
        watcher.run_on_event("paired", "due = t + (1 + 2 * rand()) * second")
        synapses = rb.PlasticSynapses(
            cells[:800], cells, rule, on_pre="current += w", inputs={"reward": watcher}
        )
        synapses.connect(j="k for k in sample(1000, size=100)")
        # The chosen synapse is the first between two different excitatory neurons.
        chosen = np.flatnonzero((synapses.j[:] < 800) & (synapses.j[:] != synapses.i[:]))[0]
        synapses.w[chosen] = 0
        watcher.first = linked_var(cells, "last", index=[int(synapses.i[chosen])])
        watcher.then = linked_var(cells, "last", index=[int(synapses.j[chosen])])
        rewards = SpikeMonitor(watcher)
    shown = [chosen, *range(800, len(synapses), 1600)]
    courses = [synapses.w[shown]]
    while len(courses) <= seconds / STRETCH and courses[-1][0] < AT_BOUND:
        simulation.run(STRETCH * second)
        courses.append(synapses.w[shown])
        if callable(report):
            report(0 * second, simulation.network.t_ / seconds, 0 * second, seconds * second)
    return Run(np.array(courses), np.delete(synapses.w[:], chosen), int(rewards.num_spikes))


def run(
    target: str, seed: int, *, seconds: int = 3600, runs: int = 5, fewest_runs: int = 1, report: Report = None
) -> Outcome:
    """After `fewest_runs`, it stops as soon as more than half of `runs` have succeeded, or have failed."""
    rule = rb.load_rule("reward", w0=1, w_max=W_MAX)
    seeds = np.random.default_rng(seed).integers(2**31, size=runs).tolist()
    earned: list[Run] = []
    successes = 0
    for run_seed in seeds:
        earned.append(simulate(rule, seconds, target, run_seed, report))
        if earned[-1].chosen[-1] >= AT_BOUND:
            successes += 1
        failures = len(earned) - successes
        if len(earned) >= fewest_runs and max(successes, failures) > runs / 2:
            break
    first = earned[0]
    lasted = int(first.times[-1])
    control = simulate(rule, lasted, target, seeds[0], report, random_rate=first.rewards / lasted)

    rivals = [np.mean(result.others >= result.chosen[-1]) for result in earned]
    claims = [
        Claim.above(
            "In most runs the chosen synapse goes from zero to its bound", successes / len(earned), 0.5
        ),
        Claim.below(
            "In the median run, under one other synapse in 200 is then as strong", np.median(rivals), 0.005
        ),
        Claim.below("With rewards at random times it does not get there", control.chosen, AT_BOUND),
    ]

    figure, (with_earned, with_random, every_run, spread) = panels(2, 2, height=2)
    for ax, result, title in ((with_earned, first, "Earned"), (with_random, control, "Random")):
        plot_weight_courses(ax, result.times * second, result.courses, marked=[0])
        ax.set(title=f"{title} rewards: the chosen synapse, and 50 others", ylim=(0, 1.03 * W_MAX))
    for result in earned:
        every_run.plot(result.times, result.chosen, color=ORANGE, linewidth=0.9)
    every_run.plot(control.times, control.chosen, color=BLUE, label="Random rewards")
    every_run.set(title="The chosen synapse in each run", xlabel="Time (s)", ylabel="Weight")
    every_run.legend(loc="upper left")
    plot_weight_histogram(spread, first.others, marked=first.chosen[-1])
    spread.set(title="All synapses at the end of the first run", yscale="log")
    named = {str(number): result for number, result in enumerate(earned)} | {"control": control}
    tables = [
        pd.DataFrame(
            {"run": name, "time_s": result.times, "weight": result.chosen, "rewards": result.rewards}
        )
        for name, result in named.items()
    ]
    return Outcome(claims, figure, pd.concat(tables), {"rule": rule})


if __name__ == "__main__":
    run_as_script(__file__)
