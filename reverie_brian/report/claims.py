"""A claim compares a measured value with one from the maths or from a paper."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Claim:
    text: str
    expected: float
    measured: float
    passed: bool
    criterion: str  # how the two were compared, in words

    @classmethod
    def close(cls, text: str, measured: ArrayLike, expected: ArrayLike, within: float) -> "Claim":
        """Every measured value is near its expected one. The claim records the worst."""
        got, wanted = (np.ravel(values).astype(float) for values in np.broadcast_arrays(measured, expected))
        worst = np.argmax(np.abs(got - wanted))  # a NaN counts as the worst
        passed = bool(abs(got[worst] - wanted[worst]) <= within)
        return cls(
            text,
            float(wanted[worst]),
            float(got[worst]),
            passed,
            f"within {within:.2g} of" if within else "equal to",
        )

    @classmethod
    def above(cls, text: str, measured: ArrayLike, bound: float) -> "Claim":
        lowest = float(np.min(np.asarray(measured)))
        return cls(text, float(bound), lowest, bool(lowest > bound), "above")

    @classmethod
    def below(cls, text: str, measured: ArrayLike, bound: float) -> "Claim":
        highest = float(np.max(np.asarray(measured)))
        return cls(text, float(bound), highest, bool(highest < bound), "below")

    def __str__(self) -> str:
        return f"{self.text}: measured {self.measured:.6g}, expected {self.criterion} {self.expected:.6g}"
