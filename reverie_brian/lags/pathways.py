"""The lag matrices as one `Synapses` object, with a weight for each lag and a pathway for each delay."""

from typing import NamedTuple

import numpy as np
from brian2 import Clock, NeuronGroup, Synapses

from reverie_brian.errors import InputError
from reverie_brian.lags.model import LagValues, decay_statements, for_lags, statements
from reverie_brian.rules import checked_number
from reverie_brian.rules.cell_models import CellModel
from reverie_brian.rules.statements import evaluate
from reverie_brian.synapses.groups import last_step_of

# A scale below this is folded into the weights. As a power of two it rounds nothing.
_SMALL = 2.0**-40
_ACTIVE = "active"  # the event of a cell whose activation is not 0
_FOLD = "fold"  # the event of every cell, on a tick when a scale is folded
# Everything runs at the end of a step, after resets. These orders set the stages of a tick.
STAGE = 1000


class Activity(NeuronGroup):
    """Cells with K ticks of history and a prediction `p`. They emit an event whenever a_0 is not 0.

    `update` sets a_0. A tick is the last of every `steps` steps. `events` are further ones, by name.
    """

    def __init__(
        self,
        n: int,
        n_lags: int,
        update: str,
        equations: str,
        *,
        namespace: dict[str, float],
        steps: int = 1,
        stage: int = 0,
        events: dict[str, str] | None = None,
        clock: Clock | None = None,
        name: str = "neurongroup*",
    ) -> None:
        is_tick = last_step_of(steps)
        history = for_lags("a_k : 1", range(n_lags + 1))
        events = {_ACTIVE: f"a_0 != 0 and {is_tick}", _FOLD: "folding > 0", **(events or {})}
        if steps > 1:
            events["tick"] = is_tick
        super().__init__(
            n,
            f"{history}\np : 1\ncell : 1\n{equations}",
            events=events,
            dtype=np.float64,
            namespace=namespace,
            clock=clock,
            name=name,
        )
        # `continuing` is 0 on the first tick of a trial, and otherwise 1.
        ageing = for_lags("a_k = continuing * a_j", range(n_lags, 0, -1))
        tick = f"{ageing}\n{update}\np = 0"
        # The tick's own event comes first, then the update, and then the events that depend on it.
        first = stage * STAGE
        if steps > 1:
            self.run_on_event("tick", tick, when="end", order=first + 1)
        else:
            self.run_regularly(tick, when="end", order=first + 1, name=f"{self.name}_tick")
        for event in events:
            self.set_event_schedule(event, "end", first if event == "tick" else first + 2)


class SharedNumbers(NeuronGroup):
    """One neuron that keeps the numbers shared by all synapses: rates, decays and the scale of each lag."""

    def __init__(
        self,
        model: CellModel,
        rates: np.ndarray,
        decays: np.ndarray,
        steps: int,
        *,
        namespace: dict[str, float],
        clock: Clock,
        name: str,
    ) -> None:
        lags = range(1, len(rates) + 1)
        equations = "\n".join(f"{variable} : 1 (shared)" for variable in _shared_names(lags))
        super().__init__(1, equations, dtype=np.float64, namespace=namespace, clock=clock, name=name)
        # fold_k is the factor that passes from a scale to its weights, which is 1 until the scale is small.
        fold = f"fold_k = int(scale_k >= {_SMALL!r}) + int(scale_k < {_SMALL!r}) * {_SMALL!r}"
        code = [
            f"learning = enabled * int({last_step_of(steps)})",
            for_lags(f"{fold}\nscale_k /= fold_k", lags),
            "folding = " + " + ".join(f"int(fold_{k} < 1)" for k in lags),
            decay_statements(model, lags),
        ]
        self.run_regularly("\n".join(code), when="end", order=0, name=f"{self.name}_tick")
        initial = {"enabled": 1.0, "lr_scale": 1.0}
        for k, rate, given_decay in zip(lags, rates, decays, strict=True):
            decay = min(given_decay, 1 - _SMALL)  # a scale of exactly 0 could not be divided by
            _check_decay(model, namespace, decay)
            initial |= {f"scale_{k}": 1.0, f"rate_{k}": rate, f"decay_{k}": decay}
        for variable, value in initial.items():
            self.variables[variable].set_value(value)


def _shared_names(lags: range) -> list[str]:
    for_each_lag = [f"{name}_{k}" for k in lags for name in ("scale", "step", "rate", "decay", "fold")]
    return [*for_each_lag, "enabled", "learning", "lr_scale", "hebbian_rate", "folding"]


def _check_decay(model: CellModel, numbers: dict[str, float], decay: float) -> None:
    variables = numbers | {"w_k": 1.0, "decay_k": decay}
    evaluate(model.code("decay"), variables)
    factor = variables["w_k"]
    if np.isnan(factor) or factor < _SMALL / 2:
        raise InputError(f"The block decay must leave some of each weight, but its factor is {factor:g}.")


class LagPathways(Synapses):
    """Every pathway is on the presynaptic side, where a cell's synapses are neighbours in memory.

    Their order lets each matrix take both its changes of a tick before it predicts the next.
    """

    def __init__(
        self,
        source: Activity,
        target: Activity,
        model: CellModel,
        values: LagValues,
        rates: np.ndarray,
        decays: np.ndarray,
        hebbian_rate: float | None,  # None leaves out depression and association
        steps: int = 1,
        name: str = "synapses*",
    ) -> None:
        self._lags = range(1, len(rates) + 1)
        numbers = model.numbers(values)
        pathways = _pathways(model, self._lags, values.learning_rule, both_orders=hebbian_rate is not None)
        super().__init__(
            source,
            target,
            for_lags("w_k : 1", self._lags),
            on_pre={pathway.name: pathway.code for pathway in pathways},
            on_event={pathway.name: pathway.event for pathway in pathways},
            delay={pathway.name: pathway.delay * steps * source.clock.dt for pathway in pathways},
            clock=source.clock,
            namespace=numbers,
            name=name,
        )
        self._shared = SharedNumbers(
            model, rates, decays, steps, clock=source.clock, namespace=numbers, name=f"{self.name}_shared"
        )
        self._shared.variables["hebbian_rate"].set_value(hebbian_rate or 0.0)
        self.variables.add_references(self._shared, _shared_names(self._lags))
        source.variables.add_reference("folding", self._shared)
        self.contained_objects.append(self._shared)
        first = source.thresholder[_ACTIVE].order + 1
        for order, pathway in enumerate(pathways, first):
            runner = getattr(self, pathway.name)
            runner.when = "end"
            runner.order = order
            runner.user_code = ""  # the statements are ours, so Brian2 need not warn about their names

    def set_learning(self, enabled: bool, lr_scale: float) -> None:
        """Turn learning and decay on or off for the runs that follow.

        Parameters
        ----------
        enabled : bool
            Whether the weights may change.
        lr_scale : float
            A factor on every learning rate, from 0 up. It does not scale the decay.
        """
        self._shared.variables["lr_scale"].set_value(checked_number("lr_scale", lr_scale, low=0))
        self._shared.variables["enabled"].set_value(float(enabled))

    def stored(self) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """The arrays in which the weights are kept, not copies. A weight is its stored value times its scale.

        Returns
        -------
        weights : list of ndarray
            For each lag, a stored value for each synapse.
        scales : list of ndarray
            For each lag, an array of one number.
        """
        weights = [self.variables[f"w_{k}"].get_value() for k in self._lags]
        scales = [self.variables[f"scale_{k}"].get_value() for k in self._lags]
        return weights, scales


class _Pathway(NamedTuple):
    name: str
    event: str
    delay: int  # ticks
    code: str


def _pathways(model: CellModel, lags: range, rule: str, both_orders: bool) -> list[_Pathway]:
    """In their running order. A cell's activity of k ticks ago teaches lag k, and drives lag k + 1."""
    pathways = [_Pathway(_FOLD, _FOLD, 0, for_lags("w_k *= fold_k", lags))]
    if both_orders and rule != "error":
        code = f"{statements(model, 'depression', lags)}\n{statements(model, 'association')}"
        pathways.append(_Pathway("now", _ACTIVE, 0, code))
    block = "error_rule" if rule == "error" else "potentiation"
    for delay in range(len(lags), -1, -1):
        learning = statements(model, block, [delay]) if delay in lags else ""
        prediction = statements(model, "prediction", [delay + 1]) if delay + 1 in lags else ""
        pathways.append(_Pathway(f"after_{delay}", _ACTIVE, delay, f"{learning}\n{prediction}"))
    return pathways
