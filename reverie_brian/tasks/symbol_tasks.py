"""Small sets of symbol sequences whose last symbol is the answer. The answers have the lowest numbers."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np


@dataclass(frozen=True)
class SymbolTask:
    trials: list[list[int]]
    n_answers: int

    @property
    def n_symbols(self) -> int:
        return 1 + max(map(max, self.trials))

    @property
    def chance(self) -> float:
        return 1 / self.n_answers

    def epochs(self, count: int, seed: int) -> list[list[int]]:
        """Every trial so many times, shuffled within each round."""
        rng = np.random.default_rng(seed)
        return [self.trials[k] for _ in range(count) for k in rng.permutation(len(self.trials))]


def delayed_cue(distance: int, n_cues: int = 4) -> SymbolTask:
    """A cue, a filler symbol repeated, and the cue's own answer `distance` ticks after it."""
    return SymbolTask([[n_cues + cue, *[2 * n_cues] * (distance - 1), cue] for cue in range(n_cues)], n_cues)


def arithmetic(operation: Callable[[int, int], int] = int.__add__, modulus: int = 5) -> SymbolTask:
    """The table of 'a + b = answer', in which the symbols after the digits are + and =."""
    pairs = product(range(modulus), repeat=2)
    return SymbolTask([[a, modulus, b, modulus + 1, operation(a, b) % modulus] for a, b in pairs], modulus)


def delayed_xor() -> SymbolTask:
    """A bit, a pause, a bit, a prompt, and whether the two bits differ."""
    return SymbolTask([[2 + a, 4, 2 + b, 5, a ^ b] for a, b in product((0, 1), repeat=2)], 2)


def echo(
    cues: np.ndarray, lag: int, mapping: np.ndarray, reliability: float, rng: np.random.Generator
) -> np.ndarray:
    """A second stream that follows the cues at one lag with this probability, and is otherwise random."""
    return np.where(
        rng.random(len(cues)) < reliability, mapping[np.roll(cues, lag)], rng.choice(mapping, len(cues))
    )
