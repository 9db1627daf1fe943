"""The exact solutions of linear equations, in forms that stay accurate when two time constants are equal."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import factorial

from reverie_brian.rules.terms import product, total

CONSTANT = "0"  # the rate of what does not decay
_CLOSE = 1e-3  # exponents nearer than this are taken as their mean, which is right to 1e-7


@dataclass(frozen=True)
class Wave:
    """An amplitude times the convolution of exp(-rate * t) over these rates. One rate is a plain decay."""

    amplitude: str
    rates: tuple[str, ...]

    def times(self, other: "Wave") -> "Wave | None":
        """A plain decay adds its rate to each of the other's. No other product is a wave."""
        plain, rest = sorted((self, other), key=lambda wave: len(wave.rates))
        if len(plain.rates) > 1:
            return None
        rates = tuple(_added(plain.rates[0], rate) for rate in rest.rates)
        return Wave(product(self.amplitude, other.amplitude), rates)


def _added(first: str, second: str) -> str:
    return total([rate for rate in (first, second) if rate != CONSTANT]) or CONSTANT


class Lines:
    """Statements in the making. Each value that is given a name is computed once."""

    def __init__(self, elapsed: str) -> None:
        self.elapsed = elapsed
        self.lines: list[str] = []
        self._names: dict[str, str] = {}

    def named(self, expression: str) -> str:
        if expression not in self._names:
            self._names[expression] = f"stdp_part{len(self._names)}"
            self.lines.append(f"{self._names[expression]} = {expression}")
        return self._names[expression]

    def in_order(self, values: Sequence[str], unit: str = "1") -> list[str]:
        """The values, lowest first: a bubble sort in which `clip` gives the lesser and the greater of two."""
        found = list(values)
        for end in reversed(range(len(found))):
            for k in range(end):
                first, second = found[k : k + 2]
                found[k] = self.named(f"clip({first}, -inf * {unit}, {second})")
                found[k + 1] = self.named(f"clip({first}, {second}, inf * {unit})")
        return found

    def at_end(self, waves: Sequence[Wave]) -> str:
        """The sum of these waves once the time has elapsed."""
        return total([product(wave.amplitude, self._shape(wave.rates)) for wave in waves])

    def _shape(self, rates: tuple[str, ...]) -> str:
        """A wave with these rates and an amplitude of 1, once the time has elapsed."""
        time = self.elapsed
        decaying = [rate for rate in rates if rate != CONSTANT]
        if len(rates) == 1:
            return self.named(f"exp(-({rates[0]}) * {time})") if decaying else "1.0"
        if not decaying:
            return f"{time}**{len(rates) - 1} / {factorial(len(rates) - 1)}.0"
        if len(rates) == 2 and len(decaying) == 1:
            return self.named(f"{time} * exprel(-({decaying[0]}) * {time})")
        exponents = ["0.0" if rate == CONSTANT else self.named(f"({rate}) * {time}") for rate in rates]
        return self.named(f"{time}**{len(rates) - 1} * {self._divided_difference(self.in_order(exponents))}")

    def _divided_difference(self, exponents: Sequence[str]) -> str:
        """Of exp(-z) at these rising values of z, without its sign."""
        spread = f"({exponents[-1]} - {exponents[0]})"
        if len(exponents) == 2:
            return self.named(f"exp(-{exponents[0]}) * exprel(-{spread})")
        lower, upper = self._divided_difference(exponents[:-1]), self._divided_difference(exponents[1:])
        close = self.named(f"1.0 * int({spread} < {_CLOSE})")
        limit = f"exp(-({total(exponents)}) / {len(exponents)}.0) / {factorial(len(exponents) - 1)}.0"
        return self.named(f"{close} * {limit} + (1 - {close}) * ({lower} - {upper}) / ({spread} + {close})")
