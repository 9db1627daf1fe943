"""Spikes as a source gives them, and as they are once the user's choices have been applied."""

import re
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from reverie_brian.conventions import TIE
from reverie_brian.errors import InputError, missing_extra, unknown
from reverie_brian.io.columns import counted, listed
from reverie_brian.io.table import Table

if TYPE_CHECKING:
    from neo import SpikeTrain

LIMIT_MB = 2000  # for each file
NOISE = "noise"
UNLABELLED = "unsorted"
_NOISE_LABELS = (NOISE, "artifact", "artefact", "-1")  # sorters put unassigned spikes in cluster -1
_FEW_DOUBLED = 0.01  # more than this share suggests a lost column, and not a sorter's slip


@dataclass(frozen=True, eq=False)
class Spikes:
    """A recording, in which spike k is fired by `names[units[k]]` at `times[k]`. `read_spikes` makes one.

    Attributes
    ----------
    names : list
        The name or number of each unit, silent ones included.
    units : ndarray
        For each spike, the position of its unit in `names`.
    times : ndarray
        For each spike, its time in seconds. Times rise within each trial.
    trials : ndarray or None
        For each spike, its trial. Trials are numbered from 0 and come one after another. It is None unless
        there are several.
    reading : str
        One line that says how the source was read.

    Examples
    --------
    >>> import reverie_brian as rb
    >>> spikes = rb.read_spikes({"a": [10, 30], "b": [20]}, time_unit="ms")
    >>> print(spikes.names, spikes.units, spikes.times)
    ['a', 'b'] [0 1 0] [0.01 0.02 0.03]
    """

    names: list[Hashable]
    units: np.ndarray
    times: np.ndarray
    trials: np.ndarray | None = None
    reading: str = ""

    def to_frame(self) -> pd.DataFrame:
        """Give the spikes as a table, which `read_spikes` reads back.

        Returns
        -------
        DataFrame
            A row for each spike, with its `unit`'s name, its `time_s` and, if there are trials, its `trial`.
        """
        frame = pd.DataFrame({"unit": pd.Index(self.names)[self.units], "time_s": self.times})
        return frame if self.trials is None else frame.assign(trial=self.trials)

    def to_neo(self, t_start: float | None = None, t_stop: float | None = None) -> list["SpikeTrain"]:
        """Give the spikes of one trial as Neo's trains, which Elephant accepts. It needs the `neo` extra.

        Parameters
        ----------
        t_start : float, optional
            When all the trains begin, in seconds. By default it is the time of the first spike.
        t_stop : float, optional
            When they end, in seconds. By default it is the time of the last spike.

        Returns
        -------
        list of neo.SpikeTrain
            A train for each unit, with its name.
        """
        try:
            from neo import SpikeTrain
        except ImportError:
            raise missing_extra("to_neo()", "neo") from None
        if self.trials is not None:
            raise InputError("A Neo train holds one trial. Read one, as with where={'trial': 1}.")
        if t_start is None:
            t_start = self.times[0] if len(self.times) else 0.0
        if t_stop is None:
            t_stop = self.times[-1] if len(self.times) else 0.0
        return [
            SpikeTrain(train, units="s", name=str(name), t_start=t_start, t_stop=t_stop)
            for name, train in zip(self.names, self._trains(), strict=True)
        ]

    def _trains(self) -> list[np.ndarray]:
        by_unit = self.times[np.argsort(self.units, kind="stable")]
        counts = np.bincount(self.units, minlength=len(self.names))
        return np.split(by_unit, np.cumsum(counts)[:-1])


@dataclass(frozen=True)
class Selection:
    """The part of a recording that the user wants. Times are in seconds."""

    groups: Collection[str] | None = None
    units: Collection[Hashable] | None = None
    start: float | None = None
    stop: float | None = None
    drop_doubled: bool | None = None


@dataclass(frozen=True, eq=False)
class Recording:
    """As `Spikes`, but in any order, and with noise and doubled spikes still in it."""

    origin: str
    how: str  # what the source was taken for
    names: list[Hashable]
    units: np.ndarray
    times: np.ndarray
    trials: np.ndarray | None = None
    groups: Sequence[str] | None = None  # for each unit, the sorter's label
    is_from_sorter: bool = False
    has_columns: bool = False  # whether the options for a table applied to it
    table: Table | None = None  # with a row for each spike

    def selected(self, selection: Selection) -> Spikes:
        if not np.isfinite(self.times).all():
            spike = int(np.isfinite(self.times).argmin())
            raise self._error(spike, f"has a spike at time {self.times[spike]}.")
        remarks: list[str] = []
        is_chosen = self._chosen_units(selection, remarks)
        spikes = np.flatnonzero(is_chosen[self.units] & self._in_window(selection, remarks))
        spikes = self._without_doubled(spikes, selection.drop_doubled, remarks)
        names = [name for name, chosen in zip(self.names, is_chosen, strict=True) if chosen]
        units = (np.cumsum(is_chosen) - 1)[self.units[spikes]]
        found = Spikes(names, units, self.times[spikes])
        summary = f"{counted(len(spikes), 'spike')} of {counted(len(names), 'unit')}"
        if self.trials is not None:
            numbers, trials = np.unique(self.trials[spikes], return_inverse=True)
            found = replace(found, trials=trials if len(numbers) > 1 else None)
            summary += f" in {counted(len(numbers), 'trial')}"
        if len(spikes):
            summary += f", from {found.times.min():.6g} to {found.times.max():.6g} s"
        return replace(found, reading=f"Read {self.origin}: {'; '.join([summary, self.how, *remarks])}.")

    def _chosen_units(self, selection: Selection, remarks: list[str]) -> np.ndarray:
        names = [str(name) for name in self.names]
        labels = [label.strip().lower() or UNLABELLED for label in self.groups or [""] * len(names)]
        labels = [
            NOISE if label in _NOISE_LABELS or name.lower() in _NOISE_LABELS else label
            for name, label in zip(names, labels, strict=True)
        ]
        is_chosen = np.ones(len(names), bool)
        if selection.units is not None:
            wanted = [str(unit).strip() for unit in selection.units]
            if absent := [unit for unit in wanted if unit not in names]:
                raise InputError(f"{self.origin} has no unit {absent[0]!r}, only {listed(names)}.")
            is_chosen &= np.isin(names, wanted)
            remarks.append(f"only the units {listed(wanted)}")
        if selection.groups is not None:
            wanted = [group.strip().lower() for group in selection.groups]
            # A sorter's usual labels may be absent from one recording, but not all that were asked for.
            strange = [group for group in wanted if group not in (*labels, "good", "mua", NOISE, UNLABELLED)]
            if strange or not set(wanted) & set(labels):
                wrong = strange or wanted or [""]
                raise unknown(f"group of {self.origin}:", wrong[0], sorted(set(labels)))
            is_chosen &= np.isin(labels, wanted)
            remarks.append(f"only those labelled {listed(wanted)}")
        elif selection.units is None and NOISE in labels:
            is_chosen = np.array(labels) != NOISE
            noise = [name for name, label in zip(names, labels, strict=True) if label == NOISE]
            remarks.append(f"left out {counted(len(noise), 'noise cluster')} ({listed(noise)})")
        return is_chosen

    def _in_window(self, selection: Selection, remarks: list[str]) -> np.ndarray:
        start = -np.inf if selection.start is None else selection.start
        stop = np.inf if selection.stop is None else selection.stop
        inside = (self.times >= start - TIE) & (self.times < stop - TIE)
        if selection.start is not None or selection.stop is not None:
            window = f"from {start:g} s until {stop:g} s"
            if len(self.times) and not inside.any():
                span = f"{self.times.min():.6g} to {self.times.max():.6g} s"
                raise InputError(f"{self.origin} has no spike {window}. Its spikes run from {span}.")
            remarks.append(f"only {window}")
        return inside

    def _without_doubled(self, spikes: np.ndarray, drop: bool | None, remarks: list[str]) -> np.ndarray:
        """The spikes in order of trial and time, with each unit once at any moment."""
        trials = np.zeros(len(self.times), np.int8) if self.trials is None else self.trials
        spikes = spikes[in_order(self.times[spikes], trials[spikes])]
        doubled = is_doubled(self.units[spikes], self.times[spikes], trials[spikes])
        count = int(doubled.sum())
        if drop is None:
            drop = self.is_from_sorter or count <= _FEW_DOUBLED * len(spikes)
        if count and not drop:
            spike = spikes[doubled.argmax()]
            raise self._error(
                spike,
                f"spikes twice at {self.times[spike]:.12g} s, and {count:,} of {len(spikes):,} spikes are "
                "doubled. If no trial or electrode tells them apart, give --drop-doubled "
                "(in Python, drop_doubled=True).",
            )
        if count:
            remarks.append(f"dropped {counted(count, 'doubled spike')}")
        return np.asarray(spikes[~doubled])

    def _error(self, spike: int, problem: str) -> InputError:
        problem = f"unit {self.names[self.units[spike]]!r} {problem}"
        if self.table is None:
            return InputError(f"{self.origin}: {problem}")
        return self.table.error(spike, problem)


def in_order(times: np.ndarray, trials: np.ndarray) -> np.ndarray:
    """The positions of the spikes when sorted by trial, and within it by time."""
    by_time = np.argsort(times, kind="stable")
    return by_time[np.argsort(trials[by_time], kind="stable")]


def is_doubled(units: np.ndarray, times: np.ndarray, trials: np.ndarray) -> np.ndarray:
    """For spikes in order, whether the unit has already fired at that moment."""
    is_new = (np.diff(times, prepend=-np.inf) > TIE) | (np.diff(trials, prepend=-1) != 0)
    next_is_new = np.append(is_new[1:], True)
    tied = np.flatnonzero(~(is_new & next_is_new))
    doubled = np.zeros(len(times), bool)
    moments = np.cumsum(is_new)[tied]
    slots = moments * (units.max(initial=0) + 1) + units[tied]  # one number for a moment and a unit
    doubled[tied] = pd.Index(slots).duplicated()
    return doubled


def named_in_order(labels: Sequence[str], codes: np.ndarray) -> tuple[list[Hashable], np.ndarray]:
    """The labels as names, with unit2 before unit10, and the codes renumbered to match."""
    names = as_integers(labels)

    def key(position: int) -> list[int | str]:
        name = names[position]
        if isinstance(name, int):
            return [name]
        parts = re.split(r"(\d{1,18})", str(name))
        return [int(part) if k % 2 else part for k, part in enumerate(parts)]

    order = sorted(range(len(names)), key=key)
    return [names[k] for k in order], np.argsort(order)[codes]


def as_integers(labels: Sequence[str]) -> list[Hashable]:
    """Whole numbers, if that is what all the labels are and nothing is lost, as it would be in '007'."""
    whole = re.compile(r"-?(0|[1-9]\d{0,14})([.,]0*)?|-?\d\.\d+e\+0\d")
    if all(map(whole.fullmatch, labels)):
        numbers = [float(label.replace(",", ".")) for label in labels]
        if len(set(numbers)) == len(labels) and all(number.is_integer() for number in numbers):
            return [int(number) for number in numbers]
    return list(labels)


def of_trains(
    origin: str, how: str, names: Sequence[Hashable], trains: Sequence[np.ndarray], has_columns: bool = True
) -> Recording:
    units = np.repeat(np.arange(len(trains)), [len(train) for train in trains])
    return Recording(origin, how, list(names), units, np.concatenate([[], *trains]), has_columns=has_columns)
