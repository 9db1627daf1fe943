"""A table of experiments: a published one by name, or the user's own."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.resources import as_file, files
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd

from reverie_brian.conventions import TIE
from reverie_brian.errors import InputError, unknown
from reverie_brian.experiments.stimuli import Stimuli
from reverie_brian.io.columns import TableOptions, open_table, position
from reverie_brian.io.experiments import HEADERS, read_experiments
from reverie_brian.io.experiments.changes import with_errors_apart
from reverie_brian.io.experiments.potentials import Recording, read_recordings
from reverie_brian.io.files import PathLike
from reverie_brian.io.table import Table
from reverie_brian.synapses.batches import Trains
from reverie_brian.synapses.voltages import Voltage

MAX_SPIKES = 10_000_000  # in all of a table's protocols
_FOLDER = files("reverie_brian.experiments") / "data"
_LIMIT_MB = 10
_MOST_SAMPLES = 50_000_000  # of recorded potentials, in all of a table's repetitions

type Traces = pd.DataFrame | PathLike | None


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table of experiments, with the spike times of each. `load_data` makes one.

    `len` gives its number of rows.

    Attributes
    ----------
    name : str
        A published set's name, a file's name without its suffix, or 'table' for a DataFrame.
    table : DataFrame
        A row for each mean or cell. It has the `label`, one repetition's spike times `pre_ms` and
        `post_ms`, the `repetitions` and their `frequency_hz`, the relative change `dw` (0.4 is +40%), its
        `sem`, and the number of cells `n`. Rows that were stimulated alike have the same number under
        `protocol`. A table may also have `clamp_mv` or `trace`. In one with `train` and `pulse`, `dw` is
        the size of each response less 1.
    trains : list of (ndarray, ndarray)
        For each row, the presynaptic and the postsynaptic spike times of all its repetitions, in seconds.
    title : str
        What a published set measured. For your own table, this and the next three are empty.
    citation : str
        The paper to which the measurements belong.
    through : str
        The transcription from which the numbers were taken.
    caveat : str
        What to bear in mind when you use them.
    reading : str
        One line that says how the table was read.
    voltages : list or None
        For each row, the clamped or recorded postsynaptic potential, if the table gives one.

    Examples
    --------
    >>> import reverie_brian as rb
    >>> data = rb.load_data("sjostrom2001_frequency")
    >>> len(data)
    10
    >>> pre, post = data.trains[0]
    >>> print(pre[:3], post[:3])
    [ 0. 10. 20.] [1.000e-02 1.001e+01 2.001e+01]
    """

    name: str
    table: pd.DataFrame
    trains: Trains
    title: str = ""
    citation: str = ""
    through: str = ""
    caveat: str = ""
    reading: str = ""
    voltages: list[Voltage] | None = None

    def __len__(self) -> int:
        return len(self.table)

    @property
    def first_rows(self) -> np.ndarray:
        """An array with, for each protocol, the position of the first row that has it."""
        return np.asarray(np.unique(self.table["protocol"], return_index=True)[1])

    @property
    def protocol_trains(self) -> Trains:
        """As `trains`, but with each protocol once, in the order of their numbers."""
        return self.protocols.trains

    @property
    def stimuli(self) -> Stimuli:
        """What was done to the synapse in each row: its `trains` and any `voltages`."""
        return Stimuli(self.trains, self.voltages, "pulse" in self.table)

    @property
    def protocols(self) -> Stimuli:
        """As `stimuli`, but with each protocol once, in the order of their numbers."""
        return self.stimuli.of_rows(self.first_rows)


type DataLike = Dataset | pd.DataFrame | PathLike


def repeated(times_ms: np.ndarray, repetitions: int, frequency_hz: float) -> np.ndarray:
    """One neuron's spikes in a whole protocol, in seconds."""
    return np.sort((np.arange(repetitions)[:, None] / frequency_hz + times_ms * 1e-3).ravel())


def spaced(times_ms: np.ndarray) -> str:
    """One repetition's spike times, as a table has them."""
    return " ".join(f"{time:g}" for time in times_ms)


def has_double(times: np.ndarray) -> bool:
    return bool(np.any(np.diff(times) <= TIE))


def built_in_data() -> dict[str, dict[str, str]]:
    """List the published data sets that come with the package.

    Returns
    -------
    dict
        For each name that `load_data` takes, a dict of its `title`, its `citation`, the transcription that
        it came `through`, and any `caveat`.

    Examples
    --------
    >>> import reverie_brian as rb
    >>> "wang2005_hippocampal" in rb.built_in_data()
    True
    >>> sorted(rb.built_in_data()["bi1998_window"])
    ['caveat', 'citation', 'through', 'title']
    """
    return tomllib.loads((_FOLDER / "sources.toml").read_text(encoding="utf-8"))


def load_data(source: DataLike, *, traces: Traces = None, **options: Unpack[TableOptions]) -> Dataset:
    """Load a published data set by name, or your own experiments from a table.

    A row is one cell, or the mean of several. The simplest table has the columns `dt_ms` (t_post − t_pre),
    `repetitions`, `frequency_hz` and the relative change `dw`, with its `sem` and `n` if they are known.
    The manual's page on file formats has the other columns.

    Parameters
    ----------
    source : str, path, DataFrame or Dataset
        A name from `built_in_data`, a CSV or Excel file, or a table. A `Dataset` is returned as it is.
    traces : path or DataFrame, optional
        The recorded potentials, if the rows name any under `trace`. It has a column `time_ms` or `time_s`,
        and a column in mV for each trace.
    **options
        How to read a table. `columns` is a dict that gives a column, by its header or its number from 1,
        a role such as 'sem' or 'ignore'. `where` is a dict that keeps only the rows with these values in
        these columns. `sheet` names a workbook's sheet. `decimal` is '.' or ',', for numbers such as 1.000
        that could be read both ways.

    Returns
    -------
    Dataset
        The experiments. Check its `reading`, which says how each column was taken.

    Examples
    --------
    >>> import pandas as pd
    >>> import reverie_brian as rb
    >>> table = pd.DataFrame({"dt_ms": [10, -10], "pairings": 60, "frequency_hz": 1, "LTP": [40, -20]})
    >>> data = rb.load_data(table, columns={"LTP": "dw_percent"})
    >>> data.table["dw"].tolist()
    [0.4, -0.2]
    """
    if isinstance(source, Dataset):
        if any(options.values()) or traces is not None:
            raise InputError(f"{source.name} is already loaded. Give the options with its file.")
        return source
    name, table, credit = _open(source, options)
    return _from_table(name, table, options, credit, traces)


def load_several(
    sources: Sequence[PathLike], traces: Traces = None, **options: Unpack[TableOptions]
) -> list[Dataset]:
    """As `load_data` for each. A column that is named, or that selects rows, need only be in one of them."""
    if len(sources) == 1:
        return [load_data(sources[0], traces=traces, **options)]
    opened = [_open(source, options) for source in sources]
    columns = options.get("columns") or {}
    where = options.get("where") or {}
    for column in (*columns, *where):
        if all(position(table, column) is None for _, table, _ in opened):
            raise InputError(f"None of the data sets has a column {column!r}.")
    found = []
    for name, table, credit in opened:
        is_own = not credit  # a published set's columns are as they should be
        own: TableOptions = {
            "columns": {
                key: role for key, role in columns.items() if is_own and position(table, key) is not None
            },
            "where": {key: value for key, value in where.items() if position(table, key) is not None},
        }
        found.append(_from_table(name, table, own, credit, traces))
    return found


def _open(source: pd.DataFrame | PathLike, options: TableOptions) -> tuple[str, Table, dict[str, str]]:
    """A data set's name, its table and, if it is a published one, its credit."""
    name = "table"
    published = built_in_data()
    if isinstance(source, str) and source in published:
        with as_file(_FOLDER / f"{source}.csv") as file:
            table = replace(open_table(file, HEADERS, options, _LIMIT_MB), origin=source)
        return source, table, published[source]
    if not isinstance(source, pd.DataFrame):
        path = Path(source)
        if not (path.suffix or len(path.parts) > 1 or path.is_file()):
            raise unknown("data set", str(source), published)
        name = path.stem
    return name, with_errors_apart(open_table(source, HEADERS, options, _LIMIT_MB)), {}


def _from_table(
    name: str, table: Table, options: TableOptions, credit: dict[str, str], traces: Traces
) -> Dataset:
    found = read_experiments(table, options)
    frame = found.frame
    rows = found.columns.table
    spikes = frame["repetitions"] * (frame["pre_ms"].map(len) + frame["post_ms"].map(len))
    rows.refuse(
        spikes.cumsum().to_numpy() > MAX_SPIKES,
        found.columns.require("amplitude" if "pulse" in frame else "repetitions"),
        f"which takes the table past its limit of {MAX_SPIKES:,} spikes",
    )
    frame = frame.astype({"repetitions": int})

    def train(row: int, side: str) -> np.ndarray:
        times = repeated(frame[side][row], frame["repetitions"][row], frame["frequency_hz"][row])
        if has_double(times):
            raise rows.error(row, "one neuron spikes twice at once. Do the repetitions overlap?")
        return times

    trains = [(train(row, "pre_ms"), train(row, "post_ms")) for row in range(len(frame))]
    voltages = None
    reading = found.reading
    if "clamp_mv" in frame:
        voltages = [Voltage(np.zeros(0), np.array([clamp * 1e-3])) for clamp in frame["clamp_mv"]]
    elif "trace" in frame:
        if traces is None:
            raise InputError(
                f"{rows.origin} names recorded traces, such as {frame['trace'][0]!r}. "
                "Give their file with --traces (in Python, load_data(..., traces=))."
            )
        recordings = read_recordings(traces, list(frame["trace"]), rows.decimal)
        voltages = _recorded(frame, rows, recordings)
        above_rest = sum(recording.is_above_rest for recording in recordings.values())
        reading += f" Of {len(recordings)} traces, {above_rest} start near 0 and are taken as mV above rest."
    return Dataset(name, frame, trains, reading=reading, voltages=voltages, **credit)


def _recorded(frame: pd.DataFrame, rows: Table, recordings: dict[str, Recording]) -> list[Voltage]:
    """Each row's trace in every repetition. Between them the potential is back at the trace's first value."""
    lengths = frame["trace"].map(lambda name: len(recordings[name].times_ms))
    if (lengths * frame["repetitions"]).sum() > _MOST_SAMPLES:
        raise InputError(f"With their repetitions, the traces pass the limit of {_MOST_SAMPLES:,} samples.")
    found = []
    for row, own in enumerate(frame.itertuples()):
        recording = recordings[own.trace]
        span = np.ptp(np.append(recording.times_ms, own.pre_ms))
        if own.repetitions > 1 and span >= 1000 / own.frequency_hz:
            raise rows.error(
                row,
                f"the trace {own.trace!r} and its spikes last longer than one repetition. "
                "Are they on one clock?",
            )
        ends = repeated(recording.times_ms, own.repetitions, own.frequency_hz)
        values = np.append(np.tile(recording.values_mv, own.repetitions), recording.values_mv[0])
        found.append(Voltage(ends, values * 1e-3, recording.is_above_rest))
    return found
