"""Readouts that learn from the neurons' eligibility traces, in generated code."""

import numpy as np
from brian2 import BrianObject, Group, NeuronGroup, Quantity, Synapses, ms
from brian2.core.names import find_name
from numpy.typing import ArrayLike

from reverie_brian.engine import check_seed
from reverie_brian.engine.simulated_model import Setting
from reverie_brian.errors import InputError, unknown
from reverie_brian.io.arrays import checked_array
from reverie_brian.reservoir import weights
from reverie_brian.reservoir.model import KIND, ReservoirValues, resolve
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
_PARAMETERS = ("tau_trace", "reflex_eta", "w_max")  # of a TraceReadout


def schedule(*runners: BrianObject, after: int = SPIKED) -> None:
    """Run these at the end of each step, one after another."""
    for order, runner in enumerate(runners, after + 1):
        runner.when = "end"
        runner.order = order
        runner.user_code = ""  # the statements are ours, so Brian2 need not warn about their names


class HebbianReadout(Synapses):
    """y = W S on every tick. On every `readout_period`-th, the row of each output that was positive grows."""

    def __init__(
        self,
        model: CellModel,
        cells: NeuronGroup,
        values: ReservoirValues,
        steps: int = 1,
        name: str = "readout*",
    ) -> None:
        name = find_name(name)
        learns = values.plasticity != "none"
        outputs = NeuronGroup(
            values.n_out,
            "y : 1\nreflex_eta : 1 (shared)",
            events={"learn": last_step_of(values.readout_period * steps) if learns else "False"},
            clock=cells.clock,
            name=f"{name}_outputs",
        )
        outputs.reflex_eta = values.reflex_eta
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
        )
        self.variables.add_reference("reflex_eta", outputs)
        clear = outputs.run_regularly(f"y *= 1 - int({last_step_of(steps)})")
        schedule(outputs.thresholder["learn"], self.pre, clear, self.post)
        self.contained_objects.append(outputs)


class DeltaReadout(Synapses):
    """y = offset + W (trace − average), moved towards `wanted` wherever `teaching` is 1."""

    def __init__(self, model: CellModel, cells: NeuronGroup, values: ReservoirValues) -> None:
        numbers = model.numbers(values)
        names = ("y", "offset", "power", "correction", "wanted")
        shared = "teaching : 1 (shared)\nlessons : 1 (shared)\nforget : 1 (shared)"
        events = {"read": "True", "learn": "teaching > 0"}
        equations = "\n".join(f"{name} : 1" for name in names)
        outputs = NeuronGroup(values.n_out, f"{equations}\n{shared}", events=events, namespace=numbers)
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

    On each tick, where S is 1 for a neuron that spiked in it::

        trace ← trace (1 − tick / tau_trace) + S
        on every tenth tick:  W_out ← clip(W_out + reflex_eta (y > 0) traceᵀ, ±w_max)
        y = W_out S

    Ticks count from 1 at t = 0. The readout connects itself, and does not change the group.

    Parameters
    ----------
    source : Group
        The neurons to read: any Brian2 group or subgroup that spikes.
    n_out : int
        The number of outputs.
    tick : Quantity
        The time between two outputs, which must be a whole number of the group's steps.
    w_out : array_like, optional
        The first weights, as (n_out, neurons). By default they are normal, with a variance of 2 / neurons.
    seed : int
        It fixes those random weights.
    name : str
        The Brian2 object's name.
    **parameters
        Any of `tau_trace` (a time, or a number of ms, and no shorter than a tick), `reflex_eta` (the learning
        rate) and `w_max` (the bound on a weight's size), as in `Reservoir`.

    Examples
    --------
    Neuron 1 spikes in the last tick, so the output is its weight.

    >>> from brian2 import SpikeGeneratorGroup, ms
    >>> import reverie_brian as rb
    >>> with rb.Simulation("numpy") as simulation:
    ...     cells = SpikeGeneratorGroup(2, [0, 1], [1, 2] * ms)
    ...     readout = rb.TraceReadout(cells, n_out=1, w_out=[[0.5, 0.25]])
    >>> _ = simulation.run(3 * ms)
    >>> readout.output, readout.trace
    (array([0.25]), array([0.95, 1.  ]))
    """

    def __init__(
        self,
        source: Group,
        n_out: int = 16,
        *,
        tick: Quantity = 1 * ms,
        w_out: ArrayLike | None = None,
        seed: int = 0,
        name: str = "tracereadout*",
        **parameters: Setting,
    ) -> None:
        strangers = [given for given in parameters if given not in _PARAMETERS]
        if strangers:
            raise unknown("parameter of TraceReadout:", strangers[0], _PARAMETERS)
        model = built_in_model(KIND)
        values = resolve(model, None, {"n_out": n_out, **parameters})
        name = find_name(name)
        steps = steps_per_tick(tick, check_spiking(source))
        shape = (values.n_out, len(source))
        w_out = weights.random_matrix("w_out", shape, check_seed(seed)) if w_out is None else w_out
        w_out = checked_array("w_out", w_out, shape)
        tau_in_ticks = values.tau_trace / (steps * source.clock.dt_ * 1e3)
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
        self._population = source
        self._dt = source.clock.dt_
        feed = one_to_one(source, cells, "heard_post = 1", name=f"{name}_feed")
        super().__init__(model, cells, values, steps, name)
        self.connect(namespace={})
        self.w = w_out.ravel()
        self.contained_objects.extend([cells, feed])

    @property
    def outputs(self) -> NeuronGroup:
        """The Brian2 group that holds the outputs. To record them, monitor its variable `y`."""
        return self.source

    @property
    def output(self) -> np.ndarray:
        """A copy of the last whole tick's outputs."""
        return np.array(self.source.variables["y"].get_value())

    @property
    def trace(self) -> np.ndarray:
        """A copy of each neuron's eligibility trace."""
        return np.array(self.target.variables["trace"].get_value())

    @property
    def w_out(self) -> np.ndarray:
        """A copy of the weights, as (n_out, neurons)."""
        return np.array(self.variables["w"].get_value()).reshape(len(self.source), -1)

    def refresh(self) -> None:
        """Check that the group still has the same `dt`. Each run calls this by itself."""
        check_unchanged(self._population, self._dt)
