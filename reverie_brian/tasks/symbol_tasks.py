"""Small sets of symbol sequences whose last symbol is the answer. The answers have the lowest numbers."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np


@dataclass(frozen=True)
class SymbolTask:
    """A set of trials, each of which ends with its answer.

    Attributes
    ----------
    trials : list of list of int
        Each trial's symbols, one for each tick.
    n_answers : int
        The number of possible answers, which are the symbols from 0 up.
    """

    trials: list[list[int]]
    n_answers: int

    @property
    def n_symbols(self) -> int:
        """How many symbols there are, and so how many cells a network needs."""
        return 1 + max(map(max, self.trials))

    @property
    def chance(self) -> float:
        """The accuracy of a guess."""
        return 1 / self.n_answers

    def epochs(self, count: int, seed: int) -> list[list[int]]:
        """Every trial so many times, shuffled within each round.

        Parameters
        ----------
        count : int
            The number of rounds.
        seed : int
            It fixes the order.

        Returns
        -------
        list of list of int
            The trials, as `learn` takes them.
        """
        rng = np.random.default_rng(seed)
        return [self.trials[k] for _ in range(count) for k in rng.permutation(len(self.trials))]


def delayed_cue(distance: int, n_cues: int = 4) -> SymbolTask:
    """A cue, a filler symbol repeated, and the cue's own answer.

    Parameters
    ----------
    distance : int
        The ticks from the cue to its answer.
    n_cues : int
        The number of cues, each with one trial.

    Returns
    -------
    SymbolTask
        Its `trials`, with `n_answers`, `n_symbols`, `chance` and `epochs(count, seed)`.

    Examples
    --------
    >>> from reverie_brian.tasks import symbol_tasks
    >>> symbol_tasks.delayed_cue(3, n_cues=2).trials
    [[2, 4, 4, 0], [3, 4, 4, 1]]
    """
    fillers = [2 * n_cues] * (distance - 1)
    return SymbolTask([[n_cues + answer, *fillers, answer] for answer in range(n_cues)], n_cues)


def arithmetic(operation: Callable[[int, int], int] = operator.add, modulus: int = 5) -> SymbolTask:
    """The table of "a + b = answer", in which the two symbols after the digits are + and =.

    Parameters
    ----------
    operation : callable
        It gives the answer for a and b, which is then taken modulo `modulus`. By default it adds them.
    modulus : int
        The number of digits.

    Returns
    -------
    SymbolTask
        A trial for each pair of digits.

    Examples
    --------
    >>> from reverie_brian.tasks import symbol_tasks
    >>> task = symbol_tasks.arithmetic(modulus=5)
    >>> len(task.trials), task.trials[-1], task.chance
    (25, [4, 5, 4, 6, 3], 0.2)
    """
    sign, equals = modulus, modulus + 1
    pairs = product(range(modulus), repeat=2)
    return SymbolTask([[a, sign, b, equals, operation(a, b) % modulus] for a, b in pairs], modulus)


def delayed_xor() -> SymbolTask:
    """A bit, a pause, a bit, a prompt, and whether the two bits differ.

    Returns
    -------
    SymbolTask
        Four trials, in which the bits are the symbols 2 and 3, the pause is 4 and the prompt is 5.

    Examples
    --------
    >>> from reverie_brian.tasks import symbol_tasks
    >>> symbol_tasks.delayed_xor().trials
    [[2, 4, 2, 5, 0], [2, 4, 3, 5, 1], [3, 4, 2, 5, 1], [3, 4, 3, 5, 0]]
    """
    return SymbolTask([[2 + a, 4, 2 + b, 5, a ^ b] for a, b in product((0, 1), repeat=2)], 2)


def echo(
    cues: np.ndarray, lag: int, mapping: np.ndarray, reliability: float, rng: np.random.Generator
) -> np.ndarray:
    """A second stream of symbols that follows the cues at one lag.

    Parameters
    ----------
    cues : ndarray of int
        The first stream's symbol on each tick.
    lag : int
        The ticks from a cue to its echo. The first ticks echo the last cues.
    mapping : ndarray of int
        The symbol that echoes each cue.
    reliability : float
        The probability that a tick follows its cue. Otherwise it is drawn at random from `mapping`.
    rng : numpy.random.Generator
        The source of the random numbers.

    Returns
    -------
    ndarray of int
        The second stream's symbol on each tick.

    Examples
    --------
    >>> import numpy as np
    >>> from reverie_brian.tasks import symbol_tasks
    >>> cues = np.array([0, 1, 1, 0, 0])
    >>> symbol_tasks.echo(cues, 1, np.array([2, 3]), reliability=1, rng=np.random.default_rng(0))
    array([2, 2, 3, 3, 2])
    """
    follows = rng.random(len(cues)) < reliability
    return np.where(follows, mapping[np.roll(cues, lag)], rng.choice(mapping, len(cues)))
