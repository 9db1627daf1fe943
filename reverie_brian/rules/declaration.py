"""What every model's file holds: a title, a citation, parameters and presets."""

import ast
import keyword
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import Any

from reverie_brian.errors import InputError, unknown
from reverie_brian.io.files import PathLike, parse_toml, read_text
from reverie_brian.rules.parameters import Parameter, check_keys

_SHARED_KEYS = ("title", "citation", "about", "parameters", "presets", "values")
VARIED_TABLES = ("events", "traces", "state", "reads")  # a variant adds to these, or replaces their lines
_RULE_KEYS = (
    *VARIED_TABLES,
    *("equations", "between_events", "step", "release", "readout", "neuron", "synapse", "variants", "fits"),
)

# Every spike-timing rule has these. Its file may give one of them another default.
RULE_PARAMETERS: dict[str, dict[str, Any]] = {
    "pairing": {
        "default": "all",
        "choices": ["all", "nearest", "reduced"],
        "about": "A spike adds to its traces (all), sets them (nearest), or sets them for one use (reduced)",
    },
    "w_min": {"default": 0, "infinite": True, "about": "Lower bound of the weight"},
    "w_max": {"default": 1, "infinite": True, "about": "Upper bound of the weight"},
    "w0": {"default": None, "about": "Starting weight; by default the middle of the bounds"},
    "axonal_delay": {"default": "0 ms", "range": [0, "inf"], "about": "Delay of presynaptic spikes"},
    "dendritic_delay": {"default": "0 ms", "range": [0, "inf"], "about": "Delay of postsynaptic spikes"},
}


@dataclass(frozen=True)
class Preset:
    about: str
    values: dict[str, Any]


@dataclass(frozen=True)
class Declaration:
    """One TOML file. A cell model has a table [equations], and anything else is a plasticity rule."""

    name: str
    origin: str  # how messages name the file
    text: str
    table: dict[str, Any]
    parameters: dict[str, Parameter]

    @property
    def is_rule(self) -> bool:
        return _is_rule(self.table)

    @property
    def title(self) -> str:
        return str(self.table.get("title", self.name))

    @property
    def citation(self) -> str:
        return str(self.table.get("citation", ""))

    @cached_property
    def equations(self) -> dict[str, str]:
        """A cell model's blocks of statements."""
        blocks = {} if self.is_rule else section(self.table, "equations")
        for name, code in blocks.items():
            try:
                ast.parse(code)
            except (SyntaxError, TypeError, ValueError, RecursionError, MemoryError):
                raise InputError(f"Cannot parse the statements of {name!r} in [equations].") from None
        return blocks

    @property
    def variants(self) -> dict[str, Any]:
        return section(self.table, "variants")

    @cached_property
    def presets(self) -> dict[str, Preset]:
        found = {}
        for name, preset in section(self.table, "presets").items():
            check_keys(f"preset {name!r}", preset, ("about", "values"), ["values"])
            found[name] = Preset(str(preset.get("about", "")), self.checked(section(preset, "values")))
        return found

    @property
    def synapse(self) -> str:
        kinds = Parameter("synapse", "excitatory", choices=("excitatory", "inhibitory"))
        return str(kinds.check(self.table.get("synapse", kinds.default)))

    @property
    def fixed_in_fits(self) -> dict[str, Any]:
        check_keys("[fits]", section(self.table, "fits"), ("fixed", "forms"))
        return self.checked(section(section(self.table, "fits"), "fixed"))

    @property
    def forms(self) -> dict[str, dict[str, Any]]:
        """The restricted forms in which the rule is fitted, each with the values that it holds."""
        forms = section(section(self.table, "fits"), "forms")
        return {name: self.checked(section(forms, name)) for name in forms}

    def parameter(self, name: str) -> Parameter:
        if name not in self.parameters:
            raise unknown(f"parameter of {self.name}:", name, self.parameters)
        return self.parameters[name]

    def checked(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {name: self.parameter(name).check(value) for name, value in values.items()}

    def resolve(self, preset: str | None = None, /, **changes: Any) -> dict[str, Any]:
        """Every parameter in SI units: the defaults, then the file's [values], a preset and the changes."""
        values = {name: parameter.default for name, parameter in self.parameters.items()}
        values |= self.checked(section(self.table, "values"))
        if preset is not None:
            if preset not in self.presets:
                raise unknown(f"preset of {self.name}:", preset, self.presets)
            values |= self.presets[preset].values
        return values | self.checked(changes)

    def shown(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Values as plain JSON or TOML holds them, and as `resolve` reads them."""
        return {
            name: self.parameters[name].show(value) if self.parameters[name].unit else value
            for name, value in values.items()
            if value is not None
        }


def _is_rule(table: Mapping[str, object]) -> bool:
    return not isinstance(table.get("equations"), dict)


def section(table: Mapping[str, Any], key: str) -> dict[str, Any]:
    found = table.get(key, {})
    if not isinstance(found, dict):
        raise InputError(f"{key!r} must be a table, written [{key}], but is {found!r}.")
    return found


def check_name(name: str) -> None:
    if not (name.isidentifier() and name.isascii()) or name.startswith("_") or keyword.iskeyword(name):
        raise InputError(f"{name!r} cannot be a name: use letters, digits and _, and no Python keyword.")


@contextmanager
def blaming(origin: str) -> Iterator[None]:
    """Name the file in any complaint about its contents."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{origin}: {error}") from None


def built_in_models() -> list[str]:
    """List the models that come with the package.

    Returns
    -------
    list of str
        Their names, in alphabetical order. `multi_lag` and `reservoir` are the equations of `LagNetwork`
        and `Reservoir`. The others are plasticity rules, which `load_rule` takes.

    Examples
    --------
    >>> import reverie_brian as rb
    >>> rb.built_in_models()[:3]
    ['btsp', 'calcium', 'inhibitory']
    """
    return sorted(f.name[:-5] for f in files("reverie_brian.models").iterdir() if f.name.endswith(".toml"))


def load_declaration(source: PathLike) -> Declaration:
    """Read a built-in model by its name, or a user's own by its path."""
    path = Path(source)
    if source in built_in_models():
        text = files("reverie_brian.models").joinpath(f"{source}.toml").read_text(encoding="utf-8")
    elif path.suffix or len(path.parts) > 1 or path.is_file():
        text = read_text(path, limit_mb=1)
    else:
        raise unknown("model", str(source), built_in_models())
    return parse_declaration(text, path.stem, str(source))


def parse_declaration(text: str, name: str, origin: str) -> Declaration:
    with blaming(origin):
        table = parse_toml(text)
        is_rule = _is_rule(table)
        check_keys(
            "the file", table, _SHARED_KEYS + (_RULE_KEYS if is_rule else ("kind", "state", "equations"))
        )
        lines = dict(section(table, "parameters"))
        for key, variant in section(table, "variants").items():
            changes = (*VARIED_TABLES, "equations")
            check_keys(f"variant {key!r}", variant, ("about", *changes, "with", "without_network"))
            if variant.keys().isdisjoint(changes):
                raise InputError(f"variant {key!r} lacks 'events' or 'equations'.")
            lines[key] = {"default": False, "about": variant.get("about", "")}
        for key, common in RULE_PARAMETERS.items() if is_rule else ():
            lines[key] = common | section(lines, key)
        for key in lines:
            check_name(key)
        parameters = {key: Parameter.declared(key, line) for key, line in lines.items()}
        declaration = Declaration(name, origin, text, table, parameters)
        for preset in (None, *declaration.presets):
            declaration.resolve(preset)
        for checked_when_read in ("synapse", "fixed_in_fits", "forms", "equations"):
            getattr(declaration, checked_when_read)
    return declaration
