"""Many pairs of spike trains under many sets of parameters, side by side."""

from collections.abc import Mapping, Sequence

import numpy as np
from brian2 import second

from reverie_brian.engine import Simulation, choose_target, require_memory
from reverie_brian.engine.internals import connect_sorted
from reverie_brian.errors import InputError
from reverie_brian.rules import SIDES, Rule
from reverie_brian.rules.code import RESPONSES, TICK, RuleCode, declared
from reverie_brian.rules.statements import evaluate
from reverie_brian.synapses.delays import own_delay, refuse_idle_dendritic_delay
from reverie_brian.synapses.exact import AFTERMATH, ExactSynapses, Timeline, arrivals_of
from reverie_brian.synapses.offline import why_it_needs_a_network, without_network
from reverie_brian.synapses.ticks import tick_times
from reverie_brian.synapses.voltages import DeclaredNeuron, Voltage

Trains = list[tuple[np.ndarray, np.ndarray]]  # presynaptic and postsynaptic times in seconds


class TrainBatch:
    """A synapse for each pair of trains and each set of parameters, ready to be run many times.

    A rule that reads the potential gets `voltages`, or else what its declared neuron makes of the
    postsynaptic spikes. With `of_pulses`, an experiment reads the last response against the first.
    """

    def __init__(
        self,
        rule: Rule,
        trains: Trains,
        n_sets: int = 1,
        target: str | None = None,
        voltages: Sequence[Voltage] | None = None,
        of_pulses: bool = False,
    ) -> None:
        if reason := why_it_needs_a_network(rule, has_voltage=voltages is not None):
            raise InputError(f"{rule.name} runs only in a network, as PlasticSynapses: {reason}.")
        if rule.delay("post"):
            refuse_idle_dendritic_delay(rule)
        rule = without_network(rule)
        code = RuleCode(rule, varying=dict.fromkeys(rule.numbers, "synapse"), records_responses=of_pulses)
        timelines, columns = [], []
        for pair, reads in zip(trains, _reads(rule, trains, voltages), strict=True):
            timeline = _timeline(code, dict(zip(SIDES, pair, strict=True)), list(reads.values()))
            means = {
                name: read.means_before(timeline.times + timeline.origin) for name, read in reads.items()
            }
            timelines.append(timeline)
            columns.append({"stdp_now": timeline.times} | means)
        n_steps = max(len(timeline.times) for timeline in timelines)
        per_synapse = 8 * (len(rule.numbers) + len(code.variables()) + 8)
        needed = len(trains) * (8 * n_steps * len(columns[0]) + per_synapse * n_sets)
        require_memory(needed, f"A batch of {n_sets:,} parameter sets")
        self._tables = _padded_tables(columns, n_steps)
        spikes = _spikes_of(timelines)

        self.shape = (n_sets, len(trains))
        self._code = code
        self._n_steps = n_steps
        self._ends = np.repeat(self._tables["stdp_now"].max(axis=0, initial=0) + AFTERMATH, n_sets)
        updates = n_sets * sum(len(timeline.times) for timeline in timelines)
        with Simulation(choose_target(target, n_steps, updates), dt=1 * second, seed=0) as self._simulation:
            synapses = self._simulation.add(
                ExactSynapses(code, dict.fromkeys(SIDES, len(trains)), spikes, side_by_side=True)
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
        simulation = self._simulation
        synapses = self._synapses
        numbers = self._code.rule.numbers | dict(varied or {})
        starts = {declared(name): value for name, value in numbers.items()} | {"w": numbers["w0"]}
        n_sets, n_trains = self.shape
        for name, value in starts.items():
            simulation.array(synapses, name).reshape(n_trains, n_sets)[:] = value
        synapses.forget()
        simulation.step = 0
        simulation.run(
            self._n_steps, feed={(synapses.timer, name): table for name, table in self._tables.items()}
        )
        state = synapses.final_state(self._ends)
        with np.errstate(all="ignore"):
            if self._code.records_responses:
                first, last = (state[name] for name in RESPONSES)
                state[declared("dw")] = last / first - 1
            else:
                state[declared("dw")] = (state["w"] - state[declared("w0")]) / state[declared("w0")]
                evaluate(self._code.readout(), state)
        return self._by_set(state["w"]), self._by_set(state[declared("dw")])

    def _by_set(self, values: np.ndarray) -> np.ndarray:
        """A copy as (sets, trains), of one value for all or one for each synapse, stored train by train."""
        n_sets, n_trains = self.shape
        return np.broadcast_to(values, n_trains * n_sets).reshape(n_trains, n_sets).T.copy()


def _padded_tables(columns: list[dict[str, np.ndarray]], n_steps: int) -> dict[str, np.ndarray]:
    """For each name, its values as (steps, trains), with zeros after a shorter train's end."""
    tables = {name: np.zeros((n_steps, len(columns))) for name in columns[0]}
    for train, of_train in enumerate(columns):
        for name, values in of_train.items():
            tables[name][: len(values), train] = values
    return tables


def _spikes_of(timelines: list[Timeline]) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """For each event, the number of the train and the step of every time that it happens."""
    spikes = {}
    for event in timelines[0].steps:
        steps = [timeline.steps[event] for timeline in timelines]
        trains = np.repeat(np.arange(len(timelines)), list(map(len, steps)))
        spikes[event] = (trains, np.concatenate(steps))
    return spikes


def _reads(rule: Rule, trains: Trains, voltages: Sequence[Voltage] | None) -> list[dict[str, Voltage]]:
    """For each pair of trains, the potential as each of the rule's reads sees it."""
    reads = rule.dynamics.reads
    if not reads:
        return [{} for _ in trains]
    if rule.dynamics.neuron:
        neuron = DeclaredNeuron(rule)
        voltages = voltages or [neuron.voltage(post) for _, post in trains]
        voltages = [voltage.at_rest(neuron.rest) for voltage in voltages]
    delays = {declared(name): own_delay(rule, read) for name, read in reads.items()}
    return [{name: voltage.delayed(delay) for name, delay in delays.items()} for voltage in voltages or ()]


def _timeline(code: RuleCode, spikes: dict[str, np.ndarray], voltages: list[Voltage]) -> Timeline:
    if code.needs_ticks:
        events = np.unique(np.concatenate(list(arrivals_of(code.rule, spikes).values())))
        events = events if len(events) else np.zeros(1)
        spikes[TICK] = tick_times(code, events, events[-1] + AFTERMATH, voltages)
    return Timeline.of(code.rule, spikes)
