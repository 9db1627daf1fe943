"""A spike-timing rule: a declaration together with a value for each parameter."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from reverie_brian.errors import InputError
from reverie_brian.io.files import PathLike, staged
from reverie_brian.rules.declaration import Declaration, blaming, load_declaration
from reverie_brian.rules.describe import describe
from reverie_brian.rules.dynamics import Dynamics, parse_dynamics


@dataclass(frozen=True, repr=False)
class Rule:
    """Made by `load_rule`. Parameters read as attributes, with units; `replace` gives a changed copy."""

    declaration: Declaration
    values: dict[str, Any]  # in SI units
    dynamics: Dynamics = field(compare=False)

    def __post_init__(self) -> None:
        low, high = self.bounds
        if low >= high:
            raise InputError(f"w_min must be below w_max, but they are {low:g} and {high:g}.")
        if not low <= self.w0 <= high:
            raise InputError(f"The starting weight {self.w0:g} is outside the bounds, {low:g} to {high:g}.")
        for bound in sorted({"w_min", "w_max"} & self.dynamics.reads):
            if math.isinf(self.values[bound]):
                raise InputError(f"{bound} must be finite, because this rule's changes depend on it.")
        for trace in self.dynamics.traces.values():
            if self.values[trace.tau] <= 0:
                raise InputError(f"{trace.tau} must be positive, because it is a time constant.")
        for event in self.dynamics.events.values():
            if event.delay and self.values[event.delay] < 0:
                raise InputError(f"{event.delay} cannot be negative, because it is a delay.")

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("values", ()):
            raise AttributeError(f"The rule has no parameter {name!r}.")
        return self.declaration.parameters[name].with_unit(self.values[name])

    def __repr__(self) -> str:
        values = ", ".join(f"{name}={value!r}" for name, value in self.settings.items())
        return f"load_rule({self.declaration.origin!r}, {values})"

    def __str__(self) -> str:
        return describe(self.declaration, self.values)

    def _repr_markdown_(self) -> str:
        return describe(self.declaration, self.values, "markdown")

    @property
    def name(self) -> str:
        return self.declaration.name

    @property
    def settings(self) -> dict[str, Any]:
        """The parameters as plain numbers and text, such as {'tau_plus': '20 ms'}."""
        return self.declaration.shown(self.values)

    @property
    def bounds(self) -> tuple[float, float]:
        return self.values["w_min"], self.values["w_max"]

    @property
    def w0(self) -> float:
        """The starting weight: as given, else the middle of the bounds, else the value nearest 0."""
        low, high = self.bounds
        if self.values["w0"] is not None:
            return float(self.values["w0"])
        return (low + high) / 2 if math.isfinite(high - low) else min(max(0.0, low), high)

    @property
    def numbers(self) -> dict[str, float]:
        """The parameters that statements can read."""
        parameters = self.declaration.parameters
        return {name: v for name, v in self.values.items() if not parameters[name].choices} | {"w0": self.w0}

    @property
    def weight_dependent(self) -> bool:
        return bool({"w", "w_min", "w_max"} & self.dynamics.reads)

    def delay(self, side: str) -> float:
        return float(self.values["axonal_delay" if side == "pre" else "dendritic_delay"])

    def traces(self, side: str) -> list[str]:
        return [name for name, trace in self.dynamics.traces.items() if trace.side == side]

    def replace(self, **changes: Any) -> "Rule":
        return self.with_values(self.declaration.checked(changes))

    def save(self, path: PathLike) -> None:
        """Write the whole declaration with these values, as a file that `load_rule` reads."""
        import tomli_w

        with staged(Path(path).parent) as stage:
            text = tomli_w.dumps(self.declaration.table | {"values": self.settings}, multiline_strings=True)
            (stage / Path(path).name).write_text(text, encoding="utf-8")

    def with_values(self, checked: dict[str, Any]) -> "Rule":
        """As `replace`, for values that are checked and in SI units already."""
        if checked.keys() & self.declaration.variants.keys():
            return _with_values(self.declaration, self.values | checked)
        return Rule(self.declaration, self.values | checked, self.dynamics)


RuleLike = Rule | PathLike


def load_rule(source: RuleLike, /, preset: str | None = None, **parameters: Any) -> Rule:
    """Load a built-in rule by name, or your own by the path of its TOML file.

    >>> load_rule("pair", a_plus=0.005, tau_plus="17 ms").tau_plus
    17. * msecond
    """
    if isinstance(source, Rule) and preset is None:
        return source.replace(**parameters)
    declaration = source.declaration if isinstance(source, Rule) else load_declaration(source)
    if not declaration.is_rule:
        raise InputError(f"{declaration.origin} is a cell model, not a spike-timing rule.")
    with blaming(declaration.origin):
        for variant in declaration.variants:
            parse_dynamics(declaration, [variant])
    return _with_values(declaration, declaration.resolve(preset, **parameters))


def _with_values(declaration: Declaration, values: dict[str, Any]) -> Rule:
    variants = [name for name in declaration.variants if values[name]]
    with blaming(declaration.origin):
        dynamics = parse_dynamics(declaration, variants)
    return Rule(declaration, values, dynamics)
