"""A page for each file in models/: what `reverie-brian models NAME` shows, with its variants and presets."""

import re

from reverie_brian.rules.declaration import Declaration, built_in_models, load_declaration, section
from reverie_brian.rules.describe import describe

_EQUATIONS = re.compile(r"(?m)^.*:\n\n\$\$[^$]*\$\$")  # with the line that introduces them
_DOI = re.compile(r"doi:(\S*\w)")


def model_pages() -> dict[str, str]:
    """Markdown by its path among the generated pages."""
    pages = {}
    for name in built_in_models():
        model = load_declaration(name)
        pages[f"{'rules' if model.is_rule else 'cells'}/{name}.md"] = _page(model)
    return pages


def _page(model: Declaration) -> str:
    described = describe(model, model.resolve(), "markdown")
    equations = _EQUATIONS.findall(described)
    introduction = described.partition(equations[0])[0].lstrip("# ")
    parameters = described.rpartition(equations[-1])[2].replace("| Value |", "| Default |", 1)
    parts = [
        "# " + _DOI.sub(r"[doi:\1](https://doi.org/\1)", introduction),
        _usage(model),
        "## Equations",
        *equations,
        *_variants(model, equations),
        *_state(model),
        "## Parameters",
        parameters,
        *_presets(model),
    ]
    return "\n\n".join(part.strip() for part in parts) + "\n"


def _usage(model: Declaration) -> str:
    source = f"This page is made from [`models/{model.name}.toml`](../../../models/{model.name}.toml)."
    if model.is_rule:
        return f'Load it with `rb.load_rule("{model.name}")`. {source}'
    return f"You can [edit a copy of this model](../../cell-models.md). {source}"


def _variants(model: Declaration, usual: list[str]) -> list[str]:
    """Only the equations that each variant adds or replaces."""
    parts = []
    for name in model.variants:
        switched = not model.resolve()[name]
        described = describe(model, model.resolve(**{name: switched}), "markdown")
        changed = [block for block in _EQUATIONS.findall(described) if block not in usual]
        parts += [f"### With `{name}={switched}`", f"{model.parameters[name].about}.", *changed]
    return parts


def _state(model: Declaration) -> list[str]:
    """What a cell model's variables mean."""
    state = {} if model.is_rule else section(model.table, "state")
    if not state:
        return []
    rows = [f"| `{name}` | {section(state, name).get('about', '')} |" for name in state]
    return ["## Variables", "\n".join(["| Variable | Meaning |", "|---|---|", *rows])]


def _presets(model: Declaration) -> list[str]:
    if not model.presets:
        return []
    rows = ["| Preset | What it is | Values |", "|---|---|---|"]
    for name, preset in model.presets.items():
        values = [f"`{key} = {model.parameters[key].show(value)}`" for key, value in preset.values.items()]
        rows.append(f"| `{name}` | {' '.join(preset.about.split())} | {', '.join(values)} |")
    return [
        "## Presets",
        "A preset keeps the default of any parameter that it does not list.",
        "\n".join(rows),
    ]
