"""Spikes from several files: one for each cell, or one for each of NEST's threads."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from reverie_brian.errors import InputError
from reverie_brian.io.columns import IGNORE, Columns, TableOptions, column_key, counted, listed, open_table
from reverie_brian.io.files import read_array, read_text, refuse_other_formats
from reverie_brian.io.spikes.clock import Clock
from reverie_brian.io.spikes.headers import VOCABULARY, unit_of_times
from reverie_brian.io.spikes.recording import LIMIT_MB, Recording, named_in_order, of_trains
from reverie_brian.io.spikes.tables import from_table

_NEST_HEADER = re.compile(r"(?m)^sender\s+time_\w+.*$")
# Excel keeps a file ~$NAME beside an open workbook, and the Finder one for a folder's icon.
_NOT_SPIKES = re.compile(
    r"\..*|~\$.*|icon\r|readme.*|licen[cs]e.*|desktop\.ini|thumbs\.db|.*\.(png|jpg|pdf|py|m|md)",
    re.IGNORECASE,
)
_NUMBERED_TRIAL = re.compile(r"(?:trial|sweep|session)_?\d+")


def files_in(folder: Path) -> list[Path]:
    files = sorted(
        file for file in folder.iterdir() if file.is_file() and not _NOT_SPIKES.fullmatch(file.name)
    )
    if not files:
        raise InputError(f"{folder} holds no files of spikes. If they are in a folder within it, name that.")
    return files


def is_nest(file: Path) -> bool:
    if file.suffix.lower() not in (".dat", ".gdf", ".spikes") or not file.is_file():
        return False
    with file.open(encoding="utf-8", errors="replace") as text:
        return file.suffix.lower() == ".gdf" or bool(_NEST_HEADER.search(text.read(1000)))


def from_nest(origin: str, files: Sequence[Path], clock: Clock, options: TableOptions) -> Recording:
    """NEST 2 writes no header: its columns are the sender and the time in ms."""
    parts = []
    for file in files:
        if _is_empty(file):  # a thread whose cells were silent
            continue
        table = open_table(file, VOCABULARY, options, LIMIT_MB)
        if len(table.header) != 2 and not options.get("columns"):
            raise InputError(
                f"{file} has {len(table.header)} columns, and NEST's spikes have a sender and a time. "
                "Name only the files of spikes, or their columns with --column (in Python, columns=)."
            )
        if not table.has_header and not options.get("columns"):
            table = replace(table, header=["sender", "time_ms"], has_header=True)
        parts.append(from_table(table, clock, options))
    if not parts:
        raise InputError(f"{origin} holds no spikes.")
    if len(files) == 1:
        return parts[0]
    labels = [str(name) for part in parts for name in part.names]
    if len(set(labels)) < len(labels):
        raise InputError(
            f"{origin} has one cell in two files, so they are not of one run. Name the files to read."
        )
    offsets = np.cumsum([0, *(len(part.names) for part in parts)])
    codes = np.concatenate([part.units + offset for part, offset in zip(parts, offsets, strict=False)])
    how = f"{counted(len(files), 'file')} from NEST: {parts[0].how}"
    names, units = named_in_order(labels, codes)
    return Recording(
        origin, how, names, units, np.concatenate([part.times for part in parts]), has_columns=True
    )


def from_cell_files(origin: str, files: Sequence[Path], clock: Clock, options: TableOptions) -> Recording:
    """Each file has one cell's times, and gives the cell its name."""
    stems = [file.stem for file in files]
    if len(set(stems)) < len(stems):
        twice = next(stem for stem in stems if stems.count(stem) > 1)
        raise InputError(f"{origin} has two files for the cell {twice!r}. Name the files to read.")
    trials = {trial for stem in stems for trial in _NUMBERED_TRIAL.findall(column_key(stem))}
    if len(trials) > 1:
        raise InputError(
            f"{origin} seems to have files for several trials ({listed(sorted(trials))}). "
            "Name one trial's files, or join them in a table with the columns trial, unit and time."
        )
    trains = []
    hows = set()
    spike_trials = []
    for file in files:
        times, unit, own_trials = _one_train(file, options)
        if len(times):
            times, how = clock.in_seconds(times, str(file), unit)
            hows.add(how)
        trains.append(times)
        spike_trials += own_trials
    found = of_trains(origin, f"a file for each cell; {', '.join(sorted(hows))}", stems, trains)
    names, units = named_in_order(stems, found.units)
    if not spike_trials:
        return replace(found, names=names, units=units)
    if len(spike_trials) < len(units):
        raise InputError(f"{origin} has a column of trials in some files, and not in others.")
    labels, codes = np.unique(spike_trials, return_inverse=True)
    return replace(found, names=names, units=units, trials=named_in_order(labels.tolist(), codes)[1])


def _one_train(file: Path, options: TableOptions) -> tuple[np.ndarray, str | None, list[str]]:
    """The times in a file, their unit if its header gives one, and their trials if it has any."""
    advice = (
        "Each of several files must hold one cell's times. If the folder has others, name the files to read"
    )
    if file.suffix.lower() == ".npy":
        array = read_array(file, LIMIT_MB)
        if array.squeeze().ndim > 1:
            raise InputError(f"{file} has the shape {array.shape}. {advice}.")
        return array.ravel().astype(float), None, []
    if file.suffix.lower() != ".xlsx" and _is_empty(file):
        return np.zeros(0), None, []
    columns = Columns.of(open_table(file, VOCABULARY, options, LIMIT_MB), VOCABULARY, options)
    table = columns.table
    trial = columns.find("trial")
    if len(table) == 1 and not table.has_header:  # all on one line
        return np.concatenate([table.numbers(k) for k in range(len(table.header))]), None, []
    others = [*columns.having(IGNORE, "trial"), *columns.selection]
    kept = [k for k, header in enumerate(table.header) if header and k not in others]
    if len(kept) != 1:
        raise InputError(
            f"{file} has the columns {listed(table.header)}. {advice}. "
            "Give other columns the role trial or ignore with --column (in Python, columns=)."
        )
    times = table.numbers(kept[0])
    unit = unit_of_times(columns, kept[0])
    if trial is not None:
        return times, unit, table.texts(trial)
    table.refuse(
        np.diff(times, prepend=-np.inf) < 0, kept[0], "but one cell's times must rise. Are these trials?"
    )
    return times, unit, []


def _is_empty(file: Path) -> bool:
    """Whether it has no row, apart from comments and a header."""
    refuse_other_formats(file)
    if file.is_file() and file.stat().st_size > 1000:
        return False
    lines = [line for line in read_text(file, 1).splitlines() if line.strip() and not line.startswith("#")]
    is_header = len(lines) == 1 and (_NEST_HEADER.match(lines[0]) or _is_header(lines[0]))
    return not lines or bool(is_header)


def _is_header(line: str) -> bool:
    return line.strip().isidentifier() or all(map(VOCABULARY.role_of, re.split("[,;\t]", line)))
