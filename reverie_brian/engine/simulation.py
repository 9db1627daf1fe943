"""A Brian2 network on a target, with its state kept in memory between runs."""

import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from itertools import groupby
from typing import Any, Self

import numpy as np
from brian2 import BrianObject, BrianObjectException, Network, Quantity, ms, second
from brian2.groups.group import CodeRunner
from brian2.units.fundamentalunits import have_same_dimensions
from numpy.typing import ArrayLike, DTypeLike

from reverie_brian.engine.choice import choose_target
from reverie_brian.engine.codegen import steps_between
from reverie_brian.engine.device import STEP_TEMPLATES, PrivateDevice
from reverie_brian.engine.draws import check_seed
from reverie_brian.engine.engines import CppEngine, Engine, NumpyEngine, Transfer
from reverie_brian.engine.machine import require_memory
from reverie_brian.engine.sources import check_given_spikes
from reverie_brian.errors import InputError

Probe = tuple[Any, str]  # a group, and the name of one of its variables


class Simulation:
    """Runs Brian2 objects on `numpy`, `cpp` or `cuda`, apart from the user's device, clock and preferences.

    Make and change the objects inside `with simulation:`, then run them::

        with Simulation("cpp", seed=1) as simulation:
            cells = simulation.add(NeuronGroup(10, "dv/dt = (drive - v) / (10*ms) : 1 \\n drive : 1"))
        (v,) = simulation.run(100, feed={(cells, "drive"): np.ones((100, 10))}, record=[(cells, "v")])

    `rand()`, `randn()` and `xi` give the same numbers on every target. Constants come from each
    object's own `namespace`. Feeds and records take the place of `TimedArray` and monitors.
    """

    def __init__(
        self,
        target: str | None = None,
        *,
        dt: Quantity = 0.1 * ms,
        seed: int = 0,
        dtype: DTypeLike = np.float64,
    ) -> None:
        if not (have_same_dimensions(dt, second) and 0 < float(dt) < math.inf):
            raise InputError(f"dt must be a positive time, such as 0.1*ms, but is {dt!r}.")
        self.target = choose_target(target)
        self._device = PrivateDevice(float(dt), check_seed(seed), dtype)
        self._network = Network()
        self._added: list[BrianObject] = []
        self._step = np.zeros(1, np.int64)
        self._entered: list[AbstractContextManager[None]] = []
        self._engine: Engine
        self._finishers: list[Callable[[], None]] = []

    def __enter__(self) -> Self:
        self._entered.append(self._device.active())
        self._entered[-1].__enter__()
        self._set_clocks()
        return self

    def __exit__(self, *error: Any) -> None:
        self._device.changed = True
        self._entered.pop().__exit__(*error)

    def add(self, brian_object: Any) -> Any:
        """Include an object made inside `with simulation:`, and return it."""
        if brian_object.clock.variables["t"].device is not self._device:
            raise InputError(f"{brian_object.name!r} was not made inside `with simulation:`.")
        self._network.add(brian_object)
        self._added.append(brian_object)
        self._device.changed = True
        return brian_object

    @property
    def step(self) -> int:
        """The number of the next step, which runs at time step × dt."""
        return int(self._step[0])

    @step.setter
    def step(self, number: int) -> None:
        self._step[0] = number

    def array(self, group: Any, name: str) -> np.ndarray:
        """A variable's own array, without units, to read or write until the next run."""
        return np.asarray(group.variables[name].get_value())

    def run(
        self,
        length: int | Quantity,
        *,
        feed: Mapping[Probe, ArrayLike] | None = None,
        record: Sequence[Probe] = (),
        into: Mapping[Probe, np.ndarray] | None = None,
        every: int = 1,
    ) -> list[np.ndarray]:
        """Run for a time or a number of steps, and return a table for each recorded variable.

        Tables have a row for each stretch of `every` steps and a column for each element, in SI units.
        A row of a feed is written as its stretch begins, and a row of a record is read as it ends.
        `into` records into the caller's own tables, which keep their rows even if the run is interrupted.
        """
        steps = self._count_steps(length)
        if every < 1 or steps % every:
            raise InputError(f"A run of {steps} steps cannot be cut into stretches of {every}.")
        rows = steps // every
        feeds = [self._transfer(probe, values, rows) for probe, values in (feed or {}).items()]
        filled = [self._transfer(probe, table, rows) for probe, table in (into or {}).items()]
        if any(table is not given for (table, _), given in zip(filled, (into or {}).values(), strict=True)):
            raise InputError("A table to record into must be a contiguous array of its variable's type.")
        recorded = [self._variable(group, name) for group, name in record]
        require_memory(sum(rows * v.size * np.dtype(v.dtype).itemsize for v in recorded), "The record")
        records = [(np.empty((rows, v.size), v.dtype), v) for v in recorded]
        self.prepare()
        self._engine.run(steps, every, feeds, records + filled)
        for finish in self._finishers:
            self._set_clocks()
            if self._device.mirror is not None:
                self._device.mirror.lend_all()
            finish()
        return [table for table, _ in records]

    def prepare(self) -> None:
        """Generate and compile the code, if anything has changed. `run` does this by itself."""
        if not self._device.changed:
            return
        device, objects = self._device, list(_with_contents(self._added))
        device.release()
        for brian_object in objects:
            self._check_supported(brian_object)
        engine = self._engine_class()
        with device.active():
            self._set_clocks()
            device.ranks = {brian_object.name: rank for rank, brian_object in enumerate(objects)}
            device.draw_sites.clear()
            device.analyses.clear()
            device.step_code = engine.code_object
            try:
                self._network._clocks = {brian_object.clock for brian_object in objects}
                self._network.before_run({})
            except BrianObjectException as error:
                if isinstance(error.__cause__, InputError):
                    raise error.__cause__ from None
                raise
            finally:
                device.step_code = None
            self._engine = engine(device, self._in_order(), self._step)
        self._finishers = [o.after_run for o in objects if getattr(o, "needs_after_run", False)]
        device.changed = False

    def in_transit(self, pathway: Any) -> np.ndarray:
        """A pathway's spikes of the steps that its longest delay spans, as (steps, sources), oldest first."""
        slots = self._recent(pathway)
        spikes = np.zeros((len(slots), len(pathway.source)), bool)
        for row, slot in zip(spikes, slots, strict=True):
            row[slot[: slot[-1]] - pathway.source.start] = True
        return spikes

    def set_in_transit(self, pathway: Any, spikes: ArrayLike) -> None:
        """The reverse of `in_transit`. False clears the pathway."""
        slots = self._recent(pathway)
        for row, slot in zip(np.broadcast_to(spikes, (len(slots), len(pathway.source))), slots, strict=True):
            sources = np.flatnonzero(row) + pathway.source.start
            slot[: len(sources)], slot[-1] = sources, len(sources)

    def _recent(self, pathway: Any) -> list[np.ndarray]:
        self.prepare()
        if self._device.mirror is not None:
            self._device.mirror.lend(pathway.queue.ring)
        return list(pathway.queue.recent(self.step))

    def _in_order(self) -> list[BrianObject]:
        """Brian2's schedule, with ties in the order of `add`: names depend on what else is alive."""
        added = {part.id: k for k, whole in enumerate(self._added) for part in _with_contents([whole])}
        slots = groupby(self._network.sorted_objects, lambda part: (part.when, part.order))
        return [part for _, tied in slots for part in sorted(tied, key=lambda p: added[p.id]) if part.active]

    def _engine_class(self) -> type[Engine]:
        if self.target == "cuda":
            from reverie_brian.engine.cuda import CudaEngine  # loads brian2cuda

            return CudaEngine
        return CppEngine if self.target == "cpp" else NumpyEngine

    def _count_steps(self, length: int | Quantity) -> int:
        if isinstance(length, Quantity):
            if not have_same_dimensions(length, second):
                raise InputError(f"A run's length is a time or a number of steps, but is {length!r}.")
            length = math.ceil(float(length) / self._device.defaultclock.dt_ - 1e-4)
        if length < 0:
            raise InputError("A run cannot have a negative length.")
        return operator.index(length)

    def _transfer(self, probe: Probe, values: ArrayLike, rows: int) -> Transfer:
        variable = self._variable(*probe)
        table = np.ascontiguousarray(values, variable.dtype)
        if table.shape != (rows, variable.size):
            raise InputError(
                f"The table for {probe[1]!r} has shape {table.shape}, not {(rows, variable.size)}."
            )
        return table, variable

    def _variable(self, group: Any, name: str) -> Any:
        variable = group.variables.get(name)
        own = variable in self._device.arrays if variable is not None else False
        if not own or (variable.owner is not group and variable.owner.id != group.id):
            raise InputError(f"{name!r} is not a stored variable of {group.name!r} in this simulation.")
        return variable

    def _set_clocks(self) -> None:
        for clock in {self._device.defaultclock, *(o.clock for o in _with_contents(self._added))}:
            own_step = -(-self.step // max(1, steps_between(clock, self._device)))
            clock.variables["timestep"].set_value(own_step)
            clock.variables["t"].set_value(own_step * clock.dt_)

    def _check_supported(self, brian_object: BrianObject) -> None:
        check_given_spikes(brian_object)
        ratio = brian_object.clock.dt_ / self._device.defaultclock.dt_
        if ratio < 0.5 or not math.isclose(ratio, round(ratio)):
            raise InputError(
                f"The dt of {brian_object.name!r} must be a whole number of the simulation's steps."
            )
        if isinstance(brian_object, CodeRunner):
            brian_object.codeobj_class = None  # the target decides
            if brian_object.template in STEP_TEMPLATES:
                return
        elif type(brian_object).run is BrianObject.run:
            return
        raise InputError(
            f"A Simulation cannot run {brian_object.name!r}. Use run(record=...) in place of a monitor, "
            "and run_regularly in place of a network operation."
        )


def _with_contents(objects: Sequence[BrianObject]) -> Iterator[BrianObject]:
    for brian_object in objects:
        yield brian_object
        yield from _with_contents(brian_object.contained_objects)
