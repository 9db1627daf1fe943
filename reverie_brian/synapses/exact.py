"""A rule on given spike times: exact, off any grid, and one Brian2 step for each distinct time."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from brian2 import NeuronGroup, SpikeGeneratorGroup, second

from reverie_brian.conventions import TIE
from reverie_brian.engine.internals import connect_sorted
from reverie_brian.io.spikes.recording import in_order
from reverie_brian.rules import SIDES, Rule
from reverie_brian.rules.code import TICK, RuleCode, declared
from reverie_brian.rules.statements import evaluate
from reverie_brian.synapses.delays import own_delay
from reverie_brian.synapses.wiring import RuleSynapses

AFTERMATH = 10.0  # a rule that changes between events is read so many seconds after the last one


@dataclass(frozen=True)
class Timeline:
    """The distinct times at which events reach the synapses, and the step of each spike's events."""

    times: np.ndarray
    steps: dict[str, np.ndarray]
    trial_starts: np.ndarray  # the first step of each trial after the first
    origin: float  # what was taken off every time

    @classmethod
    def of(cls, rule: Rule, spikes: Mapping[str, np.ndarray], trials: np.ndarray | None = None) -> "Timeline":
        """With `trials`, both sides have the same spikes, and each trial's times start afresh."""
        origin = min((times.min() for times in spikes.values() if len(times)), default=0.0)
        arrivals = arrivals_of(rule, {side: spikes[side] - origin for side in SIDES})
        if TICK in spikes:
            arrivals[TICK] = spikes[TICK] - origin
        everything = np.concatenate(list(arrivals.values()))
        of_trial = np.zeros(len(everything), np.int8) if trials is None else np.tile(trials, len(arrivals))
        order = in_order(everything, of_trial)
        times = everything[order]
        begins_trial = np.diff(of_trial[order], prepend=0) != 0
        is_new = (np.diff(times, prepend=-np.inf) > TIE) | begins_trial
        steps = np.empty(len(order), np.int64)
        steps[order] = np.cumsum(is_new) - 1
        ends = np.cumsum([len(arrival) for arrival in arrivals.values()])
        of_events = dict(zip(arrivals, np.split(steps, ends[:-1]), strict=True))
        if TICK in spikes:  # ticks may coincide
            of_events[TICK] = np.unique(of_events[TICK])
        return cls(times[is_new], of_events, steps[order[begins_trial]], origin)


def arrivals_of(rule: Rule, spikes: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """When each event that follows from a spike reaches the synapse."""
    return {
        name: spikes[event.side] + (rule.delay(event.side) + own_delay(rule, event))
        for name, event in rule.dynamics.events.items()
        if event.side
    }


class ExactSynapses(RuleSynapses):
    """Units spike at whole steps, and `timer` says what time each step stands for."""

    def __init__(
        self,
        code: RuleCode,
        sizes: Mapping[str, int],
        spikes: Mapping[str, tuple[np.ndarray, np.ndarray]],
        side_by_side: bool,
    ) -> None:
        """`sizes` has each side's number of units, and `spikes` each event's units and steps.

        With `side_by_side`, each presynaptic unit has its own time. Otherwise all share one.
        """
        sources = {}
        for event, (units, steps) in spikes.items():
            order = np.argsort(steps, kind="stable")
            size = sizes[str(code.events[event].side)]
            sources[event] = SpikeGeneratorGroup(size, units[order], steps[order] * second, sorted=True)
        shared = "stdp_now : second (shared)\nstdp_gap : second (shared)"
        reads = list(map(declared, code.rule.dynamics.reads))
        own = "\n".join(["stdp_now : second", *(f"{name} : volt" for name in reads)])
        self.timer = NeuronGroup(sizes["pre"], own if side_by_side else shared)
        self.sources = sources
        self._time_index = "_presynaptic_idx" if side_by_side else "0"
        super().__init__(sources["pre"], sources["post"], code, delay=dict.fromkeys(SIDES, 0 * second))
        self.contained_objects.extend([self.timer, *sources.values()])
        for name in ("stdp_now", *reads):
            self.variables.add_reference(name, self.timer, index=self._time_index)
        for side in code.per_neuron:
            self._add_neuron_traces(side, interval="stdp_gap")
            self._traces[side].variables.add_reference("stdp_gap", self.timer, index="0")

    def relay_delayed_events(self) -> None:
        """After the synapses are made, connect each event that is not a spike to those of its unit."""
        for event, source in self.sources.items():
            if event in SIDES:
                continue
            relay = self._add_relay(event, source, one_each=True)
            for name in ("stdp_now", *map(declared, self._code.rule.dynamics.reads)):
                relay.variables.add_reference(name, self.timer, index=self._time_index)
            units = self.variables[f"_synaptic_{self._code.events[event].side}"].get_value()
            counts = np.bincount(units, minlength=len(relay.source))
            connect_sorted(relay, counts, np.argsort(units, kind="stable"))

    def _now(self, event: str) -> str:
        return "stdp_now"

    def forget(self) -> None:
        """Clear all that earlier spikes have left, apart from the weights."""
        for name in self._code.variables():
            self.variables[name].set_value(0)
        for traces in self._traces.values():
            for name in traces.trace_names:
                traces.variables[name].set_value(0)
        for name, start in self._code.starts().items():
            values = self._arrays(map(declared, self._code.rule.numbers))
            evaluate(f"{name} = {start}", values)
            self.variables[name].set_value(values[name])

    def final_state(self, end: float | np.ndarray) -> dict[str, np.ndarray]:
        """The weights, state and parameters once the rule has run on until `end`."""
        names = ["w", *self._code.variables(), *map(declared, self._code.rule.numbers)]
        state = self._arrays(names) | {"stdp_now": np.asarray(end)}
        if not self._code.needs_ticks:  # or ticks have gone that far
            with np.errstate(all="ignore"):
                evaluate(self._code.settle("stdp_now"), state)
        return state

    def _arrays(self, names: Iterable[str]) -> dict[str, np.ndarray]:
        return {name: self.variables[name].get_value() for name in names}
