"""What every kind of synapse needs in order to join the user's own groups."""

import math

import numpy as np
from brian2 import Group, Quantity, Synapses, have_same_dimensions, second

from reverie_brian.engine.internals import announce_nested
from reverie_brian.engine.sources import check_given_spikes
from reverie_brian.errors import InputError


class RefreshedSynapses(Synapses):
    """Synapses with work of their own to do before each run."""

    def refresh(self) -> None:
        """Check and prepare for a run. This must be cheap, and change nothing, when nothing has changed.

        A device that skips Brian2's slow `before_run` calls this in its place.
        """
        raise NotImplementedError

    def before_run(self, run_namespace: dict[str, object]) -> None:
        """Refresh the synapses, and let Brian2 prepare their code. Brian2 calls this before a run.

        Parameters
        ----------
        run_namespace : dict
            The values of the outside names that the code may use.
        """
        self.refresh()
        super().before_run(run_namespace)


def check_spiking(group: Group) -> Group:
    if "spike" not in getattr(group, "events", ()) or isinstance(group, Synapses):
        raise InputError(f"{getattr(group, 'name', group)!r} must be a group that spikes, with a threshold.")
    return group


def steps_per_tick(tick: Quantity | None, group: Group) -> int:
    if tick is None:
        return 1
    steps = float(tick) / group.clock.dt_
    is_whole = 0.5 < steps < 2**31 and math.isclose(steps, round(steps))
    if not (have_same_dimensions(tick, second) and is_whole):
        raise InputError(f"tick must be a whole number of steps of {group.clock.dt}, but is {tick}.")
    return round(steps)


def last_step_of(steps: int) -> str:
    """A condition that holds on the last of every so many steps.

    A second, slower clock would do the same, but standalone devices let two clocks drift out of order.
    """
    return f"t_in_timesteps % {steps} == {steps - 1}" if steps > 1 else "True"


def check_unchanged(group: Group, dt: float) -> None:
    check_given_spikes(group)
    if group.clock.dt_ != dt:
        raise InputError(f"The dt of {group.name!r} cannot change, because a tick is a number of its steps.")


def one_to_one(source: Group, target: Group, on_pre: str, offset: int = 0, **options: object) -> Synapses:
    """Synapses from each source i to target i + offset. They let a helper group hear a user's spikes.

    Brian2's `Synapses` takes the options, and checks them.
    """
    synapses = Synapses(source, target, on_pre=on_pre, delay=0 * second, clock=source.clock, **options)
    sources = np.arange(len(source))
    synapses.connect(i=sources, j=sources + offset, namespace={})
    announce_nested(synapses)
    return synapses
