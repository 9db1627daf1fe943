"""Sequences of symbols as inputs, and the score of a prediction of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from reverie_brian.reservoir.boundaries import starts_of

_CHUNK = 4_000_000  # numbers in one table of inputs, so that memory does not grow with the text


@dataclass(frozen=True)
class Stream:
    """Sequences of symbol numbers, laid end to end. `Stream.of` makes one.

    Attributes
    ----------
    symbols : ndarray of int
        The symbol on each tick.
    starts : ndarray of bool
        For each tick, whether a sequence begins there.

    Examples
    --------
    >>> from reverie_brian.tasks import Stream
    >>> Stream.of([[0, 1, 2], [2, 1]])
    Stream(symbols=array([0, 1, 2, 2, 1]), starts=array([ True, False, False,  True, False]))
    """

    symbols: np.ndarray
    starts: np.ndarray

    @classmethod
    def of(cls, sequences: Sequence[Sequence[int]]) -> Self:
        """Join some sequences.

        Parameters
        ----------
        sequences : list of list of int
            Each sequence's symbol numbers. Empty ones are left out.

        Returns
        -------
        Stream
            The sequences in their order.
        """
        lengths = np.array([len(sequence) for sequence in sequences if len(sequence)], int)
        symbols = np.concatenate([np.zeros(0), *sequences])  # there may be no sequence to concatenate
        return cls(symbols.astype(np.int64), starts_of(lengths))

    def chunks(self, n_cells: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The stream as one-hot inputs, a stretch at a time, so that a long one fits in memory.

        Parameters
        ----------
        n_cells : int
            The number of cells, one for each symbol.

        Returns
        -------
        iterator of (inputs, starts)
            Each stretch's arguments for `LagNetwork.run`.
        """
        inputs = (one_hot(symbols, n_cells) for symbols in in_chunks(self.symbols, n_cells))
        return zip(inputs, in_chunks(self.starts, n_cells), strict=True)


def in_chunks(per_tick: np.ndarray, n_cells: int) -> list[np.ndarray]:
    """An array with a value for each tick, cut where `Stream.chunks` cuts."""
    return np.array_split(per_tick, 1 + len(per_tick) * n_cells // _CHUNK)


def one_hot(symbols: ArrayLike, n_cells: int) -> np.ndarray:
    """Turn symbols into inputs, which are 1 for a symbol's own cell and 0 for the others.

    Parameters
    ----------
    symbols : array_like of int
        Symbol numbers, in any shape. A negative one is a tick with no input.
    n_cells : int
        The number of cells.

    Returns
    -------
    ndarray
        The shape of `symbols`, with a last axis of `n_cells` added.

    Examples
    --------
    >>> from reverie_brian.tasks import one_hot
    >>> one_hot([2, -1], n_cells=3)
    array([[0., 0., 1.],
           [0., 0., 0.]])
    """
    return (np.asarray(symbols)[..., None] == np.arange(n_cells)).astype(float)


def hits(predictions: np.ndarray, answers: ArrayLike) -> np.ndarray:
    """Score each prediction: 1 if its largest entry is the answer, 1/m if that ties among m, and else 0.

    Parameters
    ----------
    predictions : ndarray
        A row for each prediction, with an entry for each symbol.
    answers : array_like of int
        The right symbol for each row.

    Returns
    -------
    ndarray
        Each row's score.

    Examples
    --------
    >>> import numpy as np
    >>> from reverie_brian.tasks import hits
    >>> hits(np.array([[0.9, 0.1], [0.9, 0.1], [0.5, 0.5]]), [0, 1, 1])
    array([1. , 0. , 0.5])
    """
    margin = 1e-9 * np.abs(predictions).max(axis=-1, keepdims=True)  # rounding must not break a tie
    is_best = predictions >= predictions.max(axis=-1, keepdims=True) - margin
    is_answer = np.asarray(answers)[..., None] == np.arange(predictions.shape[-1])
    return np.asarray((is_best & is_answer).sum(axis=-1) / is_best.sum(axis=-1))
