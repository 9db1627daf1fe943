"""Random numbers that are a pure function of (key, element, step).

They need no state, so they vectorise and do not depend on the target, the thread count or how a run
is cut into pieces. The generator is Threefry2x32-20 (Salmon et al. 2011, doi:10.1145/2063384.2063405).
`templates/loops/draws.h` does the same operations in the same order, and so gives the same bits.
"""

import numpy as np
from brian2 import Function
from numpy.typing import ArrayLike

from reverie_brian.errors import InputError

f32 = np.float32
_TURNS = ((17, 29, 16, 24), (13, 15, 26, 6))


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
    u = ((a >> 1).astype(f32) + f32(0.5)) * f32(2.0**-31)
    bits = np.asarray(u).view(np.int32) - np.int32(0x3F3504F3)  # u = m 2^e, with m from √½ to √2
    m = np.asarray((bits & np.int32(0x7FFFFF)) + np.int32(0x3F3504F3)).view(f32)
    s = (m - f32(1)) / (m + f32(1))
    log_u = (bits >> 23).astype(f32) * f32(0.6931472) + s * _series(s * s, 2, 2 / 3, 2 / 5, 2 / 7, 2 / 9)
    x = b.astype(np.int32).astype(f32) * f32(7.3145904e-10)  # from -π/2 to π/2
    sine = x * _series(x * x, 1, -1 / 6, 1 / 120, -1 / 5040, 1 / 362880, -1 / 39916800)
    return np.sqrt(f32(-2) * log_u) * sine


def _series(x: np.ndarray, *coefficients: float) -> np.ndarray:
    total = np.asarray(f32(coefficients[-1]))
    for coefficient in coefficients[-2::-1]:
        total = f32(coefficient) + x * total
    return total


def _for_brian(name: str, draw: object) -> Function:
    function = Function(draw, arg_units=[1, 1], return_unit=1, stateless=False, auto_vectorise=True)
    function.implementations.add_implementation("numpy", draw)
    for language in ("cpp", "cuda"):
        function.implementations.add_implementation(language, None, name=name)
    return function


# What stands in for Brian2's own functions of these names.
DRAWS = {
    "rand": _for_brian("_uniform", uniform),
    "randn": _for_brian("_normal", lambda *counter: normal(*counter).astype(np.float64)),
}
