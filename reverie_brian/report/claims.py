"""A claim compares a measured value with one from the maths or from a paper, or answers yes or no."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Claim:
    """One statement that a protocol checks, with what was measured and whether it holds.

    Make a claim about a number with `close`, `above` or `below`, and a yes-or-no claim with `true` or
    `same`. A NaN fails every comparison. The numbers carry no unit, so name any unit in the text.

    Attributes
    ----------
    text : str
        The statement. A sweep uses it to name a column, so each claim of a protocol needs its own.
    expected : float
        The value or the bound that the maths or a paper gives.
    measured : float
        The measured value. Of several, it is the one that does worst.
    passed : bool
        Whether the claim holds.
    criterion : str
        How the two numbers were compared, in words, such as "above".
    kind : {"number", "yes_or_no"}
        How the claim is shown: with its two numbers, or as a plain yes or no.

    Examples
    --------
    >>> from reverie_brian.report import Claim
    >>> claim = Claim.close("The rate is the target, in Hz", [2.9, 3.4], 3, within=0.5)
    >>> claim.passed
    True
    >>> print(claim)
    The rate is the target, in Hz: measured 3.4, expected within 0.5 of 3
    >>> print(Claim.true("The neuron is silent", 12 == 0))
    The neuron is silent: no
    """

    text: str
    expected: float
    measured: float
    passed: bool
    criterion: str
    kind: Literal["number", "yes_or_no"] = "number"

    @classmethod
    def close(cls, text: str, measured: ArrayLike, expected: ArrayLike, within: float) -> "Claim":
        """Claim that every measured value is near its expected one: `|measured - expected| <= within`.

        Parameters
        ----------
        text : str
            The statement.
        measured, expected : array_like
            The values to compare, in one unit. They are broadcast against each other.
        within : float
            The largest difference that is allowed, in the same unit.

        Returns
        -------
        Claim
            It records the two values that differ most.
        """
        got, wanted = (np.ravel(values).astype(float) for values in np.broadcast_arrays(measured, expected))
        worst = np.argmax(np.abs(got - wanted))  # a NaN counts as the worst
        passed = bool(abs(got[worst] - wanted[worst]) <= within)
        criterion = f"within {within:.2g} of" if within else "equal to"
        return cls(text, float(wanted[worst]), float(got[worst]), passed, criterion)

    @classmethod
    def above(cls, text: str, measured: ArrayLike, bound: float) -> "Claim":
        """Claim that every measured value is greater than a bound.

        Parameters
        ----------
        text : str
            The statement.
        measured : array_like
            One value or several.
        bound : float
            The bound, in the same unit. A value that equals it fails.

        Returns
        -------
        Claim
            It records the lowest value.
        """
        lowest = float(np.min(np.asarray(measured)))
        return cls(text, float(bound), lowest, bool(lowest > bound), "above")

    @classmethod
    def below(cls, text: str, measured: ArrayLike, bound: float) -> "Claim":
        """Claim that every measured value is less than a bound.

        Parameters
        ----------
        text : str
            The statement.
        measured : array_like
            One value or several.
        bound : float
            The bound, in the same unit. A value that equals it fails.

        Returns
        -------
        Claim
            It records the highest value.
        """
        highest = float(np.max(np.asarray(measured)))
        return cls(text, float(bound), highest, bool(highest < bound), "below")

    @classmethod
    def true(cls, text: str, answer: bool | np.bool_) -> "Claim":
        """Claim that something is so. The claim is shown as yes or no.

        Parameters
        ----------
        text : str
            The statement.
        answer : bool
            Whether the run bore it out. Anything but True or False raises `TypeError`.

        Returns
        -------
        Claim
            Its measured value, which a sweep reports, is 1 for yes and 0 for no.
        """
        if not isinstance(answer, bool | np.bool_):  # a NaN, or a list of wrong answers, would count as yes
            raise TypeError(f"The claim {text!r} needs True or False, not a {type(answer).__name__}.")
        return cls.same(text, answer, True)

    @classmethod
    def same(cls, text: str, measured: ArrayLike, expected: ArrayLike) -> "Claim":
        """Claim that every measured value is exactly its expected one. The claim is shown as yes or no.

        Parameters
        ----------
        text : str
            The statement.
        measured, expected : array_like
            The values to compare. They are broadcast against each other.

        Returns
        -------
        Claim
            It records the two values that differ most, for the JSON file and for sweeps.
        """
        return replace(cls.close(text, measured, expected, within=0), kind="yes_or_no")

    def __str__(self) -> str:
        if self.kind == "yes_or_no":
            return f"{self.text}: {'yes' if self.passed else 'no'}"
        return f"{self.text}: measured {self.measured:.6g}, expected {self.criterion} {self.expected:.6g}"
