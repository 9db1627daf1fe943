"""Which target runs a job."""

import math
import warnings

from reverie_brian.engine.build.compilers import why_no_cpp
from reverie_brian.errors import unknown

TARGETS = ("numpy", "cpp", "cuda")

# NumPy takes about 0.1 ms for a step plus 20 ns for an update, and a first compile about 0.5 s.
_NUMPY_STEP, _NUMPY_UPDATE, _COMPILE = 1e-4, 2e-8, 0.5


def choose_target(target: str | None, steps: float = math.inf, updates: float = 0) -> str:
    """The named target, or the quickest that works for a job of so many steps and updates in all."""
    if target is not None:
        if target not in TARGETS:
            raise unknown("target", target, TARGETS)
        return target
    if steps * _NUMPY_STEP + updates * _NUMPY_UPDATE < _COMPILE:
        return "numpy"
    if reason := why_no_cpp():
        warnings.warn(f"Using the slower numpy target. {reason}", stacklevel=2)
        return "numpy"
    return "cpp"
