"""A model's equations and parameters, for a terminal, a notebook or a methods section."""

import textwrap
from collections.abc import Mapping
from typing import Any

from reverie_brian.rules import latex
from reverie_brian.rules.declaration import Declaration
from reverie_brian.rules.dynamics import Event, parse_dynamics


def describe(declaration: Declaration, values: Mapping[str, Any], form: str = "text") -> str:
    """`form` is 'text', 'markdown' or 'latex'."""
    rows = [
        (name, "–" if values[name] is None else parameter.show(values[name], 8), parameter.about)
        for name, parameter in declaration.parameters.items()
    ]
    render = {"text": _text, "markdown": _markdown, "latex": _latex}[form]
    return "\n".join(render(declaration, _equations(declaration, values), rows))


def _equations(declaration: Declaration, values: Mapping[str, Any]) -> dict[str, list[str]]:
    """Lines of equations under their headings."""
    if not declaration.is_rule:
        blocks = declaration.equations.items()
        return {name.replace("_", " ").capitalize(): code.strip().splitlines() for name, code in blocks}
    dynamics = parse_dynamics(declaration, [name for name in declaration.variants if values[name]])
    found = {
        "Traces": [f"d{name}/dt = -{name} / {trace.tau}" for name, trace in dynamics.traces.items()],
        "Between events": list(map(str, dynamics.between_events)),
    }
    for name, event in dynamics.events.items():
        lines = list(map(str, event.statements))
        for trace_name, trace in dynamics.traces.items():
            if trace.side == name:
                nearest = (trace.pairing or values["pairing"]) == "nearest"
                lines.append(f"{trace_name} {'=' if nearest else '+='} {trace.rise.expression}")
        found[_heading(name, event)] = lines
    found["What an experiment reads"] = list(map(str, dynamics.readout))
    return {heading: lines for heading, lines in found.items() if lines}


def _heading(name: str, event: Event) -> str:
    if event.side is None:
        return f"At each {name}"
    spike = f"a {event.side}synaptic spike"
    return f"{event.delay} after {spike}" if event.delay else f"At {spike}"


def _about(declaration: Declaration) -> str:
    return " ".join(str(declaration.table.get("about", "")).split())


def _text(
    declaration: Declaration, equations: dict[str, list[str]], rows: list[tuple[str, str, str]]
) -> list[str]:
    lines = [
        *filter(None, [declaration.title, declaration.citation]),
        "",
        *textwrap.wrap(_about(declaration), 100),
    ]
    for heading, block in equations.items():
        lines += ["", heading, *(f"  {line}" for line in block)]
    widths = [max((len(row[k]) for row in rows), default=0) for k in (0, 1)]
    lines += ["", "Parameters", *(f"  {n:{widths[0]}}  {v:{widths[1]}}  {about}" for n, v, about in rows)]
    if presets := declaration.presets:
        lines += ["", "Presets", *(f"  {n:{max(map(len, presets))}}  {p.about}" for n, p in presets.items())]
    return lines


def _markdown(
    declaration: Declaration, equations: dict[str, list[str]], rows: list[tuple[str, str, str]]
) -> list[str]:
    def plain(text: str) -> str:
        return "".join(f"\\{c}" if c in "\\`*_[]<>|$&" else c for c in " ".join(text.split()))

    lines = [
        f"### {plain(declaration.title)}",
        "",
        plain(_about(declaration)),
        "",
        plain(declaration.citation),
    ]
    for heading, block in equations.items():
        lines += ["", f"{plain(heading)}:", "", f"$${latex.aligned(block)}$$"]
    lines += ["", "| Parameter | Value | Meaning |", "|---|---|---|"]
    return lines + [f"| `{name}` | {plain(value)} | {plain(about)} |" for name, value, about in rows]


def _latex(
    declaration: Declaration, equations: dict[str, list[str]], rows: list[tuple[str, str, str]]
) -> list[str]:
    lines = ["% Needs \\usepackage{amsmath}", f"\\paragraph{{{latex.text(declaration.title)}}}"]
    lines += [latex.text(_about(declaration)), ""]
    for heading, block in equations.items():
        lines += [f"{latex.text(heading)}:", f"\\[{latex.aligned(block)}\\]"]
    lines += ["", "\\begin{table}[ht]", "\\centering", "\\begin{tabular}{llp{0.55\\linewidth}}", "\\hline"]
    lines += ["Parameter & Value & Meaning \\\\", "\\hline"]
    lines += [f"${latex.symbol(n)}$ & {latex.text(v)} & {latex.text(about)} \\\\" for n, v, about in rows]
    caption = latex.text(". ".join(filter(None, [declaration.title, declaration.citation])))
    return [*lines, "\\hline", "\\end{tabular}", f"\\caption{{{caption}.}}", "\\end{table}"]
