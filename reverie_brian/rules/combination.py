"""Several rules on one synapse, as one declaration."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import tomli_w

from reverie_brian.errors import InputError
from reverie_brian.rules.arithmetic import substituted
from reverie_brian.rules.declaration import RULE_PARAMETERS, Declaration, parse_declaration, section
from reverie_brian.rules.dynamics import SIDES
from reverie_brian.rules.equations import equation_lines, named_parts, variable_of
from reverie_brian.rules.parameters import Table
from reverie_brian.rules.rule import Rule
from reverie_brian.rules.statements import Statement
from reverie_brian.rules.variants import with_variants

_NAMED_TABLES = ("parameters", "traces", "state", "reads")
_EXPRESSIONS = ("tau", "rise", "rest", "initial", "delay", "when")


def combined(rules: Sequence[Rule]) -> Declaration:
    """At each event the rules act in turn. Their changes of w add up, and their releases multiply.

    A name that two of them use gets its rule's name in front, as in `triplet_tau_plus`.
    """
    parts = [_Part(rule) for rule in rules]
    _rename_shared_names(parts)
    learners = [rule for rule in rules if rule.dynamics.changes_weight] or [rules[0]]
    table: Table = {
        "title": " with ".join(rule.declaration.title for rule in rules),
        "citation": "; ".join(rule.declaration.citation for rule in rules if rule.declaration.citation),
        "synapse": learners[0].declaration.synapse,
    }
    for key in _NAMED_TABLES:
        table[key] = _merged(part.lines(key) for part in parts)
    table["equations"] = _equations(parts)
    table["between_events"] = "\n".join(part.code(part.rule.dynamics.between_events) for part in parts)
    table["events"] = _events(parts)
    own_values = _merged(part.own_values(part.rule.settings) for part in parts)
    table["values"] = own_values | _common_values(rules, learners)
    table["fits"] = {"fixed": _merged(part.own_values(part.fixed_in_fits) for part in parts)}
    table |= _optional_entries(parts)
    name = "+".join(rule.name for rule in rules)
    return parse_declaration(tomli_w.dumps(table), name, name)


class _Part:
    """One of the rules, with its variants and its pairing settled."""

    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        self.table = with_variants(rule.declaration, rule.variants)
        self.equations = equation_lines(self.table.get("equations", ""))
        self.fixed_in_fits = section(section(self.table, "fits"), "fixed")
        self.parameters = [name for name in section(self.table, "parameters") if name not in RULE_PARAMETERS]
        self.new_names: dict[str, str] = {}  # for those that another rule uses too

    def own_names(self) -> set[str]:
        dynamics = self.rule.dynamics
        statements = [*dynamics.statements, *dynamics.readout, *named_parts(self.equations)]
        names = {*self.parameters, *dynamics.traces, *dynamics.state, *dynamics.reads}
        names |= {name for name, event in dynamics.events.items() if event.delay or event.when}
        return (names | {statement.target for statement in statements}) - {"w", "dw"}

    def name(self, name: str) -> str:
        return self.new_names.get(name, name)

    def expression(self, expression: object) -> str:
        return substituted(str(expression).strip(), self.new_names)

    def code(self, statements: Sequence[Statement]) -> str:
        lines = []
        for statement in statements:
            expression = self.expression(statement.expression)
            lines.append(f"{self.name(statement.target)} {statement.operator} {expression}")
        return "\n".join(lines)

    def own_values(self, values: Mapping[str, object]) -> Table:
        """Without those of the parameters that every rule has."""
        return {self.name(name): value for name, value in values.items() if name in self.parameters}

    def line(self, line: Mapping[str, object]) -> Table:
        return {key: self.expression(value) if key in _EXPRESSIONS else value for key, value in line.items()}

    def lines(self, key: str) -> dict[str, Table]:
        found = {}
        table = section(self.table, key)
        for name in table:
            if name in RULE_PARAMETERS:
                continue
            line = self.line(section(table, name))
            if key == "traces":
                line["pairing"] = self.rule.pairing_of(name)
            if key == "reads":
                line["variable"] = self.rule.dynamics.reads[name].variable
            found[self.name(name)] = line
        return found


def _rename_shared_names(parts: Sequence[_Part]) -> None:
    """A rule that comes a second time is numbered, as in `pair2_a_plus`."""
    uses = Counter(name for part in parts for name in part.own_names())
    seen: Counter[str] = Counter()
    for part in parts:
        label = re.sub(r"[^A-Za-z0-9]", "_", part.rule.name).strip("_0123456789")
        seen[label] += 1
        prefix = label or "rule"
        if seen[label] > 1:
            prefix += str(seen[label])
        part.new_names = {name: f"{prefix}_{name}" for name in part.own_names() if uses[name] > 1}


def _merged(tables: Iterable[Mapping[str, object]]) -> Table:
    return {key: value for table in tables for key, value in table.items()}


def _optional_entries(parts: Sequence[_Part]) -> Table:
    """The product of the releases, the shortest step, and the first readout and neuron."""
    releases, steps = [], []
    for part in parts:
        dynamics = part.rule.dynamics
        if dynamics.release:
            releases.append(f"({part.expression(dynamics.release)})")
        if dynamics.step:
            steps.append((part.rule.numbers[dynamics.step], part.name(dynamics.step)))
    entries: Table = {}
    if releases:
        entries["release"] = " * ".join(releases)
    if steps:
        _, entries["step"] = min(steps)
    for part in reversed(parts):
        if part.rule.dynamics.readout:
            entries["readout"] = part.code(part.rule.dynamics.readout)
        if "neuron" in part.table:
            entries["neuron"] = part.table["neuron"]
    return entries


def _equations(parts: Sequence[_Part]) -> str:
    terms: dict[str, list[str]] = {}
    for part in parts:
        for left, right in part.equations.items():
            variable = variable_of(left)
            renamed = f"d{part.name(variable)}/dt" if variable else part.name(left)
            terms.setdefault(renamed, []).append(f"({part.expression(right)})")
    return "\n".join(f"{left} = {' + '.join(rights)}" for left, rights in terms.items())


def _events(parts: Sequence[_Part]) -> Table:
    lines: dict[str, Table] = {}
    for part in parts:
        for name, event in part.rule.dynamics.events.items():
            given = {} if name in SIDES else part.line(section(section(part.table, "events"), name))
            # The rules share the spikes and the events from outside. Any other event is one rule's own.
            key = part.name(name) if event.delay or event.when else name
            line = lines.setdefault(key, given | {"do": ""})
            line["do"] = f"{line['do']}\n{part.code(event.statements)}".strip()
    return {name: line["do"] if name in SIDES else line for name, line in lines.items()}


def _common_values(rules: Sequence[Rule], learners: Sequence[Rule]) -> Table:
    """A value that somebody gave counts before a file's default, of which only the learners' count."""
    found: Table = {}
    for name in RULE_PARAMETERS.keys() - {"pairing"}:
        given = [rule for rule in rules if rule.values[name] != rule.declaration.parameters[name].default]
        choices = {rule.settings[name] for rule in given or learners if name in rule.settings}
        if len(choices) > 1:
            raise InputError(
                f"{' and '.join(rule.name for rule in rules)} share one synapse, but differ in {name}. "
                f"Load each with the same {name}."
            )
        if choices:
            found[name] = choices.pop()
    return dict(sorted(found.items()))
