"""The postsynaptic potential in a table of experiments: a clamp, or the name of a recorded trace."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reverie_brian.errors import InputError, unknown
from reverie_brian.io.columns import Columns, Vocabulary, open_table, position
from reverie_brian.io.files import PathLike

ROLES = ("clamp_mv", "trace")
_TIMES = Vocabulary({"time_ms": r"(t|time)_(in_)?(ms|msec)", "time_s": r"(t|time)_(in_)?(s|sec)"})
_LIMIT_MB = 50
_FINE_MS = 0.1  # a coarser trace gets so fine a grid
_MOST_ADDED = 1_000_000  # samples in that grid
_MOST_MV, _LEAST_MV = 200, 0.2  # beyond these, a potential is in another unit
_NEAR_ZERO_MV = 15  # no cell rests here, so a trace that starts here is measured from rest


@dataclass(frozen=True)
class Recording:
    """One repetition. Each sample stands for the time since the one before it."""

    times_ms: np.ndarray
    values_mv: np.ndarray

    @property
    def is_above_rest(self) -> bool:
        return bool(abs(self.values_mv[0]) < _NEAR_ZERO_MV)


def potential_column(columns: Columns) -> int | None:
    """The column that stands in for the postsynaptic spikes. Beside any, it only describes its rows."""
    table = columns.table
    spikes = columns.having("post_ms", "dt_ms", "dt_s", "pre_minus_post_ms")
    if not any(text for column in spikes for text in table.texts(column)):
        return columns.find(*ROLES)
    for column in columns.having(*ROLES):
        is_partly_filled = any(table.texts(column)) and not all(table.texts(column))
        if column in columns.named or is_partly_filled:
            raise InputError(
                f"{table.origin} has postsynaptic spikes, so it cannot also give the potential. "
                "Put the two kinds of experiment in separate files."
            )
        columns.roles[column] = None
    return None


def clamp_voltages(columns: Columns, column: int) -> np.ndarray:
    values = columns.table.numbers(column)
    columns.table.refuse(np.abs(values) > _MOST_MV, column, "but must be a potential in mV")
    if 0 < np.abs(values).max() < _LEAST_MV:
        columns.table.refuse(values != 0, column, "which seems to be in volts. Give it in mV")
    return values


def read_recordings(
    source: PathLike | pd.DataFrame, names: list[str], decimal: str | None
) -> dict[str, Recording]:
    """These traces of a table that has a column of times, and a column in mV for each trace."""
    columns = Columns.of(open_table(source, _TIMES, {"decimal": decimal}, _LIMIT_MB), _TIMES, {})
    table = columns.table
    time = columns.find(*_TIMES.patterns)
    if time is None:
        raise InputError(f"{table.origin} needs a column of times, with the header time_ms or time_s.")
    times = table.numbers(time) * (1000 if columns.roles[time] == "time_s" else 1)
    table.refuse(np.diff(times, prepend=-np.inf) <= 0, time, "but the times must rise")
    found = {}
    for name in dict.fromkeys(names):
        column = position(table, name)
        if column is None:
            column = position(table, f"{name} (mV)")
        is_found_by_number = name.isdigit() and name not in table.header
        if column is None or column == time or is_found_by_number:
            raise unknown(f"trace in {table.origin}:", name, table.header)
        values = table.numbers(column, optional=True)
        length = len(values) - int(np.argmax(~np.isnan(values[::-1])))  # a short trace ends in empty cells
        is_gap = np.isnan(values) & (np.arange(len(values)) < length)
        table.refuse(is_gap, column, "but a trace cannot have gaps")
        table.refuse(np.abs(values) > _MOST_MV, column, "but must be a potential in mV")
        found[name] = _interpolated(times[:length], values[:length])
    if 0 < max(np.abs(recording.values_mv).max() for recording in found.values()) < _LEAST_MV:
        raise InputError(f"The traces in {table.origin} seem to be in volts. Give them in mV.")
    return found


def _interpolated(times: np.ndarray, values: np.ndarray) -> Recording:
    """Straight lines join the samples. Holding each would distort a coarse or digitised trace."""
    step = max(_FINE_MS, np.ptp(times) / _MOST_ADDED)
    if np.diff(times).max(initial=0) < 1.5 * step:
        return Recording(times, values)
    fine = np.union1d(times, np.arange(times[0], times[-1], step))
    return Recording(fine, np.interp(fine, times, values))
