"""The multi-lag synapse on the user's own spiking populations."""

from typing import Any

import numpy as np
from brian2 import Quantity, Synapses
from brian2.core.names import find_name

from reverie_brian.errors import InputError, unknown
from reverie_brian.lags.model import KIND, PER_LAG, per_lag, resolve
from reverie_brian.lags.pathways import STAGE, Activity, LagPathways
from reverie_brian.rules.cell_models import built_in_model
from reverie_brian.synapses.groups import (
    RefreshedSynapses,
    check_spiking,
    check_unchanged,
    one_to_one,
    steps_per_tick,
)
from reverie_brian.synapses.matrices import dense_matrix

_PARAMETERS = ("stdp_lags", *PER_LAG, "hebbian_rate")


class LagSynapses(RefreshedSynapses, LagPathways):
    """Multi-lag STDP between spiking groups, on whichever device is set. Neither group is changed.

    A neuron's activation is 1 in a tick in which it spikes. `tick` is a whole number of the groups' steps.
    `connect` takes any pattern in `i` and `j`. `on_prediction`, such as ``"v += 5*mV * prediction"``, acts
    on the target at the end of each tick, so a lag of k ticks can make it fire exactly k ticks later.
    """

    def __init__(
        self,
        source: Any,
        target: Any = None,
        *,
        tick: Quantity | None = None,
        on_prediction: str = "",
        namespace: dict[str, Any] | None = None,
        name: str = "lagsynapses*",
        **parameters: Any,
    ) -> None:
        target = source if target is None else target
        for given in parameters.keys() - _PARAMETERS:
            raise unknown("parameter of LagSynapses:", given, _PARAMETERS)
        model = built_in_model(KIND)
        values, name = resolve(model, parameters), find_name(name)
        self._populations, self._dt = (check_spiking(source), check_spiking(target)), source.clock.dt_
        if source.clock.dt_ != target.clock.dt_:
            raise InputError("The source and the target of LagSynapses must have the same dt.")
        steps = steps_per_tick(tick, source)

        def activity(side: str, neurons: Any, **options: Any) -> Activity:
            cells = Activity(
                len(neurons),
                values["stdp_lags"],
                "a_0 = heard\nheard = 0",
                "heard : 1",
                steps,
                clock=source.clock,
                name=f"{name}_{side}",
                namespace={"continuing": 1, "folding": 0} if side == "post" else {"continuing": 1},
                **options,
            )
            # Equal numbers mark one and the same neuron, which the Hebbian term leaves out.
            apart = side == "post" and _parent(source).id != _parent(target).id
            cells.cell = -1 if apart else np.arange(neurons.start, neurons.stop)
            nested.append(one_to_one(neurons, cells, "heard_post = 1", name=f"{cells.name}_feed"))
            return cells

        nested: list[Synapses] = []
        pre = activity("pre", source)
        post = activity("post", target, events={"predicting": f"p != 0 and {pre._ticking}"})
        super().__init__(pre, post, model, values, *per_lag(values), values["hebbian_rate"], steps, name=name)
        post.set_event_schedule("predicting", "end", STAGE)
        if on_prediction:
            options: dict[str, Any] = {
                "on_event": "predicting",
                "namespace": namespace,
                "name": f"{name}_out",
            }
            out = one_to_one(post, target, on_prediction, model="prediction = p_pre : 1", **options)
            out.pre.when, out.pre.order = "end", STAGE + 1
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
        self.set_learning(True, lr_scale)

    def reset_activity(self) -> None:
        """Mark a trial boundary between two runs."""
        for cells in (self.source, self.target):
            for name in ("heard", "p", *(f"a_{age}" for age in range(len(self._lags) + 1))):
                cells.variables[name].set_value(0)

    def refresh(self) -> None:
        for neurons in self._populations:
            check_unchanged(neurons, self._dt)


def _parent(neurons: Any) -> Any:
    return getattr(neurons, "source", neurons)
