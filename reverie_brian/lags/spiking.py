"""The multi-lag synapse on the user's own spiking populations."""

import numpy as np
from brian2 import Group, Quantity, Synapses
from brian2.core.names import find_name

from reverie_brian.engine.internals import whole_group
from reverie_brian.engine.simulated_model import Setting
from reverie_brian.errors import InputError, unknown
from reverie_brian.lags.model import KIND, PER_LAG, rates_and_decays, resolve
from reverie_brian.lags.pathways import STAGE, Activity, LagPathways
from reverie_brian.rules.cell_models import built_in_model
from reverie_brian.synapses.groups import (
    RefreshedSynapses,
    check_spiking,
    check_unchanged,
    last_step_of,
    one_to_one,
    steps_per_tick,
)
from reverie_brian.synapses.matrices import dense_matrix

_PARAMETERS = ("stdp_lags", *PER_LAG, "hebbian_rate")


class LagSynapses(RefreshedSynapses, LagPathways):
    """Multi-lag STDP between spiking groups, on whichever device is set. Neither group is changed.

    A neuron's activation a is 1 in a tick in which it spikes, and otherwise 0. On each tick t, a synapse's
    weight at each lag k = 1 … K follows the rule of `LagNetwork`::

        w_k ← (1 − decay_k) w_k + rate_k (a_post(t) a_pre(t − k) − a_post(t − k) a_pre(t))

    It is a Brian2 `Synapses` object, and its `connect` takes any pattern in `i` and `j`.

    Parameters
    ----------
    source : Group
        The presynaptic neurons: any Brian2 group or subgroup that spikes.
    target : Group, optional
        The postsynaptic neurons, with the same `dt`. By default they are the source.
    tick : Quantity, optional
        The time that one lag spans, which must be a whole number of the groups' steps. By default it is one.
    on_prediction : str
        Statements that act on the target at the end of each tick, such as `"v += 5*mV * prediction"`. There
        `prediction` is the weighted input for the coming tick, so a lag of k ticks can make a neuron fire
        exactly k ticks later.
    namespace : dict, optional
        Values for the outside names in `on_prediction`.
    name : str
        The Brian2 object's name.
    **parameters
        Any of `stdp_lags` (K), `stdp_learning_rate`, `connection_decay` (the fraction lost in a tick) and
        `hebbian_rate`, as in `LagNetwork`. None has a unit.

    Examples
    --------
    Neuron 1 fires two ticks after neuron 0, so only the second lag grows.

    >>> from brian2 import SpikeGeneratorGroup, ms
    >>> import reverie_brian as rb
    >>> with rb.Simulation("numpy", dt=1 * ms) as simulation:
    ...     cells = SpikeGeneratorGroup(2, [0, 1], [1, 11] * ms)
    ...     synapses = rb.LagSynapses(cells, tick=5 * ms, stdp_lags=3, connection_decay=0)
    ...     synapses.connect("i != j")
    >>> _ = simulation.run(15 * ms)
    >>> synapses.lag_connections[:, 1, 0]
    array([0.  , 0.01, 0.  ])
    """

    def __init__(
        self,
        source: Group,
        target: Group | None = None,
        *,
        tick: Quantity | None = None,
        on_prediction: str = "",
        namespace: dict[str, object] | None = None,
        name: str = "lagsynapses*",
        **parameters: Setting,
    ) -> None:
        target = source if target is None else target
        strangers = [given for given in parameters if given not in _PARAMETERS]
        if strangers:
            raise unknown("parameter of LagSynapses:", strangers[0], _PARAMETERS)
        model = built_in_model(KIND)
        values = resolve(model, parameters)
        name = find_name(name)
        self._populations = (check_spiking(source), check_spiking(target))
        self._dt = source.clock.dt_
        if source.clock.dt_ != target.clock.dt_:
            raise InputError("The source and the target of LagSynapses must have the same dt.")
        steps = steps_per_tick(tick, source)
        nested: list[Synapses] = []

        def activity_of(
            neurons: Group, side: str, constants: dict[str, float], events: dict[str, str]
        ) -> Activity:
            cells = Activity(
                len(neurons),
                values.stdp_lags,
                "a_0 = heard\nheard = 0",
                "heard : 1",
                steps=steps,
                events=events,
                clock=source.clock,
                name=f"{name}_{side}",
                namespace=constants,
            )
            nested.append(one_to_one(neurons, cells, "heard_post = 1", name=f"{cells.name}_feed"))
            return cells

        predicting = f"p != 0 and {last_step_of(steps)}"
        pre = activity_of(source, "pre", {"continuing": 1}, {})
        post = activity_of(target, "post", {"continuing": 1, "folding": 0}, {"predicting": predicting})
        # Equal numbers mark one and the same neuron, which the Hebbian term leaves out.
        is_one_group = whole_group(source).id == whole_group(target).id
        pre.cell = np.arange(source.start, source.stop)
        post.cell = np.arange(target.start, target.stop) if is_one_group else -1
        rates, decays = rates_and_decays(values)
        super().__init__(pre, post, model, values, rates, decays, values.hebbian_rate, steps, name)
        post.set_event_schedule("predicting", "end", STAGE)
        if on_prediction:
            out = one_to_one(
                post,
                target,
                on_prediction,
                model="prediction = p_pre : 1",
                on_event="predicting",
                namespace=namespace,
                name=f"{name}_out",
            )
            out.pre.when = "end"
            out.pre.order = STAGE + 1
            nested.append(out)
        self.contained_objects.extend([pre, post, *nested])

    @property
    def lag_weights(self) -> np.ndarray:
        """A copy of the weights, as (K, synapses)."""
        return np.array([weights * scale for weights, scale in zip(*self.stored(), strict=True)])

    @property
    def lag_connections(self) -> np.ndarray:
        """A copy of the weights, as (K, post, pre). It is 0 where there is no synapse."""
        return np.array([dense_matrix(self, weights) for weights in self.lag_weights])

    def freeze(self) -> None:
        """Stop learning and decay. Predictions go on."""
        self.set_learning(False, 1.0)

    def resume(self, lr_scale: float = 1.0) -> None:
        """Learn and decay again, after `freeze`.

        Parameters
        ----------
        lr_scale : float
            A factor on every learning rate from now on, from 0 up.
        """
        self.set_learning(True, lr_scale)

    def reset_activity(self) -> None:
        """Mark a trial boundary between two runs. No pair of spikes crosses it, and the weights stay."""
        for cells in (self.source, self.target):
            for name in ("heard", "p", *(f"a_{age}" for age in range(len(self._lags) + 1))):
                cells.variables[name].set_value(0)

    def refresh(self) -> None:
        """Check that the groups still have the same `dt`. Each run calls this by itself."""
        for neurons in self._populations:
            check_unchanged(neurons, self._dt)
