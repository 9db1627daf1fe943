"""Run a circuit: check what feeds it, keep its history, and watch that it stays alive."""

import warnings
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from reverie_brian.engine import require_memory
from reverie_brian.engine.simulation import Probe
from reverie_brian.errors import InputError, unknown
from reverie_brian.io.arrays import checked_array, checked_series
from reverie_brian.reservoir.boundaries import places_in_sequences, starts_of
from reverie_brian.reservoir.circuit import Circuit
from reverie_brian.reservoir.history import count_spikes, unpack
from reverie_brian.reservoir.input_line import InputLine
from reverie_brian.reservoir.model import ReservoirValues
from reverie_brian.reservoir.results import RECORDABLE, Result
from reverie_brian.rules.statements import evaluate

Tables = dict[Probe, np.ndarray]  # each with a row for each tick

DIRECT = 100.0  # so large a factor on the delayed inputs frees their weights from the ridge's penalty
_WATCHED_TICKS = 200
_SATURATED_HZ = 150  # a neuron is held for 5 ticks after a spike, so 167 Hz is the most
_CACHED_NUMBERS = 500_000  # so many traces stay in the cache


class Driver:
    """`words` is the circular history, at one bit for each spike."""

    def __init__(self, circuit: Circuit, values: ReservoirValues, dtype: np.dtype) -> None:
        self.circuit = circuit
        self.values = values
        self.dtype = dtype
        self.words = np.zeros((values.hist_depth, len(circuit.words)), np.int32)
        self.line = InputLine(values.n_in, values.input_delay, values.ticks_per_frame, dtype)
        self._at_rest = circuit.model.numbers(values)
        evaluate("\n".join(f"{name} = {start}" for name, start in circuit.model.state.items()), self._at_rest)
        self.reset()

    def reset(self) -> None:
        for name, array in self.circuit.state().items():
            array[:] = self._at_rest.get(name, 0)
        self.line.past[:] = 0
        self.words[:] = 0
        self._watched_ticks = self._watched_spikes = 0
        self.circuit.simulation.step = 0
        self.circuit.simulation.set_in_transit(self.circuit.recurrent.deliver, False)

    def feed(
        self,
        inputs: ArrayLike,
        inhibition: ArrayLike | None = None,
        reflex_eta: ArrayLike | None = None,
        targets: ArrayLike | None = None,
    ) -> Tables:
        """Check a run's arguments, and give the table for each variable that follows them."""
        circuit = self.circuit
        inputs = checked_series("The input", inputs, self.values.n_in, "ticks")
        ticks = len(inputs)
        always = np.ones((ticks, 1), self.dtype)
        feed = {
            (circuit.inputs, "u"): checked_array("The input", inputs, inputs.shape, self.dtype),
            (circuit.cells, "inhibition"): self._per_tick("inhibition", inhibition, ticks),
            (circuit.cells, "continuing"): always,
            (circuit.cells, "listening"): always,
        }
        if self.values.plasticity != "delta":
            if targets is not None:
                raise InputError("Only the delta rule has targets. Pass plasticity='delta', or use fit().")
            return feed | {(circuit.outputs, "reflex_eta"): self._per_tick("reflex_eta", reflex_eta, ticks)}
        n_out = self.values.n_out
        wanted = np.full((ticks, n_out), np.nan) if targets is None else np.array(targets, float)
        within_a_tick = tuple(range(1, wanted.ndim))  # a flat array has no such axis
        untaught = np.isnan(wanted).all(axis=within_a_tick)
        wanted[untaught] = 0
        feed[circuit.outputs, "wanted"] = checked_series("targets", wanted, n_out, ticks)
        return feed | {(circuit.outputs, "teaching"): ~untaught[:, None]}

    def run(self, feed: Tables, record: Sequence[str]) -> Result:
        strangers = [name for name in record if name not in RECORDABLE]
        if strangers:
            raise unknown("thing to record:", strangers[0], RECORDABLE)
        circuit = self.circuit
        n = self.values.n_neurons
        ticks = len(feed[circuit.inputs, "u"])
        types = {name: np.dtype(bool if name == "spikes" else self.dtype) for name in record}
        require_memory(ticks * n * sum(kind.itemsize for kind in types.values()), "The record")
        recorded = {name: np.empty((ticks, n), kind) for name, kind in types.items()}
        output = np.empty((ticks, self.values.n_out), self.dtype)
        into = {(circuit.cells, name): table for name, table in recorded.items() if name != "spikes"}
        taps = self.line.taps(feed[circuit.inputs, "u"])
        counts = self._advance(feed, taps, into | {(circuit.outputs, "y"): output}, recorded.get("spikes"))
        return Result(output, counts, float(1000 * counts.sum() / (max(ticks, 1) * n)), recorded)

    def features(
        self, neurons: np.ndarray, frames: np.ndarray, lengths: np.ndarray | None
    ) -> Iterator[np.ndarray]:
        """What a trained readout sees of these neurons in each frame, some frames at a time.

        `lengths` cuts the frames into sequences, each of which starts from rest.
        With input delays it also sees the delayed inputs themselves, so it can always match a linear model.
        """
        cells = self.circuit.cells
        values = self.values
        hold = values.ticks_per_frame
        batch = max(1, _CACHED_NUMBERS // (len(cells) * hold))  # frames
        traces = np.empty((batch * hold, len(cells)), self.dtype)
        # For each tick, the ticks since its trial began. A series with no trials carries on from before.
        if lengths is None:
            trial_ages = np.full(len(frames) * hold, np.inf)
        else:
            trial_ages = places_in_sequences(starts_of(hold * lengths))
        for first in range(0, len(frames), batch):
            feed = self.feed(frames[first : first + batch].repeat(hold, axis=0))
            ages = trial_ages[first * hold : (first + batch) * hold]
            taps = self.line.taps(feed[self.circuit.inputs, "u"], ages)
            since_rest = np.arange(len(ages)) % hold if values.restart else ages
            feed[cells, "continuing"] = since_rest[:, None] > 0
            feed[cells, "listening"] = since_rest[:, None] > values.recurrent_delay
            self._advance(feed, taps, {(cells, values.read): traces})
            by_frame = traces[: len(ages)].reshape(-1, hold, len(cells))
            read = by_frame[:, -values.read_ticks :].mean(axis=1).take(neurons, axis=1)
            if values.input_delay:
                taps_at_frame_ends = taps[hold - 1 :: hold]
                read = np.hstack([read, DIRECT * taps_at_frame_ends])
            yield read

    def _per_tick(self, name: str, given: ArrayLike | None, ticks: int) -> np.ndarray:
        if given is None:
            return np.full((ticks, 1), self.values[name], float)
        column = checked_array(name, given, (ticks,)) if np.ndim(given) else np.full(ticks, given, float)
        self.circuit.model.declaration.parameter(name).check_numbers(column)
        return column[:, None]

    def _advance(
        self, feed: Tables, taps: np.ndarray, into: Tables, spikes: np.ndarray | None = None
    ) -> np.ndarray:
        """Run on the taps in place of the feed's inputs, which join the line's past."""
        probe = (self.circuit.inputs, "u")
        first = self.circuit.simulation.step
        try:
            return self._run(feed | {probe: taps}, into, spikes)
        finally:  # an interrupted run has heard only some of its inputs
            self.line.advance(feed[probe][: self.circuit.simulation.step - first])

    def _run(self, feed: Tables, into: Tables, spikes: np.ndarray | None) -> np.ndarray:
        """Run, and count each tick's spikes. A run is cut where the history, which it writes, wraps."""
        circuit = self.circuit
        ticks = len(feed[circuit.inputs, "u"])
        counts = np.empty(ticks, np.int64)
        done = 0
        while done < ticks:
            next_row = circuit.simulation.step % len(self.words)
            words = self.words[next_row : next_row + ticks - done]
            rows = slice(done, done + len(words))
            given = {probe: table[rows] for probe, table in feed.items()}
            kept = {probe: table[rows] for probe, table in into.items()}
            kept[circuit.words, "word"] = words
            circuit.simulation.run(len(words), feed=given, into=kept)
            counts[rows] = count_spikes(words)
            self._watch(counts[rows])
            if spikes is not None:
                spikes[rows] = unpack(words, spikes.shape[1])
            done += len(words)
        return counts

    def _watch(self, counts: np.ndarray) -> None:
        """Report a reservoir whose state says nothing about its input."""
        self._watched_ticks += len(counts)
        self._watched_spikes += int(counts.sum())
        if self._watched_ticks < _WATCHED_TICKS:
            return
        rate_hz = 1000 * self._watched_spikes / (self._watched_ticks * self.values.n_neurons)
        self._watched_ticks = self._watched_spikes = 0
        if rate_hz == 0:
            warnings.warn("The reservoir is silent. Raise input_gain, input_bias or sigma.", stacklevel=6)
        elif rate_hz > _SATURATED_HZ:
            warnings.warn("The reservoir is saturated: its neurons fire as fast as they can.", stacklevel=6)
