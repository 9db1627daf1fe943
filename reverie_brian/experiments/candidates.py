"""The forms in which a rule is fitted, and which of its parameters are free in each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

from reverie_brian.errors import InputError, unknown
from reverie_brian.experiments.prediction import variable_parameter
from reverie_brian.experiments.stimuli import Stimuli
from reverie_brian.rules import Rule
from reverie_brian.rules.parameters import Setting


@dataclass(frozen=True)
class Candidate:
    name: str
    rule: Rule
    free: dict[str, tuple[float, float]]  # bounds in SI units
    family: str  # its name without the form, which only holds some of its parameters
    rule_name: str = ""  # and without its variants and its pairing


@dataclass(frozen=True)
class Freedom:
    """The user's changes to what is fitted. Each applies to every rule that has the parameter."""

    fixed: Mapping[str, object]
    free: Sequence[str]
    bounds: Mapping[str, object]

    @classmethod
    def of(
        cls,
        rules: Sequence[Rule],
        fixed: Mapping[str, object] | None,
        free: Sequence[str],
        bounds: Mapping[str, object] | None,
    ) -> "Freedom":
        freedom = cls(fixed or {}, [free] if isinstance(free, str) else free, bounds or {})
        known = dict.fromkeys(name for rule in rules for name in rule.values)
        for name in (*freedom.fixed, *freedom.free, *freedom.bounds):
            if name not in known:
                raise unknown("parameter", name, known)
            if name in freedom.fixed and (name in freedom.free or name in freedom.bounds):
                raise InputError(f"{name} cannot be both fixed and free.")
        return freedom

    def candidate(self, rule: Rule, name: str, form: Mapping[str, Setting], form_name: str = "") -> Candidate:
        """The user's choices come before the file's, except that a form keeps what defines it."""
        declaration = rule.declaration
        held_by_file = {
            key: value
            for key, value in declaration.fixed_in_fits.items()
            if rule.values[key] == declaration.parameters[key].default
        }
        fixed = declaration.checked({key: value for key, value in self.fixed.items() if key in rule.values})
        rule = rule.with_values({**held_by_file, **fixed, **form})
        free = {}
        for key, parameter in declaration.parameters.items():
            is_held = key in fixed or key in form
            is_asked_for = key in self.free or key in self.bounds
            is_usually_fitted = parameter.fit is not None and key not in declaration.fixed_in_fits
            if not is_held and (is_asked_for or is_usually_fitted):
                free[key] = self._range_of(rule, key)
        return Candidate(f"{name} {form_name}".strip(), rule, free, name)

    def _range_of(self, rule: Rule, name: str) -> tuple[float, float]:
        """Where to look for a parameter, in SI units."""
        parameter = variable_parameter(rule, name)
        value = rule.numbers[name]
        if name in self.bounds:
            ends = parameter.interval(self.bounds[name])
        elif parameter.fit:
            ends = parameter.fit
        elif value > 0:
            ends = max(value / 10, parameter.low), min(value * 10, parameter.high)
        else:
            raise InputError(f"{name} has no range to be fitted in. Give it bounds.")
        for end in ends:
            rule.with_values({name: end})  # the rule's own checks
        return ends

    def candidates(self, rule: Rule, name: str) -> list[Candidate]:
        """The rule in each pairing, with each variant on and off, in each of its forms."""
        forms = rule.declaration.forms or {"": {}}
        switches = self._switches(rule)
        found = []
        for choices in product(*switches.values()):
            structure = dict(zip(switches, choices, strict=True))
            version = rule.replace(**structure)
            for form_name, form in forms.items():
                candidate = self.candidate(version, _version_name(name, structure), form, form_name)
                found.append(replace(candidate, rule_name=name))
        return found

    def _switches(self, rule: Rule) -> dict[str, list[Setting]]:
        """The choices to try, by parameter. The reduced pairing is tried only on request, and alone."""
        declaration = rule.declaration
        held = {*self.fixed, *declaration.fixed_in_fits}
        held |= {key for key, variant in declaration.variants.items() if variant.get("without_network")}
        traces_set_their_pairing = all(trace.pairing for trace in rule.dynamics.traces.values())
        if rule.values["pairing"] == "reduced" or traces_set_their_pairing:
            held.add("pairing")
        switches: dict[str, list[Setting]] = {
            key: list(parameter.choices)
            for key, parameter in declaration.parameters.items()
            if parameter.choices and key not in held
        }
        if "pairing" in switches:
            switches["pairing"] = [choice for choice in switches["pairing"] if choice != "reduced"]
        return switches


def _version_name(rule_name: str, structure: Mapping[str, Setting]) -> str:
    """Such as 'pair nearest multiplicative': each choice, and the name of each variant that is on."""
    words = [rule_name]
    for key, choice in structure.items():
        if choice is True:
            words.append(key)
        elif choice is not False:
            words.append(str(choice))
    return " ".join(words)


def not_applicable(rule: Rule, stimuli: Stimuli) -> str:
    """Why these experiments, on excitatory synapses, cannot test this rule; or nothing if they can."""
    if rule.declaration.synapse != "excitatory":
        reason = f"a rule for {rule.declaration.synapse} synapses"
    elif rule.dynamics.inputs and not stimuli.of_pulses:
        reason = f"the experiments have no {rule.dynamics.inputs[0]}"
    elif not stimuli.of_pulses and not (rule.dynamics.changes_weight or rule.dynamics.readout):
        reason = "it makes no lasting change"
    else:
        reason = stimuli.why_not(rule)
    return f"not applicable: {reason}" if reason else ""
