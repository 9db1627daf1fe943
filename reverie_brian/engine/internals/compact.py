"""Patches that let synapses' arrays stay compact."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Concatenate
from uuid import UUID

import numpy as np
from brian2 import Synapses
from brian2.core.variables import VariableView
from brian2.units.fundamentalunits import fail_for_dimension_mismatch
from numpy.typing import ArrayLike

from reverie_brian.engine.storage import is_growing, shrink_indices, tally

_brians_assignment = VariableView.set_with_index_array
_brians_count = Synapses._update_synapse_numbers
_connecting: set[UUID] = set()  # the synapses that are inside `connect`


@cache
def keep_synapses_compact() -> None:
    """On our devices, let neither `connect` nor `synapses.w = 0.5` leave arrays that nobody may ever read."""
    VariableView.set_with_index_array = _set_with_index_array
    Synapses._update_synapse_numbers = _update_synapse_numbers
    Synapses._add_synapses_generator = _keeping_the_register(Synapses._add_synapses_generator)
    Synapses._add_synapses_from_arrays = _keeping_the_register(Synapses._add_synapses_from_arrays)


def _set_with_index_array(self: VariableView, item: object, value: ArrayLike, check_units: bool) -> None:
    is_whole = isinstance(item, slice) and item == slice(None) and self.index_var == "_idx"
    if not (is_whole and np.ndim(value) == 0 and is_growing(self.variable)):
        _brians_assignment(self, item, value, check_units)
        return
    if check_units:
        fail_for_dimension_mismatch(
            self.variable.dim, value, f"Incorrect unit for setting variable {self.name}"
        )
    self.variable.set_value(value)


def _update_synapse_numbers(self: Synapses, old_num_synapses: int) -> None:
    _count_compactly(self, old_num_synapses)
    # This is the last step of connecting. Brian2 2.11 then reads each registered array for its length.
    if self.id in _connecting and is_growing(self.variables["_synaptic_pre"]):
        self._registered_variables = set()


def _count_compactly(synapses: Synapses, old_num_synapses: int) -> None:
    ends = [synapses.variables[name] for name in ("_synaptic_pre", "_synaptic_post")]
    # A script that connects again may do so many times, and each would expand the arrays.
    if old_num_synapses or not all(map(is_growing, ends)):
        _brians_count(synapses, old_num_synapses)
        return
    _brians_count(synapses, len(synapses))  # this only makes room: counting would take 8 bytes a synapse
    for name, neurons in zip(("N_outgoing", "N_incoming"), ends, strict=True):
        totals = synapses.variables[name].get_value()
        totals += tally(neurons.get_value(), len(totals))
    shrink_indices(*ends)


def _keeping_the_register[**P](
    add: Callable[Concatenate[Synapses, P], None],
) -> Callable[Concatenate[Synapses, P], None]:
    @wraps(add)
    def add_synapses(self: Synapses, /, *args: P.args, **options: P.kwargs) -> None:
        registered = self._registered_variables
        _connecting.add(self.id)
        try:
            add(self, *args, **options)
        finally:
            _connecting.discard(self.id)
            self._registered_variables = registered

    return add_synapses
