"""What a source's times count: seconds, a part of one, or samples."""

import math
import re
from dataclasses import dataclass

import numpy as np
from brian2 import DimensionMismatchError, Hz, Quantity, have_same_dimensions, second

from reverie_brian.errors import InputError, unknown
from reverie_brian.io.columns import column_key

SAMPLES = "samples"
SPELLINGS = {
    "s": "s|secs?|seconds?",
    "ms": "ms|msecs?|milliseconds?",
    "us": "us|usecs?|microseconds?",
    "min": "mins?|minutes?",
    SAMPLES: "samples?",
}
_SECONDS_PER = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "min": 60.0}


@dataclass(frozen=True)
class Clock:
    """What the user says of the times. Either may be None."""

    unit: str | None
    sample_rate: float | None  # in Hz

    @classmethod
    def of(cls, time_unit: str | None, sample_rate: float | Quantity | None) -> "Clock":
        unit = None if time_unit is None else unit_spelled(column_key(time_unit))
        if time_unit is not None and unit is None:
            raise unknown("time unit", time_unit, SPELLINGS)
        rate = None if sample_rate is None else bare("sample_rate", sample_rate, Hz)
        if rate is not None and not 0 < rate < math.inf:
            raise InputError(f"sample_rate must be positive, but is {sample_rate}.")
        return cls(unit, rate)

    def in_seconds(
        self, times: np.ndarray, what: str, unit: str | None = None, sample_rate: float | None = None
    ) -> tuple[np.ndarray, str]:
        """The times, and how they were taken. `unit` and `sample_rate` are what the source itself says."""
        if unit and self.unit and unit != self.unit:
            raise InputError(f"{what} is in {unit}, which contradicts the time unit that was given.")
        if sample_rate and self.sample_rate and sample_rate != self.sample_rate:
            raise InputError(
                f"{what} is at {sample_rate:g} Hz, which contradicts the sample rate that was given."
            )
        rate = sample_rate or self.sample_rate
        unit = unit or self.unit or (SAMPLES if rate else None)
        if unit is None:
            raise InputError(
                f"{what} needs a unit of time. Give --time-unit s, ms or us, or --sample-rate "
                "(in Python, time_unit= or sample_rate=, or times such as [10, 15] * ms)."
            )
        if unit != SAMPLES:
            return times * _SECONDS_PER[unit], f"times in {unit}"
        if rate is None:
            raise InputError(f"{what} counts samples. Give --sample-rate in Hz (in Python, sample_rate=).")
        return times / rate, f"times in samples at {rate:g} Hz"

    def train(self, times: object, what: str, unit: str | None = None) -> np.ndarray:
        """In seconds, times that are Brian2 or Neo quantities, or bare numbers."""
        try:
            if hasattr(times, "rescale") and hasattr(times, "units"):
                times = np.asarray(times, float) * float(times.units.rescale("s")) * second
            quantity = Quantity(times, dtype=float, force_quantity=True)
        except (TypeError, ValueError, DimensionMismatchError):
            raise InputError(f"{what} must be a list of times.") from None
        values = np.asarray(quantity, float).ravel()
        is_flat = values.size <= 1 or values.size in quantity.shape  # one row or one column will do
        if not is_flat:
            raise InputError(
                f"{what} must be a flat list of times. For trials, give a table with a column of them."
            )
        if have_same_dimensions(quantity, second) or not values.size:
            return values
        if not quantity.is_dimensionless:
            raise InputError(f"{what} needs a unit of time, as in [10, 15] * ms.")
        return self.in_seconds(values, what, unit)[0]


def unit_spelled(word: str) -> str | None:
    return next((unit for unit, pattern in SPELLINGS.items() if re.fullmatch(pattern, word)), None)


def bare(name: str, value: float | Quantity, unit: Quantity) -> float:
    """A quantity in this unit, or a number that is taken to be in it."""
    is_number = isinstance(value, int | float | np.number) and not isinstance(value, bool)
    is_quantity = isinstance(value, Quantity) and value.ndim == 0 and have_same_dimensions(value, unit)
    if not (is_number or is_quantity):
        raise InputError(f"{name} must be a number of {unit!r}s, or such a quantity, but is {value!r}.")
    return float(value)
