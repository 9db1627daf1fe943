"""What a rule needs in order to run on given spike times, where there is no network and no clock."""

from reverie_brian.errors import InputError
from reverie_brian.rules import Rule
from reverie_brian.rules.arithmetic import names_in
from reverie_brian.rules.code import RuleCode
from reverie_brian.rules.dynamics import NOISE


def without_network(rule: Rule) -> Rule:
    """The rule with the variants that its file asks for here, such as the mean in place of noise."""
    wanted = [name for name, variant in rule.declaration.variants.items() if variant.get("without_network")]
    missing = [name for name in wanted if not rule.values[name]]
    return rule.with_values(dict.fromkeys(missing, True)) if missing else rule


def why_it_needs_a_network(rule: Rule, has_voltage: bool = False) -> str:
    """The reason, or nothing. `has_voltage` says that the postsynaptic potential is given."""
    dynamics = without_network(rule).dynamics
    reads = list(dynamics.reads.values())
    for read in reads:
        if read.side != "post" or not read.is_voltage or read.variable != reads[0].variable:
            return f"it reads {read.variable} from the {read.side}synaptic neuron"
    if reads and not has_voltage and not (dynamics.neuron and dynamics.neuron.spike):
        return f"it reads {reads[0].variable}, and has no [neuron] to turn spikes into that"
    if conditional := [name for name, event in dynamics.events.items() if event.when]:
        return f"its event {conditional[0]} has a condition"
    if any(NOISE in names_in(right) for right in dynamics.equations.values()):
        return "its equations have noise"
    return ""


def on_spikes_alone(rule: Rule, interface: str) -> Rule:
    """The rule for an interface that visits a synapse only at its events."""
    rule = without_network(rule)
    if reason := why_it_needs_a_network(rule):
        raise InputError(f"{interface} cannot run {rule.name}: {reason}. Use PlasticSynapses.")
    if rule.dynamics.reads or RuleCode(rule).needs_ticks:
        raise InputError(
            f"{interface} cannot run {rule.name}, which must be integrated between spikes. "
            "Use final_weights or PlasticSynapses."
        )
    return rule
