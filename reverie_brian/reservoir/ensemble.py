"""Four reservoirs with different time constants, on one input."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from reverie_brian.engine import check_seed
from reverie_brian.errors import InputError
from reverie_brian.io.archive import Archive, load_archive, save_archive
from reverie_brian.io.arrays import checked_array, checked_series
from reverie_brian.io.files import PathLike
from reverie_brian.reservoir.driver import Result
from reverie_brian.reservoir.model import KIND, resolve
from reverie_brian.reservoir.reservoir import Reservoir
from reverie_brian.reservoir.sizing import check_size, with_given_sizes
from reverie_brian.rules.cell_models import CellModel, load_model
from reverie_brian.rules.statements import evaluate

_FORMAT = ("Ensemble", 2)
NAMES = ("Fast", "Medium", "Slow", "Integrator")


@dataclass(frozen=True)
class EnsembleResult:
    output: np.ndarray
    lobes: dict[str, Result]


class Ensemble:
    """The lobes Fast, Medium, Slow and Integrator. The output is the weighted sum of theirs.

    On a tick where |reflex_signal| > 0.1, the lobe with the smallest `tau_m` learns its readout five times
    as fast. Other parameters are those of `Reservoir`. Each lobe has its own connections and noise.
    """

    def __init__(
        self,
        n_neurons: int | None = None,
        *,
        tau_m: Sequence[Any] = (10, 25, 50, 100),
        weights: ArrayLike = (0.4, 0.3, 0.2, 0.1),
        model: PathLike | CellModel | None = None,
        preset: str | None = None,
        seed: int = 0,
        target: str | None = None,
        dtype: DTypeLike | None = None,
        **parameters: Any,
    ) -> None:
        if np.shape(tau_m) != (len(NAMES),):
            raise InputError(f"tau_m needs a time constant for each of the {len(NAMES)} lobes.")
        self.weights = checked_array("weights", weights, (len(NAMES),))
        matrices = {name: parameters.pop(name, None) for name in ("w", "w_in", "w_out")}
        parameters = with_given_sizes(parameters, n_neurons, **matrices)
        model = load_model(KIND, model)
        for tau in tau_m:
            check_size(resolve(model, preset, parameters | {"tau_m": tau}), dtype, matrices["w"], len(NAMES))
        seeds = np.random.SeedSequence(check_seed(seed)).generate_state(len(NAMES), np.uint64).tolist()
        self.lobes = {
            name: Reservoir(
                model=model,
                preset=preset,
                seed=own,
                target=target,
                dtype=dtype,
                tau_m=tau,
                **matrices,
                **parameters,
            )
            for name, tau, own in zip(NAMES, tau_m, seeds, strict=True)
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
        """As `Reservoir.run`. `reflex_signal` is one value, or one for each tick."""
        if len({lobe.tick for lobe in self.lobes.values()}) > 1:
            raise InputError("The lobes are at different ticks, as after an interrupted run. Call reset().")
        fastest = min(self.lobes.values(), key=lambda lobe: lobe.tau_m)
        inputs = checked_series("The input", inputs, fastest.n_in, "ticks")
        given = {
            "reflex_signal": reflex_signal,
            "reflex_eta": fastest.reflex_eta if reflex_eta is None else reflex_eta,
        }
        model = fastest._circuit.model
        gate = model.numbers(fastest.parameters) | {
            n: checked_array(n, value, (len(inputs),) if np.ndim(value) else ()) for n, value in given.items()
        }
        evaluate(model.code("reflex_gate"), gate)
        results = {
            name: lobe.run(
                inputs,
                inhibition=inhibition,
                reflex_eta=gate["gated_eta"] if lobe is fastest else reflex_eta,
                record=record,
            )
            for name, lobe in self.lobes.items()
        }
        return EnsembleResult(
            np.tensordot(self.weights, [result.output for result in results.values()], 1), results
        )

    def step(self, one_input: ArrayLike, **per_tick: Any) -> np.ndarray:
        return np.asarray(
            self.run(checked_array("The input", one_input, ("n_in",))[None], **per_tick).output[0]
        )

    def reset(self) -> None:
        for lobe in self.lobes.values():
            lobe.reset()

    def save(self, path: PathLike) -> None:
        stored = {name: lobe._stored() for name, lobe in self.lobes.items()}
        arrays = {f"{name}.{key}": array for name, (_, own) in stored.items() for key, array in own.items()}
        headers = {name: header for name, (header, _) in stored.items()}
        save_archive(path, *_FORMAT, {"lobes": headers}, arrays | {"weights": self.weights})

    @classmethod
    def load(cls, path: PathLike, *, target: str | None = None) -> Self:
        archive, ensemble = load_archive(path, *_FORMAT), object.__new__(cls)
        ensemble.weights, ensemble.lobes = archive.array("weights", (len(NAMES),)), {}
        for name, header in archive.header["lobes"].items():
            own = {
                key.removeprefix(f"{name}."): a
                for key, a in archive.arrays.items()
                if key.startswith(f"{name}.")
            }
            ensemble.lobes[name] = Reservoir._restored(Archive(archive.path, header, own), target)
        return ensemble
