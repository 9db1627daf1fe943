"""What every model's file holds: a title, a citation, parameters and presets."""

import ast
import keyword
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from pathlib import Path

from reverie_brian.errors import InputError, unknown
from reverie_brian.io.files import PathLike, parse_toml, read_text
from reverie_brian.rules.parameters import Parameter, Setting, Table, Value, check_keys

_SHARED_KEYS = ("title", "citation", "about", "parameters", "presets", "values")
VARIED_TABLES = ("events", "traces", "state", "reads")  # a variant adds to these, or replaces their lines
VARIED_KEYS = (*VARIED_TABLES, "equations")
_RULE_KEYS = (
    *VARIED_KEYS,
    "between_events",
    "step",
    "release",
    "readout",
    "neuron",
    "synapse",
    "variants",
    "fits",
)
_CELL_MODEL_KEYS = ("kind", "state", "equations")

# Every spike-timing rule has these. Its file may give one of them another default.
RULE_PARAMETERS: dict[str, Table] = {
    "pairing": {
        "default": "all",
        "choices": ["all", "nearest", "reduced"],
        "about": "A spike adds to its traces (all), sets them (nearest), or sets them for one use (reduced)",
    },
    "w_min": {"default": 0, "infinite": True, "about": "Lower bound of the weight"},
    "w_max": {"default": 1, "infinite": True, "about": "Upper bound of the weight"},
    "w0": {
        "default": None,
        "about": "Starting weight; by default midway between finite bounds, else nearest 0",
    },
    "axonal_delay": {"default": "0 ms", "range": [0, "inf"], "about": "Delay of presynaptic spikes"},
    "dendritic_delay": {"default": "0 ms", "range": [0, "inf"], "about": "Delay of postsynaptic spikes"},
}


@dataclass(frozen=True)
class Preset:
    about: str
    values: dict[str, Setting]


@dataclass(frozen=True)
class Declaration:
    """One TOML file. A cell model has a table [equations], and anything else is a plasticity rule."""

    name: str
    origin: str  # how messages name the file
    text: str
    table: Mapping[str, object]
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
        if self.is_rule:
            return {}
        blocks = {}
        for name, code in section(self.table, "equations").items():
            if not isinstance(code, str) or not _is_python(code):
                raise InputError(f"Cannot parse the statements of {name!r} in [equations].")
            blocks[name] = code
        return blocks

    @cached_property
    def variants(self) -> dict[str, Table]:
        return _variants(self.table)

    @cached_property
    def presets(self) -> dict[str, Preset]:
        found = {}
        for name, line in section(self.table, "presets").items():
            preset = check_keys(f"preset {name!r}", line, ("about", "values"), ["values"])
            found[name] = Preset(str(preset.get("about", "")), self.checked(section(preset, "values")))
        return found

    @property
    def synapse(self) -> str:
        kinds = Parameter("synapse", "excitatory", choices=("excitatory", "inhibitory"))
        return str(kinds.check(self.table.get("synapse", kinds.default)))

    @property
    def fixed_in_fits(self) -> dict[str, Setting]:
        """The values at which a fit holds some parameters, unless it is told otherwise."""
        check_keys("[fits]", section(self.table, "fits"), ("fixed", "forms"))
        return self.checked(section(section(self.table, "fits"), "fixed"))

    @property
    def forms(self) -> dict[str, dict[str, Setting]]:
        """The restricted forms in which the rule is fitted, each with the values that it holds."""
        forms = section(section(self.table, "fits"), "forms")
        return {name: self.checked(section(forms, name)) for name in forms}

    def variants_on(self, values: Mapping[str, Value]) -> list[str]:
        """The variants that these values switch on."""
        return [name for name in self.variants if values[name]]

    def parameter(self, name: str) -> Parameter:
        if name not in self.parameters:
            raise unknown(f"parameter of {self.name}:", name, self.parameters)
        return self.parameters[name]

    def checked(self, values: Mapping[str, object]) -> dict[str, Setting]:
        """Some of the parameters as a user gives them, in SI units."""
        return {name: self.parameter(name).check(value) for name, value in values.items()}

    def resolve(self, preset: str | None = None, /, **changes: object) -> dict[str, Value]:
        """Every parameter in SI units: the defaults, then the file's [values], a preset and the changes."""
        values = {name: parameter.default for name, parameter in self.parameters.items()}
        values |= self.checked(section(self.table, "values"))
        if preset is not None:
            if preset not in self.presets:
                raise unknown(f"preset of {self.name}:", preset, self.presets)
            values |= self.presets[preset].values
        return values | self.checked(changes)

    def shown(self, values: Mapping[str, Value]) -> dict[str, Setting]:
        """Values as plain JSON or TOML holds them, and as `resolve` reads them."""
        return {
            name: self.parameters[name].show(value) if self.parameters[name].unit else value
            for name, value in values.items()
            if value is not None
        }


def _is_rule(table: Mapping[str, object]) -> bool:
    return not isinstance(table.get("equations"), dict)


def _is_python(code: str) -> bool:
    try:
        ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


def _variants(table: Mapping[str, object]) -> dict[str, Table]:
    variants = {}
    for name, line in section(table, "variants").items():
        variant = check_keys(f"variant {name!r}", line, ("about", *VARIED_KEYS, "with", "without_network"))
        if variant.keys().isdisjoint(VARIED_KEYS):
            raise InputError(f"variant {name!r} lacks 'events' or 'equations'.")
        variants[name] = variant
    return variants


def section(table: Mapping[str, object], key: str) -> Table:
    """The table under a key, which is empty if the key is missing."""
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
    names = [file.name for file in files("reverie_brian.models").iterdir()]
    return sorted(name.removesuffix(".toml") for name in names if name.endswith(".toml"))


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
        own_keys = _RULE_KEYS if _is_rule(table) else _CELL_MODEL_KEYS
        check_keys("the file", table, _SHARED_KEYS + own_keys)
        declaration = Declaration(name, origin, text, table, _parameters(table))
        for preset in (None, *declaration.presets):
            declaration.resolve(preset)
        # Each of these is checked as it is read, and a mistake should show when the file is loaded.
        for part in ("synapse", "fixed_in_fits", "forms", "equations"):
            getattr(declaration, part)
    return declaration


def _parameters(table: Mapping[str, object]) -> dict[str, Parameter]:
    """The file's own, a switch for each variant, and those that every rule has."""
    lines = dict(section(table, "parameters"))
    for name, variant in _variants(table).items():
        lines[name] = {"default": False, "about": variant.get("about", "")}
    if _is_rule(table):
        for name, common in RULE_PARAMETERS.items():
            lines[name] = common | section(lines, name)
    for name in lines:
        check_name(name)
    return {name: Parameter.declared(name, line) for name, line in lines.items()}
