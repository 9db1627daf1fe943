"""Check what `PlasticSynapses` is given, before anything is built."""

from collections.abc import Collection, Mapping
from typing import TypedDict

from brian2 import have_same_dimensions, second
from brian2.codegen.codeobject import CodeObject
from brian2.groups.group import Group
from brian2.utils.stringtools import get_identifiers

from reverie_brian.errors import InputError, unknown
from reverie_brian.rules import SIDES, Rule
from reverie_brian.rules.arithmetic import names_in
from reverie_brian.rules.placement import Varying, unknown_to
from reverie_brian.synapses.delays import Delay, checked_delay
from reverie_brian.synapses.groups import check_spiking
from reverie_brian.synapses.parameters import delay_names


class SynapsesOptions(TypedDict, total=False):
    """The arguments that are passed on to Brian2's `Synapses` as they are."""

    namespace: Mapping[str, object] | None
    multisynaptic_index: str | None
    method: str | tuple[str, ...]
    method_options: Mapping[str, bool | float] | None
    codeobj_class: type[CodeObject] | None


_PASSED_ON = tuple(SynapsesOptions.__annotations__)


def check_arguments(
    rule: Rule,
    groups: Mapping[str, Group],
    inputs: Mapping[str, Group],
    weight: str,
    transmit: Mapping[str, object],
    options: Collection[str],
) -> None:
    for group in (*groups.values(), *inputs.values()):
        if weight in check_spiking(group).variables:
            raise InputError(
                f"{group.name!r} has its own variable {weight!r}. Give the synapses' weight another name, "
                "as in weight='w_syn', and use that in on_pre."
            )
    if not all(isinstance(code, str) for code in transmit.values()):
        raise InputError("on_pre and on_post must be strings of Brian2 statements.")
    if strays := sorted(inputs.keys() - rule.dynamics.inputs):
        raise unknown(f"input of {rule.name}:", strays[0], rule.dynamics.inputs)
    if strays := sorted(set(options).difference(_PASSED_ON)):
        raise unknown("argument of PlasticSynapses:", strays[0], _PASSED_ON)
    if rule.dynamics.release:
        if "release" in groups["post"].variables:
            raise InputError(
                f"{groups['post'].name!r} and {rule.name} both have a `release`. Rename the first."
            )
        if transmit["pre"] and "release" not in get_identifiers(transmit["pre"]):
            raise InputError(
                f"{rule.name} would have no effect on transmission, because on_pre does not use `release`. "
                f'Write, for example, on_pre="ge += {weight} * release".'
            )


def chosen_delays(
    rule: Rule, axonal_delay: Delay | None, dendritic_delay: Delay | None, delay: Delay | None
) -> dict[str, Delay]:
    """For each side, the delay that was given, or else the rule's."""
    if delay is not None and axonal_delay is not None:
        raise InputError("Give axonal_delay or delay, not both: they are the same thing.")
    given = {"pre": axonal_delay if delay is None else delay, "post": dendritic_delay}
    return {
        side: checked_delay(side, rule.delay(side) * second if own is None else own)
        for side, own in given.items()
    }


def neuron_expressions(rule: Rule, groups: Mapping[str, Group], reads: Mapping[str, str]) -> dict[str, str]:
    """For each variable that the rule reads, its expression in the neurons' own variables."""
    variables = {read.variable for read in rule.dynamics.reads.values()}
    for name, expression in reads.items():
        if name not in variables and name not in rule.numbers:
            raise unknown(f"name in reads, for {rule.name}:", name, [*sorted(variables), *rule.numbers])
        if not isinstance(expression, str):
            raise InputError(f"reads must give {name} the name of a neuron's variable, in quotes.")
    found = {name: reads.get(name, name).strip() for name in variables}
    for read in rule.dynamics.reads.values():
        name, group = found[read.variable], groups[read.side]
        if not name.isidentifier():
            continue  # Brian2 checks an expression
        if name not in group.variables:
            raise InputError(
                f"{rule.name} reads {read.variable} from the {read.side}synaptic neurons, but "
                f"{group.name!r} has no {name}. Say which it is, as in reads={{{read.variable!r}: 'NAME'}}."
            )
        if not have_same_dimensions(group.variables[name].dim, read.unit):
            raise InputError(
                f"{rule.name} reads {read.variable} in {read.unit}, but {name} of {group.name!r} has another "
                f"unit. Convert it, as in reads={{{read.variable!r}: '{name} * {read.unit}'}}."
            )
    return found


def neuron_parameters(
    rule: Rule, groups: Mapping[str, Group], reads: Mapping[str, str]
) -> dict[str, tuple[str, str]]:
    """For each parameter that neurons hold, the side and the name of their variable."""
    found = {}
    for name in reads:
        if name not in rule.numbers:
            continue
        variable, _, side = reads[name].strip().rpartition("_")
        if side not in SIDES or variable not in groups[side].variables:
            raise InputError(
                f"reads gives {name} the value {reads[name]!r}, but a parameter needs a neuron's variable "
                "with its side, as in 'target_post'. For an expression, use per_synapse."
            )
        if groups[side].variables.indices[variable] not in ("_idx", "_sub_idx", "0"):
            raise InputError(f"{name} cannot come from {variable}, which is linked. Use per_synapse.")
        parameter = rule.declaration.parameters[name]
        if not have_same_dimensions(groups[side].variables[variable].dim, parameter.scale):
            raise InputError(f"{name} is in {parameter.unit or 'no unit'}, but {variable} is not.")
        found[name] = side, variable
    return found


def varying_parameters(
    rule: Rule, per_synapse: Collection[str], of_neurons: Mapping[str, tuple[str, str]]
) -> Varying:
    """`of_neurons` is what `neuron_parameters` gives."""
    sides = {name: side for name, (side, _) in of_neurons.items()}
    per_synapse = [per_synapse] if isinstance(per_synapse, str) else per_synapse
    varying = {**dict.fromkeys(per_synapse, "synapse"), **sides}
    for name in varying:
        rule.declaration.parameter(name)  # it refuses an unknown name
        if name not in rule.numbers:
            raise InputError(f"{name} has one value for all the synapses.")
        if name in {"w0", rule.dynamics.step, *delay_names(rule)}:
            raise InputError(
                f"{name} has one value for all the synapses. "
                "Weights and the two delays can be assigned after connect()."
            )
        if name in sides and name in per_synapse:
            raise InputError(f"{name} is in both reads and per_synapse.")
    for name, event in rule.dynamics.events.items():
        if event.when and event.side and (strays := names_in(event.when) & unknown_to(event.side, varying)):
            raise InputError(
                f"{min(strays)} decides when {name} happens to a neuron, so its synapses share it."
            )
    return varying
