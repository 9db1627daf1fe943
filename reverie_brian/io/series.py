"""A time series, or labelled sequences, from a table or a .npy file."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd

from reverie_brian.errors import InputError, unknown
from reverie_brian.io import dates
from reverie_brian.io.arrays import checked_array
from reverie_brian.io.chronology import COUNTER, PARTS, in_time_order, steps_evenly
from reverie_brian.io.columns import (
    IGNORE,
    Columns,
    TableOptions,
    Vocabulary,
    column_key,
    counted,
    open_table,
)
from reverie_brian.io.files import PathLike, read_array
from reverie_brian.io.numbers import is_number
from reverie_brian.io.table import Table

_LIMIT_MB = 500
_CLOCKS = r"t(_(s|ms|us|sec|min|h))?|time(_\w+)?|(\w+_)?date(_?time)?|timestamps?|step|frame|sample"
_VOCABULARY = Vocabulary(
    {
        "channel": None,
        "time": "|".join([_CLOCKS, COUNTER, *PARTS.values()]),
        "order": None,
        "sequence": "sequence",
        "label": "label",
        "split": "split",
    }
)
# Headers of columns that may divide the rows into several series.
_DIVIDER = re.compile(
    r"(trial|run|session|sweep|episode|block|subject|participant|animal|series|condition"
    r"|mouse|rat|fish|cell|unit|roi|site|station|patient|group|id)(_?id|_no)?"
)


@dataclass(frozen=True)
class Series:
    """A time series, or labelled sequences. `read_series` makes one.

    Attributes
    ----------
    values : DataFrame
        A row for each frame, the earliest first, and a column for each channel.
    reading : str
        One line that says how the source was read.
    sequences : ndarray or None
        For each frame, the number of its sequence, from 0. It is None for one unbroken series.
    labels : ndarray or None
        For each sequence, its label as text.
    held_out : ndarray or None
        For each sequence, whether a column `split` sets it aside for testing.

    Examples
    --------
    >>> import pandas as pd
    >>> import reverie_brian as rb
    >>> table = pd.DataFrame({"sequence": [1, 1, 2, 2], "label": ["up", "up", "down", "down"]})
    >>> series = rb.read_series(table.assign(x=[0.1, 0.9, 0.8, 0.3]))
    >>> print(series.sequences, series.labels)
    [0 0 1 1] ['up' 'down']
    """

    values: pd.DataFrame
    reading: str
    sequences: np.ndarray | None = None
    labels: np.ndarray | None = None
    held_out: np.ndarray | None = None

    def column(self, name: str) -> str:
        """Find a channel by its name, whatever its letter case and punctuation.

        Parameters
        ----------
        name : str
            The name, such as 'flow_l_s' for the header 'Flow (l/s)'.

        Returns
        -------
        str
            The channel's header in `values`.
        """
        found = [column for column in self.values if column == name or column_key(column) == column_key(name)]
        if len(found) != 1:
            raise unknown("column", name, map(str, self.values))
        return str(found[0])


def read_series(source: PathLike | pd.DataFrame, **options: Unpack[TableOptions]) -> Series:
    """Read a time series, or labelled sequences, with a row for each frame.

    Every column of numbers is a channel, apart from clocks and the columns `sequence`, `label` and
    `split`. A clock must go in even steps. If the newest row is first, the rows are turned round.

    Parameters
    ----------
    source : path or DataFrame
        A CSV or Excel file, a table, or a .npy file of the shape (frames,) or (frames, channels).
    **options
        How to read a table. `columns` is a dict that gives a column, by its header or its number from 1,
        a role such as 'time' or 'ignore'. `where` is a dict that keeps only the rows with these values in
        these columns. `sheet` names a workbook's sheet. `decimal` is '.' or ',', for numbers such as 1.000
        that could be read both ways.

    Returns
    -------
    Series
        The channels. Check its `reading`, which says how each column was taken.

    Examples
    --------
    >>> import pandas as pd
    >>> import reverie_brian as rb
    >>> table = pd.DataFrame({"date": ["2020-03", "2020-02", "2020-01"], "rain": [61, 48, 75]})
    >>> series = rb.read_series(table)
    >>> series.values["rain"].tolist()
    [75.0, 48.0, 61.0]
    >>> print(series.reading)
    Read The table: 3 frames of 1 channel; date as time, rain as channel; newest first, so turned round.
    """
    columns = Columns.of(_open(source, options), _VOCABULARY, options)
    table = columns.table
    sequences = np.zeros(len(columns.table), int)
    is_labelled = bool(columns.having("sequence", "label"))
    if is_labelled:
        sequences = table.levels(columns.require("sequence"))[0]
    for column in columns.having("time"):  # a column with no name is pandas' index only if it comes first
        if column > 0 and not table.header[column] and column not in columns.named:
            columns.roles[column] = None
    for column in columns.unsettled():
        columns.roles[column] = _role(columns, column, sequences, is_labelled)
    channels = columns.having("channel")
    names = [table.header[k] or str(k + 1) for k in channels]
    if not channels or len(set(names)) < len(names):
        raise InputError(
            f"{table.origin} needs at least one column of measurements, each with a name of its own. "
            "Name one with --column NAME=channel (in Python, columns=)."
        )
    values = pd.DataFrame({name: table.numbers(k) for name, k in zip(names, channels, strict=True)})
    rows, remark = in_time_order(columns, sequences)
    if len(table.header) == 1 and not isinstance(source, pd.DataFrame):
        _refuse_empty_lines(table)
    summary = f"{counted(len(table), 'frame')} of {counted(len(names), 'channel')}"
    summary += f" in {counted(sequences.max() + 1, 'sequence')}" if is_labelled else ""
    reading = "; ".join(filter(None, [summary, columns.described(), remark]))
    series = Series(values.iloc[rows].reset_index(drop=True), f"Read {table.origin}: {reading}.")
    if not is_labelled:
        return series
    labels, held_out = _labels(columns, sequences)
    return replace(series, sequences=sequences[rows], labels=labels, held_out=held_out)


def _open(path: PathLike | pd.DataFrame, options: TableOptions) -> Table:
    if isinstance(path, pd.DataFrame):
        is_dated = isinstance(path.index, pd.DatetimeIndex | pd.PeriodIndex) and path.index.name is None
        return open_table(path.rename_axis("time") if is_dated else path, _VOCABULARY, options, _LIMIT_MB)
    if Path(path).suffix.lower() != ".npy":
        return open_table(path, _VOCABULARY, options, _LIMIT_MB)
    array = read_array(path, _LIMIT_MB)
    array = checked_array(str(path), array[:, None] if array.ndim == 1 else array, ("frames", "channels"))
    return replace(open_table(pd.DataFrame(array), _VOCABULARY, options, _LIMIT_MB), origin=str(path))


def _role(columns: Columns, column: int, sequences: np.ndarray, is_labelled: bool) -> str:
    """What a column with an unfamiliar header is, by its cells."""
    table = columns.table
    first = str(table.cells[column][0]).strip()
    if not is_number(first) and dates.is_date(first):
        return "time"
    # A column with even one number is a channel, so that its bad cells are reported.
    has_numbers = any(
        is_number(str(cell)) or re.match(r"\W{0,2}\d", str(cell)) for cell in table.cells[column]
    )
    may_divide = (
        _DIVIDER.fullmatch(column_key(table.header[column]))
        and len(table.levels(column)[1]) <= len(table) / 2
    )
    if not has_numbers or may_divide:
        codes, values = table.levels(column)
        first_rows = np.unique(sequences, return_index=True)[1]
        is_steady = np.array_equal(codes, codes[first_rows][sequences])  # within each sequence
        if is_steady or (not has_numbers and len(values) == len(table)):
            return IGNORE
        answers = {"channel": "if it is data"} if has_numbers else {}
        doubt = "could divide the rows into several series"
        raise columns.question(column, doubt, answers | {IGNORE: "if they are one"}, select=True)
    if len(table.header) > 1 and not is_labelled and steps_evenly(table.numbers(column)):
        raise columns.question(
            column, "goes in even steps", {"time": "if it is a clock", "channel": "if it is data"}
        )
    return "channel"


def _refuse_empty_lines(table: Table) -> None:
    """With one column, a missing value looks like an empty line. Lines may be evenly spaced out, though."""
    steps = np.diff(table.lines)
    gaps = np.flatnonzero(steps > steps.min(initial=2))
    if len(gaps):
        line = table.lines[gaps[0]] + 1
        raise InputError(f"{table.origin}, {table.place} {line}: this may be a gap. Fill it or remove it.")


def _labels(columns: Columns, sequences: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Each sequence's label, and whether it is held out."""
    table = columns.table
    firsts = np.unique(sequences, return_index=True)[1]

    def for_each_sequence(column: int) -> np.ndarray:
        texts = np.array(table.texts(column))
        table.refuse(texts == "", column, "but is needed in every row")
        table.refuse(texts != texts[firsts][sequences], column, "which differs from the sequence's first row")
        return np.asarray(texts[firsts])

    for_each_sequence(columns.require("sequence"))
    labels = for_each_sequence(columns.require("label"))
    split = columns.find("split")
    if split is None:
        return labels, None
    parts = np.char.lower(for_each_sequence(split))
    table.refuse(~np.isin(parts, ["train", "test"])[sequences], split, "but must be train or test")
    return labels, parts == "test"
