"""A table of pairing experiments: a published one by name, or the user's own."""

import re
import tomllib
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from reverie_brian.conventions import TIE
from reverie_brian.errors import InputError, unknown
from reverie_brian.io.files import PathLike
from reverie_brian.io.table import Table, parse_table, read_table

MAX_SPIKES = 10_000_000  # in all of a table's protocols
_FOLDER = files("reverie_brian.experiments") / "data"
_INTERVAL_KEYS = ("dt_ms", "delta_t_ms", "δt_ms")
_EXPECTED = "pre_ms and post_ms (or dt_ms), repetitions, frequency_hz and dw"


@dataclass(frozen=True, eq=False)
class Dataset:
    """`table` has label, pre_ms, post_ms, repetitions, frequency_hz, dw and sem; `trains` are in seconds."""

    name: str
    table: pd.DataFrame
    trains: list[tuple[np.ndarray, np.ndarray]]
    title: str = ""
    citation: str = ""
    through: str = ""
    caveat: str = ""

    def __len__(self) -> int:
        return len(self.table)


DataLike: TypeAlias = Dataset | pd.DataFrame | PathLike


def built_in_data() -> dict[str, dict[str, str]]:
    """The published data sets, each with its title, citation, source and caveat."""
    return tomllib.loads((_FOLDER / "sources.toml").read_text(encoding="utf-8"))


def load_data(source: DataLike) -> Dataset:
    """Load a published data set by name, or your own from a file or a DataFrame."""
    if isinstance(source, Dataset):
        return source
    if isinstance(source, pd.DataFrame):
        return _from_table("table", Table.of_frame(source))
    path, published = Path(source), built_in_data()
    if isinstance(source, str) and source in published:
        text = (_FOLDER / f"{source}.csv").read_text(encoding="utf-8")
        return _from_table(source, parse_table(text, source, _is_header, _EXPECTED), **published[source])
    if not (path.suffix or len(path.parts) > 1 or path.is_file()):
        raise unknown("data set", str(source), published)
    return _from_table(path.stem, read_table(path, _is_header, _EXPECTED, limit_mb=10))


def _is_header(keys: list[str]) -> bool:
    return (
        len({"pre_ms", "post_ms", *_INTERVAL_KEYS, "repetitions", "frequency_hz", "dw"}.intersection(keys))
        > 1
    )


def _from_table(name: str, table: Table, **credit: Any) -> Dataset:
    if not len(table):
        raise InputError(f"{table.origin} has no rows.")
    dw, sem = (_change(table, key) for key in ("dw", "sem"))
    counts, rates = table.require("repetitions"), table.require("frequency_hz")
    repetitions, frequency = table.numbers(counts), table.numbers(rates)
    table.refuse((repetitions < 1) | (repetitions % 1 != 0), counts, "but must be a whole number from 1")
    table.refuse(frequency <= 0, rates, "but must be positive")
    pre, post, labels = _spike_times(table, frequency)
    if (column := table.find("label")) is not None:
        labels = [given or made for given, made in zip(table.texts(column), labels, strict=True)]
    total = np.cumsum(repetitions * [len(a) + len(b) for a, b in zip(pre, post, strict=True)])
    table.refuse(total > MAX_SPIKES, counts, f"which takes the table past its limit of {MAX_SPIKES:,} spikes")

    def train(row: int, times_ms: np.ndarray) -> np.ndarray:
        times = np.sort((np.arange(repetitions[row])[:, None] / frequency[row] + times_ms * 1e-3).ravel())
        if np.any(np.diff(times) <= TIE):
            raise table.error(row, "one neuron spikes twice at once. Do the repetitions overlap?")
        return times

    columns = {"label": labels, "pre_ms": pre, "post_ms": post, "repetitions": repetitions.astype(int)}
    frame = pd.DataFrame(columns | {"frequency_hz": frequency, "dw": dw, "sem": sem})
    return Dataset(name, frame, [(train(k, pre[k]), train(k, post[k])) for k in range(len(table))], **credit)


def _change(table: Table, key: str) -> np.ndarray:
    """A relative change or its SEM, as a fraction. NaN where nothing was measured."""
    column = table.find(key, f"{key}_percent")
    if column is None:
        return np.full(len(table), np.nan)
    in_percent = "%" in table.header[column] or "percent" in table.header[column].lower()
    values = table.numbers(column, optional=True, percent=not in_percent) / (100 if in_percent else 1)
    if key == "sem":
        table.refuse(values <= 0, column, "but must be positive, or empty if it is unknown")
    return values


def _spike_times(table: Table, frequency: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray], list[str]]:
    """One repetition's spikes in ms, and labels for a table that has none."""
    interval = table.find(*_INTERVAL_KEYS)
    if interval is None or table.find("pre_ms") is not None:
        pre, post = (table.number_lists(table.require(key)) for key in ("pre_ms", "post_ms"))
        return pre, post, [f"protocol_{row + 1}" for row in range(len(table))]
    dt = table.numbers(interval)
    labels = [re.sub(r"\+0$", "0", f"{f:g}Hz_dt{d:+g}") for f, d in zip(frequency, dt, strict=True)]
    return list(np.maximum(-dt, 0)[:, None]), list(np.maximum(dt, 0)[:, None]), labels
