"""Random numbers that are a pure function of (key, element, step).

They need no state, so they vectorise and do not depend on the target, the thread count or how a run
is cut into pieces. The generator is Threefry2x32-20 (Salmon et al. 2011, doi:10.1145/2063384.2063405).
`templates/draws.h` does the same operations in the same order, and so gives the same bits.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from reverie_brian.errors import InputError

f32 = np.float32
_TURNS = ((17, 29, 16, 24), (13, 15, 26, 6))
_SEGMENT, _LOWEST_CEILING, _HIGHEST_CEILING = 1024, 2.0**-10, 2.0**-6
_MOST_EDGES = 64


def check_seed(seed: object) -> int:
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"seed must be a whole number that is not negative, but is {seed!r}.")
    return int(seed)


def threefry(key: int, first: ArrayLike, second: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The two 32-bit words that belong to a 64-bit key and a counter of two words."""
    keys = [key & 0xFFFFFFFF, key >> 32 & 0xFFFFFFFF]
    keys.append(keys[0] ^ keys[1] ^ 0x1BD11BDA)
    a, b = (word.astype(np.uint32) for word in np.broadcast_arrays(first, second))
    for stage in range(6):
        for turn in _TURNS[stage % 2] if stage else ():
            a += b
            b[...] = (b << np.uint32(turn) | b >> np.uint32(32 - turn)) ^ a
        a += np.uint32(keys[stage % 3])
        b += np.uint32((keys[(stage + 1) % 3] + stage) & 0xFFFFFFFF)
    return a, b


def _numbered(elements: ArrayLike) -> np.ndarray:
    # A draw for a shared variable comes with a plain int, and C++ numbers it -1.
    return np.asarray(-1 if type(elements) is int else elements).astype(np.int32)


def _words(key: int, step: int, elements: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return threefry(int(key) ^ (int(step) >> 32), elements, step)


def uniform(key: int, step: int, elements: ArrayLike) -> np.ndarray:
    """Uniform on [0, 1), with 53 random bits.

    Eight neighbours take their leading bytes from one draw. That byte alone settles `rand() < p` for
    nearly all of them when p is small, which makes Poisson inputs cheap.
    """
    elements = _numbered(elements)
    a, b = _words(key, step, (elements >> 3) | np.int32(-(2**31)))
    lead = (np.where(elements & 4, b, a) >> (8 * (elements & 3)).astype(np.uint32)) & 255
    a, b = _words(key, step, elements)
    return lead * 2.0**-8 + (a >> 6) * 2.0**-34 + (b & 0x7FFFF) * 2.0**-53


def normal(key: int, step: int, elements: ArrayLike) -> np.ndarray:
    """Standard normal by Box-Muller, to single precision.

    The logarithm and the sine are series, because maths libraries differ in their last bit.
    """
    a, b = _words(key, step, _numbered(elements))
    x = b.astype(np.int32).astype(f32) * f32(7.3145904e-10)  # from -π/2 to π/2
    sine = x * _series(x * x, 1, -1 / 6, 1 / 120, -1 / 5040, 1 / 362880, -1 / 39916800)
    return np.sqrt(f32(-2) * _logarithm_of_fraction(a)) * sine


def _logarithm_of_fraction(word: np.ndarray) -> np.ndarray:
    u = ((word >> 1).astype(f32) + f32(0.5)) * f32(2.0**-31)
    bits = np.asarray(u).view(np.int32) - np.int32(0x3F3504F3)  # u = m 2^e, with m from √½ to √2
    m = np.asarray((bits & np.int32(0x7FFFFF)) + np.int32(0x3F3504F3)).view(f32)
    s = (m - f32(1)) / (m + f32(1))
    return (bits >> 23).astype(f32) * f32(0.6931472) + s * _series(s * s, 2, 2 / 3, 2 / 5, 2 / 7, 2 / 9)


def _series(x: np.ndarray, *coefficients: float) -> np.ndarray:
    total = np.asarray(f32(coefficients[-1]))
    for coefficient in coefficients[-2::-1]:
        total = f32(coefficient) + x * total
    return total


def rare(key: int, step: int, chance: ArrayLike, elements: ArrayLike) -> np.ndarray:
    """True with each element's own chance, for the whole of a group.

    Where all chances are low it draws the gap from one candidate to the next, at a ceiling above them all,
    and keeps each candidate by its own share of that ceiling.
    """
    elements = _numbered(elements)
    chance = np.broadcast_to(chance, elements.shape)
    highest, ceiling = np.fmax.reduce(chance, initial=0.0), _LOWEST_CEILING
    if highest > _HIGHEST_CEILING:
        return np.asarray(uniform(key, step, elements) < chance)
    while ceiling < highest:
        ceiling *= 2
    log_of_miss = -(ceiling * (1 + ceiling * (1 / 2 + ceiling * (1 / 3 + ceiling / 4))))  # log(1 - ceiling)
    stride = f32(1 / log_of_miss)
    happens = np.zeros(len(chance), bool)
    counters = np.arange(0, len(chance), _SEGMENT)  # each segment has gaps of its own
    places, ends = counters - 1, np.minimum(counters + _SEGMENT, len(chance))
    while len(places):
        a, b = _words(key, step, counters)
        places = places + 1 + (_logarithm_of_fraction(a) * stride).astype(np.int64)
        inside = places < ends
        places, ends, counters = places[inside], ends[inside], counters[inside] + 1
        happens[places] = b[inside] / 2**32 * ceiling < chance[places]
    return happens


def counted(
    key: int, step: int, mode: ArrayLike, chance: ArrayLike, a: float, b: ArrayLike, elements: ArrayLike
) -> np.ndarray:
    """A count k with P(k) / P(k - 1) = a + b / k, as the binomial and Poisson laws have.

    It inverts one uniform draw, searching outwards from the mode, whose probability is `chance`.
    """
    left = uniform(key, step, elements) - chance
    found = np.broadcast_to(mode, left.shape).astype(float)
    above = below = found.copy()
    chance_above = chance_below = np.broadcast_to(chance, left.shape)
    with np.errstate(all="ignore"):
        while np.any(searching := (left >= 0) & (chance_above + chance_below > 1e-20)):
            above = above + 1
            chance_above = np.maximum(chance_above * (a + b / above), 0)
            left = left - chance_above
            found = np.where(searching & (left < 0), above, found)
            searching &= left >= 0
            chance_below = np.where(below > 0, chance_below / (a + b / below), 0)
            below, left = below - 1, left - chance_below
            found = np.where(searching & (left < 0), below, found)
    return found.astype(np.int64)


def poisson(key: int, step: int, mean: ArrayLike, elements: ArrayLike) -> np.ndarray:
    from scipy.special import gammaln, xlogy

    mean = np.maximum(np.asarray(mean, float), 0)
    mode = np.floor(mean)
    log_chance = xlogy(mode, mean) - mean - gammaln(mode + 1)
    return counted(key, step, mode, np.exp(log_chance), 0, mean, elements)


def tabled(key: int, step: int, table: Sequence[int], elements: ArrayLike) -> np.ndarray:
    """A count whose law is fixed, from `table_of`. One random word is compared with all its edges."""
    lowest, *edges = table
    word, _ = _words(key, step, _numbered(elements))
    return np.asarray(lowest + np.searchsorted(np.array(edges, np.int32), word.astype(np.int32)), np.int64)


def table_of(mode: float, chance: float, a: float, b: float) -> list[int] | None:
    """The lowest count and then the edges, for a law as `counted` takes it. None for too many edges.

    Each cumulative probability is rounded to a multiple of 2⁻³².
    """
    chances, lowest = [chance], int(mode)
    while lowest > 0 and chances[0] > 1e-13 and len(chances) < 1000 and a + b / lowest > 0:
        chances.insert(0, chances[0] / (a + b / lowest))
        lowest -= 1
    while chances[-1] > 1e-13 and len(chances) < 1000:
        chances.append(max(chances[-1] * (a + b / (lowest + len(chances))), 0))
    words = np.rint(np.cumsum(chances) / math.fsum(chances) * 2**32).astype(np.int64)
    edges = (words[(words > 0) & (words < 2**32)] - 1 - 2**31).tolist()
    if len(edges) > _MOST_EDGES or chance < 1 / _MOST_EDGES:
        return None
    # With edges that no word lies above, similar laws have as many, and share their compiled code.
    padding = [2**31 - 1] * (-len(edges) % 8 if edges else 8)
    return [lowest + int(np.sum(words == 0)), *edges, *padding]


def poisson_law(mean: float) -> tuple[float, float, float, float]:
    mode = math.floor(mean)
    log_of_power = mode * math.log(mean) if mode else 0  # a mean of zero has no logarithm
    return mode, math.exp(log_of_power - mean - math.lgamma(mode + 1)), 0.0, mean


def binomial_law(n: int, p: float) -> tuple[float, float, float, float]:
    """The mode, its chance, and `a` and `b`, as `counted` takes them."""
    if p in (0, 1):
        return float(n * p), 1.0, 0.0, 0.0
    mode, odds = math.floor((n + 1) * p), p / (1 - p)
    ways = math.lgamma(n + 1) - math.lgamma(mode + 1) - math.lgamma(n - mode + 1)
    chance = math.exp(ways + mode * math.log(p) + (n - mode) * math.log1p(-p))
    return float(mode), chance, -odds, (n + 1) * odds
