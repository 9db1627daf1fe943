"""Give a rule's state and traces their initial values, on any device."""

from collections.abc import Collection

from brian2 import Synapses, second

from reverie_brian.engine.internals import is_connected
from reverie_brian.rules.arithmetic import names_in
from reverie_brian.rules.code import RuleCode, declared


def of_neurons(synapses: Synapses, code: RuleCode) -> None:
    """For the values that are kept once for each neuron."""
    for name, start in code.starts().items():
        if not _is_per_synapse(synapses, name):
            _assign(synapses, name, start)


def of_synapses(synapses: Synapses, code: RuleCode, where: str) -> None:
    """For the values that each synapse keeps, in the synapses that meet a condition."""
    for name, start in code.starts().items():
        if _is_per_synapse(synapses, name):
            _assign(synapses, name, start, where)


def again(synapses: Synapses, code: RuleCode, parameters: Collection[str]) -> None:
    """For the values that depend on these parameters."""
    for name, start in code.starts().items():
        if not names_in(start).isdisjoint(map(declared, parameters)):
            _assign(synapses, name, start)


def before_the_first_run(synapses: Synapses, code: RuleCode) -> None:
    """By now it is settled where the traces live, and the parameters have all their values."""
    again(synapses, code, code.varying)
    for trace, start in code.traces.starts().items():
        _assign(synapses, code.traces.stored_as(trace), start)
    of_clocks(synapses, code, "True")


def of_clocks(synapses: Synapses, code: RuleCode, where: str) -> None:
    """Synapses that join a network late have not been changing since time zero."""
    names = ["stdp_settled"] if code.drifts and not code.rule.dynamics.between_events else []
    if code.traces.starts():
        names += [f"stdp_{side}_time" for side in code.traces.own_sides]
    if names and synapses.clock.t_ > 0:
        for name in names:
            synapses.state(name).set_item(where, synapses.clock.t_ * second, namespace={})


def _is_per_synapse(synapses: Synapses, name: str) -> bool:
    return bool(synapses.variables.indices[name] == "_idx")


def _assign(synapses: Synapses, name: str, start: str, where: str = "True") -> None:
    if is_connected(synapses) or not _is_per_synapse(synapses, name):
        synapses.variables[name].owner.state(name).set_item(where, start, namespace={})
