"""The methods through which Brian2's `store` and `restore` reach an object."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from brian2 import Synapses

type QueueState = tuple[int, Sequence[Sequence[int]]]  # a place in a ring of lists of synapses
type StoredState[Own] = dict[str, tuple[np.ndarray, int] | Own]  # each variable has its values and its size


class SpikeQueue(Protocol):
    """Brian2's queue of spikes in transit, or ours in its place."""

    def prepare(self, delays: np.ndarray, dt: float, sources: np.ndarray) -> None: ...
    def push(self, spikes: np.ndarray) -> None: ...
    def peek(self) -> np.ndarray: ...
    def advance(self) -> None: ...
    def get_capsule(self) -> object: ...
    def _full_state(self) -> QueueState: ...
    def _restore_from_full_state(self, state: QueueState | None) -> None: ...


def queue_state(queue: SpikeQueue) -> QueueState:
    return queue._full_state()


def restore_queue(queue: SpikeQueue, state: QueueState | None) -> None:
    queue._restore_from_full_state(state)


class StoredQueue:
    """Leads Brian2's `store` and `restore` to a queue of our own."""

    def state(self) -> QueueState:
        raise NotImplementedError

    def restore(self, state: QueueState | None) -> None:
        raise NotImplementedError

    def _full_state(self) -> QueueState:
        return self.state()

    def _restore_from_full_state(self, state: QueueState | None) -> None:
        self.restore(state)


class StoredSynapses[Own](Synapses):
    """Leads Brian2's `store` and `restore` to synapses that keep more than their variables."""

    def _add_to_state(self, state: StoredState[Own]) -> None:
        """Change what Brian2 is about to store."""
        raise NotImplementedError

    def _before_restoring(self, state: StoredState[Own]) -> None:
        """Take out of a copy of the state what `_add_to_state` put in."""
        raise NotImplementedError

    def _after_restoring(self, state: StoredState[Own]) -> None:
        raise NotImplementedError

    def _full_state(self) -> StoredState[Own]:
        state: StoredState[Own] = super()._full_state()
        self._add_to_state(state)
        return state

    def _restore_from_full_state(self, state: StoredState[Own]) -> None:
        variables = dict(state)
        self._before_restoring(variables)
        super()._restore_from_full_state(variables)
        self._after_restoring(variables)
