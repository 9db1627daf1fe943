"""Recorded spikes, from a table, a Kilosort or Phy folder, a `SpikeMonitor`, Neo or a dict."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from brian2 import Quantity, SpikeMonitor, have_same_dimensions, second

from reverie_brian.conventions import TIE
from reverie_brian.errors import InputError, unknown
from reverie_brian.io.files import read_array, read_text
from reverie_brian.io.table import Table, column_key, natural_order, read_table

LIMIT_MB = 2000
_SECONDS_PER = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millisecond", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "usec", "microsecond", "microseconds"), 1e-6),
}
_UNIT_KEYS = tuple(
    f"{n}{s}" for n in ("unit", "neuron", "cell", "cluster") for s in ("", "s", "_id", "id", "_name")
)
_TIME_KEY = re.compile(r"(?:spike_?)?(?:timestamps?|times?|t)(?:_?in)?_?(" + "|".join(_SECONDS_PER) + ")?")


@dataclass(frozen=True, eq=False)
class Spikes:
    """Spike k is fired by `names[units[k]]` at `times[k]` seconds. Times rise."""

    names: list[Any]
    units: np.ndarray
    times: np.ndarray

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame({"unit": pd.Index(self.names)[self.units], "time_s": self.times})

    def to_neo(self, t_start: float | None = None, t_stop: float | None = None) -> list[Any]:
        """A `neo.SpikeTrain` for each unit, all over one span in seconds: by default, that of the spikes."""
        try:
            from neo import SpikeTrain
        except ImportError:
            raise InputError("to_neo() needs Neo: install the 'neo' extra.") from None
        first, last = self.times[[0, -1]] if len(self.times) else (0.0, 0.0)
        span = {
            "t_start": first if t_start is None else t_start,
            "t_stop": last if t_stop is None else t_stop,
        }
        order = np.argsort(self.units, kind="stable")
        trains = np.split(
            self.times[order], np.cumsum(np.bincount(self.units, minlength=len(self.names)))[:-1]
        )
        return [
            SpikeTrain(t, units="s", name=str(n), **span) for n, t in zip(self.names, trains, strict=True)
        ]


def read_spikes(source: Any, time_unit: str | None = None) -> Spikes:
    """Spikes from any supported source. `time_unit` ('s', 'ms', 'us') is for times that carry none."""
    if time_unit is not None and column_key(time_unit) not in _SECONDS_PER:
        raise unknown("time unit", time_unit, ("s", "ms", "us"))
    scale = None if time_unit is None else _SECONDS_PER[column_key(time_unit)]
    match source:
        case Spikes():
            return source
        case str() | PathLike() if Path(source).is_dir():
            return _from_sorter(Path(source))
        case str() | PathLike():
            return _from_table(read_table(source, _is_header, "the columns unit and time_s", LIMIT_MB), scale)
        case pd.DataFrame():
            return _from_table(Table.of_frame(source), scale)
        case SpikeMonitor():
            units, times = (source.variables[name].get_value() for name in ("i", "t"))
            return _checked(source.name, list(range(len(source.source))), units, times)
        case Mapping():
            return _from_trains(list(source), list(source.values()), scale)
    trains = getattr(source, "spiketrains", source)  # a Neo segment
    if not hasattr(trains, "__len__"):
        raise InputError(f"Cannot read spikes from {type(source).__name__}.")
    names = [getattr(train, "name", None) for train in trains]
    named = None not in names and len(set(names)) == len(names)
    return _from_trains(names if named else list(range(len(names))), list(trains), scale)


def in_seconds(train: Any, scale: float | None, what: str) -> np.ndarray:
    """Times as Brian2 or Neo quantities, or as bare numbers of `scale` seconds each."""
    if hasattr(train, "rescale"):
        return np.asarray(train.magnitude, float).ravel() * float(train.units.rescale("s"))
    try:
        times = Quantity(train, force_quantity=True)
    except (TypeError, ValueError):
        raise InputError(f"{what} must be a list of times.") from None
    if have_same_dimensions(times, second) or not times.size:
        return np.asarray(times, float).ravel()
    if scale is None or not times.is_dimensionless:
        raise InputError(f"{what} needs a unit of time, as in [10, 15] * ms.")
    return np.asarray(times, float).ravel() * scale


def _is_header(keys: list[str]) -> bool:
    return any(key in _UNIT_KEYS for key in keys) and any(map(_TIME_KEY.fullmatch, keys))


def _from_table(table: Table, scale: float | None) -> Spikes:
    unit_column = table.require(*_UNIT_KEYS)
    time_column = table.require("time_s", *filter(_TIME_KEY.fullmatch, map(column_key, table.header)))
    title = table.header[time_column]
    match = _TIME_KEY.fullmatch(column_key(title))
    stated = _SECONDS_PER.get(match[1]) if match else None
    if stated is None and scale is None:
        raise InputError(
            f"{table.origin}: {title!r} has no unit. Name it time_s or time_ms, or give --time-unit."
        )
    if stated and scale and stated != scale:
        raise InputError(f"{table.origin}: the column {title!r} contradicts the time unit that was given.")
    times = table.numbers(time_column) * (stated or scale or 1.0)
    codes, spellings = pd.factorize(table.cells[unit_column])
    merged, labels = pd.factorize(np.array([str(spelling).strip() for spelling in spellings], object))
    table.refuse((labels == "")[merged[codes]], unit_column, "but must name a unit")
    names = _as_integers(list(labels))
    order = natural_order(names)
    return _checked(table, [names[k] for k in order], np.argsort(order)[merged[codes]], times)


def _as_integers(labels: list[str]) -> list[Any]:
    """Whole numbers, if that is what all the labels are and nothing is lost, as it would be in '007'."""
    whole = re.compile(r"-?(0|[1-9]\d{0,14})([.,]0*)?|\d\.\d+e\+0\d")
    if all(map(whole.fullmatch, labels)):
        numbers = [float(label.replace(",", ".")) for label in labels]
        if len(set(numbers)) == len(labels) and all(number.is_integer() for number in numbers):
            return list(map(int, numbers))
    return labels


def _from_sorter(folder: Path) -> Spikes:
    samples, clusters = (
        read_array(folder / f"spike_{n}.npy", LIMIT_MB).ravel() for n in ("times", "clusters")
    )
    # params.py is Python, but is only searched: running it would run whatever it holds.
    rates = re.findall(
        r"(?m)^\s*sample_rate\s*=\s*(\d+\.?\d*(?:[eE][-+]?\d+)?)\s*(?:#.*)?$",
        read_text(folder / "params.py", 1),
    )
    if len(rates) != 1 or not float(rates[0]):
        raise InputError(f"{folder / 'params.py'} needs one line such as 'sample_rate = 30000.0'.")
    if len(samples) != len(clusters):
        raise InputError(f"{folder} has {len(samples):,} spike times but {len(clusters):,} cluster numbers.")
    if np.any(samples != np.floor(samples)) or np.any(clusters != np.floor(clusters)):
        raise InputError(f"{folder}: spike_times.npy and spike_clusters.npy must hold whole numbers.")
    names, units = np.unique(clusters.astype(np.int64), return_inverse=True)
    return _checked(str(folder), names.tolist(), units, samples / float(rates[0]))


def _from_trains(names: list[Any], trains: Sequence[Any], scale: float | None) -> Spikes:
    times = [
        in_seconds(train, scale, f"The train of unit {n!r}") for n, train in zip(names, trains, strict=True)
    ]
    units = np.repeat(np.arange(len(times)), list(map(len, times)))
    return _checked("The spike trains", names, units, np.concatenate([[], *times]))


def _checked(origin: Table | str, names: list[Any], units: np.ndarray, times: np.ndarray) -> Spikes:
    def error(spike: Any, problem: str) -> InputError:
        problem = f"unit {names[units[spike]]!r} {problem}"
        return (
            origin.error(spike, problem) if isinstance(origin, Table) else InputError(f"{origin}: {problem}")
        )

    for spike in np.flatnonzero(~np.isfinite(times))[:1]:
        raise error(spike, f"has a spike at time {times[spike]}.")
    by_time = np.argsort(times, kind="stable")
    moment = np.cumsum(np.diff(times[by_time], prepend=-np.inf) > TIE)
    slots = moment * len(names) + units[by_time]
    by_slot = np.argsort(slots, kind="stable")
    for spike in by_time[by_slot[1:][np.diff(slots[by_slot]) == 0]][:1]:
        raise error(spike, f"spikes twice at {times[spike]:.12g} s. Remove the duplicate.")
    return Spikes(names, units[by_time], times[by_time])
