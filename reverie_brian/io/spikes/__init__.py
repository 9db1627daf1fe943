"""Recorded spikes, from the files that sorters, simulators and people write, or from Python."""

import os
from collections.abc import Collection, Hashable, Sequence
from pathlib import Path
from typing import Unpack

from brian2 import Quantity, second

from reverie_brian.errors import InputError
from reverie_brian.io.columns import TableOptions, check_options, counted, open_table
from reverie_brian.io.files import read_array
from reverie_brian.io.spikes import folders, sorters
from reverie_brian.io.spikes.clock import Clock, bare
from reverie_brian.io.spikes.headers import VOCABULARY
from reverie_brian.io.spikes.nwb import from_nwb
from reverie_brian.io.spikes.objects import from_array, from_object
from reverie_brian.io.spikes.recording import LIMIT_MB, Recording, Selection, Spikes
from reverie_brian.io.spikes.tables import from_table

__all__ = ["Spikes", "read_spikes"]


def read_spikes(
    source: object,
    time_unit: str | None = None,
    *,
    sample_rate: float | Quantity | None = None,
    groups: Collection[str] | str | None = None,
    units: Collection[Hashable] | None = None,
    start: float | Quantity | None = None,
    stop: float | Quantity | None = None,
    drop_doubled: bool | None = None,
    **options: Unpack[TableOptions],
) -> Spikes:
    """Read spikes from a file, a folder, a list of files or a Python object.

    The unit of time is never guessed, and a column that could divide the spikes into cells or trials is
    asked about. The manual's page on file formats describes each kind of source.

    Parameters
    ----------
    source : path, list of paths or object
        On disk, a table, an NWB file, NEST's files, a file for each cell, or the folder of Kilosort, Phy,
        ALF or Neuroscope. In Python, a `SpikeMonitor`, a DataFrame, arrays `(i, t)`, a dict or list of
        trains, Neo's trains, segment or block, or `Spikes` to choose from.
    time_unit : {'s', 'ms', 'us', 'min'}, optional
        The unit of times that carry none.
    sample_rate : float or Quantity, optional
        The rate in Hz, for times that count samples.
    groups : str or collection of str, optional
        The sorter's labels to keep, such as 'good'. By default all but noise are kept.
    units : collection, optional
        The names or numbers of the units to keep.
    start : float or Quantity, optional
        Earlier spikes are left out. A bare number is in seconds.
    stop : float or Quantity, optional
        Spikes from this time on are left out. A bare number is in seconds.
    drop_doubled : bool, optional
        Whether to drop a unit's second spike at one moment, or to refuse it. By default it is dropped from
        a sorter's output, and elsewhere if at most one spike in a hundred is doubled.
    **options
        How to read a table. `columns` is a dict that gives a column, by its header or its number from 1,
        a role such as 'unit' or 'ignore'. `where` is a dict that keeps only the rows with these values in
        these columns. `sheet` names a workbook's sheet. `decimal` is '.' or ',', for numbers such as 1.000
        that could be read both ways.

    Returns
    -------
    Spikes
        The spikes in order of time. Check its `reading`, which says how the source was taken.

    Examples
    --------
    >>> import reverie_brian as rb
    >>> spikes = rb.read_spikes({"a": [10, 30], "b": [20]}, time_unit="ms")
    >>> print(spikes.reading)
    Read the spike trains: 3 spikes of 2 units, from 0.01 to 0.03 s; a train for each unit.
    """
    check_options(options)
    selection = Selection(
        [groups] if isinstance(groups, str) else groups,
        [units] if isinstance(units, str | int) else units,
        None if start is None else bare("start", start, second),
        None if stop is None else bare("stop", stop, second),
        drop_doubled,
    )
    if isinstance(source, Spikes):
        if selection == Selection() and not any(options.values()):
            return source
        how = source.reading.partition("; ")[2].removesuffix(".")
        recording = Recording("the spikes", how, source.names, source.units, source.times, source.trials)
    else:
        recording = _recording(source, Clock.of(time_unit, sample_rate), options)
    if (options.get("columns") or options.get("where")) and not recording.has_columns:
        raise InputError(f"There are no columns to name or to select by in {recording.origin}.")
    return recording.selected(selection)


def _recording(source: object, clock: Clock, options: TableOptions) -> Recording:
    if isinstance(source, str | os.PathLike):
        return _from_path(Path(source), clock, options)
    if (
        isinstance(source, list | tuple)
        and source
        and all(isinstance(item, str | os.PathLike) for item in source)
    ):
        files = [Path(item) for item in source]
        if len(files) == 1:
            return _from_path(files[0], clock, options)
        return _from_files(f"{files[0]} and {counted(len(files) - 1, 'more file')}", files, clock, options)
    return from_object(source, clock, options)


def _from_path(path: Path, clock: Clock, options: TableOptions) -> Recording:
    if path.suffix.lower() == ".nwb":
        return from_nwb(path, clock, options)
    is_sorters_file = path.name in ("params.py", "spike_times.npy", "spikes.times.npy") and path.exists()
    folder = path.parent if is_sorters_file else path
    if folder.is_dir() and sorters.is_kilosort(folder):
        return sorters.from_kilosort(folder, clock)
    if files := sorters.neuroscope_files(path):
        return sorters.from_neuroscope(path, files, clock)
    if path.is_dir():
        files = folders.files_in(path)
        if len(files) == 1:
            return _from_path(files[0], clock, options)
        return _from_files(str(path), files, clock, options)
    if folders.is_nest(path):
        return folders.from_nest(str(path), [path], clock, options)
    if path.suffix.lower() == ".npy":
        return from_array(read_array(path, LIMIT_MB), str(path), clock, options)
    return from_table(open_table(path, VOCABULARY, options, LIMIT_MB), clock, options)


def _from_files(origin: str, files: Sequence[Path], clock: Clock, options: TableOptions) -> Recording:
    if all(map(folders.is_nest, files)):
        return folders.from_nest(origin, files, clock, options)
    shanks = [sorters.neuroscope_files(file) for file in files]
    if all(shanks):
        return sorters.from_neuroscope(files[0].parent, sorted({found[0] for found in shanks}), clock)
    return folders.from_cell_files(origin, files, clock, options)
