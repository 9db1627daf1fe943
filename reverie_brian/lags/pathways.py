"""The lag matrices as one `Synapses` object, with a weight for each lag and a pathway for each delay."""

from typing import Any

import numpy as np
from brian2 import NeuronGroup, Synapses

from reverie_brian.errors import InputError
from reverie_brian.lags.model import decay_statements, for_lags, statements
from reverie_brian.rules import checked_number
from reverie_brian.rules.cell_models import CellModel
from reverie_brian.rules.statements import evaluate
from reverie_brian.synapses.groups import last_step_of

# A scale below this is folded into the weights. As a power of two it rounds nothing.
_SMALL = 2.0**-40
_ACTIVE, _FOLD = "active", "fold"
# Everything runs at the end of a step, after resets. These orders set the stages of a tick.
STAGE = 1000


class Activity(NeuronGroup):
    """Cells with K ticks of history and a prediction `p`. They emit an event whenever a_0 is not 0.

    `update` sets a_0. A tick is the last of every `steps` steps.
    """

    def __init__(
        self, n: int, n_lags: int, update: str, equations: str, steps: int = 1, stage: int = 0, **options: Any
    ):
        ticking = last_step_of(steps)
        history = for_lags("a_k : 1", range(n_lags + 1))
        events = {_ACTIVE: f"a_0 != 0 and {ticking}", _FOLD: "folding > 0", **options.pop("events", {})}
        if steps > 1:
            events["tick"] = ticking
        super().__init__(
            n, f"{history}\np : 1\ncell : 1\n{equations}", events=events, dtype=np.float64, **options
        )
        # `continuing` is 0 on the first tick of a trial, and otherwise 1.
        tick = f"{for_lags('a_k = continuing * a_j', range(n_lags, 0, -1))}\n{update}\np = 0"
        if steps > 1:
            self.run_on_event("tick", tick, when="end", order=stage * STAGE + 1)
        else:
            self.run_regularly(tick, when="end", order=stage * STAGE + 1, name=f"{self.name}_tick")
        for event in events:
            self.set_event_schedule(event, "end", stage * STAGE + (0 if event == "tick" else 2))
        self._ticking = ticking


class Ledger(NeuronGroup):
    """One neuron that keeps the numbers shared by all synapses: rates, decays and the scale of each lag."""

    def __init__(
        self, model: CellModel, rates: np.ndarray, decays: np.ndarray, ticking: str, **options: Any
    ) -> None:
        lags = range(1, len(rates) + 1)
        names = for_lags("scale_k\nstep_k\nrate_k\ndecay_k\nfold_k", lags).split()
        names += ["enabled", "learning", "lr_scale", "hebbian_rate", "folding"]
        super().__init__(1, "\n".join(f"{name} : 1 (shared)" for name in names), dtype=np.float64, **options)
        fold = (
            f"fold_k = int(scale_k >= {_SMALL!r}) + int(scale_k < {_SMALL!r}) * {_SMALL!r}\nscale_k /= fold_k"
        )
        code = [
            f"learning = enabled * int({ticking})",
            for_lags(fold, lags),
            "folding = " + " + ".join(f"int(fold_{k} < 1)" for k in lags),
            decay_statements(model, lags),
        ]
        self.run_regularly("\n".join(code), when="end", order=0, name=f"{self.name}_tick")
        self._shared = names
        starts = {"enabled": 1.0, "lr_scale": 1.0}
        for k, rate, decay in zip(lags, rates, decays, strict=True):
            # A scale of exactly 0 could not be divided by.
            starts |= {f"scale_{k}": 1.0, f"rate_{k}": rate, f"decay_{k}": min(decay, 1 - _SMALL)}
            factor = options["namespace"] | {"w_k": 1.0, "decay_k": starts[f"decay_{k}"]}
            evaluate(model.code("decay"), factor)
            if not factor["w_k"] >= _SMALL / 2:
                raise InputError(
                    f"The block decay must leave some of each weight, but its factor is {factor['w_k']:g}."
                )
        for name, value in starts.items():
            self.variables[name].set_value(value)


class LagPathways(Synapses):
    """Every pathway is on the presynaptic side, where a cell's synapses are neighbours in memory.

    Their order lets each matrix take both its changes of a tick before it predicts the next.
    """

    def __init__(
        self,
        source: Activity,
        target: Activity,
        model: CellModel,
        values: dict[str, Any],
        rates: np.ndarray,
        decays: np.ndarray,
        hebbian_rate: float | None,  # None leaves out depression and association
        steps: int = 1,
        **options: Any,
    ) -> None:
        self._lags = lags = range(1, len(rates) + 1)
        pathways = {_FOLD: (0, for_lags("w_k *= fold_k", lags))}
        from_errors, numbers = values["learning_rule"] == "error", model.numbers(values)
        if hebbian_rate is not None and not from_errors:
            pathways["now"] = (
                0,
                f"{statements(model, 'depression', lags)}\n{statements(model, 'association')}",
            )
        for delay in range(len(lags), -1, -1):
            learning = statements(
                model, "error_rule" if from_errors else "potentiation", [delay] if delay else []
            )
            prediction = statements(model, "prediction", [delay + 1] if delay < len(lags) else [])
            pathways[f"after_{delay}"] = (delay, f"{learning}\n{prediction}")
        super().__init__(
            source,
            target,
            for_lags("w_k : 1", lags),
            on_pre={name: code for name, (_, code) in pathways.items()},
            on_event={name: _FOLD if name == _FOLD else _ACTIVE for name in pathways},
            delay={name: delay * steps * source.clock.dt for name, (delay, _) in pathways.items()},
            clock=source.clock,
            namespace=numbers,
            **options,
        )
        self._ledger = Ledger(
            model,
            rates,
            decays,
            source._ticking,
            clock=source.clock,
            namespace=numbers,
            name=f"{self.name}_ledger",
        )
        self._ledger.variables["hebbian_rate"].set_value(hebbian_rate or 0.0)
        self.variables.add_references(self._ledger, self._ledger._shared)
        source.variables.add_reference("folding", self._ledger)
        self.contained_objects.append(self._ledger)
        first = source.thresholder[_ACTIVE].order + 1
        for order, name in enumerate(pathways, first):
            pathway = getattr(self, name)
            pathway.when, pathway.order, pathway.user_code = "end", order, ""

    def set_learning(self, enabled: bool, lr_scale: float) -> None:
        self._ledger.variables["lr_scale"].set_value(checked_number("lr_scale", lr_scale, low=0))
        self._ledger.variables["enabled"].set_value(float(enabled))

    def stored(self) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """Each lag's stored weights and its scale, as the arrays themselves."""
        weights, scales = (
            [self.variables[f"{n}_{k}"].get_value() for k in self._lags] for n in ("w", "scale")
        )
        return weights, scales
