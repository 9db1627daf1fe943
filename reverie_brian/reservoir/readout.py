"""Readouts that learn from the neurons' eligibility traces, in generated code."""

from typing import Any

import numpy as np
from brian2 import NeuronGroup, Quantity, Synapses, ms
from brian2.core.names import find_name
from numpy.typing import ArrayLike

from reverie_brian.engine import check_seed
from reverie_brian.errors import InputError, unknown
from reverie_brian.io.arrays import checked_array
from reverie_brian.reservoir import weights
from reverie_brian.reservoir.model import KIND, resolve
from reverie_brian.rules.cell_models import CellModel, built_in_model
from reverie_brian.synapses.groups import (
    RefreshedSynapses,
    check_spiking,
    check_unchanged,
    last_step_of,
    one_to_one,
    steps_per_tick,
)

SPIKED = 10  # the order, at the end of a step, at which the tick's spikes and traces are known


def schedule(*runners: Any, after: int = SPIKED) -> None:
    """Run these at the end of each step, one after another."""
    for order, runner in enumerate(runners, after + 1):
        runner.when, runner.order, runner.user_code = "end", order, ""


class HebbianReadout(Synapses):
    """y = W S on every tick. On every `readout_period`-th, the row of each output that was positive grows."""

    def __init__(
        self,
        model: CellModel,
        cells: Any,
        values: dict[str, Any],
        steps: int = 1,
        name: str = "readout*",
        **options: Any,
    ) -> None:
        name, learns = find_name(name), values["plasticity"] != "none"
        outputs = NeuronGroup(
            values["n_out"],
            "y : 1\nreflex_eta : 1 (shared)",
            events={"learn": last_step_of(values["readout_period"] * steps) if learns else "False"},
            clock=cells.clock,
            name=f"{name}_outputs",
        )
        outputs.reflex_eta = values["reflex_eta"]
        super().__init__(
            outputs,
            cells,
            "w : 1",
            on_pre=model.code("readout_rule"),
            on_post=model.code("output"),
            on_event={"pre": "learn"},
            delay={"pre": 0 * ms, "post": 0 * ms},
            namespace=model.numbers(values),
            clock=cells.clock,
            name=name,
            **options,
        )
        self.variables.add_reference("reflex_eta", outputs)
        clear = outputs.run_regularly(f"y *= 1 - int({last_step_of(steps)})")
        schedule(outputs.thresholder["learn"], self.pre, clear, self.post)
        self.contained_objects.append(outputs)


class DeltaReadout(Synapses):
    """y = offset + W (trace − average), moved towards `wanted` wherever `teaching` is 1."""

    def __init__(self, model: CellModel, cells: Any, values: dict[str, Any]) -> None:
        numbers = model.numbers(values)
        names = ("y", "offset", "power", "correction", "wanted")
        shared = "teaching : 1 (shared)\nlessons : 1 (shared)\nforget : 1 (shared)"
        events = {"read": "True", "learn": "teaching > 0"}
        equations = "\n".join(f"{name} : 1" for name in names)
        outputs = NeuronGroup(values["n_out"], f"{equations}\n{shared}", events=events, namespace=numbers)
        super().__init__(
            outputs,
            cells,
            "w : 1",
            on_pre={"read": model.code("delta_output"), "learn": model.code("delta_rule")},
            on_event={name: name for name in events},
            delay=dict.fromkeys(events, 0 * ms),
            namespace=numbers,
        )
        cells.variables.add_reference("forget", outputs)
        schedule(
            outputs.run_regularly(
                "lessons += teaching\nforget = teaching / clip(lessons, 1, 1000)\ny = offset\npower = 0"
            ),
            *outputs.thresholder.values(),
            self.read,
            outputs.run_regularly(model.code("delta_error")),
            self.learn,
            cells.run_regularly(model.code("delta_centring")),
        )
        self.contained_objects.append(outputs)


class TraceReadout(RefreshedSynapses, HebbianReadout):
    """The reservoir's Hebbian readout on the user's own spiking group, on whichever device is set.

    S is 1 for a neuron that spikes in a tick. Ticks count from 1 at t = 0, and `output` is the last whole
    tick's. To record it, monitor `y` of `outputs`. The parameters are `tau_trace`, `reflex_eta` and `w_max`.
    """

    def __init__(
        self,
        source: Any,
        n_out: int = 16,
        *,
        tick: Quantity = 1 * ms,
        w_out: ArrayLike | None = None,
        seed: int = 0,
        name: str = "tracereadout*",
        **parameters: Any,
    ) -> None:
        for given in parameters.keys() - (allowed := ("tau_trace", "reflex_eta", "w_max")):
            raise unknown("parameter of TraceReadout:", given, allowed)
        model = built_in_model(KIND)
        values, name = resolve(model, None, {"n_out": n_out, **parameters}), find_name(name)
        steps, shape = steps_per_tick(tick, check_spiking(source)), (values["n_out"], len(source))
        w_out = weights.random_matrix("w_out", shape, check_seed(seed)) if w_out is None else w_out
        w_out = checked_array("w_out", w_out, shape)
        tau_in_ticks = values["tau_trace"] / (steps * source.clock.dt_ * 1e3)
        if tau_in_ticks < 1:
            raise InputError("tau_trace cannot be shorter than a tick.")
        cells = NeuronGroup(
            len(source),
            "heard : 1\ns : 1\ntrace : 1",
            threshold=f"s > 0 and {last_step_of(steps)}",
            reset="",
            events={"tick": last_step_of(steps)},
            namespace={"tau_trace": tau_in_ticks},
            clock=source.clock,
            name=f"{name}_traces",
        )
        cells.run_on_event("tick", f"s = heard\nheard = 0\n{model.code('trace')}")
        schedule(cells.thresholder["tick"], cells.resetter["tick"], cells.thresholder["spike"], after=0)
        self._population, self._dt = source, source.clock.dt_
        feed = one_to_one(source, cells, "heard_post = 1", name=f"{name}_feed")
        super().__init__(model, cells, values, steps, name)
        self.connect(namespace={})
        self.w = w_out.ravel()
        self.contained_objects.extend([cells, feed])

    @property
    def outputs(self) -> NeuronGroup:
        return self.source

    @property
    def output(self) -> np.ndarray:
        return np.array(self.source.variables["y"].get_value())

    @property
    def trace(self) -> np.ndarray:
        return np.array(self.target.variables["trace"].get_value())

    @property
    def w_out(self) -> np.ndarray:
        """A copy of the weights, as (n_out, neurons)."""
        return np.array(self.variables["w"].get_value()).reshape(len(self.source), -1)

    def refresh(self) -> None:
        check_unchanged(self._population, self._dt)
