"""What was done to the synapse in each protocol, and whether a rule has anything to say about it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from reverie_brian.rules import Rule
from reverie_brian.synapses.batches import TrainBatch, Trains
from reverie_brian.synapses.offline import why_it_needs_a_network
from reverie_brian.synapses.voltages import Voltage


@dataclass(frozen=True)
class Stimuli:
    trains: Trains
    voltages: list[Voltage] | None = None  # the postsynaptic potential, where it was clamped or recorded
    of_pulses: bool = False  # whether what was measured is the last response, and not a lasting change

    def __len__(self) -> int:
        return len(self.trains)

    @property
    def are_pairings(self) -> bool:
        return self.voltages is None and not self.of_pulses

    def of_rows(self, rows: Iterable[int]) -> "Stimuli":
        rows = list(rows)
        voltages = None if self.voltages is None else [self.voltages[row] for row in rows]
        return replace(self, trains=[self.trains[row] for row in rows], voltages=voltages)

    def batch(self, rule: Rule, n_sets: int, target: str | None) -> TrainBatch:
        return TrainBatch(rule, self.trains, n_sets, target, self.voltages, self.of_pulses)

    def why_not(self, rule: Rule) -> str:
        """Why the rule cannot be run on these at all, or nothing if it can."""
        dynamics = rule.dynamics
        if self.of_pulses and not dynamics.release:
            return "it has no short-term dynamics"
        if reason := why_it_needs_a_network(rule, has_voltage=self.voltages is not None):
            return reason
        if self.voltages and not dynamics.reads:
            return "it does not read the membrane potential"
        if self.voltages and any(voltage.is_above_rest for voltage in self.voltages) and not dynamics.neuron:
            return "the traces are measured from rest, and it has no [neuron] to say where that is"
        return ""
