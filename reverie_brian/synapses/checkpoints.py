"""What `store` and `restore` must carry for plastic synapses, beyond the variables that Brian2 saves."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Literal, Self, TypedDict

import numpy as np
from brian2.core.variables import DynamicArrayVariable

from reverie_brian.engine.internals import (
    StoredState,
    StoredSynapses,
    add_synaptic_variable,
    is_connected,
    mark_connected,
)
from reverie_brian.rules import Value
from reverie_brian.synapses.delays import Delay
from reverie_brian.synapses.normalisation import ARRAYS
from reverie_brian.synapses.wiring import RuleSynapses, event_of

FROZEN = "stdp_frozen"
_KEY = "_plastic"  # of our part of the state
_Assigned = Literal["none", "some", "all"]  # how many of the weights the user has assigned


@dataclass
class SetUp:
    """All that plastic synapses remember in Python. `store` and `restore` carry every field."""

    delays: dict[str, Delay]  # as each side's were asked for
    uniform: set[str]  # the sides whose synapses all have one delay
    dts: dict[str, float] = field(default_factory=dict)  # each side's, from the first run on
    first_off_grid: int | None = 0  # the first synapse whose delays are still to be rounded
    weights_assigned: _Assigned = "none"

    @property
    def started(self) -> bool:
        return bool(self.dts)

    def copy(self) -> Self:
        return replace(self, delays=dict(self.delays), uniform=set(self.uniform), dts=dict(self.dts))

    def saved(self) -> "_SavedSetUp":
        return _SavedSetUp(
            delays=dict(self.delays),
            uniform=set(self.uniform),
            dts=dict(self.dts),
            first_off_grid=self.first_off_grid,
            weights_assigned=self.weights_assigned,
        )


class _SavedSetUp(TypedDict):
    """The fields of `SetUp`."""

    delays: dict[str, Delay]
    uniform: set[str]
    dts: dict[str, float]
    first_off_grid: int | None
    weights_assigned: _Assigned


class _Saved(TypedDict):
    """It holds no class of ours, so a file still loads after one is renamed."""

    set_up: _SavedSetUp
    connected: bool
    per_neuron: set[str]
    parameters: dict[str, Value]
    delays: dict[str, np.ndarray]


type _State = StoredState[_Saved]  # our part is the only entry that is a dict


class CheckpointedSynapses(RuleSynapses, StoredSynapses[_Saved]):
    """Synapses that may gain variables or move their traces after they are made, and can undo both."""

    _set_up: SetUp

    def _allow_freezing(self) -> None:
        """Synapses that are never frozen do not pay for the test.

        Once added it stays, even after `restore`, so a loop that freezes in each trial keeps its code.
        """
        if FROZEN not in self.variables:
            add_synaptic_variable(self, FROZEN, 1, bool)
            self._switch_to(replace(self._code, gate=f"int(not {FROZEN})"))

    def _share_traces(self, sides: Collection[str]) -> None:
        """Keep these sides' traces once for each neuron, and the others in each synapse."""
        if set(sides) == set(self._code.per_neuron):
            return
        for side, traces in self._traces.items():
            # A stored state or a run's list of objects may name the group, so it is never removed.
            traces.retired = side not in sides
            traces.active = self.active and not traces.retired
        self._switch_to(replace(self._code, per_neuron=set(sides)))

    def _idle_variables(self) -> list[str]:
        """Variables that were added for the per-synapse traces of a side that now shares them."""
        in_use = self._code.variables()
        possible = replace(self._code, per_neuron=()).variables()
        return [name for name in possible if name in self.variables and name not in in_use]

    def _delay_variables(self) -> dict[str, DynamicArrayVariable]:
        """A file that was stored under Brian2 2.8 has its delays only in our part of the state."""
        pathways = {event_of(pathway): pathway for pathway in self._spike_pathways}
        pathways |= {f"{side} traces": traces.feed.pre for side, traces in self._traces.items()}
        return {name: pathway.variables["delay"] for name, pathway in pathways.items()}

    def _add_to_state(self, state: _State) -> None:
        for name in (*self._idle_variables(), *ARRAYS):  # a normalisation is a setting, and not state
            state.pop(name, None)
        rule = self._code.rule
        state[_KEY] = _Saved(
            set_up=self._set_up.saved(),
            connected=is_connected(self),
            per_neuron=set(self._code.per_neuron),
            parameters={name: rule.values[name] for name in rule.numbers},
            delays={name: variable.get_value().copy() for name, variable in self._delay_variables().items()},
        )

    def _before_restoring(self, state: _State) -> None:
        saved = state.pop(_KEY, None)
        if isinstance(saved, dict):  # a file from an earlier version has only the variables
            self._restore_set_up(saved)
        if FROZEN in state:
            self._allow_freezing()

    def _after_restoring(self, state: _State) -> None:
        for name in (FROZEN, *self._idle_variables()):
            if name in self.variables and name not in state:  # it was added after the state was stored
                self.variables[name].resize(len(self))
                self.variables[name].set_value(0)

    def _restore_set_up(self, saved: _Saved) -> None:
        self._set_up = SetUp(**saved["set_up"]).copy()
        mark_connected(self, saved["connected"])
        for relay in self._relays.values():
            mark_connected(relay, self._set_up.started)
        self._code = replace(self._code, rule=self._code.rule.with_values(saved["parameters"]))
        self._share_traces(saved["per_neuron"])
        for name, variable in self._delay_variables().items():
            variable.resize(len(saved["delays"][name]))
            variable.set_value(saved["delays"][name])
