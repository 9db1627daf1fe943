"""From a network as it now is to its plan, which is made anew only for a new structure."""

import gc
import weakref
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Protocol

from brian2 import BrianObject, BrianObjectException, Clock, Network, NetworkOperation
from brian2.groups.group import CodeRunner
from brian2.synapses.synapses import SynapticPathway

from reverie_brian.engine import internals
from reverie_brian.engine.codegen.delay_line import DelayLine
from reverie_brian.engine.codegen.kernel import Kernel
from reverie_brian.engine.stepping.clocks import Clocks
from reverie_brian.engine.stepping.loop import Loop, Slot
from reverie_brian.engine.stepping.plan import Host, Plan
from reverie_brian.engine.stepping.preparation import Namespace, Preparation, settings_of

_KEPT = 8  # plans for each network, so that switching between training and testing costs nothing


class Planner(Host, Protocol):
    """What planning needs of its device."""

    preparing: BrianObject | None

    def obstacle(self, kernel: Kernel) -> str | None: ...
    def loop_for(self, slots: Sequence[Slot], clocks: Clocks) -> Loop: ...


class Schedule:
    """A list of objects that has passed Brian2's checks, with its clocks and its latest plan."""

    def __init__(self, objects: Sequence[BrianObject], first_clock: Clock | None) -> None:
        clocks = [brian_object.clock for brian_object in objects]
        if first_clock is not None:
            clocks.insert(0, first_clock)
        distinct = list(dict.fromkeys(clocks))
        self.clocks = Clocks(distinct)
        self.clock_of = [distinct.index(brian_object.clock) for brian_object in objects]
        self.is_checked = False
        self.plan: Plan | None = None
        self.code: list[object] = []  # what the plan was made from


class Schedules(dict[object, Schedule]):
    """A network's recent schedules. They refer to its objects only weakly."""

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Schedules, ()


def plan_for(
    device: Planner,
    network: Network,
    objects: list[BrianObject],
    namespace: Namespace,
    interval: tuple[float, float],
    first_clock: Clock | None = None,
) -> Plan:
    """Set the clocks and prepare the objects, which are the network's in the order of its schedule."""
    schedules = vars(network).setdefault("_schedules", Schedules())

    def identity() -> object:
        return device, network.id, *[(weakref.ref(part), part.active) for part in objects]

    key = identity()
    schedule = schedules.pop(key, None) or Schedule(objects, first_clock)
    schedule.clocks.set_interval(*interval)
    preparation = Preparation(namespace, settings_of(device))
    try:
        _prepare(device, network, objects, preparation, schedule.is_checked)
    finally:
        device.version += preparation.renewed
    schedules[key if schedule.is_checked else identity()] = schedule  # the checks may switch objects off
    schedule.is_checked = True
    while len(schedules) > _KEPT:
        del schedules[next(iter(schedules))]

    active = [(part, clock) for part, clock in zip(objects, schedule.clock_of, strict=True) if part.active]
    code = [_code_of(part) for part, _ in active]
    if schedule.plan is None or code != schedule.code:
        slots = [slot for part, clock in active if (slot := _slot(device, part, clock))]
        schedule.plan = Plan(device, slots, schedule.clocks, device.loop_for(slots, schedule.clocks))
        schedule.code = code
    for kernel in schedule.plan.kernels:
        kernel.check_indices()
    return schedule.plan


def free_old_names(objects: Sequence[BrianObject]) -> None:
    """Brian2 collects garbage before every run, which frees names. Once for new objects is enough."""
    new = [part for part in objects if "_prepared" not in vars(part)]
    for part in new:
        vars(part)["_prepared"] = None
    if new and internals.count_objects() > len(objects):
        gc.collect()


def _prepare(
    device: Planner, network: Network, objects: list[BrianObject], preparation: Preparation, is_checked: bool
) -> None:
    prepare = partial(_prepare_object, device, preparation)
    if is_checked and internals.only_ours_define(network.__class__, "before_run"):
        internals.clear_stop(network)
        for part in objects:
            try:
                if part.active:
                    prepare(part)
            except Exception as error:
                raise BrianObjectException("An error occurred when preparing an object.", part) from error
        return
    with ExitStack() as stack:
        for part in objects:
            stack.enter_context(internals.shadowed(part, "before_run", _ignoring_namespace(prepare, part)))
        internals.check_network(network, objects, preparation.namespace)


def _ignoring_namespace(
    prepare: Callable[[BrianObject], None], part: BrianObject
) -> Callable[[object], None]:
    return lambda run_namespace: prepare(part)


def _prepare_object(device: Planner, preparation: Preparation, part: BrianObject) -> None:
    line = part.queue if isinstance(part, SynapticPathway) else None
    device.preparing = part
    try:
        if not isinstance(line, DelayLine):
            preparation.prepare(part)
            return
        with internals.shadowed(part, "initialise_queue", partial(internals.initialise_lightly, part)):
            preparation.prepare(part)
        line.update(part, compiled_elsewhere=not isinstance(part.codeobj, Kernel))
    finally:
        device.preparing = None


def _code_of(part: BrianObject) -> object:
    own = vars(part)
    code = own.get("codeobj")
    return (
        code if isinstance(code, Kernel) else code is None,
        "run" in own,
        getattr(own.get("queue"), "handed_over", None),
    )


def _slot(device: Planner, part: BrianObject, clock: int) -> Slot | None:
    """None for an object that does nothing in a step."""
    slot = partial(Slot, weakref.ref(part), part.name, clock)
    if isinstance(part, NetworkOperation):
        return slot(None, "it is a network operation")
    if type(part).run is not BrianObject.run or "run" in vars(part):
        return slot(None, "it has a run method of its own")
    if not part.code_objects:
        return None
    kernel = part.codeobj if isinstance(part, CodeRunner) else None
    if not isinstance(kernel, Kernel) or not internals.only_ours_define(
        part.__class__, "create_code_objects"
    ):
        return slot(None, "only Brian2 has code for it")
    if isinstance(kernel.line, DelayLine) and kernel.line.handed_over:
        return slot(kernel, "its delays need Brian2's own queue")
    return slot(kernel, kernel.obstacle() or device.obstacle(kernel))
