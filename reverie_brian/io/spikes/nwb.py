"""The units table of an NWB file, or any DataFrame that has a row for each unit and a column of trains."""

import re
import warnings
from collections.abc import Hashable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from reverie_brian.errors import InputError, missing_extra, unknown
from reverie_brian.io.columns import IGNORE, Columns, TableOptions, Vocabulary, column_key, counted, listed
from reverie_brian.io.spikes.clock import Clock
from reverie_brian.io.spikes.headers import VOCABULARY, label_column, unit_of_times
from reverie_brian.io.spikes.recording import LIMIT_MB, Recording, as_integers, of_trains
from reverie_brian.io.table import Table

if TYPE_CHECKING:
    from hdmf.common import DynamicTable

_TRIALS = "trials"
_FLAG = re.compile(r"(is_|pass(es|ed)?_)?(noise|good|bad|valid|included?|excluded?|rejected?|accepted|qc)")


def from_nwb(path: Path, clock: Clock, options: TableOptions) -> Recording:
    """The table of trials is named like a column, to be used or ignored. `where` can choose among them."""
    units, trials = _read(path)
    named = dict(options.get("columns") or {})
    where = dict(options.get("where") or {})
    of_trials = {name: where.pop(name) for name in list(where) if name in trials and name not in units}
    use = named.pop(_TRIALS, "trial" if of_trials else None)
    if use not in (None, "trial", IGNORE) or (use == IGNORE and of_trials):
        raise unknown("role for the trials:", use, ["trial"] if of_trials else ["trial", IGNORE])
    conditions = [name for name in trials if name not in ("start_time", "stop_time")]
    if use is None and len(trials):
        raise InputError(
            f"{path} has a table of {counted(len(trials), 'trial')}. Give --column trials=trial to use only "
            "pairs within a trial, or --column trials=ignore for the whole session (in Python, columns=)."
            + (f" To keep some trials, give --where with one of {listed(conditions)}." if conditions else "")
        )
    found = from_units_table(units, clock, {"columns": named, "where": where}, str(path), unit="s")
    found = replace(found, how=f"an NWB units table: {found.how}", is_from_sorter=True)
    if use != "trial":
        return replace(found, how=f"{found.how}; left out the trials") if len(trials) else found
    if not len(trials):
        raise InputError(f"{path} has no table of trials.")
    table = Table.of_frame(trials.sort_values("start_time"), f"The table of trials in {path}")
    chosen = Columns.of(table, Vocabulary({}), {"where": of_trials}).table
    starts, stops = (chosen.numbers(chosen.header.index(name)) for name in ("start_time", "stop_time"))
    if np.any(starts[1:] < stops[:-1] - 1e-6):
        raise InputError(f"{path} has trials that overlap. Give --column trials=ignore.")
    numbers = np.searchsorted(starts, found.times, side="right") - 1
    inside = (numbers >= 0) & (found.times < stops[numbers])
    which = "".join(f" where {name} is {value}" for name, value in of_trials.items())
    how = f"{found.how}; left out {counted(int((~inside).sum()), 'spike')} outside the trials{which}"
    return replace(
        found, how=how, units=found.units[inside], times=found.times[inside], trials=numbers[inside]
    )


def _read(path: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The units with their trains, and the trials."""
    try:
        from pynwb import NWBHDF5IO
    except ImportError:
        raise missing_extra(f"Reading {path}", "nwb") from None
    if not path.exists():
        raise InputError(f"Cannot read {path}: No such file or directory.")
    try:
        # It warns of older schemas, which it reads all the same.
        with warnings.catch_warnings(action="ignore"), NWBHDF5IO(path, "r") as file:
            session = file.read()
            if session.units is None or "spike_times" not in session.units.colnames:
                raise InputError(f"{path} has no units table with spike times.")
            if session.units.spike_times.data.nbytes > LIMIT_MB * 1e6:
                raise InputError(f"{path} has more spike times than the limit of {LIMIT_MB:,} MB.")
            units = _plain_columns(session.units)
            units["spike_times"] = pd.Series(session.units["spike_times"][:], units.index, object)
            return units, pd.DataFrame() if session.trials is None else _plain_columns(session.trials)
    except InputError:
        raise
    except Exception as error:  # pynwb and the libraries under it raise many kinds
        raise InputError(f"{path} cannot be read as NWB: {' '.join(str(error).split())[:200]}.") from None


def _plain_columns(table: "DynamicTable") -> pd.DataFrame:
    """Those with one value in each row. Waveforms and references to electrodes may be large."""
    from hdmf.common import VectorData

    plain = {
        name: table[name][:]
        for name in table.colnames
        if type(table[name]) is VectorData and np.ndim(table[name].data) == 1 and name != "electrode_group"
    }
    return pd.DataFrame(plain, pd.Index(table.id[:], name="id"))


def columns_of_trains(frame: pd.DataFrame) -> list[Hashable]:
    return [name for name, column in frame.items() if len(column) and np.ndim(column.iloc[0]) > 0]


def from_units_table(
    frame: pd.DataFrame,
    clock: Clock,
    options: TableOptions,
    origin: str = "The table",
    unit: str | None = None,
) -> Recording:
    """Units are named by a column such as unit_name, or else by the index."""
    with_trains = columns_of_trains(frame)
    named = options.get("columns") or {}
    times = [
        name
        for name in with_trains
        if str(named.get(str(name), VOCABULARY.role_of(str(name)))).startswith("time")
    ]
    candidates = times or with_trains
    if len(candidates) != 1:
        raise InputError(
            f"{origin} has several columns of lists. Name the spikes' with columns={{NAME: 'time'}}."
        )
    trains = candidates[0]
    table = Table.of_frame(frame.drop(columns=with_trains).assign(**{str(trains): "x"}), origin)
    columns = Columns.of(replace(table, lines=np.arange(len(frame))), VOCABULARY, options)
    rows = columns.table.lines
    time = len(table.header) - 1
    if columns.having("trial"):
        raise InputError(
            f"{origin} has trials, so it needs a row for each spike. Use frame.explode({trains!r})."
        )
    columns.roles[time] = columns.roles[time] or "time"

    names: list[Hashable] = list(frame.index[rows])
    for column in sorted(columns.having("unit"), key=lambda k: k not in columns.named):
        labels = columns.table.texts(column)
        if len(set(labels)) == len(labels):  # clusters are numbered afresh on each probe
            names = as_integers(labels)
            columns.leave_out(set(columns.having("unit")) - {column})
            break
        columns.leave_out([column])
    if len(set(names)) < len(names):
        raise InputError(f"{origin} must have one row for each unit, but its index repeats.")
    group = label_column(columns)
    for column in columns.unsettled():
        if _FLAG.fullmatch(column_key(table.header[column])) and len(columns.table.levels(column)[1]) > 1:
            raise columns.question(column, "could mark bad units", {IGNORE: "to use all"}, select=True)
    columns.leave_out(k for k in range(time) if columns.roles[k] not in ("unit", "group"))
    unit = unit or unit_of_times(columns, time)
    found = [clock.train(frame[trains].iloc[row], f"{origin}: the column {trains!r}", unit) for row in rows]
    recording = of_trains(origin, columns.described(), names, found)
    return replace(recording, groups=None if group is None else columns.table.texts(group))
