"""Spikes from a table with a row for each spike."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from reverie_brian.errors import InputError
from reverie_brian.io.columns import IGNORE, Columns, TableOptions, column_key
from reverie_brian.io.numbers import is_number
from reverie_brian.io.spikes.clock import Clock
from reverie_brian.io.spikes.headers import TIME_ROLES, VOCABULARY, label_column, time_column, unit_of_times
from reverie_brian.io.spikes.recording import Recording, as_integers, named_in_order
from reverie_brian.io.spikes.wide import from_wide, is_index
from reverie_brian.io.table import Table

# Headers of columns that describe a spike, and that describe a unit.
_MEASUREMENT = re.compile(
    r"(spike_|peak_)?(amp|amplitude|peak|valley|energy|width|depth|snr|pc)s?_?(\d+|[um]v|um)?"
)
_DESCRIPTION = re.compile(
    r"(\w+_)?(region|area|structure|location|acronym|layer|cell_type|n_spikes|rate|x|y|z)(_um|_hz)?"
)
_MANY_ROWS = 20  # with fewer, values that all differ may do so by chance


def from_table(table: Table, clock: Clock, options: TableOptions) -> Recording:
    columns = Columns.of(table, VOCABULARY, options)
    if not table.has_header and not columns.named:
        _guess_unit_and_time(columns)
    if columns.having("train") or (table.has_header and not columns.having("unit", "electrode", *TIME_ROLES)):
        return from_wide(columns, clock)
    return _from_rows(columns, clock)


def _guess_unit_and_time(columns: Columns) -> None:
    table = columns.table
    indices = [is_index(table.numbers(k)) for k in range(2)] if len(table.header) == 2 else []
    if sum(indices) != 1:
        raise InputError(
            f"{table.origin} needs a header line with the columns unit and time_s. Or name them by number, "
            "as in --column 1=unit --column 2=time_ms, or give --column 1=train if each column is a cell "
            "(in Python, columns=). A row for each cell is not read."
        )
    columns.roles = ["unit" if index else "time" for index in indices]


def _from_rows(columns: Columns, clock: Clock) -> Recording:
    table = columns.table
    if columns.having("time_s", "time_ms", "time_us", "time_min", "time"):
        # A count of samples then only repeats the time.
        columns.leave_out(set(columns.having("time_samples")) - columns.named)
    time = time_column(columns)
    if not columns.having("unit") and len(electrodes := columns.having("electrode")) == 1:
        columns.roles[electrodes[0]] = "unit"  # unsorted spikes
    unit = columns.require("unit")
    what = f"{table.origin}: the column {columns.name(time)!r}"
    times, how = clock.in_seconds(table.numbers(time), what, unit_of_times(columns, time))

    codes, labels = _cells(columns, unit)
    names, units = named_in_order(labels, codes)
    trials = _combined(columns, columns.having("trial"), "a trial")[0] if columns.having("trial") else None
    groups = _groups(columns, units)
    for column in columns.unsettled():
        _settle(columns, column, units)
    if trials is None and time not in columns.named and len(table) >= _MANY_ROWS:
        _refuse_restarts(columns, time, times, units)
    how = f"{columns.described()}; {how}"
    return Recording(table.origin, how, names, units, times, trials, groups, has_columns=True, table=table)


def _cells(columns: Columns, unit: int) -> tuple[np.ndarray, list[str]]:
    """Where one unit's name is used on several electrodes, a cell is named by both."""
    codes, labels = _combined(columns, [unit], "a unit")
    electrodes = [
        k for k in columns.having("electrode") if not _is_fixed_for_each_unit(columns.table, k, codes)
    ]
    for column in set(electrodes) - columns.named:
        if column_key(columns.table.header[column]).startswith("ch") and not _numbers_its_own_units(
            columns, column, unit
        ):
            answers = {
                "electrode": "if each numbers its own units",
                IGNORE: "if it is where a spike was largest",
            }
            raise columns.question(column, "differs within a unit", answers)
    if not electrodes:
        return codes, labels
    return _combined(columns, [*columns.having("electrode"), unit], "a unit and its electrode")


def _numbers_its_own_units(columns: Columns, electrode: int, unit: int) -> bool:
    """Whether the units of every electrode are counted from the start."""
    (electrodes, _) = columns.table.levels(electrode)
    (units, labels) = columns.table.levels(unit)
    is_first = np.array([str(name).lower() in ("0", "1", "a") for name in as_integers(labels)])
    return bool(pd.Series(is_first[units]).groupby(electrodes).any().mean() > 0.5)


def _combined(columns: Columns, chosen: Sequence[int], what: str) -> tuple[np.ndarray, list[str]]:
    """Each row's number among the different combinations of these columns, and a label for each of those."""
    codes = np.zeros(len(columns.table), np.int64)
    labels = [""]
    for column in chosen:
        own, values = columns.table.levels(column)
        columns.table.refuse(np.array([not value for value in values])[own], column, f"but must name {what}")
        names = as_integers(values)
        codes, pairs = pd.factorize(codes * len(names) + own)
        labels = [f"{labels[pair // len(names)]}:{names[pair % len(names)]}" for pair in pairs]
    return codes, [label[1:] for label in labels]


def _is_fixed_for_each_unit(table: Table, column: int, units: np.ndarray) -> bool:
    """Whether each unit has one value in the column."""
    codes = table.levels(column)[0]
    of_unit = np.zeros(units.max() + 1, codes.dtype)
    of_unit[units] = codes
    return bool(np.array_equal(of_unit[units], codes))


def _groups(columns: Columns, units: np.ndarray) -> list[str] | None:
    column = label_column(columns)
    if column is None:
        return None
    if not _is_fixed_for_each_unit(columns.table, column, units):
        raise columns.question(column, "differs within a unit", {IGNORE: "to use every spike"}, select=True)
    codes, labels = columns.table.levels(column)
    return [labels[codes[row]] for row in np.unique(units, return_index=True)[1]]


def _settle(columns: Columns, column: int, units: np.ndarray) -> None:
    """Leave out a column that cannot divide the spikes into trials or cells, and ask about one that can."""
    if _could_divide(columns.table, column, units):
        answers = {
            "trial": "if no pair may cross it",
            "electrode": "if it tells cells apart",
            IGNORE: "if it does not matter",
        }
        raise columns.question(column, "could divide the spikes", answers, select=True)
    columns.leave_out([column])


def _could_divide(table: Table, column: int, units: np.ndarray) -> bool:
    key = column_key(table.header[column])
    if not key or _MEASUREMENT.fullmatch(key):
        return False
    values = table.levels(column)[1]
    if len(values) == 1:
        return False
    if _is_fixed_for_each_unit(
        table, column, units
    ):  # such as its depth, but also its animal or a flag for noise
        is_measured = any(
            is_number(value) and not isinstance(as_integers([value])[0], int) for value in values
        )
        n_units = units.max() + 1
        is_another_name = len(values) == n_units and n_units >= 5
        return not (is_measured or is_another_name or _DESCRIPTION.fullmatch(key))
    if len(table) >= _MANY_ROWS:
        return len(values) <= 0.8 * len(table)
    return len(values) < len(table) or isinstance(as_integers(values)[0], int)


def _refuse_restarts(columns: Columns, time: int, times: np.ndarray, units: np.ndarray) -> None:
    """Rows may be in any order. But if they rise in long runs, and units start again, the runs are trials."""
    if np.all(times[1:] >= times[:-1]):
        return
    by_unit = np.argsort(units, kind="stable")
    falls = (np.diff(times[by_unit]) < -np.ptp(times) / 4) & (np.diff(units[by_unit]) == 0)
    has_long_runs = np.mean(np.diff(times) < 0) < 0.25 or np.mean(np.diff(times[by_unit]) < 0) < 0.25
    if falls.any() and has_long_runs:
        raise columns.table.error(
            int(by_unit[1:][falls].min()),
            "the times start again here, as in a new trial. Add a column trial or, if this is one recording, "
            f"give {columns.option(time, str(columns.roles[time]))} (in Python, columns=).",
        )
