"""Spikes from a table with a column for each cell."""

import re

import numpy as np

from reverie_brian.errors import InputError
from reverie_brian.io.columns import IGNORE, NOTES, Columns, column_key
from reverie_brian.io.spikes.clock import Clock, unit_spelled
from reverie_brian.io.spikes.headers import time_column
from reverie_brian.io.spikes.recording import Recording, as_integers, of_trains

_NOT_A_CELL = re.compile(
    r"(event|evt|start|stop|end|stim|stimulus|trigger|ttl|marker|onset|reward)s?(_?\d+|_\w+)?"
)
_ONE_TRIAL = re.compile(r"(trial|sweep|rep|repeat|repetition)_?\d+(_\w+)?")


def is_index(values: np.ndarray) -> bool:
    """Whether these are cells' numbers, and cannot well be one cell's times: they repeat, or they count."""
    if values.dtype.kind not in "iuf" or not len(values) or np.any(values != np.floor(values)):
        return False
    different = np.unique(values)
    counts = different[0] in (0, 1) and different[-1] == different[0] + len(different) - 1
    return bool(counts or len(different) <= 0.9 * len(values))


def from_wide(columns: Columns, clock: Clock) -> Recording:
    table = columns.table
    is_certain = bool(columns.having("train"))
    if columns.having("trial", "group"):  # only a row for each spike can have these
        columns.require("unit")
        time_column(columns)
    names = []
    trains = []
    hows = set()
    for column, header in enumerate(table.header):
        is_named_other = column in columns.named and columns.roles[column] != "train"
        if is_named_other or column in columns.selection or re.fullmatch(NOTES, column_key(header)):
            columns.leave_out([column])
            continue
        times = _column_of_times(columns, column, is_certain)
        suffix = re.fullmatch(r"(.+?)\s*(?:[(\[](\w+)[)\]]|_(ms|us|s))", header)
        unit = unit_spelled(column_key(suffix[2] or suffix[3])) if suffix else None
        times, how = clock.in_seconds(times, f"{table.origin}: the column {header!r}", unit)
        columns.roles[column] = "train"
        names.append(suffix[1] if suffix and unit else header)
        trains.append(times)
        hows.add(how)
    if len(set(names)) < len(names):
        raise InputError(f"{table.origin} has a column for each cell, so each needs a name of its own.")
    how = f"a column for each cell: {columns.described()}; {', '.join(sorted(hows))}"
    return of_trains(table.origin, how, as_integers(names), trains)


def _column_of_times(columns: Columns, column: int, is_certain: bool) -> np.ndarray:
    table = columns.table
    try:
        values = table.numbers(column, optional=True)
    except InputError:
        is_text = not any(text[:1].isdigit() for text in table.texts(column))
        if is_text and not is_certain:
            columns.require("unit")
        raise
    times = values[~np.isnan(values)]
    key = column_key(table.header[column])
    if _ONE_TRIAL.fullmatch(key):
        raise InputError(
            f"{table.origin} has a column for each trial, which is not read. "
            "Give a row for each spike, with the columns trial, unit and time."
        )
    is_event = _NOT_A_CELL.fullmatch(key) and column not in columns.named
    if is_event or (not is_certain and len(times) == len(table) and is_index(times)):
        answers = {} if is_event else {"unit": "if it numbers the cells"}
        answers |= {"train": "if it is one cell's times", IGNORE: "to leave it out"}
        raise columns.question(column, "does not look like one cell's spike times", answers)
    is_staggered = np.all(sum(cells != "" for cells in table.cells) <= 1)  # each row is one spike
    if not is_staggered:
        table.refuse(np.isnan(values) & (np.arange(len(table)) < len(times)), column, "but more times follow")
    falls = np.zeros(len(table), bool)
    falls[np.flatnonzero(~np.isnan(values))[1:]] = np.diff(times) < 0
    problem = "but a cell's times must rise, with nothing after them. If the table has a row for each spike, "
    table.refuse(falls, column, problem + "give --column NAME=unit --column NAME=time (in Python, columns=)")
    return times
