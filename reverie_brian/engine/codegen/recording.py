"""A compiled monitor writes to buffers of a fixed size, which are emptied into its own arrays."""

from collections.abc import Callable, Mapping

import numpy as np
from brian2 import Group
from brian2.core.variables import Variable

_VALUES = 65_536  # in each buffer, unless a few steps need more


class Recording:
    """`columns` has a row for each event or step. A kernel reads `filled[step % 2]` and writes the other."""

    def __init__(self, monitor: Group, template: str, variables: Mapping[str, Variable]) -> None:
        self.monitor = monitor
        shapes: dict[str, tuple[int, ...]] = {"t": (), "rate": ()}
        self.most_in_a_step, width = 1, 1
        if template == "spikemonitor":
            shapes = dict.fromkeys(sorted(monitor.record_variables), ())
            self.most_in_a_step = int(variables["_source_N"].get_value())
        elif template == "statemonitor":
            width = monitor.n_indices
            shapes = {"t": ()} | {name: (width,) for name in monitor.recorded_variables if name != "t"}
        self.capacity = max(_VALUES // max(width, 1), 4 * self.most_in_a_step)
        self.columns = {
            name: np.empty((self.capacity, *shape), monitor.variables[name].dtype)
            for name, shape in shapes.items()
        }
        self.filled = np.zeros(2, np.int64)

    def empty(
        self, lend: Callable[[np.ndarray], np.ndarray], peek: Callable[[np.ndarray, int], np.ndarray]
    ) -> None:
        """`lend` gives an array to change, and `peek` its first rows to read."""
        rows = max(peek(self.filled, 2).tolist())
        if not rows:
            return
        variables = self.monitor.variables
        first = int(variables["N"].get_value()[0])
        self.monitor.resize(first + rows)
        variables["N"].set_value(first + rows)
        for name, column in self.columns.items():
            variables[name].get_value()[first:] = peek(column, rows)
        lend(self.filled)[:] = 0
