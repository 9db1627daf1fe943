"""`Network.run` for the engine, with Brian2's reports, profile, stops and checks."""

import math
import sys
import time
from collections.abc import Callable, Sequence
from typing import Protocol

from brian2 import BrianObject, Group, Network, Quantity, second
from brian2.core.magic import MagicNetwork
from brian2.core.network import TextReport
from brian2.units.fundamentalunits import fail_for_dimension_mismatch

from reverie_brian.engine import internals
from reverie_brian.engine.stepping.loop import Work
from reverie_brian.engine.stepping.plan import Plan
from reverie_brian.engine.stepping.planning import Planner, free_old_names, plan_for
from reverie_brian.engine.stepping.preparation import Namespace

Report = str | Callable[[Quantity, float, Quantity, Quantity], None] | None


class Runner(Planner, Protocol):
    uncompiled: dict[str, str]
    build_options: dict[str, object]


class Progress:
    """Reports as `report=` asks, and stops a run that has taken the `longest` time allowed."""

    def __init__(
        self, network: Network, duration: float, report: Report, period: float, longest: float = math.inf
    ) -> None:
        if isinstance(report, str) and report not in ("text", "stdout", "stderr"):
            raise ValueError(f"report must be 'text', 'stdout', 'stderr' or a function, but is {report!r}.")
        if not (report is None or isinstance(report, str) or callable(report)):
            raise TypeError(f"report must be 'text', 'stdout', 'stderr' or a function, but is {report!r}.")
        stream = sys.stderr if report == "stderr" else sys.stdout
        self.report = TextReport(stream) if isinstance(report, str) else report
        self.network, self.start, self.duration = network, network.t_, duration
        self.period, self.longest = min(math.inf if report is None else period, longest), longest
        self.started = self.looked = time.perf_counter()
        self._say(0.0, 0.0)

    def fraction(self) -> float:
        return (self.network.t_ - self.start) / self.duration if self.duration else 1.0

    def elapsed(self) -> float:
        return time.perf_counter() - self.started

    def is_due(self) -> bool:
        return time.perf_counter() > min(self.looked + self.period, self.started + self.longest)

    def look(self) -> None:
        self.looked = time.perf_counter()
        if self.elapsed() > self.longest:
            self.network.stop()
        else:
            self._say(self.elapsed(), self.fraction())

    def finish(self, fraction: float) -> None:
        self._say(self.elapsed(), fraction)

    def _say(self, elapsed: float, fraction: float) -> None:
        if self.report is not None:
            self.report(elapsed * second, fraction, self.start * second, self.duration * second)


def run_network(
    device: Runner,
    network: Network,
    duration: Quantity,
    report: Report,
    report_period: Quantity,
    namespace: Namespace,
    profile: bool,
) -> None:
    for name, value in (("duration", duration), ("report_period", report_period)):
        fail_for_dimension_mismatch(value, second, f"The {name} of a run must be a time")
    if not 0 <= float(duration) < math.inf:
        raise ValueError(f"A run's duration must be finite and not negative, but is {duration}.")
    objects, end = internals.in_schedule_order(network), network.t_ + float(duration)
    if not objects:
        return
    free_old_names(objects)
    plan = plan_for(device, network, objects, namespace, (network.t_, end))
    progress = Progress(network, float(duration), report, float(report_period), internals.longest_run(device))
    run_plan(device, network, plan, end, Work(seconds=empty_profile(objects) if profile else None), progress)
    after_run(network, objects)


def empty_profile(objects: Sequence[BrianObject]) -> dict[str, float]:
    return {part.name: 0.0 for part in objects if part.active}


def run_plan(
    device: Runner, network: Network, plan: Plan, end: float, work: Work, progress: Progress
) -> None:
    device.uncompiled = dict(plan.uncompiled)
    completed = plan.run(network, work, progress)
    if completed:
        network.t_ = end
    fraction = 1.0 if completed else progress.fraction()
    internals.note_run(device, progress.elapsed(), fraction)
    internals.set_profile(network, work.seconds)
    progress.finish(fraction)


def after_run(network: Network, objects: Sequence[BrianObject]) -> None:
    for part in objects:
        if isinstance(part, Group):
            internals.warn_of_invalid_states(part)
    if not internals.only_ours_define(network.__class__, "after_run"):
        network.after_run()
        return
    for part in objects:
        if part.active:
            part.after_run()
    if isinstance(network, MagicNetwork):
        network.objects.clear()  # it must keep nothing alive; its own method would also collect garbage
