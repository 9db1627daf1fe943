"""Four reservoirs with different time constants, on one input."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from reverie_brian.engine import check_seed
from reverie_brian.engine.simulated_model import Setting
from reverie_brian.errors import InputError
from reverie_brian.io.archive import Archive, load_archive, save_archive
from reverie_brian.io.arrays import checked_array, checked_series
from reverie_brian.io.files import PathLike
from reverie_brian.reservoir.model import KIND, resolve
from reverie_brian.reservoir.reservoir import Reservoir
from reverie_brian.reservoir.results import EnsembleResult
from reverie_brian.reservoir.sizing import check_size, float_type, with_given_sizes
from reverie_brian.reservoir.weights import Matrix
from reverie_brian.rules.cell_models import CellModel, load_model
from reverie_brian.rules.statements import evaluate

_FORMAT = ("Ensemble", 2)
NAMES = ("Fast", "Medium", "Slow", "Integrator")


class Ensemble:
    """Four reservoirs with different time constants on one input, and the weighted sum of their outputs.

    They are its lobes: Fast, Medium, Slow and Integrator. Each has its own connections and noise. On a tick
    where `abs(reflex_signal) > 0.1`, the lobe with the smallest `tau_m` learns five times as fast.

    Parameters
    ----------
    n_neurons : int, optional
        The number of neurons in each lobe, with the same default as in `Reservoir`.
    tau_m : sequence
        The four lobes' membrane time constants, as Brian2 quantities or as numbers in ms.
    weights : array_like
        The four factors on the lobes' outputs.
    model, preset, target, dtype : optional
        As in `Reservoir`, for every lobe.
    seed : int
        Each lobe's own seed follows from it.
    w, w_in, w_out : array_like, optional
        Your own matrices, as in `Reservoir`. Each lobe gets a copy.
    **parameters
        Any other parameter of `Reservoir`, for every lobe.

    Attributes
    ----------
    lobes : dict of Reservoir
        The lobes by name.
    weights : ndarray
        The factors on their outputs.

    Examples
    --------
    >>> import numpy as np
    >>> import reverie_brian as rb
    >>> ensemble = rb.Ensemble(30, n_in=1, n_out=2, connection_probability=0.2, target="numpy")
    >>> ensemble.run(np.ones(20), reflex_signal=0.5).output.shape
    (20, 2)
    >>> {name: lobe.tau_m for name, lobe in ensemble.lobes.items()}
    {'Fast': 10.0, 'Medium': 25.0, 'Slow': 50.0, 'Integrator': 100.0}
    """

    def __init__(
        self,
        n_neurons: int | None = None,
        *,
        tau_m: Sequence[Setting] = (10, 25, 50, 100),
        weights: ArrayLike = (0.4, 0.3, 0.2, 0.1),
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
        if np.asarray(tau_m).shape != (len(NAMES),):
            raise InputError(f"tau_m needs a time constant for each of the {len(NAMES)} lobes.")
        self.weights = checked_array("weights", weights, (len(NAMES),))
        model = load_model(KIND, model)
        sized = with_given_sizes(parameters, n_neurons, w, w_in, w_out)
        for tau in tau_m:  # nothing is built unless all four are valid, and fit together
            values = resolve(model, preset, sized | {"tau_m": tau})
            check_size(values, float_type(values.n_neurons, dtype), w, len(NAMES))
        seeds = np.random.SeedSequence(check_seed(seed)).generate_state(len(NAMES), np.uint64).tolist()
        self.lobes = {
            name: Reservoir(
                n_neurons,
                model=model,
                preset=preset,
                seed=own_seed,
                target=target,
                w=w,
                w_in=w_in,
                w_out=w_out,
                dtype=dtype,
                tau_m=tau,
                **parameters,
            )
            for name, tau, own_seed in zip(NAMES, tau_m, seeds, strict=True)
        }

    def run(
        self,
        inputs: ArrayLike,
        *,
        reflex_signal: ArrayLike = 0.0,
        inhibition: ArrayLike | None = None,
        reflex_eta: ArrayLike | None = None,
        record: Sequence[str] | str = (),
    ) -> EnsembleResult:
        """Run every lobe for one tick for each row of the inputs.

        Parameters
        ----------
        inputs : array_like
            The inputs, as (ticks, n_in). With one input it may be flat.
        reflex_signal : float or array_like
            One value, or one for each tick. Where its size is above 0.1, the fastest lobe learns faster.
        inhibition, reflex_eta, record : optional
            As in `Reservoir.run`, for every lobe.

        Returns
        -------
        EnsembleResult
            It has the weighted `output` as (ticks, n_out), and each lobe's own result in `lobes`.
        """
        if len({lobe.tick for lobe in self.lobes.values()}) > 1:
            raise InputError("The lobes are at different ticks, as after an interrupted run. Call reset().")
        fastest = min(self.lobes.values(), key=lambda lobe: lobe.tau_m)
        inputs = checked_series("The input", inputs, fastest.n_in, "ticks")
        gated_eta = _gated_rate(fastest, reflex_signal, reflex_eta, len(inputs))
        results = {
            name: lobe.run(
                inputs,
                inhibition=inhibition,
                reflex_eta=gated_eta if lobe is fastest else reflex_eta,
                record=record,
            )
            for name, lobe in self.lobes.items()
        }
        outputs = [result.output for result in results.values()]
        return EnsembleResult(np.tensordot(self.weights, outputs, axes=1), results)

    def step(
        self,
        one_input: ArrayLike,
        *,
        reflex_signal: float = 0.0,
        inhibition: float | None = None,
        reflex_eta: float | None = None,
    ) -> np.ndarray:
        """Run one tick.

        Parameters
        ----------
        one_input : array_like
            The `n_in` inputs.
        reflex_signal, inhibition, reflex_eta : float, optional
            Values for this tick only, as in `run`.

        Returns
        -------
        ndarray
            The `n_out` weighted outputs.
        """
        row = checked_array("The input", one_input, ("n_in",))
        result = self.run(
            row[None], reflex_signal=reflex_signal, inhibition=inhibition, reflex_eta=reflex_eta
        )
        return np.asarray(result.output[0])

    def reset(self) -> None:
        """Take every lobe back to rest at tick 0. Weights stay."""
        for lobe in self.lobes.values():
            lobe.reset()

    def save(self, path: PathLike) -> None:
        """Write every lobe to one file. A loaded ensemble carries on exactly as this one.

        Parameters
        ----------
        path : path
            The file to write, in NumPy's `.npz` format. No suffix is added.
        """
        headers = {}
        arrays = {"weights": self.weights}
        for name, lobe in self.lobes.items():
            headers[name], own_arrays = lobe._stored()
            arrays |= {f"{name}.{key}": array for key, array in own_arrays.items()}
        save_archive(path, *_FORMAT, {"lobes": headers}, arrays)

    @classmethod
    def load(cls, path: PathLike, *, target: str | None = None) -> Self:
        """Read an ensemble that `save` wrote.

        Parameters
        ----------
        path : path
            The file.
        target : {"numpy", "cpp", "cuda"}, optional
            Where to run it, which need not be where it ran before.

        Returns
        -------
        Ensemble
            The ensemble, with each lobe's weights and state.
        """
        archive = load_archive(path, *_FORMAT)
        ensemble = object.__new__(cls)
        ensemble.weights = archive.array("weights", (len(NAMES),))
        ensemble.lobes = {}
        for name, header in archive.entry("lobes", dict).items():
            prefix = f"{name}."
            own_arrays = {
                key.removeprefix(prefix): array
                for key, array in archive.arrays.items()
                if key.startswith(prefix)
            }
            ensemble.lobes[name] = Reservoir._restored(Archive(archive.path, header, own_arrays), target)
        return ensemble


def _gated_rate(
    lobe: Reservoir, reflex_signal: ArrayLike, reflex_eta: ArrayLike | None, ticks: int
) -> ArrayLike:
    """The learning rate of the lobe that the reflex signal acts on."""
    given = {
        "reflex_signal": reflex_signal,
        "reflex_eta": lobe.reflex_eta if reflex_eta is None else reflex_eta,
    }
    model = lobe._circuit.model
    variables = model.numbers(lobe.parameters) | {
        name: checked_array(name, value, (ticks,) if np.ndim(value) else ()) for name, value in given.items()
    }
    evaluate(model.code("reflex_gate"), variables)
    return variables["gated_eta"]
