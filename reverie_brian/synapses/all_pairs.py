"""A rule between every pair of units in a recording."""

import math

import numpy as np
from brian2 import second

from reverie_brian.engine import Simulation, require_memory, usable_cores
from reverie_brian.engine.host.workers import in_threads
from reverie_brian.engine.internals import connect_all, replace_spikes
from reverie_brian.io.spikes import Spikes
from reverie_brian.rules import SIDES, Rule
from reverie_brian.rules.code import RuleCode, declared
from reverie_brian.synapses.exact import AFTERMATH, ExactSynapses, Timeline

# The least that is worth a core of its own. With less, a part's own set-up eats the gain.
_UNITS_IN_A_PART = 100
_UPDATES_IN_A_PART = 100_000_000


def all_pairs(rule: Rule, spikes: Spikes, target: str) -> np.ndarray:
    """The final weight of a synapse between each pair of units, as [post, pre]."""
    n_units = len(spikes.names)
    timeline = timeline_of(rule, spikes)
    require_room(rule, n_units)

    def onto(posts: np.ndarray) -> np.ndarray:
        return PairNetwork(rule, spikes, timeline, range(posts[0], posts[-1] + 1), target).run()

    # No synapse depends on another, so each core can take some of the postsynaptic units.
    updates = len(spikes.times) * n_units
    parts = min(usable_cores(), n_units // _UNITS_IN_A_PART, updates // _UPDATES_IN_A_PART)
    shares = np.array_split(np.arange(n_units), max(parts, 1) if target == "cpp" else 1)
    return np.vstack(list(in_threads(onto, shares, target)))


def require_room(rule: Rule, n_units: int) -> None:
    bytes_each = 48 + 32 * len(rule.dynamics.state) + (64 if rule.uses_traces_up else 0)
    require_memory(n_units**2 * bytes_each, f"A replay of {n_units:,} units")


def timeline_of(rule: Rule, spikes: Spikes) -> Timeline:
    return Timeline.of(rule, dict.fromkeys(SIDES, spikes.times), spikes.trials)


class PairNetwork:
    """Synapses from every unit onto some of them, which can be run on one recording after another."""

    def __init__(self, rule: Rule, spikes: Spikes, timeline: Timeline, posts: range, target: str) -> None:
        self._rule = rule
        self._posts = posts
        self._timeline = timeline
        code = RuleCode(rule, per_neuron=[side for side in SIDES if RuleCode(rule).can_share(side)])
        sizes = {"pre": len(spikes.names), "post": len(posts)}
        with Simulation(target, dt=1 * second, seed=0) as self._simulation:
            self._synapses = ExactSynapses(code, sizes, self._events(spikes.units), side_by_side=False)
            connect_all(self._synapses)
            self._synapses.relay_delayed_events()
        self._simulation.seal()

    def load(self, spikes: Spikes) -> None:
        """Take another recording, in which no unit has more spikes than in the first."""
        self._timeline = timeline_of(self._rule, spikes)
        for event, (units, steps) in self._events(spikes.units).items():
            replace_spikes(self._synapses.sources[event], units, steps)

    def run(self, bounded: bool = True) -> np.ndarray:
        """The final weights, as [post, pre]. Only they carry over from one trial to the next."""
        simulation = self._simulation
        synapses = self._synapses
        low, high = self._rule.bounds if bounded else (-math.inf, math.inf)
        simulation.array(synapses, declared("w_min"))[:] = low
        simulation.array(synapses, declared("w_max"))[:] = high
        simulation.step = 0
        weights: float | np.ndarray = self._rule.w0
        for times in np.split(self._timeline.times, self._timeline.trial_starts):
            simulation.array(synapses, "w")[:] = weights
            synapses.forget()
            gaps = np.append(np.diff(times), 0)
            timer = synapses.timer
            simulation.run(
                len(times), feed={(timer, "stdp_now"): times[:, None], (timer, "stdp_gap"): gaps[:, None]}
            )
            weights = synapses.final_state(times[-1] + AFTERMATH)["w"]
        return np.reshape(weights, (-1, len(self._posts))).T.copy()

    def _events(self, units: np.ndarray) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """For each of the rule's events, the units that it comes from, and its steps."""
        is_post = (units >= self._posts.start) & (units < self._posts.stop)
        events = {}
        for event, steps in self._timeline.steps.items():
            if self._rule.dynamics.events[event].side == "pre":
                events[event] = (units, steps)
            else:
                events[event] = (units[is_post] - self._posts.start, steps[is_post])
        return events
