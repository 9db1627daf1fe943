"""What a run of a reservoir or of an ensemble gives back."""

from dataclasses import dataclass

import numpy as np

RECORDABLE = ("spikes", "trace", "v")


@dataclass(frozen=True)
class Result:
    """What `Reservoir.run` returns. Each array has a row for each tick.

    Attributes
    ----------
    output : ndarray
        The readout's outputs, as (ticks, n_out).
    spike_counts : ndarray
        How many neurons spiked on each tick.
    rate_hz : float
        The mean rate of a neuron over the run, in Hz.
    recorded : dict of ndarray
        The tables that `record` named. They also read as `spikes`, `trace` and `v`, each of which raises an
        `AttributeError` if it was not recorded.
    """

    output: np.ndarray
    spike_counts: np.ndarray
    rate_hz: float
    recorded: dict[str, np.ndarray]

    @property
    def spikes(self) -> np.ndarray:
        """Whether each neuron spiked, as (ticks, n_neurons)."""
        return self._table("spikes")

    @property
    def trace(self) -> np.ndarray:
        """Each neuron's eligibility trace, as (ticks, n_neurons)."""
        return self._table("trace")

    @property
    def v(self) -> np.ndarray:
        """Each neuron's membrane potential in mV, as (ticks, n_neurons)."""
        return self._table("v")

    def _table(self, name: str) -> np.ndarray:
        if name not in self.recorded:
            raise AttributeError(f"This run did not record {name}. Pass record={name!r} to run().")
        return self.recorded[name]


@dataclass(frozen=True)
class EnsembleResult:
    """What `Ensemble.run` returns.

    Attributes
    ----------
    output : ndarray
        The weighted sum of the lobes' outputs, as (ticks, n_out).
    lobes : dict of Result
        Each lobe's own result, by its name.
    """

    output: np.ndarray
    lobes: dict[str, Result]
