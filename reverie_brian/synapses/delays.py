"""The delays of plastic synapses: how they are given, checked and put on the clock's grid."""

import math

import numpy as np
from brian2 import Quantity, Synapses, have_same_dimensions, second
from brian2.synapses.synapses import SynapticPathway

from reverie_brian.engine.internals import add_synaptic_variable, runs_later
from reverie_brian.engine.value_checks import require_within
from reverie_brian.errors import InputError
from reverie_brian.rules import Rule, as_number
from reverie_brian.rules.dynamics import Event, Read

type Delay = Quantity | str  # one time, an array with a time for each synapse, or a Brian2 expression

DELAY_NAMES = {"pre": "axonal_delay", "post": "dendritic_delay"}
_HALF = 0.5 + 1e-6  # 0.15 ms / 0.1 ms falls just short of 1.5, but halves must all round up


def checked_delay(side: str, delay: Delay) -> Delay:
    if isinstance(delay, str):
        return delay
    try:
        delay = Quantity(delay, force_quantity=True)
    except (TypeError, ValueError):
        delay = Quantity(math.nan, force_quantity=True)
    seconds = np.asarray(delay)
    if np.any(seconds != 0) and not have_same_dimensions(delay, second):
        raise InputError(
            f"{DELAY_NAMES[side]} must be a time such as 2*ms, an array of times or an expression."
        )
    if not np.all((seconds >= 0) & np.isfinite(seconds)):
        raise InputError(f"{DELAY_NAMES[side]} must be finite and not negative.")
    return seconds.astype(float) * second


def own_delay(rule: Rule, part: Event | Read) -> float:
    """The seconds by which the rule's file postpones an event or a read."""
    return as_number(rule.values[part.delay]) if part.delay else 0.0


def on_grid(delay: float, dt: float) -> float:
    return math.floor(delay / dt + _HALF) * dt


def is_one_time(delay: Delay) -> bool:
    return not isinstance(delay, str) and delay.ndim == 0


def fill_delays(pathway: SynapticPathway, seconds: float) -> None:
    if runs_later(pathway.variables["delay"]):
        pathway.delay.set_item("True", seconds * second, namespace={})
    else:
        pathway.variables["delay"].set_value(seconds)


def copy_delays(
    synapses: Synapses, source: SynapticPathway, pathway: SynapticPathway, extra: float, first: int
) -> None:
    """From synapse `first` on, give a pathway another's delays, plus some seconds."""
    if not runs_later(pathway.variables["delay"]):
        given = source.variables["delay"].get_value()[first:]
        pathway.variables["delay"].get_value()[first:] = given.astype(float) + extra
        return
    # Brian2 cannot have both pathways' delays in one statement.
    if "stdp_delay" not in synapses.variables:
        add_synaptic_variable(synapses, "stdp_delay", second, np.float64)
    source.variables.add_reference("stdp_delay", synapses)
    pathway.variables.add_reference("stdp_delay", synapses)
    source.stdp_delay.set_item("True", "delay", namespace={})
    pathway.delay.set_item("True", f"stdp_delay + {extra!r} * second", namespace={})


def put_on_grid(pathway: SynapticPathway) -> None:
    """Store each synapse's delay as the whole number of steps that Brian2 will use."""
    delays, dt = pathway.variables["delay"], pathway.clock.dt_
    message = f"Every {DELAY_NAMES[pathway.prepost]} must be finite and not negative."
    require_within(delays, 0, 2**31 * dt, message)
    if runs_later(delays):
        rounded = f"floor(delay / _source_dt + {_HALF}) * _source_dt"
        pathway.delay.set_item("True", rounded, namespace={})
    else:
        delays.set_value(np.floor(delays.get_value().astype(float) / dt + _HALF) * dt)


def refuse_idle_dendritic_delay(rule: Rule) -> None:
    """It postpones only spikes, so it would do nothing for a rule that reads the neuron in their place."""
    dynamics = rule.dynamics
    at_spikes = [event for event in dynamics.events.values() if event.side == "post" and not event.when]
    hears_spikes = rule.traces("post") or any(event.statements for event in at_spikes)
    if not hears_spikes and any(read.side == "post" for read in dynamics.reads.values()):
        raise InputError(
            f"dendritic_delay postpones postsynaptic spikes, which {rule.name} does not use. "
            "To see the neuron's variables late, give them a `delay` under [reads] in the rule's file."
        )
