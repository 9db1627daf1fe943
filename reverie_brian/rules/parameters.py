"""A model's parameters: their units, ranges and spelling. Values are held in SI units."""

import math
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal, TypedDict, TypeGuard, Unpack, overload

import numpy as np
from brian2 import Quantity, Unit, get_dimensions
from brian2.core.namespace import DEFAULT_UNITS

from reverie_brian.errors import InputError, unknown

Setting = float | bool | str  # a number or a choice
Value = Setting | None  # only `w0` can be None, which leaves it to follow from the bounds
# A table as TOML gives it. Whoever reads an entry checks it.
Table = dict[str, object]

UNITS = {**DEFAULT_UNITS, "s": DEFAULT_UNITS["second"], "µs": DEFAULT_UNITS["us"], "μs": DEFAULT_UNITS["us"]}
_PARAMETER_KEYS = ("default", "about", "range", "choices", "fit", "positive", "infinite", "integer")
_QUANTITY = re.compile(
    r"(?P<number>[-+]?(?:inf|nan|(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?))"
    r"\s*\*?\s*"
    r"(?P<unit>[^\W\d]*)",
    re.IGNORECASE,
)


def as_number(value: Value | list[float]) -> float:
    """The value of a parameter that is known to be a number."""
    if value is None or isinstance(value, str | list):
        raise TypeError(f"{value!r} is not a number.")
    return value


def parse_quantity(value: object) -> tuple[Quantity | float, str]:
    """A number, a quantity or text such as '16.8 ms', and the name of any unit that the text gave."""
    if isinstance(value, str):
        match = _QUANTITY.fullmatch(value.strip().replace("−", "-"))
        if not match or (match["unit"] and match["unit"] not in UNITS):
            raise InputError(f"{value!r} is not a number with an optional unit, such as 0.01 or '16.8 ms'")
        return float(match["number"]) * UNITS.get(match["unit"], 1), match["unit"]
    if not _is_one_number(value):
        raise InputError(f"{value!r} is not a single number")
    return value, ""


def _is_one_number(value: object) -> TypeGuard[Quantity | float]:
    as_array = np.asarray(value)
    return as_array.ndim == 0 and as_array.dtype.kind in "iuf"


def check_keys(what: str, table: object, allowed: Collection[str], required: Collection[str] = ()) -> Table:
    """The table, if it is one, with all the required keys and none but the allowed ones."""
    if not isinstance(table, Mapping):
        raise InputError(f"{what} must be a table of {', '.join(allowed)}, but is {table!r}.")
    for key in table:
        if key not in allowed:
            raise unknown(f"key in {what}:", key, allowed)
    for key in required:
        if key not in table:
            raise InputError(f"{what} lacks {key!r}.")
    return dict(table)


@dataclass(frozen=True)
class Parameter:
    name: str
    default: Value
    about: str = ""
    unit: str = ""
    low: float = -math.inf
    high: float = math.inf
    positive: bool = False
    infinite: bool = False
    integer: bool = False
    choices: tuple[Setting, ...] = ()  # a choice changes the equations, so it may need its own compile
    fit: tuple[float, float] | None = None

    @classmethod
    def declared(cls, name: str, line: object) -> "Parameter":
        """From one line of a model's [parameters]."""
        what = f"parameter {name!r}"
        table = check_keys(what, line, _PARAMETER_KEYS, ["default"])
        default = table["default"]
        choices = (False, True) if isinstance(default, bool) else table.get("choices", ())
        if not isinstance(choices, list | tuple):
            raise InputError(f"The choices of {what} must be a list.")
        unit = "" if choices or default is None else _unit_of_default(what, default)
        # It is built in steps, since each part is checked against those before it.
        parameter = cls(name, None, str(table.get("about", "")), unit, choices=tuple(choices))
        if "range" in table:
            low, high = replace(parameter, infinite=True).interval(table["range"])
            parameter = replace(parameter, low=low, high=high)
        parameter = replace(
            parameter,
            positive=table.get("positive") is True,
            infinite=table.get("infinite") is True,
            integer=table.get("integer") is True,
        )
        fit = parameter.interval(table["fit"]) if "fit" in table else None
        return replace(parameter, default=None if default is None else parameter.check(default), fit=fit)

    @property
    def scale(self) -> Unit | int:
        """The unit as Brian2 has it, or 1."""
        return UNITS.get(self.unit, 1)

    def check(self, value: object) -> Setting:
        """The choice, or the number in SI units, or an error that says what is allowed."""
        if not self.choices:
            return self.check_number(value)
        for choice in self.choices:
            if str(value).strip().lower() == str(choice).lower():
                return choice
        allowed = " or ".join(self.show(choice) for choice in self.choices)
        raise InputError(f"{self.name} must be {allowed}, but is {value!r}.")

    def check_number(self, value: object) -> float:
        """As `check`, for a parameter that has no choices."""
        try:
            quantity, _ = parse_quantity(value)
        except InputError as error:
            raise InputError(f"{self.name}: {error}.") from None
        number = float(quantity)
        needs_no_unit = not isinstance(quantity, Quantity) and (number == 0 or math.isinf(number))
        if get_dimensions(quantity) != get_dimensions(self.scale) and not needs_no_unit:
            expected = f"needs a unit such as {self.unit}" if self.unit else "has no unit"
            raise InputError(f"{self.name} {expected}, but is {value}.")
        self.check_numbers(np.array([number]))
        return int(number) if self.integer and math.isfinite(number) else number

    def check_bare(self, value: object) -> Setting:
        """As `check`, for an interface whose plain numbers are in the parameter's own unit, both ways."""
        if not self.unit:
            return self.check(value)
        with suppress(InputError):  # `check` says what is wrong, with the parameter's name
            number, _ = parse_quantity(value)
            if not isinstance(number, Quantity):
                value = number * self.scale
        return self.bare(self.check(value))

    def bare[V: Value](self, value: V) -> V | float:
        """From SI units to a plain number in the parameter's own unit, rounded to 15 digits."""
        if not self.unit:
            return value
        return float(f"{as_number(value) / float(self.scale):.15g}")

    def check_numbers(self, numbers: np.ndarray) -> None:
        """Check many values at once, all in SI units."""
        breaches = {
            "a number": np.isnan(numbers),
            "finite": np.isinf(numbers) & (not self.infinite),
            "positive": (numbers <= 0) & self.positive,
            f"at least {self.show(self.low)}": numbers < self.low,
            f"at most {self.show(self.high)}": numbers > self.high,
            "a whole number": (numbers != np.floor(numbers)) & self.integer,
        }
        for demand, is_wrong in breaches.items():
            if is_wrong.any():
                raise InputError(f"{self.name} must be {demand}, but is {self.show(numbers[is_wrong][0])}.")

    def interval(self, ends: object) -> tuple[float, float]:
        if self.choices or not isinstance(ends, list | tuple) or len(ends) != 2:
            raise InputError(f"A range of {self.name} must be two numbers, [low, high], but is {ends!r}.")
        low, high = map(self.check_number, ends)
        if low >= high:
            raise InputError(f"A range of {self.name} must rise, but is {list(ends)!r}.")
        return low, high

    def with_unit(self, value: Value) -> Quantity | Value:
        """From SI units."""
        return Quantity(value, get_dimensions(self.scale)) if self.unit else value

    def show(self, value: Value, digits: int = 15) -> str:
        """The value as `check` reads it."""
        if self.choices or value is None:
            return str(value).lower()
        return f"{as_number(value) / float(self.scale):.{digits}g} {self.unit}".strip()


def _unit_of_default(what: str, default: object) -> str:
    try:
        _, unit = parse_quantity(default)
    except InputError as error:
        advice = " Put a compound unit in the equations, as in G * mV / ms." if "/" in str(default) else ""
        raise InputError(f"The default of {what}: {error}.{advice}") from None
    return unit


class _Limits(TypedDict, total=False):
    unit: str
    low: float
    high: float
    positive: bool
    infinite: bool


@overload
def checked_number(name: str, value: object, *, integer: Literal[True], **limits: Unpack[_Limits]) -> int: ...
@overload
def checked_number(name: str, value: object, **limits: Unpack[_Limits]) -> float: ...
def checked_number(name: str, value: object, *, integer: bool = False, **limits: Unpack[_Limits]) -> float:
    """An argument that no model declares, within limits such as `integer=True, low=1`."""
    return Parameter(name, None, integer=integer, **limits).check_number(value)
