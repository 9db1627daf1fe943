"""Learned weights in a file, with the pair of neurons that each belongs to."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from brian2 import Synapses

from reverie_brian.errors import InputError
from reverie_brian.io.archive import load_archive, save_archive
from reverie_brian.io.files import PathLike

_KIND = "set of weights"
_VERSION = 1


@dataclass(frozen=True)
class SavedWeights:
    shape: tuple[int, int]  # the numbers of postsynaptic and of presynaptic neurons
    pre: np.ndarray
    post: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, synapses: Synapses, weights: np.ndarray) -> Self:
        pre, post = np.asarray(synapses.i[:]), np.asarray(synapses.j[:])
        return cls((len(synapses.target), len(synapses.source)), pre, post, weights)

    def save(self, path: PathLike) -> None:
        arrays = {"shape": np.asarray(self.shape), "i": self.pre, "j": self.post, "w": self.weights}
        save_archive(path, _KIND, _VERSION, {}, arrays)

    @classmethod
    def load(cls, path: PathLike, synapses: Synapses) -> Self:
        """Those in a file, if they are for groups as large as these synapses'."""
        archive = load_archive(path, _KIND, _VERSION)
        n_post, n_pre = archive.array("shape", (2,))
        weights = archive.array("w")
        if (n_post, n_pre) != (len(synapses.target), len(synapses.source)):
            raise InputError(
                f"{path} has weights from {n_pre:,} neurons onto {n_post:,}, but {synapses.name} joins "
                f"{len(synapses.source):,} to {len(synapses.target):,}."
            )
        pre, post = archive.array("i"), archive.array("j")
        for indices, size in ((pre, n_pre), (post, n_post)):
            is_one_each = weights.ndim == 1 and indices.shape == weights.shape
            are_integers = indices.dtype.kind in "iu"
            if not (is_one_each and are_integers) or np.any((indices < 0) | (indices >= size)):
                raise InputError(
                    f"{path} is damaged: i and j must hold a neuron's index for each weight in w."
                )
        return cls((n_post, n_pre), pre, post, weights)

    def in_the_order_of(self, synapses: Synapses) -> np.ndarray:
        """Several synapses between one pair are matched in the order in which they were made."""
        saved = np.ravel_multi_index((self.post, self.pre), self.shape)
        present = np.ravel_multi_index((synapses.j[:], synapses.i[:]), self.shape)
        saved_order, present_order = np.argsort(saved, kind="stable"), np.argsort(present, kind="stable")
        if not np.array_equal(saved[saved_order], present[present_order]):
            raise InputError(
                f"The saved weights belong to other pairs of neurons than {synapses.name} connects. "
                "Load them in place of connect(), and the saved synapses are made."
            )
        weights = np.empty_like(self.weights)
        weights[present_order] = self.weights[saved_order]
        return weights
