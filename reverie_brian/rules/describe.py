"""A model's equations and parameters, for a terminal, a notebook or a methods section."""

import re
import textwrap
from collections.abc import Mapping
from typing import NamedTuple

from reverie_brian.rules import latex
from reverie_brian.rules.declaration import Declaration, section
from reverie_brian.rules.dynamics import SIDES, Dynamics, Event, Neuron, Read, Trace
from reverie_brian.rules.parameters import Value
from reverie_brian.rules.parsing import parse_dynamics

_Equations = dict[str, list[str]]  # lines under their headings


class _Row(NamedTuple):
    """A parameter's row in the table."""

    name: str
    value: str
    about: str


def describe(declaration: Declaration, values: Mapping[str, Value], form: str = "text") -> str:
    """`form` is 'text', 'markdown' or 'latex'."""
    rows = [
        _Row(name, "–" if values[name] is None else parameter.show(values[name], 8), parameter.about)
        for name, parameter in declaration.parameters.items()
    ]
    render = {"text": _text, "markdown": _markdown, "latex": _latex}[form]
    equations = _rule_equations(declaration, values) if declaration.is_rule else _cell_equations(declaration)
    return "\n".join(render(declaration, equations, rows))


def _cell_equations(declaration: Declaration) -> _Equations:
    found = {}
    if state := section(declaration.table, "state"):
        found["At the start"] = [f"{name} = {section(state, name).get('initial', 0)}" for name in state]
    for block, code in declaration.equations.items():
        found[block.replace("_", " ").capitalize()] = code.strip().splitlines()
    return found


def _rule_equations(declaration: Declaration, values: Mapping[str, Value]) -> _Equations:
    dynamics = parse_dynamics(declaration, declaration.variants_on(values))
    starts = {name: variable.initial for name, variable in (dynamics.traces | dynamics.state).items()}
    found = {
        **{_read_heading(read): [name] for name, read in dynamics.reads.items()},
        "At the start": [f"{name} = {initial}" for name, initial in starts.items() if initial],
        "Traces": [_decay(name, trace) for name, trace in dynamics.traces.items()],
        "At all times": list(dynamics.written_equations),
        "Between events": list(map(str, dynamics.between_events)),
    }
    for name, event in dynamics.events.items():
        found[_event_heading(name, event)] = _event_lines(dynamics, name, str(values["pairing"]))
    found["What an experiment reads"] = list(map(str, dynamics.readout))
    if dynamics.neuron:
        found |= _neuron_equations(dynamics.neuron)
    return {heading: lines for heading, lines in found.items() if lines}


def _event_lines(dynamics: Dynamics, event: str, default_pairing: str) -> list[str]:
    lines = [f"release = {dynamics.release}"] if event == "pre" and dynamics.release else []
    lines += map(str, dynamics.events[event].statements)
    for name, trace in dynamics.traces.items():
        pairing = trace.pairing or default_pairing
        if trace.side == event:
            operator = "+=" if pairing == "all" else "="
            lines.append(f"{name} {operator} {trace.rise.expression}")
        elif event in SIDES and pairing == "reduced":
            lines.append(f"{name} = {trace.rest or 0}")
    return lines


def _decay(name: str, trace: Trace) -> str:
    tau = trace.tau if trace.tau.isidentifier() else f"({trace.tau})"
    return f"d{name}/dt = ({trace.rest} - {name}) / {tau}" if trace.rest else f"d{name}/dt = -{name} / {tau}"


def _read_heading(read: Read) -> str:
    when = f", {read.delay} ago," if read.delay else ""
    return f"The {read.side}synaptic neuron's {read.variable}{when} is read as"


def _neuron_equations(neuron: Neuron) -> _Equations:
    after_a_spike = "After each of its spikes"
    if neuron.spike:
        voltages = ", ".join(f"{voltage * 1e3:g} mV" for voltage in neuron.spike)
        after_a_spike += f" ({voltages})"
    return {
        "The neuron in experiments starts with": list(map(str, neuron.initial)),
        f"It follows, in steps of {neuron.step * 1e3:g} ms": [
            f"d{name}/dt = {right}" for name, right in neuron.equations.items()
        ],
        after_a_spike: list(map(str, neuron.reset)),
    }


def _event_heading(name: str, event: Event) -> str:
    if event.side is None:
        return f"At each {name}"
    if event.when:
        return f"As {event.when} becomes true of the {event.side}synaptic neuron"
    spike = f"a {event.side}synaptic spike"
    return f"{event.delay} after {spike}" if event.delay else f"At {spike}"


def _about(declaration: Declaration) -> str:
    return " ".join(str(declaration.table.get("about", "")).split())


def _title_and_citation(declaration: Declaration) -> list[str]:
    return [line for line in (declaration.title, declaration.citation) if line]


def _text(declaration: Declaration, equations: _Equations, rows: list[_Row]) -> list[str]:
    lines = [*_title_and_citation(declaration), "", *textwrap.wrap(_about(declaration), 100)]
    for heading, block in equations.items():
        lines += ["", heading, *(f"  {line}" for line in block)]
    name_width = max((len(row.name) for row in rows), default=0)
    value_width = max((len(row.value) for row in rows), default=0)
    lines += ["", "Parameters"]
    lines += [f"  {name:{name_width}}  {value:{value_width}}  {about}" for name, value, about in rows]
    if presets := declaration.presets:
        width = max(map(len, presets))
        lines += ["", "Presets"]
        lines += [f"  {name:{width}}  {preset.about}" for name, preset in presets.items()]
    return lines


def _escaped(text: str) -> str:
    """On one line, with nothing that Markdown would take for formatting."""
    return re.sub(r"[\\`*_\[\]<>|$&]", r"\\\g<0>", " ".join(text.split()))


def _markdown(declaration: Declaration, equations: _Equations, rows: list[_Row]) -> list[str]:
    lines = [
        f"### {_escaped(declaration.title)}",
        "",
        _escaped(_about(declaration)),
        "",
        _escaped(declaration.citation),
    ]
    for heading, block in equations.items():
        lines += ["", f"{_escaped(heading)}:", "", f"$${latex.aligned(block)}$$"]
    lines += ["", "| Parameter | Value | Meaning |", "|---|---|---|"]
    return lines + [f"| `{name}` | {_escaped(value)} | {_escaped(about)} |" for name, value, about in rows]


def _latex(declaration: Declaration, equations: _Equations, rows: list[_Row]) -> list[str]:
    lines = ["% Needs \\usepackage{amsmath}", f"\\paragraph{{{latex.text(declaration.title)}}}"]
    lines += [latex.text(_about(declaration)), ""]
    for heading, block in equations.items():
        lines += [f"{latex.text(heading)}:", f"\\[{latex.aligned(block)}\\]"]
    lines += ["", "\\begin{table}[ht]", "\\centering", "\\begin{tabular}{llp{0.55\\linewidth}}", "\\hline"]
    lines += ["Parameter & Value & Meaning \\\\", "\\hline"]
    for name, value, about in rows:
        lines.append(f"${latex.symbol(name)}$ & {latex.text(value)} & {latex.text(about)} \\\\")
    caption = latex.text(". ".join(_title_and_citation(declaration)))
    return [*lines, "\\hline", "\\end{tabular}", f"\\caption{{{caption}.}}", "\\end{table}"]
