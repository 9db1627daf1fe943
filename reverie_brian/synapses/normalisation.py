"""Hold the sum of each neuron's incoming weights, by scaling or by shifting them."""

from typing import NamedTuple

import numpy as np
from brian2 import Clock, Quantity, Synapses, have_same_dimensions, second
from brian2.groups.group import CodeRunner
from numpy.typing import ArrayLike

from reverie_brian.engine.internals import OneOffCode, sum_options
from reverie_brian.errors import InputError, unknown
from reverie_brian.rules.code import RuleCode, declared

WAYS = ("multiplicative", "subtractive")
# Arrays with a value for each postsynaptic neuron.
_SUM = "stdp_sum"
_SHARES = "stdp_shares"
# There are two totals, so that normalising once does not disturb the schedule.
_SCHEDULED_TOTAL = "stdp_total_kept"
_ONE_OFF_TOTAL = "stdp_total_asked"
ARRAYS = (_SUM, _SHARES, _SCHEDULED_TOTAL, _ONE_OFF_TOTAL)


class _Step(NamedTuple):
    code: str  # empty if the step is not needed
    summed_into: str | None = None


def _steps(code: RuleCode, total: str, how: str, gate: str) -> list[_Step]:
    """What a neuron lacks is shared out over its synapses that can change: by their weights, or equally."""
    w = code.weight
    share = w if how == "multiplicative" else "1.0"
    if gate:
        share += f" * {gate}"
    shares = _SUM if share == w else _SHARES
    # A neuron whose shares add up to nothing is left alone.
    change = f"({total} - {_SUM}) * {share} * int({shares} != 0) / ({shares} + int({shares} == 0))"
    return [
        _Step(code.settle("stdp_normalised_at")),
        _Step(f"_synaptic_var = {w}", _SUM),
        _Step(f"_synaptic_var = {share}" if shares == _SHARES else "", _SHARES),
        _Step(f"{w} = clip({w} + {change}, {declared('w_min')}, {declared('w_max')})"),
    ]


class _Scheduled(CodeRunner):
    """One step of a repeated normalisation. It is skipped while it has no statements."""

    invalidates_magic_network = False  # it may join between two calls of run()

    @property
    def active(self) -> bool:
        return bool(self.abstract_code and super().active)

    @active.setter
    def active(self, value: bool) -> None:
        CodeRunner.active.fset(self, value)


class Normaliser:
    """Normalises one object's weights, once or at an interval."""

    def __init__(self, synapses: Synapses) -> None:
        self._synapses = synapses.variables.owner  # a weak reference
        self._one_off_code: dict[_Step, OneOffCode] = {}
        self._runners: list[CodeRunner] = []
        self._how = "multiplicative"
        for name in ARRAYS:
            synapses.variables.add_array(
                name, synapses.target.stop, dtype=np.float64, index="_postsynaptic_idx"
            )
        synapses.variables.add_reference("stdp_normalised_at", synapses.clock, "t")

    def normalise(self, code: RuleCode, total: ArrayLike | None, every: Quantity | None, how: str) -> None:
        if how not in WAYS:
            raise unknown("way to normalise:", how, WAYS)
        if every is not None:
            self._schedule(code, total, self._checked_interval(every), how)
            return
        if total is None:
            raise InputError("Give normalise a total, or `every` to keep each neuron's present sum.")
        self._set_total(_ONE_OFF_TOTAL, total)
        # Like an assignment, it reaches frozen synapses too.
        for step in _steps(code, _ONE_OFF_TOTAL, how, gate=""):
            self._run(step)

    def write_code(self, code: RuleCode) -> None:
        steps = _steps(code, _SCHEDULED_TOTAL, self._how, code.gate)
        for runner, step in zip(self._runners, steps, strict=False):  # there are none without a schedule
            runner.abstract_code = step.code

    def _schedule(self, code: RuleCode, total: ArrayLike | None, every: Quantity, how: str) -> None:
        synapses = self._synapses
        if total is None:
            self._run(_Step(f"_synaptic_var = {code.weight}", _SCHEDULED_TOTAL))
        else:
            self._set_total(_SCHEDULED_TOTAL, total)
        if not self._runners:
            clock = Clock(every, name=f"{synapses.name}_normalisation_clock")
            for order, step in enumerate(_steps(code, _SCHEDULED_TOTAL, how, gate="")):
                name = f"{synapses.name}_normalisation_{order}"
                options = sum_options(synapses, step.summed_into)
                runner = _Scheduled(
                    synapses, user_code="", clock=clock, order=order - 9, name=name, **options
                )
                self._runners.append(runner)
            synapses.contained_objects.extend(self._runners)
        elif float(every) != self._runners[0].clock.dt_:
            self._runners[0].clock.dt = every
        self._how = how
        self.write_code(code)

    def _checked_interval(self, every: Quantity) -> Quantity:
        dt = self._synapses.clock.dt
        is_one_time = np.ndim(every) == 0 and have_same_dimensions(every, second)
        if not (is_one_time and every >= dt * 0.999 and np.isfinite(every)):
            raise InputError(f"every must be a time of at least one step, such as 20*ms, but is {every!r}.")
        return every

    def _set_total(self, array: str, total: ArrayLike) -> None:
        target = self._synapses.target
        values = np.asarray(total)
        is_numbers = (
            values.dtype.kind in "iuf" and have_same_dimensions(total, 1) and np.isfinite(values).all()
        )
        if not is_numbers or values.shape not in ((), (len(target),)):
            raise InputError(
                f"total must be a finite number with no unit, or one for each of the {len(target):,} targets."
            )
        whole = np.zeros(target.stop)
        whole[target.start :] = values
        self._synapses.variables[array].set_value(whole)

    def _run(self, step: _Step) -> None:
        if step.code:
            if step not in self._one_off_code:
                self._one_off_code[step] = OneOffCode(self._synapses, *step)
            self._one_off_code[step].run()
