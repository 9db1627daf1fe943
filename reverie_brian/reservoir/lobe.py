"""One reservoir: its calls, its state between them, and its file."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from reverie_brian.errors import InputError, unknown
from reverie_brian.io.archive import Archive, load_archive, save_archive
from reverie_brian.io.arrays import checked_array, read_only
from reverie_brian.io.files import PathLike
from reverie_brian.reservoir import history, model
from reverie_brian.reservoir.circuit import Circuit
from reverie_brian.reservoir.sizing import check_size, with_given_sizes
from reverie_brian.reservoir.training import MAX_FEATURES, TrainedReadout, checked_series
from reverie_brian.reservoir.weights import Connections, generator, random_connections, random_matrix
from reverie_brian.rules import checked_number
from reverie_brian.targets import check_seed, require_memory

_FORMAT = ("Reservoir", 1)
_RECORDABLE = {"spikes": "s", "trace": "trace", "v": "v"}
_WATCHED_TICKS, _SATURATED_HZ = 200, 150  # a neuron is held for 5 ticks after a spike, so 167 Hz is the most


@dataclass(frozen=True)
class Result:
    """Arrays with a row for each tick. `spikes`, `trace` and `v` are None unless they were recorded."""

    output: np.ndarray
    spike_counts: np.ndarray
    rate_hz: float
    spikes: Any = None
    trace: Any = None
    v: Any = None


class Reservoir:
    """Spiking neurons with a readout y = W_out S that learns from their traces. On each 1 ms tick::

        V ← V + (v_rest − V) / tau_m + W S + input_gain W_in u + sigma ξ;   S = V > θ
        trace ← trace (1 − 1 / tau_trace) + S
        on every tenth:  W_out ← clip(W_out + reflex_eta (y > 0) traceᵀ, ±w_max)

    `reverie-brian models reservoir` lists the parameters and presets. They read back as attributes, and
    plain numbers are in ms and mV. `w`, `w_in` and `w_out` take your own matrices, indexed [post, pre].
    `dtype` is float32 from 16,384 neurons up, and float64 below. Every call carries on from the last.
    """

    def __init__(
        self,
        n_neurons: int | None = None,
        *,
        preset: str | None = None,
        seed: int = 0,
        target: str | None = None,
        w: Any = None,
        w_in: ArrayLike | None = None,
        w_out: ArrayLike | None = None,
        dtype: DTypeLike | None = None,
        **parameters: Any,
    ) -> None:
        values = model.resolve(preset, with_given_sizes(parameters, n_neurons, w, w_in, w_out))
        n, seed, dtype = values["n_neurons"], check_seed(seed), check_size(values, dtype, w)
        if w_out is None and values["plasticity"] == "delta":
            w_out = np.zeros((values["n_out"], n))
        matrices = {}
        for name, given, shape in (
            ("w_in", w_in, (n, values["n_in"])),
            ("w_out", w_out, (values["n_out"], n)),
        ):
            matrices[name] = checked_array(
                name, random_matrix(name, shape, seed) if given is None else given, shape, dtype
            )
        if w is None:
            connections = random_connections(
                n, values["connection_probability"], values["spectral_radius"], seed, dtype
            )
        else:
            connections = Connections.of(w, n, dtype)
        self._build(values, connections, seed, dtype, target)
        self.w_in, self.w_out = matrices.values()

    def _build(
        self, values: dict[str, Any], connections: Connections, seed: int, dtype: Any, target: str | None
    ) -> None:
        if values["plasticity"] == "recurrent_stdp":
            np.clip(connections.weights, -values["w_max"], values["w_max"], out=connections.weights)
        self._circuit = Circuit(values, connections, seed, dtype, target)
        self._simulation, self._counts = self._circuit.simulation, connections.counts
        self._values, self.seed, self.dtype = values, seed, np.dtype(dtype)
        self._words = np.zeros((self.hist_depth, len(self._circuit.words)), np.int32)
        self.readout: TrainedReadout | None = None
        self.reset()

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("_values", ()):
            raise AttributeError(f"Reservoir has no attribute {name!r}.")
        return self._values[name]

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("inhibition", "reflex_eta"):
            self._values[name] = model.declaration().parameter(name).check(value)
        elif name in model.declaration().parameters:
            raise AttributeError(f"{name} is fixed. Only inhibition and reflex_eta can be assigned.")
        else:
            super().__setattr__(name, value)

    def __repr__(self) -> str:
        defaults = model.resolve(None, {})
        shown = [f"{n}={v!r}" for n, v in self._values.items() if v != defaults[n] or n == "n_neurons"]
        return f"Reservoir({', '.join(shown)}, seed={self.seed}, target={self.target!r})"

    def __reduce__(self) -> Any:
        raise TypeError("A Reservoir cannot be copied or pickled. Use save() and load().")

    @property
    def target(self) -> str:
        return self._simulation.target

    @property
    def parameters(self) -> dict[str, Any]:
        return dict(self._values)

    @property
    def tick(self) -> int:
        """How many ticks have run."""
        return self._simulation.step

    @property
    def w(self) -> Any:
        """A copy of the recurrent weights, as a SciPy sparse array."""
        return self._connections().matrix().copy()

    @property
    def w_in(self) -> np.ndarray:
        return read_only(self._simulation.array(self._circuit.input_synapses, "w").reshape(self.n_in, -1).T)

    @w_in.setter
    def w_in(self, matrix: ArrayLike) -> None:
        matrix = checked_array("w_in", matrix, (self.n_neurons, self.n_in), self.dtype)
        self._simulation.array(self._circuit.input_synapses, "w")[:] = matrix.T.ravel()

    @property
    def w_out(self) -> np.ndarray:
        return read_only(self._circuit.learned()["w_out"].reshape(self.n_out, -1))

    @w_out.setter
    def w_out(self, matrix: ArrayLike) -> None:
        matrix = checked_array("w_out", matrix, (self.n_out, self.n_neurons), self.dtype)
        self._circuit.learned()["w_out"][:] = matrix.ravel()

    @property
    def v(self) -> np.ndarray:
        return read_only(self._circuit.state()["v"])

    @property
    def trace_pre(self) -> np.ndarray:
        """Each neuron's eligibility trace. `trace_post` is the same."""
        return read_only(self._circuit.state()["trace"])

    trace_post = trace_pre

    @property
    def history(self) -> np.ndarray:
        """The circular history of spikes, as (hist_depth, n_neurons). `hist_idx` is the next row to write."""
        return history.unpack(self._words, self.n_neurons)

    @property
    def hist_idx(self) -> int:
        return int(self.tick % self.hist_depth)

    @property
    def hist_full(self) -> bool:
        return bool(self.tick >= self.hist_depth)

    def run(
        self,
        inputs: ArrayLike,
        *,
        inhibition: ArrayLike | None = None,
        reflex_eta: ArrayLike | None = None,
        targets: ArrayLike | None = None,
        record: Sequence[str] | str = (),
    ) -> Result:
        """Run one tick for each row of (ticks, n_in) inputs.

        `inhibition` and `reflex_eta` are one value or one for each tick, for this run. `targets` teach the
        delta rule; a row of NaN teaches nothing. `record` may name 'spikes', 'trace' and 'v'.
        """
        feed = self._feed(inputs, inhibition, reflex_eta, targets)
        names = [record] if isinstance(record, str) else list(record)
        for name in set(names) - _RECORDABLE.keys():
            raise unknown("thing to record:", name, _RECORDABLE)
        ticks, cells = len(feed[self._circuit.inputs, "u"]), self._circuit.cells
        types = {name: np.dtype(bool if name == "spikes" else self.dtype) for name in names}
        require_memory(ticks * self.n_neurons * sum(kind.itemsize for kind in types.values()), "The record")
        kept = {name: np.empty((ticks, self.n_neurons), kind) for name, kind in types.items()}
        output, counts = np.empty((ticks, self.n_out), self.dtype), np.empty(ticks, np.int64)
        for rows, words, into in self._stretches(ticks):
            into[self._circuit.outputs, "y"] = output[rows]
            into |= {(cells, name): table[rows] for name, table in kept.items() if name != "spikes"}
            self._simulation.run(
                len(words), feed={probe: table[rows] for probe, table in feed.items()}, into=into
            )
            counts[rows] = self._watch(words)
            if "spikes" in kept:
                kept["spikes"][rows] = history.unpack(words, self.n_neurons)
        return Result(output, counts, float(1000 * counts.sum() / (max(ticks, 1) * self.n_neurons)), **kept)

    def step(
        self, one_input: ArrayLike, *, inhibition: float | None = None, reflex_eta: float | None = None
    ) -> np.ndarray:
        """One tick: the n_out outputs for n_in inputs."""
        row = checked_array("The input", one_input, (self.n_in,))
        return np.asarray(self.run(row[None], inhibition=inhibition, reflex_eta=reflex_eta).output[0])

    def reset(self) -> None:
        """Go back to rest at tick 0, with an empty history and the noise from its start. Weights stay."""
        for name, array in self._circuit.state().items():
            array[:] = self.v_rest if name == "v" else 0
        self._words[:], self._simulation.step, self._watched = 0, 0, (0, 0)
        self._simulation.set_in_transit(self._circuit.recurrent.deliver, False)

    def covariance(self, neurons: ArrayLike | None = None) -> tuple[np.ndarray, np.ndarray] | None:
        """The covariance of spikes over the history, and whose it is. None until the history is full.

        Without `neurons`, it takes a sorted random sample of `cov_subsample`.
        """
        if neurons is None:
            size = min(self.cov_subsample, self.n_neurons)
            neurons = np.sort(
                generator(self.seed, "covariance", self.tick).choice(self.n_neurons, size, replace=False)
            )
        chosen = np.asarray(neurons)
        if (
            chosen.dtype.kind not in "iu"
            or chosen.ndim != 1
            or np.any((chosen < 0) | (chosen >= self.n_neurons))
        ):
            raise InputError(f"neurons must be a list of whole numbers from 0 to {self.n_neurons - 1}.")
        require_memory(len(chosen) ** 2 * self.dtype.itemsize, f"The covariance of {len(chosen):,} neurons")
        return (history.covariance(self._words, chosen, self.dtype), chosen) if self.hist_full else None

    def apply_covariance_rule(self, eta: float = 0.001) -> None:
        """Change each recurrent synapse once by eta (⟨s_i s_j⟩ − ⟨s_i⟩⟨s_j⟩), with means over the history."""
        eta, connections = checked_number("eta", eta), self._connections()
        if not self.hist_full:
            raise InputError(
                f"The covariance rule needs {self.hist_depth} ticks of history, and has {self.tick}."
            )
        connections.weights[:] = history.covariance_update(self._words, connections, eta, self.w_max)

    def fit(self, inputs: Any, targets: Any, *, washout: int = 50) -> Self:
        """Train a ridge readout of the traces, from rest. Each frame is held for `ticks_per_frame` ticks.

        Give (frames, n_in) inputs with a target for each frame, of which the first `washout` are left out.
        Or give a list of such sequences, of any lengths, with a label for each.
        """

        def from_rest(frames: np.ndarray, starts: np.ndarray | None) -> Iterator[np.ndarray]:
            self.reset()  # only now that the data have passed their checks
            return self._traces(frames, starts)

        washout = checked_number("washout", washout, integer=True, low=0)
        n_features = min(self.n_neurons, MAX_FEATURES)
        self.readout = TrainedReadout.fit(from_rest, self.n_in, n_features, inputs, targets, washout)
        return self

    def predict(self, inputs: Any) -> np.ndarray:
        """The trained readout's outputs for more frames of the series, or its label for each sequence."""
        if self.readout is None:
            raise InputError("Call fit() before predict().")
        return self.readout.predict(self._traces, inputs)

    def save(self, path: PathLike) -> None:
        """Write everything. A loaded reservoir carries on exactly as this one."""
        save_archive(path, *_FORMAT, *self._stored())

    @classmethod
    def load(cls, path: PathLike, *, target: str | None = None) -> Self:
        return cls._restored(load_archive(path, *_FORMAT), target)

    def _stored(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        trained, arrays = self.readout.stored() if self.readout else (None, {})
        header = {"parameters": self._values, "seed": self.seed, "tick": self.tick, "readout": trained}
        arrays |= {**vars(self._connections()), **self._circuit.state(), **self._circuit.learned()}
        transit = self._simulation.in_transit(self._circuit.recurrent.deliver)
        return header, arrays | {"w_in": self.w_in, "history": self._words, "in_transit": transit}

    @classmethod
    def _restored(cls, archive: Archive, target: str | None) -> Self:
        header, lobe = archive.header, object.__new__(cls)
        values = model.resolve(None, header["parameters"])
        counts = archive.array("counts", (values["n_neurons"],))
        targets, weights = (archive.array(name, (counts.sum(),)) for name in ("targets", "weights"))
        if counts.min() < 0 or not 0 <= targets.min(initial=0) <= targets.max(initial=0) < len(counts):
            raise InputError(f"{archive.path} is damaged: a synapse names a neuron that does not exist.")
        lobe._build(values, Connections(counts, targets, weights), header["seed"], weights.dtype, target)
        for name, array in {
            **lobe._circuit.state(),
            **lobe._circuit.learned(),
            "history": lobe._words,
        }.items():
            array[:] = archive.array(name, array.shape)
        lobe.w_in, lobe._simulation.step = archive.array("w_in"), header["tick"]
        transit = archive.array("in_transit", (lobe.recurrent_delay, lobe.n_neurons))
        lobe._simulation.set_in_transit(lobe._circuit.recurrent.deliver, transit)
        lobe.readout = header["readout"] and TrainedReadout.restored(header["readout"], archive)
        return lobe

    def _connections(self) -> Connections:
        arrays = (self._simulation.array(self._circuit.recurrent, name) for name in ("_synaptic_post", "w"))
        return Connections(self._counts, *arrays)

    def _feed(
        self, inputs: Any, inhibition: Any = None, reflex_eta: Any = None, targets: Any = None
    ) -> dict[Any, Any]:
        """Check a run's arguments, and give the table for each variable that follows them."""
        circuit, inputs = self._circuit, checked_series("The input", inputs, self.n_in, "ticks")
        ticks = len(inputs)

        def per_tick(name: str, given: Any) -> np.ndarray:
            given = self._values[name] if given is None else given
            column = checked_array(name, given, (ticks,)) if np.ndim(given) else np.full(ticks, given, float)
            if given is not self._values[name]:
                model.declaration().parameter(name).check_numbers(column)
            return column[:, None]

        feed = {
            (circuit.inputs, "u"): checked_array("The input", inputs, inputs.shape, self.dtype),
            (circuit.cells, "inhibition"): per_tick("inhibition", inhibition),
            **{
                (circuit.cells, name): np.ones((ticks, 1), self.dtype) for name in ("continuing", "listening")
            },
        }
        if self.plasticity != "delta":
            if targets is not None:
                raise InputError("Only the delta rule has targets. Pass plasticity='delta', or use fit().")
            return feed | {(circuit.outputs, "reflex_eta"): per_tick("reflex_eta", reflex_eta)}
        wanted = np.full((ticks, self.n_out), np.nan) if targets is None else np.array(targets, float)
        untaught = np.isnan(wanted).all(axis=tuple(range(1, wanted.ndim)))
        wanted[untaught] = 0
        feed[circuit.outputs, "wanted"] = checked_series("targets", wanted, self.n_out, ticks)
        return feed | {(circuit.outputs, "teaching"): ~untaught[:, None]}

    def _stretches(self, ticks: int) -> Iterator[tuple[slice, np.ndarray, dict[Any, np.ndarray]]]:
        """Cut a run where the history wraps, so that generated code can write straight into its rows."""
        done = 0
        while done < ticks:
            words = self._words[self.hist_idx :][: ticks - done]
            yield slice(done, done + len(words)), words, {(self._circuit.words, "word"): words}
            done += len(words)

    def _traces(self, frames: np.ndarray, starts: np.ndarray | None) -> Iterator[np.ndarray]:
        hold, size = self.ticks_per_frame, min(self.n_neurons, MAX_FEATURES)
        neurons = np.sort(generator(self.seed, "features").choice(self.n_neurons, size, replace=False))
        batch = max(1, 500_000 // (self.n_neurons * hold))  # frames whose traces stay in the cache
        traces = np.empty((batch * hold, self.n_neurons), self.dtype)
        ticks = np.arange(len(frames) * hold)
        begun = -np.inf if starts is None else hold * np.flatnonzero(starts)[np.cumsum(starts) - 1]
        ages = ticks - np.broadcast_to(begun, len(frames)).repeat(hold)
        for first in range(0, len(frames), batch):
            feed = self._feed(frames[first : first + batch].repeat(hold, axis=0))
            age = ages[first * hold : (first + batch) * hold, None]
            feed[self._circuit.cells, "continuing"] = age > 0
            feed[self._circuit.cells, "listening"] = age > self.recurrent_delay
            for rows, words, into in self._stretches(len(age)):
                into[self._circuit.cells, "trace"] = traces[rows]
                self._simulation.run(
                    len(words), feed={probe: table[rows] for probe, table in feed.items()}, into=into
                )
                self._watch(words)
            yield traces[hold - 1 : len(age) : hold].take(neurons, axis=1)

    def _watch(self, words: np.ndarray) -> np.ndarray:
        """Count each tick's spikes, and report a reservoir whose state says nothing about its input."""
        widest: Any = words.view(np.uint32 if words.shape[1] % 2 else np.uint64)
        counts = np.bitwise_count(widest).sum(axis=1, dtype=np.int32)
        ticks, spikes = self._watched = self._watched[0] + len(counts), self._watched[1] + int(counts.sum())
        if ticks >= _WATCHED_TICKS:
            self._watched = (0, 0)
            if not spikes:
                warnings.warn("The reservoir is silent. Raise input_gain, input_bias or sigma.", stacklevel=3)
            elif 1000 * spikes > _SATURATED_HZ * ticks * self.n_neurons:
                warnings.warn(
                    "The reservoir is saturated: its neurons fire as fast as they can.", stacklevel=3
                )
        return np.asarray(counts)
