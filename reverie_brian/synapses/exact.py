"""A rule on given spike times: exact, off any grid, and one Brian2 step for each distinct time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from brian2 import NeuronGroup, SpikeGeneratorGroup, second

from reverie_brian.conventions import TIE
from reverie_brian.engine import Simulation, choose_target, require_memory, usable_cores
from reverie_brian.engine.host.workers import in_threads
from reverie_brian.engine.portable import connect_all, connect_sorted
from reverie_brian.rules import SIDES, Rule
from reverie_brian.rules.code import RuleCode, declared
from reverie_brian.rules.statements import evaluate
from reverie_brian.synapses.wiring import RuleSynapses

AFTERMATH = 10.0  # a rule that changes between events is read so many seconds after the last one
_UNITS_IN_A_PART, _UPDATES_IN_A_PART = 100, 100_000_000  # with fewer, a part's own set-up eats the gain


@dataclass(frozen=True)
class _Timeline:
    """The distinct times at which events reach the synapses, and the step of each spike's events."""

    times: np.ndarray
    steps: dict[str, np.ndarray]

    @classmethod
    def of(cls, rule: Rule, spikes: Mapping[str, np.ndarray]) -> "_Timeline":
        origin = min((times.min() for times in spikes.values() if len(times)), default=0.0)
        arrivals = {}
        for name, event in rule.dynamics.events.items():
            if event.side:
                delay = rule.delay(event.side) + (rule.values[event.delay] if event.delay else 0)
                arrivals[name] = spikes[event.side] - origin + delay
        everything = np.concatenate(list(arrivals.values()))
        order = np.argsort(everything, kind="stable")
        in_order = everything[order]
        is_new = np.diff(in_order, prepend=-np.inf) > TIE
        steps = np.empty(len(order), np.int64)
        steps[order] = np.cumsum(is_new) - 1
        parts = np.split(steps, np.cumsum([len(times) for times in arrivals.values()])[:-1])
        return cls(in_order[is_new], dict(zip(arrivals, parts, strict=True)))


class _ExactSynapses(RuleSynapses):
    """Units spike at whole steps, and `timer` says what time each step stands for."""

    def __init__(
        self,
        code: RuleCode,
        sizes: Mapping[str, int],
        spikes: Mapping[str, tuple[np.ndarray, np.ndarray]],
        side_by_side: bool,
    ) -> None:
        sources = {}
        for event, (units, steps) in spikes.items():
            order = np.argsort(steps, kind="stable")
            size = sizes[str(code.rule.dynamics.events[event].side)]
            sources[event] = SpikeGeneratorGroup(size, units[order], steps[order] * second, sorted=True)
        shared = "stdp_now : second (shared)\nstdp_gap : second (shared)"
        self.timer = NeuronGroup(sizes["pre"], "stdp_now : second" if side_by_side else shared)
        self._sources, self._time_index = sources, "_presynaptic_idx" if side_by_side else "0"
        super().__init__(
            sources["pre"],
            sources["post"],
            code,
            delay=dict.fromkeys(SIDES, 0 * second),
            shared_parameters=not side_by_side,
        )
        self.contained_objects.extend([self.timer, *sources.values()])
        self.variables.add_reference("stdp_now", self.timer, index=self._time_index)
        for side in code.per_neuron:
            self._add_neuron_traces(side, interval="stdp_gap")
            self._traces[side].variables.add_reference("stdp_gap", self.timer, index="0")

    def relay_delayed_events(self) -> None:
        for event in [name for name in self._sources if name not in SIDES]:
            relay = self._add_relay(event, self._sources[event], one_each=True)
            relay.variables.add_reference("stdp_now", self.timer, index=self._time_index)
            units = self.variables[f"_synaptic_{self._code.rule.dynamics.events[event].side}"].get_value()
            counts = np.bincount(units, minlength=len(relay.source))
            connect_sorted(relay, counts, np.argsort(units, kind="stable"))

    def _now(self, event: str) -> str:
        return "stdp_now"

    def final_state(self, end: Any) -> dict[str, Any]:
        """The weights, state and parameters once the rule has run on until `end`."""
        names = ["w", *self._code.variables(), *map(declared, self._code.rule.numbers)]
        state = {name: self.variables[name].get_value() for name in names} | {"stdp_now": end}
        with np.errstate(all="ignore"):
            evaluate(self._code.settle("stdp_now"), state)
        return state


class TrainBatch:
    """Pairs of spike trains (in seconds) × sets of parameters, side by side, ready to be run many times."""

    def __init__(
        self,
        rule: Rule,
        trains: Sequence[tuple[np.ndarray, np.ndarray]],
        n_sets: int = 1,
        target: str | None = None,
    ) -> None:
        timelines = [_Timeline.of(rule, dict(zip(SIDES, pair, strict=True))) for pair in trains]
        n_steps = max(len(timeline.times) for timeline in timelines)
        per_synapse = 8 * (len(rule.numbers) + len(RuleCode(rule).variables()) + 8)
        require_memory(
            len(trains) * (8 * n_steps + per_synapse * n_sets), f"A batch of {n_sets:,} parameter sets"
        )
        self._times = np.zeros((n_steps, len(trains)))
        for column, timeline in enumerate(timelines):
            self._times[: len(timeline.times), column] = timeline.times
        spikes = {}
        for event in timelines[0].steps:
            steps = [timeline.steps[event] for timeline in timelines]
            spikes[event] = (np.repeat(np.arange(len(trains)), list(map(len, steps))), np.concatenate(steps))

        self.shape, self._code = (n_sets, len(trains)), RuleCode(rule)
        self._ends = np.repeat(self._times.max(axis=0, initial=0) + AFTERMATH, n_sets)
        updates = n_sets * sum(len(timeline.times) for timeline in timelines)
        with Simulation(choose_target(target, n_steps, updates), dt=1 * second, seed=0) as self._simulation:
            synapses = self._simulation.add(
                _ExactSynapses(self._code, dict.fromkeys(SIDES, len(trains)), spikes, side_by_side=True)
            )
            connect_sorted(synapses, n_sets, np.repeat(np.arange(len(trains)), n_sets))
            synapses.relay_delayed_events()
        self._simulation.seal()
        self._synapses = synapses

    @property
    def target(self) -> str:
        return self._simulation.target

    def run(self, varied: Mapping[str, np.ndarray] | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The final weights, and the relative changes that an experiment reads, each as (sets, trains).

        `varied` gives a value in SI units for each set. Other parameters are the rule's.
        """
        simulation, synapses, rule = self._simulation, self._synapses, self._code.rule
        numbers = rule.numbers | dict(varied or {})
        starts = {declared(name): value for name, value in numbers.items()} | {"w": numbers["w0"]}
        for name, value in (dict.fromkeys(self._code.variables(), 0) | starts).items():
            simulation.array(synapses, name).reshape(self.shape[::-1])[:] = value
        simulation.step = 0
        simulation.run(len(self._times), feed={(synapses.timer, "stdp_now"): self._times})
        state = synapses.final_state(self._ends)
        with np.errstate(all="ignore"):
            state[declared("dw")] = (state["w"] - state[declared("w0")]) / state[declared("w0")]
            evaluate(self._code.readout(), state)
        weights, changes = (
            np.broadcast_to(state[name], self._ends.shape).reshape(self.shape[::-1]).T.copy()
            for name in ("w", declared("dw"))
        )
        return weights, changes


def all_pairs(rule: Rule, units: np.ndarray, times: np.ndarray, n_units: int, target: str) -> np.ndarray:
    """The final weight, as [post, pre], of a synapse between each pair of units in a recording."""
    require_memory(n_units**2 * (48 + 32 * len(rule.dynamics.state)), f"A replay of {n_units:,} units")
    timeline = _Timeline.of(rule, dict.fromkeys(SIDES, times))
    code = RuleCode(rule, per_neuron=[side for side in SIDES if rule.traces(side)])
    columns = {"stdp_now": timeline.times, "stdp_gap": np.diff(timeline.times, append=timeline.times[-1:])}

    def onto(posts: np.ndarray) -> np.ndarray:
        own, spikes = (units >= posts[0]) & (units <= posts[-1]), {}
        for event, steps in timeline.steps.items():
            is_pre = rule.dynamics.events[event].side == "pre"
            spikes[event] = (units, steps) if is_pre else (units[own] - posts[0], steps[own])
        with Simulation(target, dt=1 * second, seed=0) as simulation:
            sizes = {"pre": n_units, "post": len(posts)}
            synapses = simulation.add(_ExactSynapses(code, sizes, spikes, side_by_side=False))
            connect_all(synapses)
            synapses.relay_delayed_events()
        simulation.seal()
        simulation.array(synapses, "w")[:] = rule.w0
        simulation.run(
            len(timeline.times), feed={(synapses.timer, n): c[:, None] for n, c in columns.items()}
        )
        return synapses.final_state(timeline.times.max(initial=0) + AFTERMATH)["w"].reshape(n_units, -1).T

    # No synapse depends on another, so each core can take some of the postsynaptic units.
    parts = min(usable_cores(), n_units // _UNITS_IN_A_PART, len(times) * n_units // _UPDATES_IN_A_PART)
    shares = np.array_split(np.arange(n_units), max(parts, 1) if target == "cpp" else 1)
    return np.vstack(list(in_threads(onto, shares, target)))
