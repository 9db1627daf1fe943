"""A time series, or labelled sequences, from a table or a .npy file."""

import re
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reverie_brian.errors import InputError, unknown
from reverie_brian.io.arrays import checked_array
from reverie_brian.io.files import PathLike, read_array, read_text
from reverie_brian.io.table import Table, column_key, parse_numeric_table

_LIMIT_MB = 500
_STARTS_AS_NUMBER = re.compile(r"\W{0,2}\d")
_CLOCK_KEYS = (
    "",
    "unnamed_0",
    "t",
    "time",
    "date",
    "datetime",
    "timestamp",
    "index",
    "step",
    "frame",
    "sample",
)


@dataclass(frozen=True)
class Series:
    """`values` has a row for each frame. The rest is for a table of labelled sequences."""

    values: pd.DataFrame
    sequences: np.ndarray | None = None  # for each frame, its sequence's number
    labels: np.ndarray | None = None  # for each sequence
    held_out: np.ndarray | None = None  # for each sequence, from a `split` column

    def column(self, name: str) -> Any:
        found = [column for column in self.values if column == name or column_key(column) == column_key(name)]
        if len(found) != 1:
            raise unknown("column", name, map(str, self.values))
        return found[0]


def read_series(path: PathLike) -> Series:
    """Every column is a channel, apart from one that only counts time and those that name sequences."""
    if Path(path).suffix.lower() == ".npy":
        array = read_array(path, _LIMIT_MB)
        array = checked_array(str(path), array[:, None] if array.ndim == 1 else array, ("frames", "channels"))
        return Series(pd.DataFrame(array, columns=[str(k + 1) for k in range(array.shape[1])]))
    table = parse_numeric_table(read_text(path, _LIMIT_MB), str(path))
    marks = {key: table.find(key) for key in ("sequence", "label", "split")}
    channels = [k for k, name in enumerate(table.header) if k not in marks.values() and not _is_clock(name)]
    # Notes are no channel. A column with even one number is one, so that its bad cells are reported.
    notes = [k for k in channels if not any(map(_STARTS_AS_NUMBER.match, table.cells[k]))]
    if notes:
        warnings.warn(
            f"Left out, as it holds no numbers: {', '.join(table.header[k] for k in notes)}.", stacklevel=2
        )
    channels = [k for k in channels if k not in notes]
    names = [table.header[k] for k in channels]
    if not channels or len(set(names)) < len(names):
        raise InputError(f"{path} needs at least one column of measurements, each with a name of its own.")
    values = pd.DataFrame({name: table.numbers(k) for name, k in zip(names, channels, strict=True)})
    if marks["sequence"] is None and marks["label"] is None:
        _check_order(table)
        steps = np.diff(table.lines)
        for row in np.flatnonzero(steps > steps.min(initial=2))[: len(table.header) == 1]:
            raise InputError(f"{path}, line {table.lines[row] + 1}: this may be a gap. Fill it or remove it.")
        return Series(values)
    return _labelled(table, values, table.require("sequence"), table.require("label"), marks["split"])


def _is_clock(name: str) -> bool:
    return column_key(name) in _CLOCK_KEYS or column_key(name).startswith("time_")


def _check_order(table: Table) -> None:
    for column in [k for k, name in enumerate(table.header) if _is_clock(name)]:
        texts = pd.Series(table.texts(column))
        times = pd.to_numeric(texts.str.replace(",", "."), errors="coerce")
        if times.isna().any():
            times = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True)
        backwards = (times < times.shift()).to_numpy()
        table.refuse(backwards, column, "which is earlier than the row above. Sort the rows by time")


def _labelled(table: Table, values: pd.DataFrame, sequence: int, label: int, split: int | None) -> Series:
    numbers, _ = pd.factorize(np.array(table.texts(sequence), object))
    firsts = np.unique(numbers, return_index=True)[1]

    def for_each_sequence(column: int) -> np.ndarray:
        texts = np.array(table.texts(column))
        table.refuse(texts == "", column, "but is needed in every row")
        table.refuse(texts != texts[firsts][numbers], column, "which differs from the sequence's first row")
        return texts[firsts]

    for_each_sequence(sequence)
    if split is None:
        return Series(values, numbers, for_each_sequence(label))
    parts = np.char.lower(for_each_sequence(split))
    table.refuse(~np.isin(parts, ["train", "test"])[numbers], split, "but must be train or test")
    return Series(values, numbers, for_each_sequence(label), parts == "test")
