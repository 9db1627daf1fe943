"""One reservoir: its calls, its state between them, and its file."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from reverie_brian.engine import check_seed, require_memory
from reverie_brian.engine.simulated_model import SimulatedModel
from reverie_brian.errors import InputError
from reverie_brian.io.archive import Archive, load_archive, save_archive
from reverie_brian.io.arrays import checked_array, read_only
from reverie_brian.io.files import PathLike
from reverie_brian.reservoir import history
from reverie_brian.reservoir.circuit import Circuit
from reverie_brian.reservoir.driver import Driver, Result
from reverie_brian.reservoir.model import KIND, n_taps, resolve
from reverie_brian.reservoir.sizing import check_size, with_given_sizes
from reverie_brian.reservoir.training import MAX_FEATURES, TrainedReadout
from reverie_brian.reservoir.weights import (
    Connections,
    generator,
    random_connections,
    random_inputs,
    random_matrix,
)
from reverie_brian.rules import SIDES, checked_number
from reverie_brian.rules.cell_models import CellModel, load_model, restored_model
from reverie_brian.synapses.matrices import dense_matrix

_FORMAT = ("Reservoir", 2)


class Reservoir(SimulatedModel):
    """Spiking neurons with a readout y = W_out S that learns from their traces. On each 1 ms tick::

        V ← V + (v_rest − V) / tau_m + W S + input_gain W_in u + sigma ξ;   S = V > θ
        trace ← trace (1 − 1 / tau_trace) + S
        on every tenth:  W_out ← clip(W_out + reflex_eta (y > 0) traceᵀ, ±w_max)

    `reverie-brian models reservoir` lists the parameters and presets. They read back as attributes, and
    plain numbers are in ms and mV. `w`, `w_in` and `w_out` take your own matrices, indexed [post, pre].
    `dtype` is float32 from 16,384 neurons up, and float64 below. Every call carries on from the last.
    `model` is an edited copy of reservoir.toml.
    """

    def __init__(
        self,
        n_neurons: int | None = None,
        *,
        model: PathLike | CellModel | None = None,
        preset: str | None = None,
        seed: int = 0,
        target: str | None = None,
        w: Any = None,
        w_in: ArrayLike | None = None,
        w_out: ArrayLike | None = None,
        dtype: DTypeLike | None = None,
        **parameters: Any,
    ) -> None:
        model = load_model(KIND, model)
        values = resolve(model, preset, with_given_sizes(parameters, n_neurons, w, w_in, w_out))
        n, seed, dtype = values["n_neurons"], check_seed(seed), check_size(values, dtype, w)
        if w_out is None and values["plasticity"] == "delta":
            w_out = np.zeros((values["n_out"], n))
        if w_in is None and values["input_synapses"]:
            w_in = random_inputs(values, seed)
        matrices = {}
        for name, given, shape in (
            ("w_in", w_in, (n, n_taps(values))),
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
        self._build(model, values, connections, matrices["w_in"], seed, dtype, target)
        self.w_in, self.w_out = matrices.values()

    def _build(
        self,
        model: CellModel,
        values: dict[str, Any],
        connections: Connections,
        w_in: np.ndarray,
        seed: int,
        dtype: Any,
        target: str | None,
    ) -> None:
        if values["plasticity"] == "recurrent_stdp":
            np.clip(connections.weights, -values["w_max"], values["w_max"], out=connections.weights)
        self._circuit = Circuit(model, values, connections, w_in, seed, dtype, target)
        self._simulation, self._counts = self._circuit.simulation, connections.counts
        self._values, self.seed, self.dtype = values, seed, np.dtype(dtype)
        self._driver = Driver(self._circuit, values, self.dtype)
        self.readout: TrainedReadout | None = None

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("inhibition", "reflex_eta"):
            self._values[name] = self._circuit.model.declaration.parameter(name).check(value)
        elif name in vars(self).get("_values", ()):
            raise AttributeError(f"{name} is fixed. Only inhibition and reflex_eta can be assigned.")
        else:
            super().__setattr__(name, value)

    def __repr__(self) -> str:
        return self._as_call(resolve(self._circuit.model, None, {}), "n_neurons", "seed")

    def __reduce__(self) -> Any:
        raise TypeError("A Reservoir cannot be copied or pickled. Use save() and load().")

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
        """With input delays it has a column for each input at each delay, the shortest delay first."""
        return read_only(dense_matrix(self._circuit.input_synapses, self._input_weights()).astype(self.dtype))

    @w_in.setter
    def w_in(self, matrix: ArrayLike) -> None:
        matrix = checked_array("w_in", matrix, (self.n_neurons, n_taps(self._values)), self.dtype)
        if not self.input_synapses:
            self._input_weights()[:] = matrix.T.ravel()
            return
        pre, post = (
            self._simulation.array(self._circuit.input_synapses, f"_synaptic_{side}") for side in SIDES
        )
        if np.count_nonzero(matrix) > np.count_nonzero(matrix[post, pre]):
            raise InputError(
                "w_in has weights where there is no synapse. Pass it to a new Reservoir instead."
            )
        self._input_weights()[:] = matrix[post, pre]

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
        return history.unpack(self._driver.words, self.n_neurons)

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
        feed = self._driver.feed(inputs, inhibition, reflex_eta, targets)
        return self._driver.run(feed, [record] if isinstance(record, str) else list(record))

    def step(
        self, one_input: ArrayLike, *, inhibition: float | None = None, reflex_eta: float | None = None
    ) -> np.ndarray:
        """One tick: the n_out outputs for n_in inputs."""
        row = checked_array("The input", one_input, (self.n_in,))
        return np.asarray(self.run(row[None], inhibition=inhibition, reflex_eta=reflex_eta).output[0])

    def reset(self) -> None:
        """Go back to rest at tick 0, with an empty history and the noise from its start. Weights stay."""
        self._driver.reset()

    def covariance(self, neurons: ArrayLike | None = None) -> tuple[np.ndarray, np.ndarray] | None:
        """The covariance of spikes over the history, and whose it is. None until the history is full.

        Without `neurons`, it takes a sorted random sample of `cov_subsample`.
        """
        if neurons is None:
            neurons = self._sample(min(self.cov_subsample, self.n_neurons), "covariance", self.tick)
        chosen = np.asarray(neurons)
        if (
            chosen.dtype.kind not in "iu"
            or chosen.ndim != 1
            or np.any((chosen < 0) | (chosen >= self.n_neurons))
        ):
            raise InputError(f"neurons must be a list of whole numbers from 0 to {self.n_neurons - 1}.")
        require_memory(len(chosen) ** 2 * self.dtype.itemsize, f"The covariance of {len(chosen):,} neurons")
        return (
            (history.covariance(self._driver.words, chosen, self.dtype), chosen) if self.hist_full else None
        )

    def apply_covariance_rule(self, eta: float = 0.001) -> None:
        """Change each recurrent synapse once by eta (⟨s_i s_j⟩ − ⟨s_i⟩⟨s_j⟩), with means over the history."""
        eta, connections = checked_number("eta", eta), self._connections()
        if not self.hist_full:
            raise InputError(
                f"The covariance rule needs {self.hist_depth} ticks of history, and has {self.tick}."
            )
        model = self._circuit.model
        rule, numbers = model.code("covariance_rule"), model.numbers(self._values) | {"eta": eta}
        connections.weights[:] = history.covariance_update(self._driver.words, connections, rule, numbers)

    def fit(self, inputs: Any, targets: Any, *, washout: int = 50) -> Self:
        """Train a ridge readout of the traces, from rest. Each frame is held for `ticks_per_frame` ticks.

        Give (frames, n_in) inputs with a target for each frame, of which the first `washout` are left out.
        Or give a list of such sequences, of any lengths, with a label for each, or with targets for each
        one's frames. Every sequence starts from rest.
        """

        def from_rest(frames: np.ndarray, starts: np.ndarray | None) -> Iterator[np.ndarray]:
            self.reset()  # only now that the data have passed their checks
            return self._traces(frames, starts)

        washout = checked_number("washout", washout, integer=True, low=0)
        n_features = min(self.n_neurons, MAX_FEATURES)
        self.readout = TrainedReadout.fit(from_rest, self.n_in, n_features, inputs, targets, washout)
        return self

    def predict(self, inputs: Any) -> Any:
        """The trained readout's outputs for more frames of the series, or its result for each sequence."""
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
        header["model"] = self._circuit.model.stored
        arrays |= {**vars(self._connections()), **self._circuit.state(), **self._circuit.learned()}
        transit = self._simulation.in_transit(self._circuit.recurrent.deliver)
        return header, arrays | {
            "w_in": self.w_in,
            "past": self._driver.line.past,
            "history": self._driver.words,
            "in_transit": transit,
        }

    @classmethod
    def _restored(cls, archive: Archive, target: str | None) -> Self:
        header, reservoir = archive.header, object.__new__(cls)
        model = restored_model(KIND, header.get("model"))
        values = resolve(model, None, header["parameters"])
        w_in = archive.array("w_in", (values["n_neurons"], n_taps(values)))
        counts = archive.array("counts", (values["n_neurons"],))
        targets, weights = (archive.array(name, (counts.sum(),)) for name in ("targets", "weights"))
        if counts.min() < 0 or not 0 <= targets.min(initial=0) <= targets.max(initial=0) < len(counts):
            raise InputError(f"{archive.path} is damaged: a synapse names a neuron that does not exist.")
        reservoir._build(
            model, values, Connections(counts, targets, weights), w_in, header["seed"], weights.dtype, target
        )
        state = (
            reservoir._circuit.state() | reservoir._circuit.learned() | {"history": reservoir._driver.words}
        )
        if values["input_delay"]:
            state["past"] = reservoir._driver.line.past
        for name, array in state.items():
            array[:] = archive.array(name, array.shape)
        reservoir.w_in, reservoir._simulation.step = w_in, header["tick"]
        transit = archive.array("in_transit", (reservoir.recurrent_delay, reservoir.n_neurons))
        reservoir._simulation.set_in_transit(reservoir._circuit.recurrent.deliver, transit)
        reservoir.readout = header["readout"] and TrainedReadout.restored(header["readout"], archive)
        return reservoir

    def _input_weights(self) -> np.ndarray:
        return self._simulation.array(self._circuit.input_synapses, "w")

    def _connections(self) -> Connections:
        arrays = (self._simulation.array(self._circuit.recurrent, name) for name in ("_synaptic_post", "w"))
        return Connections(self._counts, *arrays)

    def _traces(self, frames: np.ndarray, starts: np.ndarray | None) -> Iterator[np.ndarray]:
        size = min(self.n_neurons, MAX_FEATURES)
        return self._driver.features(self._sample(size, "features"), frames, starts)

    def _sample(self, size: int, stream: str, *more: int) -> np.ndarray:
        return np.sort(generator(self.seed, stream, *more).choice(self.n_neurons, size, replace=False))
