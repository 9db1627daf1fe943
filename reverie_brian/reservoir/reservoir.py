"""One reservoir: its calls, its state between them, and its file."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NoReturn, Self, TypedDict, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from reverie_brian.engine import check_seed, require_memory
from reverie_brian.engine.simulated_model import Setting, SimulatedModel, saved_model
from reverie_brian.errors import InputError
from reverie_brian.io.archive import Archive, load_archive, save_archive
from reverie_brian.io.arrays import checked_array, read_only
from reverie_brian.io.files import PathLike
from reverie_brian.reservoir import history
from reverie_brian.reservoir.circuit import Circuit
from reverie_brian.reservoir.driver import Driver
from reverie_brian.reservoir.examples import Data, checked_examples
from reverie_brian.reservoir.model import KIND, ReservoirParameters, ReservoirValues, n_taps, resolve
from reverie_brian.reservoir.results import Result
from reverie_brian.reservoir.sizing import check_size, float_type, with_given_sizes
from reverie_brian.reservoir.training import MAX_FEATURES, ReadoutHeader, TrainedReadout, check_room_to_fit
from reverie_brian.reservoir.weights import (
    Connections,
    Matrix,
    generator,
    random_connections,
    random_inputs,
    random_matrix,
)
from reverie_brian.rules import checked_number
from reverie_brian.rules.cell_models import CellModel, load_model
from reverie_brian.synapses.matrices import dense_matrix

if TYPE_CHECKING:  # SciPy is slow to import
    from scipy.sparse import csc_array

_FORMAT = ("Reservoir", 2)


class ReservoirHeader(TypedDict):
    """What a saved file holds of a reservoir, besides its arrays."""

    parameters: ReservoirValues
    seed: int
    tick: int
    readout: ReadoutHeader | None
    model: str | None


class Reservoir(SimulatedModel, ReservoirParameters):
    """A sparse network of spiking neurons, with a linear readout that learns from their traces.

    On each tick of 1 ms, with input u, spikes S and normal noise ξ::

        V ← V + (v_rest − V) / tau_m + W S + input_gain W_in u + sigma ξ
        S = V > v_thresh + 15 clip(inhibition, 0, 3)
        trace ← trace (1 − 1 / tau_trace) + S
        on every tenth tick:  W_out ← clip(W_out + reflex_eta (y > 0) traceᵀ, ±w_max)
        y = W_out S

    A spike holds V at `v_reset` for 5 ticks. Matrices are indexed [post, pre], and every call carries on from
    the last. That Hebbian readout has no target: to learn a task, choose a preset and call `fit`.

    Parameters
    ----------
    n_neurons : int, optional
        The number of neurons. By default it follows from any matrix that is given, or from the preset, or
        else is 65,536.
    model : path, optional
        An edited copy of `reservoir.toml`, to take the place of the built-in equations.
    preset : {"series", "memory", "classify"}, optional
        A named set of parameters for a kind of task. Those in `parameters` override it.
    seed : int
        It fixes the connections, the weights and the noise.
    target : {"numpy", "cpp", "cuda"}, optional
        Where to run it. By default that is `"cpp"` if there is a compiler.
    w : array_like or sparse array, optional
        Your own recurrent weights, in mV for each spike, as (n_neurons, n_neurons).
    w_in : array_like, optional
        Your own input weights, in mV for each unit of input, as (n_neurons, n_in). With input delays it has
        `n_in` columns for each delay, the shortest first.
    w_out : array_like, optional
        Your own first weights for the readout, as (n_out, n_neurons).
    dtype : {float32, float64}, optional
        The precision. By default it is float32 from 16,384 neurons up, and float64 below.
    **parameters
        Any other parameter of the model, such as `n_in`, `n_out`, `connection_probability`, `tau_m` and
        `plasticity`. `reverie-brian models reservoir` lists them all. A time or a voltage is a Brian2
        quantity, or a plain number in ms or mV. They read back as attributes, of which only `inhibition` and
        `reflex_eta` can be assigned.

    Attributes
    ----------
    readout : TrainedReadout or None
        What `fit` has learned, or None before it is called.

    Examples
    --------
    >>> import numpy as np
    >>> import reverie_brian as rb
    >>> reservoir = rb.Reservoir(100, n_in=1, n_out=2, connection_probability=0.1, target="numpy")
    >>> result = reservoir.run(np.sin(np.arange(50) / 5), record="spikes")
    >>> result.output.shape, result.spikes.shape, reservoir.tick
    ((50, 2), (50, 100), 50)

    A trained readout can learn the square of the input.

    >>> u = np.random.default_rng(0).uniform(-1, 1, 220)
    >>> reservoir = rb.Reservoir(50, n_in=1, preset="series", input_delay=0, target="numpy")
    >>> predicted = reservoir.fit(u[:200], u[:200] ** 2).predict(u[200:])
    >>> np.allclose(predicted, u[200:] ** 2, atol=0.05)
    True
    """

    def __init__(
        self,
        n_neurons: int | None = None,
        *,
        model: PathLike | CellModel | None = None,
        preset: str | None = None,
        seed: int = 0,
        target: str | None = None,
        w: Matrix | None = None,
        w_in: ArrayLike | None = None,
        w_out: ArrayLike | None = None,
        dtype: DTypeLike | None = None,
        **parameters: Setting,
    ) -> None:
        model = load_model(KIND, model)
        values = resolve(model, preset, with_given_sizes(parameters, n_neurons, w, w_in, w_out))
        n = values.n_neurons
        seed = check_seed(seed)
        dtype = float_type(n, dtype)
        check_size(values, dtype, w)
        in_shape = (n, n_taps(values))
        if w_in is None:
            w_in = (
                random_inputs(values, seed)
                if values.input_synapses
                else random_matrix("w_in", in_shape, seed)
            )
        input_weights = checked_array("w_in", w_in, in_shape, dtype)
        out_shape = (values.n_out, n)
        if w_out is None:
            w_out = (
                np.zeros(out_shape)
                if values.plasticity == "delta"
                else random_matrix("w_out", out_shape, seed)
            )
        output_weights = checked_array("w_out", w_out, out_shape, dtype)
        if w is None:
            connections = random_connections(
                n, values.connection_probability, values.spectral_radius, seed, dtype
            )
        else:
            connections = Connections.of(w, n, dtype)
        self._build(model, values, connections, input_weights, seed, dtype, target)
        self.w_out = output_weights

    def _build(
        self,
        model: CellModel,
        values: ReservoirValues,
        connections: Connections,
        w_in: np.ndarray,
        seed: int,
        dtype: np.dtype,
        target: str | None,
    ) -> None:
        if values.plasticity == "recurrent_stdp":
            np.clip(connections.weights, -values.w_max, values.w_max, out=connections.weights)
        self._circuit = Circuit(model, values, connections, w_in, seed, dtype, target)
        self._simulation = self._circuit.simulation
        self._synapse_counts = connections.counts
        self._values: ReservoirValues = values
        self._driver = Driver(self._circuit, values, dtype)
        self.seed = seed
        self.dtype = dtype
        self.readout: TrainedReadout | None = None
        self.w_in = w_in

    def __setattr__(self, name: str, value: object) -> None:
        if name in ("inhibition", "reflex_eta"):
            self._values[name] = self._circuit.model.declaration.parameter(name).check(value)
        elif self._is_parameter(name):
            raise AttributeError(f"{name} is fixed. Only inhibition and reflex_eta can be assigned.")
        else:
            super().__setattr__(name, value)

    def __repr__(self) -> str:
        return self._as_call(resolve(self._circuit.model, None, {}), "n_neurons", "seed")

    def __reduce__(self) -> NoReturn:
        raise TypeError("A Reservoir cannot be copied or pickled. Use save() and load().")

    @property
    def tick(self) -> int:
        """How many ticks have run."""
        return self._simulation.step

    @property
    def w(self) -> "csc_array":
        """A copy of the recurrent weights in mV for each spike, as a SciPy sparse array, [post, pre]."""
        return self._connections().matrix().copy()

    @property
    def w_in(self) -> np.ndarray:
        """The input weights as (n_neurons, n_in), read-only. Assign a whole array to change them.

        With input delays it has a column for each input at each delay, the shortest delay first.
        """
        return read_only(dense_matrix(self._circuit.input_synapses, self._input_weights()).astype(self.dtype))

    @w_in.setter
    def w_in(self, matrix: ArrayLike) -> None:
        matrix = checked_array("w_in", matrix, (self.n_neurons, n_taps(self._values)), self.dtype)
        if not self.input_synapses:
            self._input_weights()[:] = matrix.T.ravel()
            return
        pre = self._simulation.array(self._circuit.input_synapses, "i")
        post = self._simulation.array(self._circuit.input_synapses, "j")
        if np.count_nonzero(matrix) > np.count_nonzero(matrix[post, pre]):
            raise InputError(
                "w_in has weights where there is no synapse. Pass it to a new Reservoir instead."
            )
        self._input_weights()[:] = matrix[post, pre]

    @property
    def w_out(self) -> np.ndarray:
        """The running readout's weights as (n_out, n_neurons), read-only. Assign an array to change them."""
        return read_only(self._circuit.learned()["w_out"].reshape(self.n_out, -1))

    @w_out.setter
    def w_out(self, matrix: ArrayLike) -> None:
        matrix = checked_array("w_out", matrix, (self.n_out, self.n_neurons), self.dtype)
        self._circuit.learned()["w_out"][:] = matrix.ravel()

    @property
    def v(self) -> np.ndarray:
        """Each neuron's membrane potential in mV, read-only."""
        return read_only(self._circuit.state()["v"])

    @property
    def trace_pre(self) -> np.ndarray:
        """Each neuron's eligibility trace. `trace_pre` and `trace_post` are the same."""
        return read_only(self._circuit.state()["trace"])

    trace_post = trace_pre

    @property
    def history(self) -> np.ndarray:
        """The circular history of spikes, as (hist_depth, n_neurons). `hist_idx` is the next row to write."""
        return history.unpack(self._driver.words, self.n_neurons)

    @property
    def hist_idx(self) -> int:
        """The row of `history` that the next tick will write."""
        return self.tick % self.hist_depth

    @property
    def hist_full(self) -> bool:
        """Whether `hist_depth` ticks have run, so that every row of `history` has been written."""
        return self.tick >= self.hist_depth

    def run(
        self,
        inputs: ArrayLike,
        *,
        inhibition: ArrayLike | None = None,
        reflex_eta: ArrayLike | None = None,
        targets: ArrayLike | None = None,
        record: Sequence[str] | str = (),
    ) -> Result:
        """Run one tick for each row of the inputs.

        Parameters
        ----------
        inputs : array_like
            The inputs, as (ticks, n_in). With one input it may be flat.
        inhibition : float or array_like, optional
            For this run only, one value or one for each tick. Each unit up to 3 adds 15 mV to the threshold.
        reflex_eta : float or array_like, optional
            The Hebbian readout's learning rate for this run only, as one value or one for each tick.
        targets : array_like, optional
            With `plasticity="delta"`, the outputs to learn, as (ticks, n_out). A row of NaN teaches nothing.
        record : str or sequence of str
            Any of `"spikes"`, `"trace"` and `"v"` (in mV), to keep for each neuron on each tick.

        Returns
        -------
        Result
            It has `output` as (ticks, n_out), `spike_counts` for each tick, the mean `rate_hz`, and each
            thing that was recorded, under its own name, as (ticks, n_neurons).
        """
        feed = self._driver.feed(inputs, inhibition, reflex_eta, targets)
        return self._driver.run(feed, [record] if isinstance(record, str) else list(record))

    def step(
        self, one_input: ArrayLike, *, inhibition: float | None = None, reflex_eta: float | None = None
    ) -> np.ndarray:
        """Run one tick.

        Parameters
        ----------
        one_input : array_like
            The `n_in` inputs.
        inhibition, reflex_eta : float, optional
            Values for this tick only, as in `run`.

        Returns
        -------
        ndarray
            The `n_out` outputs.
        """
        row = checked_array("The input", one_input, (self.n_in,))
        return np.asarray(self.run(row[None], inhibition=inhibition, reflex_eta=reflex_eta).output[0])

    def reset(self) -> None:
        """Go back to rest at tick 0, with an empty history and the noise from its start. Weights stay."""
        self._driver.reset()

    def covariance(self, neurons: ArrayLike | None = None) -> tuple[np.ndarray, np.ndarray] | None:
        """The covariance of the neurons' spikes over the last `hist_depth` ticks.

        Parameters
        ----------
        neurons : array_like of int, optional
            Which neurons to take. By default it is a sorted random sample of at most `cov_subsample`.

        Returns
        -------
        (matrix, neurons) or None
            The covariance, and the neuron of each of its rows. It is None until the history is full.
        """
        if neurons is None:
            neurons = self._sample(min(self.cov_subsample, self.n_neurons), "covariance", self.tick)
        chosen = np.asarray(neurons)
        is_list = chosen.dtype.kind in "iu" and chosen.ndim == 1
        if not is_list or np.any((chosen < 0) | (chosen >= self.n_neurons)):
            raise InputError(f"neurons must be a list of whole numbers from 0 to {self.n_neurons - 1}.")
        require_memory(len(chosen) ** 2 * self.dtype.itemsize, f"The covariance of {len(chosen):,} neurons")
        if not self.hist_full:
            return None
        return history.covariance(self._driver.words, chosen, self.dtype), chosen

    def apply_covariance_rule(self, eta: float = 0.001) -> None:
        """Change each recurrent synapse once by eta (⟨s_i s_j⟩ − ⟨s_i⟩⟨s_j⟩), and clip it to ±w_max.

        The means are over the history, which must be full.

        Parameters
        ----------
        eta : float
            The learning rate, in the weights' unit of mV.
        """
        eta = checked_number("eta", eta)
        if not self.hist_full:
            raise InputError(
                f"The covariance rule needs {self.hist_depth} ticks of history, and has {self.tick}."
            )
        model = self._circuit.model
        rule = model.code("covariance_rule")
        numbers = model.numbers(self._values) | {"eta": eta}
        connections = self._connections()
        connections.weights[:] = history.covariance_update(self._driver.words, connections, rule, numbers)

    def fit(self, inputs: Data, targets: Data, *, washout: int = 50) -> Self:
        """Train a ridge readout for `predict`, whose penalty is chosen by cross-validation.

        The reservoir is reset, and every sequence starts from rest. The inputs are standardised, so their
        units do not matter, and each frame is held for `ticks_per_frame` ticks.

        Parameters
        ----------
        inputs : array_like, or list of array_like
            One series as (frames, n_in), or a list of such sequences of any lengths.
        targets : array_like, or list of array_like
            For one series, a value or a row for each frame. For a list of sequences, either such targets for
            each one's frames, or one label for each, which makes the readout a classifier.
        washout : int
            How many frames to leave out at the start of each sequence. A classifier leaves out none.

        Returns
        -------
        Reservoir
            This reservoir.
        """
        washout = checked_number("washout", washout, integer=True, low=0)
        examples = checked_examples(inputs, targets, self.n_in, washout)
        check_room_to_fit(examples, min(self.n_neurons, MAX_FEATURES))
        self.reset()  # only now that the data have passed their checks
        self.readout = TrainedReadout.fit(self._features, examples)
        return self

    # The usual case. Trials that are stacked in one 3-D array get a list, as any trials do.
    @overload
    def predict(self, inputs: np.ndarray) -> np.ndarray: ...

    @overload
    def predict(self, inputs: Data) -> np.ndarray | list[np.ndarray]: ...

    def predict(self, inputs: Data) -> np.ndarray | list[np.ndarray]:
        """Apply the readout that `fit` trained.

        Parameters
        ----------
        inputs : array_like, or list of array_like
            More frames of the series as (frames, n_in), which carry on from the last call. Or a list of
            sequences, each of which starts from rest.

        Returns
        -------
        ndarray, or list of ndarray
            The outputs for each frame, in the targets' units, and a list of those for a list of sequences.
            A classifier gives an array with a label for each sequence.
        """
        if self.readout is None:
            raise InputError("Call fit() before predict().")
        return self.readout.predict(self._features, inputs)

    def save(self, path: PathLike) -> None:
        """Write everything. A loaded reservoir carries on exactly as this one, noise included.

        Parameters
        ----------
        path : path
            The file to write, in NumPy's `.npz` format. No suffix is added.
        """
        save_archive(path, *_FORMAT, *self._stored())

    @classmethod
    def load(cls, path: PathLike, *, target: str | None = None) -> Self:
        """Read a reservoir that `save` wrote.

        Parameters
        ----------
        path : path
            The file.
        target : {"numpy", "cpp", "cuda"}, optional
            Where to run it, which need not be where it ran before.

        Returns
        -------
        Reservoir
            The reservoir, with its weights, its state and any trained readout.
        """
        return cls._restored(load_archive(path, *_FORMAT), target)

    def _stored(self) -> tuple[ReservoirHeader, dict[str, np.ndarray]]:
        readout, arrays = self.readout.stored() if self.readout else (None, {})
        header = ReservoirHeader(
            parameters=self._values,
            seed=self.seed,
            tick=self.tick,
            readout=readout,
            model=self._circuit.model.stored,
        )
        connections = self._connections()
        return header, {
            **arrays,
            "counts": connections.counts,
            "targets": connections.targets,
            "weights": connections.weights,
            **self._circuit.state(),
            **self._circuit.learned(),
            "w_in": self.w_in,
            "past": self._driver.line.past,
            "history": self._driver.words,
            "in_transit": self._simulation.in_transit(self._circuit.recurrent.deliver),
        }

    @classmethod
    def _restored(cls, archive: Archive, target: str | None) -> Self:
        model = saved_model(KIND, archive)
        values = resolve(model, None, archive.entry("parameters", dict))
        w_in = archive.array("w_in", (values.n_neurons, n_taps(values)))
        connections = _saved_connections(archive, values.n_neurons)
        seed = archive.entry("seed", int)
        reservoir = object.__new__(cls)
        reservoir._build(model, values, connections, w_in, seed, connections.weights.dtype, target)
        reservoir._restore_state(archive)
        return reservoir

    def _restore_state(self, archive: Archive) -> None:
        state = self._circuit.state() | self._circuit.learned() | {"history": self._driver.words}
        if self.input_delay:
            state["past"] = self._driver.line.past
        for name, array in state.items():
            array[:] = archive.array(name, array.shape)
        self._simulation.step = archive.entry("tick", int)
        transit = archive.array("in_transit", (self.recurrent_delay, self.n_neurons))
        self._simulation.set_in_transit(self._circuit.recurrent.deliver, transit)
        if archive.header.get("readout") is not None:
            self.readout = TrainedReadout.restored(archive)

    def _input_weights(self) -> np.ndarray:
        return self._simulation.array(self._circuit.input_synapses, "w")

    def _connections(self) -> Connections:
        """The recurrent synapses' own arrays, not copies."""
        targets = self._simulation.array(self._circuit.recurrent, "j")
        weights = self._simulation.array(self._circuit.recurrent, "w")
        return Connections(self._synapse_counts, targets, weights)

    def _features(self, frames: np.ndarray, lengths: np.ndarray | None) -> Iterator[np.ndarray]:
        neurons = self._sample(min(self.n_neurons, MAX_FEATURES), "features")
        return self._driver.features(neurons, frames, lengths)

    def _sample(self, size: int, stream: str, *more: int) -> np.ndarray:
        return np.sort(generator(self.seed, stream, *more).choice(self.n_neurons, size, replace=False))


def _saved_connections(archive: Archive, n_neurons: int) -> Connections:
    counts = archive.array("counts", (n_neurons,))
    targets = archive.array("targets", (counts.sum(),))
    weights = archive.array("weights", (counts.sum(),))
    if counts.min() < 0 or targets.min(initial=0) < 0 or targets.max(initial=0) >= n_neurons:
        raise InputError(f"{archive.path} is damaged: a synapse names a neuron that does not exist.")
    return Connections(counts, targets, weights)
