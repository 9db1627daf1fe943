"""Show each of a rule's traces as a variable of the synapses, wherever and however it is stored."""

from collections.abc import Mapping

from brian2 import StateMonitor, Synapses
from brian2.groups.group import Group

from reverie_brian.engine.internals import set_subexpression, show_on_synapses
from reverie_brian.errors import InputError
from reverie_brian.rules.code import RuleCode, declared


def show_traces(synapses: Synapses, code: RuleCode, groups: Mapping[str, Group]) -> None:
    """`groups` hold the traces of the sides that share them."""
    for name, trace in code.rule.dynamics.traces.items():
        is_shared = trace.side in code.per_neuron
        holder = groups[trace.side] if is_shared else synapses
        set_subexpression(holder, declared(name), code.traces.value_at(name, "t"))
        if is_shared:
            show_on_synapses(synapses, declared(name), holder, declared(name), trace.side)


def check_monitors(synapses: Synapses, code: RuleCode) -> None:
    """A monitor copies a trace's expression, so it would miss the trace's move into the synapses."""
    for name in code.rule.dynamics.traces:
        stored = synapses.variables[code.traces.stored_as(name)]
        for monitor in [reference() for reference in StateMonitor.__instances__()]:
            # A monitor that has been collected, or whose constructor failed, records nothing.
            records_it = declared(name) in getattr(monitor, "record_variables", ())
            if not (records_it and monitor.source.id == synapses.id and monitor.active):
                continue
            if not any(variable is stored for variable in monitor.variables.values()):
                raise InputError(
                    f"Make the monitor of {declared(name)} after the delays of {synapses.name} are set."
                )
