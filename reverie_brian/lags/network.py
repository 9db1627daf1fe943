"""Cells with graded activations, all connected at each of K lags."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from brian2 import ms
from numpy.typing import ArrayLike

from reverie_brian.engine import Simulation, check_seed, require_memory
from reverie_brian.engine.portable import connect_all
from reverie_brian.engine.simulated_model import SimulatedModel
from reverie_brian.errors import InputError
from reverie_brian.io.archive import load_archive, save_archive
from reverie_brian.io.arrays import checked_array, read_only
from reverie_brian.io.files import PathLike
from reverie_brian.lags.binding import add_binding, checked_inputs, choose_pairs, count_pairs
from reverie_brian.lags.model import KIND, per_lag, resolve, statements
from reverie_brian.lags.pathways import Activity, LagPathways
from reverie_brian.rules import checked_number
from reverie_brian.rules.cell_models import CellModel, load_model, restored_model

_FORMAT = ("LagNetwork", 2)
_RECALL = "a_0 = recalling * u + (1 - recalling) * a_0"


class LagNetwork(SimulatedModel):
    """On each tick t, with input u and one matrix W_k for each lag k = 1 … K::

        p_t = Σ_k W_k a_{t−k}
        a_t = clip(baseline + retention (a_{t−1} − baseline) + u_t + g p_t, 0, 2 (baseline + saturation))
        W_k ← (1 − decay_k) W_k + lr_scale rate_k (a_t a_{t−k}ᵀ − a_{t−k} a_tᵀ)

    `reverie-brian models multi_lag` lists the parameters, which read back as attributes. Matrices are
    indexed [post, pre]. Every call carries on from the last. `seed` chooses the coincidence cells' inputs,
    unless `coincidences` has a list of (cell, lag) for each. `model` is an edited copy of multi_lag.toml.
    """

    def __init__(
        self,
        n_cells: int | None = None,
        stdp_lags: int | None = None,
        *,
        model: PathLike | CellModel | None = None,
        coincidences: ArrayLike | None = None,
        target: str | None = None,
        seed: int = 0,
        **parameters: Any,
    ):
        model, sizes = load_model(KIND, model), {"n_cells": n_cells, "stdp_lags": stdp_lags}
        values = resolve(model, {name: size for name, size in sizes.items() if size is not None} | parameters)
        if coincidences is None:
            _check_size(values, count_pairs(values)[0])
            inputs = choose_pairs(values, check_seed(seed))
        elif "coincidence_cells" in parameters:
            raise InputError("Give coincidences or coincidence_cells, not both.")
        else:
            inputs = checked_inputs(coincidences, values)
            values["coincidence_cells"] = len(inputs)
            _check_size(values, len(inputs))
        self._build(model, values, inputs, target)

    def _build(self, model: CellModel, values: dict[str, Any], pairs: np.ndarray, target: str | None) -> None:
        shared = "\n".join(f"{name} : 1 (shared)" for name in ("feedback", "continuing", "recalling"))
        update = [statements(model, "cell"), _RECALL]
        if values["learning_rule"] == "error":
            update.append(model.code("error"))
        with Simulation(target, dt=1 * ms, seed=0) as simulation:
            cells = Activity(
                values["n_cells"],
                values["stdp_lags"],
                "\n".join(update),
                f"u : 1\nerror : 1\n{shared}",
                namespace=model.numbers(values),
            )
            cells.cell = np.arange(len(cells))
            lags = LagPathways(cells, cells, model, values, *per_lag(values), values["hebbian_rate"])
            connect_all(lags)
            simulation.add(cells)
            synapses = [simulation.add(lags)]
            if len(pairs):
                synapses.append(add_binding(simulation, model, cells, pairs, values))
        simulation.seal()
        self._simulation, self._cells, self._synapses = simulation, cells, synapses
        self._model, self._values, self._pairs = model, values, pairs
        self._mode: tuple[Any, ...] = ()

    def __setattr__(self, name: str, value: Any) -> None:
        if name in vars(self).get("_values", ()):
            raise AttributeError(f"{name} is fixed. Use net.replace({name}=...), which keeps the weights.")
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        return self._as_call(resolve(self._model, {}), "n_cells", "stdp_lags")

    @property
    def lag_connections(self) -> np.ndarray:
        """The weights as (K, post, pre), read-only. Assign a whole array to change them."""
        return _matrices(self._synapses[0])

    @lag_connections.setter
    def lag_connections(self, matrices: ArrayLike) -> None:
        matrices = checked_array("lag_connections", matrices, (self.stdp_lags, self.n_cells, self.n_cells))
        _put(self._synapses[0], matrices, np.ones(self.stdp_lags))
        self._recall(self.activation_history)

    @property
    def connections(self) -> np.ndarray:
        """The matrix of lag 1."""
        return np.asarray(self.lag_connections[0])

    @property
    def activation_history(self) -> np.ndarray:
        """The last K ticks' activations, oldest first."""
        return np.array([self._array(f"a_{age}") for age in reversed(range(self.stdp_lags))])

    @property
    def prediction(self) -> np.ndarray:
        """p for the coming tick, whatever the gains. The predicted symbol is its largest entry."""
        return self._array("p").copy()

    def run(
        self, inputs: ArrayLike, *, learn: bool = True, lr_scale: float = 1.0, starts: ArrayLike | None = None
    ) -> np.ndarray:
        """The activations for (ticks, n_cells) inputs. `starts` is true where a new trial begins."""
        return self._run(inputs, "a_0", learn, self.encoding_gain if learn else self.gain, lr_scale, starts)

    def excite(self, one_input: ArrayLike, *, learn: bool = True, lr_scale: float = 1.0) -> np.ndarray:
        """One tick: the activations for n_cells inputs."""
        row = checked_array("The input", one_input, (self._values["n_cells"],))
        gain = self._values["encoding_gain" if learn else "gain"]
        return np.asarray(self._run_checked(row[None], "a_0", learn, gain, lr_scale)[0])

    def predict(self, inputs: ArrayLike, *, starts: ArrayLike | None = None) -> np.ndarray:
        """Row t predicts input t + 1. It begins a fresh trial, has no feedback, and changes nothing."""
        return np.asarray(self.reduce_predictions([(inputs, starts)], lambda predictions: predictions)[0])

    def reduce_predictions(
        self, parts: Iterable[tuple[ArrayLike, ArrayLike | None]], reduce: Callable[[np.ndarray], Any]
    ) -> list[Any]:
        """As `predict`, for a stream too long to hold: a result for each part's (inputs, starts) in turn."""
        with self._aside():
            return [reduce(self._run(inputs, "p", False, 0.0, 1.0, starts)) for inputs, starts in parts]

    def dream(self, cue: ArrayLike, ticks: int) -> np.ndarray:
        """The predictions for so many ticks of free running after a cue. It changes nothing."""
        cue = checked_array("The cue", cue, ("ticks", self.n_cells))
        ticks = checked_number("ticks", ticks, integer=True, positive=True)
        with self._aside():
            self._run(cue, "p", False, 0.0)
            first = self.prediction
            return np.vstack([first, self._run(np.zeros((ticks - 1, self.n_cells)), "p", False, self.gain)])

    def reset_activity(self) -> None:
        """Mark a trial boundary: clear the history and the prediction, and keep the weights."""
        # Events in transit read their cell's history when they arrive, so they now carry nothing.
        for synapses in self._synapses:
            for age in range(len(synapses._lags) + 1):
                self._simulation.array(synapses.source, f"a_{age}")[:] = 0
        self._array("p")[:] = 0

    def replace(self, **parameters: Any) -> "LagNetwork":
        """A copy with other parameters and the same weights and activity. New lags start at zero."""
        values = resolve(self._model, self._values | parameters)
        fixed = ["n_cells", "coincidence_cells", *(["stdp_lags"] if len(self._pairs) else [])]
        for name in [name for name in fixed if values[name] != self._values[name]]:
            raise InputError(f"{name} cannot change, because the weights would no longer fit.")
        _check_size(values, len(self._pairs))
        twin = object.__new__(type(self))
        twin._build(self._model, values, self._pairs, self.target)
        for ours, theirs in zip(self._synapses, twin._synapses, strict=True):
            _put(theirs, *_stored(ours))
        twin._recall(self.activation_history)
        return twin

    def save(self, path: PathLike) -> None:
        """Write the parameters, weights and activity. A loaded network carries on exactly as this one."""
        arrays = {"history": self.activation_history, "pairs": self._pairs}
        for name, synapses in zip(("lag", "binding"), self._synapses, strict=False):
            arrays[f"{name}_weights"], arrays[f"{name}_scales"] = _stored(synapses)
        save_archive(path, *_FORMAT, {"parameters": self._values, "model": self._model.stored}, arrays)

    @classmethod
    def load(cls, path: PathLike, *, target: str | None = None) -> Self:
        archive = load_archive(path, *_FORMAT)
        model = restored_model(KIND, archive.header.get("model"))
        values = resolve(model, archive.header["parameters"])
        inputs = archive.array("pairs")
        if inputs.ndim != 2 or np.any((inputs < 0) | (inputs >= values["n_cells"] * values["stdp_lags"])):
            raise InputError(
                f"{archive.path} is damaged: a coincidence cell has an input that does not exist."
            )
        _check_size(values, len(inputs))
        net = object.__new__(cls)
        net._build(model, values, inputs, target)
        for name, synapses in zip(("lag", "binding"), net._synapses, strict=False):
            shape = (len(synapses._lags), len(synapses.target), len(synapses.source))
            _put(
                synapses, archive.array(f"{name}_weights", shape), archive.array(f"{name}_scales", shape[:1])
            )
        net._recall(archive.array("history", (net.stdp_lags, net.n_cells)))
        return net

    def __copy__(self) -> "LagNetwork":
        return self.replace()

    def __deepcopy__(self, memo: object) -> "LagNetwork":
        return self.replace()

    def _array(self, name: str) -> np.ndarray:
        return self._simulation.array(self._cells, name)

    def _run(
        self,
        inputs: ArrayLike,
        output: str,
        learn: bool,
        gain: float,
        lr_scale: float = 1.0,
        starts: Any = None,
    ) -> np.ndarray:
        inputs = checked_array("The input", inputs, ("ticks", self.n_cells))
        return self._run_checked(inputs, output, learn, gain, lr_scale, starts)

    def _run_checked(
        self,
        inputs: np.ndarray,
        output: str,
        learn: bool,
        gain: float,
        lr_scale: float,
        starts: ArrayLike | None = None,
    ) -> np.ndarray:
        feed = {(self._cells, "u"): inputs}
        if starts is not None:
            feed[self._cells, "continuing"] = checked_array("starts", starts, (len(inputs),))[:, None] == 0
        if (mode := (learn, gain, lr_scale)) != self._mode:
            for synapses in self._synapses:
                synapses.set_learning(learn, lr_scale)
            self._array("feedback")[0], self._array("continuing")[0] = gain, 1
        self._mode = mode if starts is None else ()
        return self._simulation.run(len(inputs), feed=feed, record=[(self._cells, output)])[0]

    def _recall(self, history: np.ndarray) -> None:
        """Play a history back unchanged, which restores the prediction and the events in transit."""
        self.reset_activity()
        self._array("recalling")[0] = 1
        try:
            self._run(history, "p", False, 0.0)
        finally:
            self._array("recalling")[0] = 0

    @contextmanager
    def _aside(self) -> Iterator[None]:
        history = self.activation_history
        self.reset_activity()
        try:
            yield
        finally:
            self._recall(history)


def _check_size(values: dict[str, Any], n_pairs: int) -> None:
    n, n_lags = values["n_cells"], values["stdp_lags"]
    what = f"A network of {n:,} cells, {n_lags} lags and {n_pairs:,} coincidence cells"
    require_memory(n * n * (16 * n_lags + 16) + n_pairs * (32 * n + 200), what)


def _stored(synapses: LagPathways) -> tuple[np.ndarray, np.ndarray]:
    weights, scales = synapses.stored()
    return np.array([w.reshape(len(synapses.source), -1).T for w in weights]), np.concatenate(scales)


def _matrices(synapses: LagPathways) -> np.ndarray:
    matrices, scales = _stored(synapses)
    matrices *= scales[:, None, None]
    return read_only(matrices)


def _put(synapses: LagPathways, matrices: np.ndarray, scales: np.ndarray) -> None:
    for weights, scale, matrix, value in zip(*synapses.stored(), matrices, scales, strict=False):
        weights[:], scale[:] = matrix.T.ravel(), value
