"""A table of pairing experiments, with its columns settled and its changes as fractions."""

import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reverie_brian.io.columns import Columns, TableOptions, Vocabulary, counted
from reverie_brian.io.experiments import changes, conditions
from reverie_brian.io.experiments.headers import VOCABULARY
from reverie_brian.io.experiments.potentials import clamp_voltages, potential_column
from reverie_brian.io.experiments.pulses import PULSES, read_pulses
from reverie_brian.io.table import Table

_INTERVALS = {"dt_ms": 1, "dt_s": 1000, "pre_minus_post_ms": -1}  # what makes each t_post − t_pre in ms
# The headers of either kind of table, by which its header line is found.
HEADERS = Vocabulary(
    {
        f"{role} of a pulse": pattern
        for role, pattern in PULSES.patterns.items()
        if role in ("pulse", "amplitude")
    }
    | dict(VOCABULARY.patterns)
)


@dataclass(frozen=True)
class Experiments:
    """`frame` has label, pre_ms, post_ms, repetitions, frequency_hz, dw, sem, n and protocol.

    It may also have clamp_mv or trace, for the potential, or train and pulse, for the size of each response.
    """

    frame: pd.DataFrame
    columns: Columns  # with the same rows, to say where a bad one is
    reading: str


def read_experiments(table: Table, options: TableOptions) -> Experiments:
    named = set((options.get("columns") or {}).values())
    has_amplitudes = "amplitude" in (*named, *map(PULSES.role_of, table.header))
    if has_amplitudes and "repetitions" not in (*named, *map(VOCABULARY.role_of, table.header)):
        return _read_trains(Columns.of(table, PULSES, options))
    columns = Columns.of(table, VOCABULARY, options)
    changes.recognise_errors(columns)
    table = columns.table
    counts = columns.require("repetitions")
    rates = columns.require("frequency_hz", "period_s", hint=", or period_s for seconds between repetitions")
    repetitions = table.numbers(counts)
    frequency = table.numbers(rates)
    table.refuse((repetitions < 1) | (repetitions % 1 != 0), counts, "but must be a whole number from 1")
    table.refuse(frequency <= 0, rates, "but must be positive")
    if columns.roles[rates] == "period_s":
        frequency = 1 / frequency
    potential: dict[str, list[str] | list[float]] = {}
    given = potential_column(columns)
    if given is None:
        pre, post, labels = _spike_times(columns, frequency)
        protocols = _protocols(pre, post, repetitions, frequency)
    elif columns.roles[given] == "trace":
        pre = table.number_lists(columns.require("pre_ms"))
        post = [np.zeros(0)] * len(table)
        labels = table.texts(given)
        table.refuse(np.array(labels) == "", given, "but must name a trace")
        potential["trace"] = labels
        from_the_start = [tuple(times) for times in pre]  # where the spikes lie in the trace matters
        protocols = _protocols(pre, post, repetitions, frequency, labels, from_the_start)
    else:
        pre = [np.zeros(1)] * len(table)  # under a clamp, any time is as good
        if columns.having("pre_ms"):
            pre = table.number_lists(columns.require("pre_ms"))
        post = [np.zeros(0)] * len(table)
        clamps = list(clamp_voltages(columns, given))
        labels = [f"clamp{voltage:+g}mV" for voltage in clamps]
        potential["clamp_mv"] = clamps
        protocols = _protocols(pre, post, repetitions, frequency, clamps)
    if (column := conditions.label_column(columns, protocols)) is not None:
        labels = [own or made for own, made in zip(table.texts(column), labels, strict=True)]
    conditions.refuse_sections(table, protocols)
    for column in columns.unsettled():
        if "trace" in potential and conditions.follows_from(columns, column, protocols):
            columns.leave_out([column])  # whatever it did to the cell is in the trace
        else:
            conditions.settle(columns, column, protocols)

    dw, in_percent = changes.change(columns)
    n = changes.cells_in_each_mean(columns)
    sem = changes.standard_error(columns, dw, in_percent, n)
    frame = pd.DataFrame({"label": labels, "pre_ms": pre, "post_ms": post, "repetitions": repetitions})
    frame = frame.assign(frequency_hz=frequency, dw=dw, sem=sem, n=n, protocol=protocols, **potential)
    n_protocols = protocols.max() + 1
    are_cells = np.isnan(sem).all() and n_protocols < len(frame)
    summary = (
        f"{counted(len(frame), 'cell' if are_cells else 'row')} under {counted(n_protocols, 'protocol')}"
    )
    return Experiments(frame, columns, f"Read {table.origin}: {summary}; {columns.described()}.")


def _read_trains(columns: Columns) -> Experiments:
    frame, columns = read_pulses(columns)
    frame["protocol"] = _protocols(frame["pre_ms"], frame["post_ms"])
    summary = f"{counted(len(frame), 'pulse')} of {counted(frame['train'].nunique(), 'train')}"
    return Experiments(frame, columns, f"Read {columns.table.origin}: {summary}; {columns.described()}.")


def _spike_times(
    columns: Columns, frequency: np.ndarray
) -> tuple[list[np.ndarray], list[np.ndarray], list[str]]:
    """One repetition's spikes in ms, and labels for a table that has none."""
    table = columns.table
    if columns.having("pre_ms", "post_ms"):
        columns.leave_out(columns.having(*_INTERVALS))
        pre, post = (table.number_lists(columns.require(role)) for role in ("pre_ms", "post_ms"))
        return pre, post, [f"protocol_{row + 1}" for row in range(len(table))]
    column = columns.require(*_INTERVALS, hint=" for t_post − t_pre, or dt_s or pre_minus_post_ms")
    dt = table.numbers(column) * _INTERVALS[str(columns.roles[column])]
    labels = [re.sub(r"\+0$", "0", f"{f:g}Hz_dt{d:+g}") for f, d in zip(frequency, dt, strict=True)]
    return list(np.maximum(-dt, 0)[:, None]), list(np.maximum(dt, 0)[:, None]), labels


def _protocols(
    pre: Iterable[np.ndarray], post: Iterable[np.ndarray], *more: Iterable[Hashable]
) -> np.ndarray:
    """For each row, a number that it shares with the rows that were stimulated alike."""
    numbers: dict[Hashable, int] = {}
    found = []
    for own_pre, own_post, *rest in zip(pre, post, *more, strict=True):
        first = min((*own_pre, *own_post), default=0)
        times = [tuple(np.sort(side - first).round(6)) for side in (own_pre, own_post)]
        found.append(numbers.setdefault((*times, *rest), len(numbers)))
    return np.array(found)
