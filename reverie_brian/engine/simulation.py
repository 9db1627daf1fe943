"""A Brian2 network on a device of its own, with feeds and records."""

import math
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Self

import numpy as np
from brian2 import (
    BrianObject,
    BrianObjectException,
    Group,
    Network,
    Quantity,
    SpikeGeneratorGroup,
    Synapses,
    get_dimensions,
    have_same_dimensions,
    ms,
    second,
)
from brian2.core.namespace import get_local_namespace
from brian2.core.variables import ArrayVariable
from brian2.synapses.synapses import SynapticPathway
from brian2.units.fundamentalunits import fail_for_dimension_mismatch
from numpy.typing import ArrayLike, DTypeLike

from reverie_brian.engine import internals
from reverie_brian.engine.codegen.draws import check_seed
from reverie_brian.engine.codegen.streams import new_seed
from reverie_brian.engine.host.choice import choose_target
from reverie_brian.engine.host.machine import require_memory
from reverie_brian.engine.private_device import PrivateDevice
from reverie_brian.engine.sources import check_given_spikes
from reverie_brian.engine.stepping.clocks import first_step_from
from reverie_brian.engine.stepping.loop import Transfer, Work
from reverie_brian.engine.stepping.plan import Plan
from reverie_brian.engine.stepping.planning import plan_for
from reverie_brian.engine.stepping.preparation import Namespace
from reverie_brian.engine.stepping.running import Progress, Report, after_run, empty_profile, run_plan
from reverie_brian.errors import InputError, unknown

Probe = tuple[Group, str]  # a group, and the name of one of its variables


class Simulation:
    """Runs Brian2 objects apart from your script's device, clock and preferences.

    Every object that is made inside `with simulation:` belongs to it. A run can feed a table into a
    variable and record a variable into a table, with no monitor.

    Parameters
    ----------
    target : {"numpy", "cpp", "cuda"}, optional
        The kind of code to run. The default is "cpp" where there is a usable compiler.
    dt : Quantity
        The time step.
    seed : int, optional
        It gives the same random numbers on every target. By default it is drawn from NumPy's generator,
        which Brian2's `seed()` governs.
    dtype : numpy.float64 or numpy.float32
        The precision of the objects' variables.

    Attributes
    ----------
    target : str
        The target in use.
    network : brian2.Network
        The network that holds the objects.

    Examples
    --------
    >>> from brian2 import NeuronGroup, ms
    >>> import reverie_brian as rb
    >>> with rb.Simulation("numpy", dt=1 * ms) as simulation:
    ...     cell = NeuronGroup(1, "dv/dt = (drive - v) / ms : 1 \\n drive : 1", method="exact")
    >>> (v,) = simulation.run(3, feed={(cell, "drive"): [[1], [1], [0]]}, record=[(cell, "v")])
    >>> v.round(2).ravel().tolist()
    [0.63, 0.86, 0.32]
    """

    def __init__(
        self,
        target: str | None = None,
        *,
        dt: Quantity = 0.1 * ms,
        seed: int | None = None,
        dtype: DTypeLike = np.float64,
    ) -> None:
        if not (have_same_dimensions(dt, second) and 0 < float(dt) < math.inf):
            raise InputError(f"dt must be a positive time, such as 0.1*ms, but is {dt!r}.")
        self.target, self.network = choose_target(target), Network()
        self._device = PrivateDevice(
            self.target, float(dt), new_seed() if seed is None else check_seed(seed), dtype
        )
        self._dt: np.ndarray = self._device.defaultclock.variables["dt"].get_value()
        self._entered: list[AbstractContextManager[None]] = []
        self._plan: Plan
        self._is_sealed = self._has_jumped = False

    def __enter__(self) -> Self:
        self._entered.append(self._device.active())
        self._entered[-1].__enter__()
        self._device.defaultclock.set_interval(self.network.t, self.network.t)
        self._is_sealed = False
        return self

    def __exit__(self, *error: object) -> None:
        self._entered.pop().__exit__(None, None, None)

    def add(self, brian_object: BrianObject) -> BrianObject:
        """Check that an object belongs to this simulation.

        Parameters
        ----------
        brian_object : brian2.BrianObject
            An object that was made inside `with simulation:`.

        Returns
        -------
        brian2.BrianObject
            The same object.
        """
        if brian_object.clock.variables["t"].device is not self._device:
            raise InputError(f"{brian_object.name!r} was not made inside `with simulation:`.")
        self.network.objects.add(brian_object)
        return brian_object

    @property
    def step(self) -> int:
        """The number of the next step, at time step × dt. Setting it also sets the noise's place."""
        return first_step_from(self.network.t_, self._dt.item())

    @step.setter
    def step(self, number: int) -> None:
        self.network.t_, self._has_jumped = number * self._dt.item(), True

    @property
    def uncompiled(self) -> dict[str, str]:
        """The objects of the latest run that left compiled code, each with its reason."""
        return self._device.uncompiled

    def array(self, group: Group, name: str) -> np.ndarray:
        """A variable's own array, to read or write.

        Parameters
        ----------
        group : brian2.Group
            The neurons or synapses that have the variable.
        name : str
            The variable's name.

        Returns
        -------
        numpy.ndarray
            Its values in SI units, as bare numbers. This is no copy.
        """
        return np.asarray(group.variables[name].get_value())

    def run(
        self,
        length: int | Quantity,
        *,
        feed: Mapping[Probe, ArrayLike] | None = None,
        record: Sequence[Probe] = (),
        into: Mapping[Probe, np.ndarray] | None = None,
        every: int | Quantity = 1,
        report: Report = None,
        report_period: Quantity = 10 * second,
        profile: bool = False,
        namespace: Namespace | None = None,
    ) -> list[np.ndarray]:
        """Run for a time or a number of steps, and return a table for each recorded variable.

        A table has a row for each stretch of `every` steps, and a column for each neuron or synapse. A
        variable is named by a pair `(group, name)`.

        Parameters
        ----------
        length : int or Quantity
            A number of steps, or a time.
        feed : dict, optional
            A table for each variable to set, with a unit or else in SI units. A row is written as its
            stretch begins.
        record : list, optional
            The variables to record. A row is read as its stretch ends.
        into : dict, optional
            Your own table for each variable to record. It keeps its rows even if the run is interrupted.
        every : int or Quantity
            The length of a stretch, as a number of steps or a time.
        report : str or callable, optional
            How to report progress, as in Brian2's `run`.
        report_period : Quantity
            The real time between two reports.
        profile : bool
            Whether to measure each object's time, for `network.profiling_info`.
        namespace : dict, optional
            The constants that equations may name. By default they are the caller's variables.

        Returns
        -------
        list of numpy.ndarray
            A table in SI units for each variable in `record`.
        """
        steps = self._count_steps(length)
        every = self._count_steps(every)
        if every < 1 or steps % every:
            raise InputError(f"A run of {steps} steps cannot be cut into stretches of {every}.")
        rows, first = steps // every, self.step
        feeds = [self._feed(probe, values, rows) for probe, values in feed.items()] if feed else []
        filled = [self._own_table(probe, table, rows) for probe, table in into.items()] if into else []
        records = self._new_tables(record, rows)
        work, end = Work(feeds, records + filled, every, first), (first + steps) * self._dt.item()

        if self._is_sealed:
            self._plan.clocks.set_interval(self.network.t_, end)
            self._catch_up()
            self._plan.run(self.network, work)
            return [table for table, _ in records]
        objects = self._prepare(get_local_namespace(1) if namespace is None else namespace, end)
        self._catch_up()
        work.seconds = empty_profile(objects) if profile else None
        with self._device.active() if self._plan.runs_users_code else nullcontext():
            progress = Progress(self.network, end - self.network.t_, report, float(report_period))
            run_plan(self._device, self.network, self._plan, end, work, progress)
        with self._device.active():
            after_run(self.network, objects)
        return [table[: (self.step - first) // every] for table, _ in records]  # fewer rows after stop()

    def prepare(self, namespace: Namespace | None = None) -> None:
        """Generate and compile the code, if anything has changed. `run` does this by itself.

        Parameters
        ----------
        namespace : dict, optional
            The constants that equations may name. By default they are the caller's variables.
        """
        if not self._is_sealed:
            self._prepare(get_local_namespace(1) if namespace is None else namespace, self.network.t_)

    def seal(self) -> None:
        """Prepare, and promise that only variables' values will change. Runs then skip every other check."""
        self.prepare({})
        self._is_sealed = True

    def store(self, name: str = "default", filename: str | None = None) -> None:
        """Remember the state of every object, as Brian2's `store` does.

        Parameters
        ----------
        name : str
            The name under which to keep it.
        filename : str, optional
            A file to keep it in. By default it stays in memory.
        """
        with self:
            self._device.adopt_into(self.network)
            self.network.store(name, filename)

    def restore(
        self, name: str = "default", filename: str | None = None, restore_random_state: bool = False
    ) -> None:
        """Go back to a stored state, as Brian2's `restore` does.

        Parameters
        ----------
        name : str
            The name under which it was stored.
        filename : str, optional
            The file that it was stored in.
        restore_random_state : bool
            Whether to repeat the same noise. By default the noise is new.
        """
        with self:
            self._device.adopt_into(self.network)
            self.network.restore(name, filename, restore_random_state)
        self._has_jumped = False

    def in_transit(self, pathway: SynapticPathway) -> np.ndarray:
        """The recent spikes that a delay may still be holding back.

        Parameters
        ----------
        pathway : SynapticPathway
            A pathway, such as `synapses.pre`.

        Returns
        -------
        numpy.ndarray of bool
            A row for each step that its longest delay spans, oldest first, and a column for each source.
        """
        self.prepare()
        slots = pathway.queue.recent()
        spikes = np.zeros((len(slots), len(pathway.source)), bool)
        for row, slot in zip(spikes, slots, strict=True):
            row[slot[: slot[-1]] - pathway.source.start] = True
        return spikes

    def set_in_transit(self, pathway: SynapticPathway, spikes: ArrayLike) -> None:
        """Replace the spikes that a pathway is holding back.

        Parameters
        ----------
        pathway : SynapticPathway
            A pathway, such as `synapses.pre`.
        spikes : array_like of bool
            A table like that of `in_transit`, or False to clear the pathway.
        """
        self.prepare()
        slots = pathway.queue.recent()
        for row, slot in zip(np.broadcast_to(spikes, (len(slots), len(pathway.source))), slots, strict=True):
            sources = np.flatnonzero(row) + pathway.source.start
            slot[: len(sources)], slot[-1] = sources, len(sources)

    def _prepare(self, namespace: Namespace, end: float) -> list[BrianObject]:
        device, network = self._device, self.network
        with device.active():
            device.adopt_into(network)
            objects = internals.in_schedule_order(network)
            for part in objects:
                check_given_spikes(part)
                if isinstance(part, Synapses) and part.active and not internals.is_connected(part):
                    _refuse_unconnected(part, objects)
            try:
                self._plan = plan_for(
                    device, network, objects, namespace, (network.t_, end), device.defaultclock
                )
            except BrianObjectException as error:
                if isinstance(error.__cause__, InputError):
                    raise error.__cause__ from None
                raise
        return list(objects)

    def _catch_up(self) -> None:
        """After `step` has been set, noise and given spikes carry on from that step."""
        if not self._has_jumped:
            return
        self._plan.realign_streams()
        for slot in self._plan.slots:
            if isinstance(owner := slot.owner(), SpikeGeneratorGroup):
                internals.wind_to(owner, self._plan.clocks.steps[slot.clock].item())
        self._has_jumped = False

    def _count_steps(self, length: int | Quantity) -> int:
        if isinstance(length, Quantity) and have_same_dimensions(length, second) and math.isfinite(length):
            length = first_step_from(float(length), self._dt.item())
        if not isinstance(length, int | np.integer) or length < 0:
            raise InputError(f"{length!r} is neither a time nor a whole number of steps, from zero up.")
        return int(length)

    def _transfer(self, probe: Probe, values: ArrayLike, rows: int) -> Transfer:
        variable = self._variable(*probe)
        if type(values) is not np.ndarray and not get_dimensions(given := Quantity(values)).is_dimensionless:
            fail_for_dimension_mismatch(given, variable.dim, f"The feed for {probe[1]!r} has the wrong unit")
        table = np.ascontiguousarray(values, variable.dtype)
        if variable.dynamic:
            self._device.stored(variable)  # from now on it is a plain array
        if table.shape != (rows, variable.size):
            raise InputError(
                f"The table for {probe[1]!r} has shape {table.shape}, not {(rows, variable.size)}."
            )
        return table, variable

    def _feed(self, probe: Probe, values: ArrayLike, rows: int) -> Transfer:
        table, variable = self._transfer(probe, values, rows)
        if variable.read_only or (variable.name == "delay" and variable.constant):
            raise InputError(f"{probe[1]!r} cannot change during a run, so it cannot be fed.")
        if hasattr(variable, "check_feed"):
            variable.check_feed(table)
        return table, variable

    def _own_table(self, probe: Probe, table: np.ndarray, rows: int) -> Transfer:
        transfer = self._transfer(probe, table, rows)
        if transfer[0] is not table or not table.flags.writeable:
            raise InputError("A table to record into must be a contiguous array of its variable's type.")
        return transfer

    def _new_tables(self, probes: Sequence[Probe], rows: int) -> list[Transfer]:
        needed, tables = 0, []
        for group, name in probes:
            variable = self._variable(group, name)
            needed += rows * variable.size * np.dtype(variable.dtype).itemsize
            require_memory(needed, "The record")
            tables.append((np.empty((rows, variable.size), variable.dtype), variable))
        return tables

    def _variable(self, group: Group, name: str) -> ArrayVariable:
        variable = group.variables.get(name)
        if variable is None:
            raise unknown(f"variable of {group.name}:", name, [n for n in group.variables if n[0] != "_"])
        if not isinstance(variable, ArrayVariable):
            raise InputError(
                f"{name!r} is not stored, so it cannot be fed. To record it, use a StateMonitor."
            )
        if variable.device is not self._device:
            raise InputError(f"{group.name!r} was not made inside this simulation's block.")
        if variable.owner != group and variable.owner.id != group.id:
            raise InputError(
                f"{name!r} of {group.name!r} is stored in {variable.owner.name!r}, as {variable.name!r}. "
                "Feed or record the whole of that, or use a StateMonitor."
            )
        if variable.read_only and variable.dynamic and not variable.constant:
            raise InputError(f"{group.name!r} is a monitor. Read its {name!r} after the run.")
        return variable


def _refuse_unconnected(synapses: Synapses, objects: Sequence[BrianObject]) -> None:
    is_helper = any(synapses in part.contained_objects for part in objects)  # its owner connects it
    if not is_helper and any(isinstance(part, SynapticPathway) for part in synapses.contained_objects):
        raise InputError(f"Call connect() on {synapses.name!r} before the run.")
