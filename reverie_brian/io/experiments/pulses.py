"""A table with a row for each pulse of a train, and the size of the response to it."""

import numpy as np
import pandas as pd

from reverie_brian.errors import InputError
from reverie_brian.io.columns import IGNORE, Columns, Vocabulary
from reverie_brian.io.experiments.headers import ERRORS, VOCABULARY

_SIZE = (
    r"((mean|norm|normali[sz]ed|relative)_)*((e|i)?ps[cp]_)?(amplitude|response)(_(mean|norm|normali[sz]ed))*"
)
PULSES = Vocabulary(
    {
        "label": "label|train|protocol",
        "pulse": r"(pulse|stimulus)(_no|_number)?",
        "pre_ms": rf"{VOCABULARY.patterns['pre_ms']}|(t|time)_(in_)?(ms|msec)",
        "time_s": r"(t|time)_(in_)?(s|sec)",
        "frequency_hz": VOCABULARY.patterns["frequency_hz"],
        "interval_ms": r"(isi|interval)_(in_)?(ms|msec)",
        "amplitude": _SIZE,
        **{role: rf"(amplitude_)?({words})" for role, words in ERRORS.items()},
        "n": rf"{VOCABULARY.patterns['n']}|(n_)?(sweeps|trials)",
    }
)
_MOST_PULSES = 2000  # in one train


def read_pulses(columns: Columns) -> tuple[pd.DataFrame, Columns]:
    """Each measured pulse becomes a protocol: its train up to there. `dw` is its amplitude less 1."""
    table = columns.table
    times, names = _times(columns)
    for column in columns.unsettled():
        if len(table.levels(column)[1]) > 1:
            answers = {"label": "if it names the trains", IGNORE: "if it does not matter"}
            raise columns.question(column, "could be an experimental condition", answers, select=True)
        columns.leave_out([column])
    if (label := columns.find("label")) is not None:
        names = table.texts(label)
        table.refuse(np.array(names) == "", label, "but each row needs the name of its train")
    sizes = table.numbers(columns.require("amplitude"), optional=True)

    spikes = [np.zeros(0)] * len(table)
    numbers = np.zeros(len(table), int)
    for name, rows in pd.Series(names).groupby(names, sort=False).indices.items():
        train, numbers[rows] = _train(columns, str(name), rows, times[rows])
        for row in rows:
            spikes[row] = train[: numbers[row]] - train[0]
    firsts = sizes[(numbers == 1) & ~np.isnan(sizes)]
    if len(firsts) and not 0.5 < np.median(firsts) < 2:
        raise InputError(
            f"{table.origin}: the first pulse has the amplitude {np.median(firsts):g}. "
            "Divide the amplitudes and their error bars by it, so that the first response is about 1."
        )

    n, sem = (_optional(columns, role, numbers == 1) for role in ("n", "sem"))
    if (sd := columns.find("sd")) is not None:
        table.refuse(np.isnan(sem) & np.isnan(n), sd, "but an SD needs the number of sweeps, in a column n")
        sem = np.where(np.isnan(sem), _optional(columns, "sd", numbers == 1) / np.sqrt(n), sem)
    labels = [f"{name} pulse {number}" for name, number in zip(names, numbers, strict=True)]
    frame = pd.DataFrame({"label": labels, "pre_ms": spikes, "post_ms": [np.zeros(0)] * len(table)})
    frame = frame.assign(
        repetitions=1, frequency_hz=1.0, dw=sizes - 1, sem=sem, n=n, train=names, pulse=numbers
    )
    # A pulse with no amplitude was still given, unless none has one and all are to be predicted.
    kept = ~np.isnan(sizes) | np.isnan(sizes).all()
    kept &= sem != 0  # a first response that was made 1 by division measures nothing
    columns.table = table.rows(kept)
    return frame[kept].reset_index(drop=True), columns


def _times(columns: Columns) -> tuple[np.ndarray, list[str]]:
    """Each pulse's time in ms, and names for the trains of a table that has none."""
    table = columns.table
    hint = ", or time_s, or else pulse with frequency_hz or interval_ms"
    spacing = columns.find("frequency_hz", "interval_ms")
    clock = columns.find("pre_ms", "time_s")
    names = ["train"] * len(table)
    if spacing is not None:
        values = table.numbers(spacing)
        is_rate = columns.roles[spacing] == "frequency_hz"
        table.refuse(values <= 0, spacing, "but must be positive")
        names = [f"{value:g} {'Hz' if is_rate else 'ms'}" for value in values]
        if clock is None:
            return table.numbers(columns.require("pulse")) * (1000 / values if is_rate else values), names
    clock = columns.require("pre_ms", "time_s", hint=hint)
    return table.numbers(clock) * (1000 if columns.roles[clock] == "time_s" else 1), names


def _optional(columns: Columns, role: str, is_first: np.ndarray) -> np.ndarray:
    if (column := columns.find(role)) is None:
        return np.full(len(columns.table), np.nan)
    values = columns.table.numbers(column, optional=True)
    may_be_zero = is_first & (role != "n")
    columns.table.refuse(
        (values < 0) | ((values == 0) & ~may_be_zero),
        column,
        "but must be positive, or empty if it is unknown",
    )
    return values


def _train(columns: Columns, name: str, rows: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All the train's times, and the number of each row's pulse."""
    table = columns.table
    column = columns.find("pulse")
    given, ranks = np.unique(times, return_inverse=True)
    numbers = ranks + 1.0 if column is None else table.numbers(column)[rows]
    pairs = np.unique(np.column_stack([times, numbers]), axis=0)
    known = pairs[:, 1]
    if len(pairs) > len(given) or np.any(np.diff(known) <= 0) or np.any(known % 1) or known[0] not in (0, 1):
        raise table.error(
            rows[0], f"the pulses of {name!r} must be numbered from 1, in the order of their times."
        )
    if len(known) == 1:
        raise table.error(rows[0], f"{name!r} has only one pulse. Give each pulse a row, with the same name.")
    if known[-1] > _MOST_PULSES:
        raise table.error(rows[0], f"{name!r} has more than {_MOST_PULSES:,} pulses.")
    intervals = np.diff(given) / np.diff(known)
    rounding = 1 if np.all(given % 1 == 0) else 0  # a train at 30 Hz is typed as 0, 33, 67
    skips_some = len(known) <= known[-1] - known[0]
    is_irregular = np.ptp(intervals) > max(0.01 * intervals.mean(), rounding)
    if skips_some and is_irregular:
        raise table.error(
            rows[0], f"{name!r} skips a pulse whose time cannot be told. Give it a row, with no amplitude."
        )
    return np.interp(np.arange(known[0], known[-1] + 1), known, given), (numbers - known[0] + 1).astype(int)
