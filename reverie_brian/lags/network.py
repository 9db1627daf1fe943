"""Cells with graded activations, all connected at each of K lags."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Self

import numpy as np
from brian2 import ms
from numpy.typing import ArrayLike

from reverie_brian.engine import Simulation, check_seed, require_memory
from reverie_brian.engine.internals import connect_all
from reverie_brian.engine.simulated_model import Setting, SimulatedModel, saved_model
from reverie_brian.errors import InputError
from reverie_brian.io.archive import load_archive, save_archive
from reverie_brian.io.arrays import checked_array, read_only
from reverie_brian.io.files import PathLike
from reverie_brian.lags.binding import add_binding, checked_inputs, choose_pairs, count_pairs
from reverie_brian.lags.model import KIND, LagParameters, LagValues, rates_and_decays, resolve, statements
from reverie_brian.lags.pathways import Activity, LagPathways
from reverie_brian.rules import checked_number
from reverie_brian.rules.cell_models import CellModel, load_model

_FORMAT = ("LagNetwork", 2)
_SYNAPSES_IN_FILES = ("lag", "binding")
_RECALL = "a_0 = recalling * u + (1 - recalling) * a_0"


class LagNetwork(SimulatedModel, LagParameters):
    """A network that learns which cell follows which, at each of K lags.

    On each tick t, with input u, activations a and one matrix W_k for each lag k = 1 … K::

        p_t = Σ_k W_k a_{t−k}
        a_t = clip(baseline + retention (a_{t−1} − baseline) + u_t + g p_t, 0, 2 (baseline + saturation))
        W_k ← (1 − decay_k) W_k + lr_scale rate_k (a_t a_{t−k}ᵀ − a_{t−k} a_tᵀ)

    The feedback g is `encoding_gain` while it learns, and `gain` while it is frozen. Matrices are indexed
    [post, pre], nothing has a unit, and every call carries on from the last.

    Parameters
    ----------
    n_cells : int, optional
        The number of cells, which is 32 by default.
    stdp_lags : int, optional
        K, the number of lags, from 1 to 64. It is 3 by default.
    model : path, optional
        An edited copy of `multi_lag.toml`, to take the place of the built-in equations.
    coincidences : array_like, optional
        For each coincidence cell, a list of its two to eight inputs as (cell, lag). All the lists must be
        equally long. Give this or the parameter `coincidence_cells`, not both.
    target : {"numpy", "cpp", "cuda"}, optional
        Where to run it. By default that is `"cpp"` if there is a compiler.
    seed : int
        It chooses the inputs of the random `coincidence_cells`. Nothing else is random.
    **parameters
        Any other parameter of the model, such as `stdp_learning_rate` (one total for all the lags, or K
        rates), `connection_decay` (the fraction lost in a tick, as one number or K), `learning_rule`
        (`"stdp"` or `"error"`) and `coincidence_cells`. `reverie-brian models multi_lag` lists them all.
        They read back as attributes, and `replace` changes them.

    Examples
    --------
    >>> import numpy as np
    >>> import reverie_brian as rb
    >>> cycle = np.eye(5)
    >>> net = rb.LagNetwork(5, stdp_lags=2, target="numpy")
    >>> net.run(np.tile(cycle, (10, 1))).shape
    (50, 5)
    >>> net.predict(cycle).argmax(axis=1)
    array([1, 2, 3, 4, 0])
    >>> net.dream([cycle[2]], ticks=4).argmax(axis=1)
    array([3, 4, 0, 1])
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
        **parameters: Setting,
    ) -> None:
        model = load_model(KIND, model)
        sizes = {"n_cells": n_cells, "stdp_lags": stdp_lags}
        given_sizes = {name: size for name, size in sizes.items() if size is not None}
        values = resolve(model, given_sizes | parameters)
        if coincidences is None:
            n_pairs, _ = count_pairs(values)
            _check_size(values, n_pairs)
            inputs = choose_pairs(values, check_seed(seed))
        elif "coincidence_cells" in parameters:
            raise InputError("Give coincidences or coincidence_cells, not both.")
        else:
            inputs = checked_inputs(coincidences, values)
            values["coincidence_cells"] = len(inputs)
            _check_size(values, len(inputs))
        self._build(model, values, inputs, target)

    def _build(self, model: CellModel, values: LagValues, pairs: np.ndarray, target: str | None) -> None:
        """`pairs` has a row for each coincidence cell, with the numbers of its inputs."""
        shared = "\n".join(f"{name} : 1 (shared)" for name in ("feedback", "continuing", "recalling"))
        update = [statements(model, "cell"), _RECALL]
        if values.learning_rule == "error":
            update.append(model.code("error"))
        with Simulation(target, dt=1 * ms, seed=0) as simulation:
            cells = Activity(
                values.n_cells,
                values.stdp_lags,
                "\n".join(update),
                f"u : 1\nerror : 1\n{shared}",
                namespace=model.numbers(values),
            )
            cells.cell = np.arange(len(cells))
            rates, decays = rates_and_decays(values)
            lags = LagPathways(cells, cells, model, values, rates, decays, values.hebbian_rate)
            connect_all(lags)
            simulation.add(cells)
            synapses = [simulation.add(lags)]
            if len(pairs):
                synapses.append(add_binding(simulation, model, cells, pairs, values))
        simulation.seal()
        self._simulation = simulation
        self._cells = cells
        self._synapses: list[LagPathways] = synapses  # the lags', then any coincidence cells'
        self._model = model
        self._values: LagValues = values
        self._pairs = pairs
        self._mode: tuple[bool, float, float] | None = None  # learn, gain and lr_scale, as they are now set

    def __setattr__(self, name: str, value: object) -> None:
        if self._is_parameter(name):
            raise AttributeError(f"{name} is fixed. Use net.replace({name}=...), which keeps the weights.")
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        return self._as_call(resolve(self._model, {}), "n_cells", "stdp_lags")

    @property
    def lag_connections(self) -> np.ndarray:
        """The weights as (K, post, pre), read-only. Assign a whole array to change them."""
        matrices, scales = _stored_weights(self._synapses[0])
        matrices *= scales[:, None, None]
        return read_only(matrices)

    @lag_connections.setter
    def lag_connections(self, matrices: ArrayLike) -> None:
        matrices = checked_array("lag_connections", matrices, (self.stdp_lags, self.n_cells, self.n_cells))
        _put_weights(self._synapses[0], matrices, np.ones(self.stdp_lags))
        self._recall(self.activation_history)

    @property
    def connections(self) -> np.ndarray:
        """The weights of lag 1 as (post, pre), read-only."""
        return np.asarray(self.lag_connections[0])

    @property
    def activation_history(self) -> np.ndarray:
        """The last K ticks' activations as (K, n_cells), oldest first."""
        return np.array([self._array(f"a_{age}") for age in reversed(range(self.stdp_lags))])

    @property
    def prediction(self) -> np.ndarray:
        """Each cell's p for the coming tick, whatever the gains. The largest is the predicted symbol."""
        return self._array("p").copy()

    def run(
        self, inputs: ArrayLike, *, learn: bool = True, lr_scale: float = 1.0, starts: ArrayLike | None = None
    ) -> np.ndarray:
        """Run one tick for each row of the inputs.

        Parameters
        ----------
        inputs : array_like
            The input to each cell on each tick, as (ticks, n_cells).
        learn : bool
            False freezes the weights, decay included.
        lr_scale : float
            A factor on every learning rate for this run, from 0 up.
        starts : array_like of bool, optional
            For each tick, whether a new trial begins there. No pair of activations crosses it.

        Returns
        -------
        ndarray
            The activations, as (ticks, n_cells).
        """
        return self._run(self._checked(inputs), "a_0", learn, self._gain(learn), lr_scale, starts)

    def excite(self, one_input: ArrayLike, *, learn: bool = True, lr_scale: float = 1.0) -> np.ndarray:
        """Run one tick.

        Parameters
        ----------
        one_input : array_like
            The input to each cell.
        learn : bool
            False freezes the weights, decay included.
        lr_scale : float
            A factor on every learning rate for this tick, from 0 up.

        Returns
        -------
        ndarray
            The activation of each cell.
        """
        row = checked_array("The input", one_input, (self._values.n_cells,))
        return np.asarray(self._run(row[None], "a_0", learn, self._gain(learn), lr_scale)[0])

    def predict(self, inputs: ArrayLike, *, starts: ArrayLike | None = None) -> np.ndarray:
        """Predict each next input. This begins a fresh trial, has no feedback, and changes nothing.

        Parameters
        ----------
        inputs : array_like
            The input to each cell on each tick, as (ticks, n_cells).
        starts : array_like of bool, optional
            For each tick, whether a new trial begins there.

        Returns
        -------
        ndarray
            The predictions, as (ticks, n_cells). Row t predicts input t + 1.
        """
        with self._activity_set_aside():
            return self._predictions(self._checked(inputs), starts=starts)

    def reduce_predictions[Summary](
        self, parts: Iterable[tuple[ArrayLike, ArrayLike | None]], reduce: Callable[[np.ndarray], Summary]
    ) -> list[Summary]:
        """As `predict`, for a stream that is too long to hold in memory.

        Parameters
        ----------
        parts : iterable of (inputs, starts)
            The stream in pieces, each with the two arguments of `predict`. Each carries on from the last.
        reduce : callable
            It takes one part's predictions, and gives what should be kept of them, such as a score.

        Returns
        -------
        list
            What `reduce` gave for each part.
        """
        with self._activity_set_aside():
            return [
                reduce(self._predictions(self._checked(inputs), starts=starts)) for inputs, starts in parts
            ]

    def dream(self, cue: ArrayLike, ticks: int) -> np.ndarray:
        """Run freely after a cue, on the network's own predictions times `gain`. This changes nothing.

        Parameters
        ----------
        cue : array_like
            The inputs that begin a fresh trial, as (ticks of the cue, n_cells).
        ticks : int
            How many ticks to predict after the cue.

        Returns
        -------
        ndarray
            The predictions, as (ticks, n_cells).
        """
        cue = checked_array("The cue", cue, ("ticks", self.n_cells))
        ticks = checked_number("ticks", ticks, integer=True, positive=True)
        with self._activity_set_aside():
            self._predictions(cue)
            first = self.prediction
            silence = np.zeros((ticks - 1, self.n_cells))
            return np.vstack([first, self._predictions(silence, gain=self.gain)])

    def reset_activity(self) -> None:
        """Mark a trial boundary: clear the history and the prediction, and keep the weights."""
        # Events in transit read their cell's history when they arrive, so they now carry nothing.
        for synapses in self._synapses:
            for age in range(len(synapses._lags) + 1):
                self._simulation.array(synapses.source, f"a_{age}")[:] = 0
        self._array("p")[:] = 0

    def replace(self, **parameters: Setting) -> Self:
        """Make a copy with other parameters, and the same weights and activity. New lags start at zero.

        Parameters
        ----------
        **parameters
            The parameters to change. `n_cells` and `coincidence_cells` cannot change, and nor can
            `stdp_lags` if there are coincidence cells.

        Returns
        -------
        LagNetwork
            The copy.
        """
        values = resolve(self._model, self._values | parameters)
        fixed = ["n_cells", "coincidence_cells"]
        if len(self._pairs):
            fixed.append("stdp_lags")
        changed = [name for name in fixed if values[name] != self._values[name]]
        if changed:
            raise InputError(f"{changed[0]} cannot change, because the weights would no longer fit.")
        _check_size(values, len(self._pairs))
        twin = object.__new__(type(self))
        twin._build(self._model, values, self._pairs, self.target)
        for ours, theirs in zip(self._synapses, twin._synapses, strict=True):
            _put_weights(theirs, *_stored_weights(ours))
        twin._recall(self.activation_history)
        return twin

    def save(self, path: PathLike) -> None:
        """Write the parameters, weights and activity. A loaded network carries on exactly as this one.

        Parameters
        ----------
        path : path
            The file to write, in NumPy's `.npz` format. No suffix is added.
        """
        arrays = {"history": self.activation_history, "pairs": self._pairs}
        for name, synapses in zip(_SYNAPSES_IN_FILES, self._synapses, strict=False):
            arrays[f"{name}_weights"], arrays[f"{name}_scales"] = _stored_weights(synapses)
        save_archive(path, *_FORMAT, {"parameters": self._values, "model": self._model.stored}, arrays)

    @classmethod
    def load(cls, path: PathLike, *, target: str | None = None) -> Self:
        """Read a network that `save` wrote.

        Parameters
        ----------
        path : path
            The file.
        target : {"numpy", "cpp", "cuda"}, optional
            Where to run it, which need not be where it ran before.

        Returns
        -------
        LagNetwork
            The network, with its weights and activity.
        """
        archive = load_archive(path, *_FORMAT)
        model = saved_model(KIND, archive)
        values = resolve(model, archive.entry("parameters", dict))
        inputs = archive.array("pairs")
        if inputs.ndim != 2 or np.any((inputs < 0) | (inputs >= values.n_cells * values.stdp_lags)):
            raise InputError(
                f"{archive.path} is damaged: a coincidence cell has an input that does not exist."
            )
        _check_size(values, len(inputs))
        net = object.__new__(cls)
        net._build(model, values, inputs, target)
        for name, synapses in zip(_SYNAPSES_IN_FILES, net._synapses, strict=False):
            n_lags = len(synapses._lags)
            matrices = archive.array(f"{name}_weights", (n_lags, len(synapses.target), len(synapses.source)))
            scales = archive.array(f"{name}_scales", (n_lags,))
            _put_weights(synapses, matrices, scales)
        net._recall(archive.array("history", (net.stdp_lags, net.n_cells)))
        return net

    def __copy__(self) -> Self:
        return self.replace()

    def __deepcopy__(self, memo: object) -> Self:
        return self.replace()

    def _array(self, name: str) -> np.ndarray:
        return self._simulation.array(self._cells, name)

    def _checked(self, inputs: ArrayLike) -> np.ndarray:
        return checked_array("The input", inputs, ("ticks", self._values.n_cells))

    def _gain(self, learn: bool) -> float:
        return self._values.encoding_gain if learn else self._values.gain

    def _predictions(
        self, inputs: np.ndarray, gain: float = 0.0, starts: ArrayLike | None = None
    ) -> np.ndarray:
        return self._run(inputs, "p", learn=False, gain=gain, lr_scale=1.0, starts=starts)

    def _run(
        self,
        inputs: np.ndarray,
        output: str,
        learn: bool,
        gain: float,
        lr_scale: float,
        starts: ArrayLike | None = None,
    ) -> np.ndarray:
        """Run on checked inputs, and give the cells' variable `output` after each tick."""
        feed = {(self._cells, "u"): inputs}
        if starts is not None:
            feed[self._cells, "continuing"] = checked_array("starts", starts, (len(inputs),))[:, None] == 0
        mode = (learn, gain, lr_scale)
        if mode != self._mode:  # setting it takes longer than a tick
            for synapses in self._synapses:
                synapses.set_learning(learn, lr_scale)
            self._array("feedback")[0] = gain
            self._array("continuing")[0] = 1
        self._mode = mode if starts is None else None  # a feed may leave `continuing` at 0
        return self._simulation.run(len(inputs), feed=feed, record=[(self._cells, output)])[0]

    def _recall(self, history: np.ndarray) -> None:
        """Play a history back unchanged, which restores the prediction and the events in transit."""
        self.reset_activity()
        self._array("recalling")[0] = 1
        try:
            self._predictions(self._checked(history))
        finally:
            self._array("recalling")[0] = 0

    @contextmanager
    def _activity_set_aside(self) -> Iterator[None]:
        history = self.activation_history
        self.reset_activity()
        try:
            yield
        finally:
            self._recall(history)


def _check_size(values: LagValues, n_pairs: int) -> None:
    n = values.n_cells
    what = f"A network of {n:,} cells, {values.stdp_lags} lags and {n_pairs:,} coincidence cells"
    require_memory(n * n * (16 * values.stdp_lags + 16) + n_pairs * (32 * n + 200), what)


def _stored_weights(synapses: LagPathways) -> tuple[np.ndarray, np.ndarray]:
    """Copies of the stored weights as (lags, post, pre), and of each lag's scale."""
    weights, scales = synapses.stored()
    return np.array([w.reshape(len(synapses.source), -1).T for w in weights]), np.concatenate(scales)


def _put_weights(synapses: LagPathways, matrices: np.ndarray, scales: np.ndarray) -> None:
    """The reverse of `_stored_weights`, for the lags that both sides have."""
    own_weights, own_scales = synapses.stored()
    for lag in range(min(len(own_weights), len(matrices))):
        own_weights[lag][:] = matrices[lag].T.ravel()
        own_scales[lag][:] = scales[lag]
