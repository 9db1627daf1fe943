"""Spikes that are already in Python: monitors, Neo's objects, arrays, and dicts or lists of trains."""

from collections.abc import Hashable, Iterable, Mapping, Sequence, Sized
from dataclasses import replace

import numpy as np
import pandas as pd
from brian2 import Quantity, SpikeMonitor

from reverie_brian.errors import InputError
from reverie_brian.io.columns import TableOptions, open_table
from reverie_brian.io.spikes.clock import Clock
from reverie_brian.io.spikes.headers import VOCABULARY
from reverie_brian.io.spikes.nwb import columns_of_trains, from_units_table
from reverie_brian.io.spikes.recording import LIMIT_MB, Recording, of_trains
from reverie_brian.io.spikes.tables import from_table
from reverie_brian.io.spikes.wide import is_index

_TRAINS = "the spike trains"
_SAY_WHICH = "Give {'i': i, 't': t} for cells' numbers and times, or a dict with a train for each cell."


def from_object(source: object, clock: Clock, options: TableOptions) -> Recording:
    match source:
        case pd.DataFrame() if columns_of_trains(source):
            return from_units_table(source, clock, options)
        case pd.DataFrame():
            return from_table(open_table(source, VOCABULARY, options, LIMIT_MB), clock, options)
        case pd.Series() if len(source) and np.ndim(source.iloc[0]):
            return from_units_table(source.to_frame(str(source.name or "time")), clock, options)
        case pd.Series():
            return from_object(source.rename(source.name or "time").to_frame(), clock, options)
        case SpikeMonitor():
            units, times = (source.variables[name].get_value() for name in ("i", "t"))
            return Recording(source.name, "a SpikeMonitor", list(range(len(source.source))), units, times)
        case Mapping() if _holds_columns(source, options):
            return _from_columns(source, clock, options)
        case Mapping():
            return _from_trains(list(source), list(source.values()), clock)
        case np.ndarray() if source.dtype.names:
            return from_object(pd.DataFrame(source), clock, options)
        case np.ndarray() if source.dtype != object:
            return from_array(source, _TRAINS, clock, options)
    if hasattr(source, "segments"):  # a Neo block
        return _from_segments(list(source.segments), clock)
    trains = getattr(source, "spiketrains", source)  # a Neo segment
    if not isinstance(trains, Sized) or not isinstance(trains, Iterable):
        raise InputError(f"Cannot read spikes from {type(source).__name__}.")
    items = list(trains)
    if items and all(hasattr(item, "spiketrains") for item in items):
        return _from_segments(items, clock)
    if len(trials := _by_trial(items)) > 1:
        return _from_segments(trials, clock)
    if items and all(np.isscalar(item) or getattr(item, "ndim", 1) == 0 for item in items):
        return _from_trains([0], [items], clock)
    return _from_list(items, isinstance(source, tuple), clock, options)


def from_array(array: np.ndarray, origin: str, clock: Clock, options: TableOptions) -> Recording:
    """One train, a row for each spike, or a row for each cell."""
    if array.ndim < 2:
        return _from_trains([getattr(array, "name", None) or 0], [array], clock)
    if array.ndim > 2:
        raise InputError(f"Cannot read spikes from an array of shape {array.shape}.")
    is_bare = not _has_unit(array)
    if is_bare and array.size > 4 and np.isin(array, (0, 1)).all():
        raise InputError("This array looks like a raster of bins. Give spike times, as from np.nonzero.")
    if is_bare and (options.get("columns") or array.shape[1] == 2 or any(map(is_index, array.T[:3]))):
        table = open_table(pd.DataFrame(array), VOCABULARY, options, LIMIT_MB)
        if len(array) > 2 or options.get("columns") or array.shape[1] == 2:
            return from_table(replace(table, origin=origin), clock, options)
    return replace(_from_list(list(array), True, clock, options), origin=origin)


def _from_list(items: Sequence[object], may_be_pair: bool, clock: Clock, options: TableOptions) -> Recording:
    """Trains, or cells' numbers and their times. A list is trains unless the numbers repeat."""
    if len(items) == 2 and all(isinstance(item, Sized) for item in items):
        for numbers, times in (items, items[::-1]):
            values = np.asarray(numbers)
            if _has_unit(numbers) or values.ndim != 1 or values.shape != np.asarray(times).shape:
                continue
            repeats = len(np.unique(values)) < len(values)
            if _has_unit(times) and clock.unit is None and np.all(values % 1 == 0) and len(values):
                return _from_columns({"i": values, "t": times}, clock, options)
            if is_index(values) and (repeats or may_be_pair):
                if not _has_unit(times) and is_index(np.asarray(times)):
                    raise InputError(f"Either of these two arrays could number the cells. {_SAY_WHICH}")
                return _from_columns({"i": values, "t": times}, clock, options)
            if may_be_pair and values.dtype.kind in "iu" and np.asarray(times).dtype.kind == "f":
                raise InputError(f"These two arrays could be two trains, or (i, t). {_SAY_WHICH}")
    names = [getattr(train, "name", None) for train in items]
    are_named = None not in names and len(set(names)) == len(names)
    return _from_trains(names if are_named else range(len(items)), items, clock)


def _holds_columns(source: Mapping[Hashable, object], options: TableOptions) -> bool:
    roles = [VOCABULARY.role_of(str(key)) or "" for key in source]
    return bool(options.get("columns")) or (
        "unit" in roles and any(role.startswith("time") for role in roles)
    )


def _from_columns(source: Mapping[Hashable, object], clock: Clock, options: TableOptions) -> Recording:
    """A dict such as NEST's events, or a SpikeMonitor's get_states()."""
    found: dict[str, np.ndarray] = {}
    for key, values in source.items():
        if key in ("N", "count") and {"i", "t"} <= source.keys():  # a monitor's totals
            continue
        is_time = (VOCABULARY.role_of(str(key)) or "").startswith("time")
        if is_time and _has_unit(values):
            found["time_s"] = clock.train(values, repr(key))
            clock = Clock(None, None)
        elif (
            key == "times" and "senders" in source and "offsets" not in source and clock == Clock(None, None)
        ):
            found["time_ms"] = np.asarray(values)  # NEST's unit
        else:
            found[str(key)] = np.asarray(values)
    if len({values.shape for values in found.values()}) > 1 or any(v.ndim != 1 for v in found.values()):
        raise InputError(f"The columns {', '.join(found)} must be flat, and of one length.")
    return replace(from_object(pd.DataFrame(found), clock, options), origin="the arrays")


def _from_trains(names: Iterable[Hashable], trains: Sequence[object], clock: Clock) -> Recording:
    names = list(names)
    times = [
        clock.train(train, f"The train of unit {name!r}") for name, train in zip(names, trains, strict=True)
    ]
    found = of_trains(_TRAINS, "a train for each unit", names, times, has_columns=False)
    return replace(found, groups=[_label(train) for train in trains])


def _label(train: object) -> str:
    """The sorter's label, which Neo's readers keep among a train's annotations."""
    notes = getattr(train, "annotations", {})
    labels = [notes.get(key) for key in ("group", "quality", "KSLabel")]
    return next((label for label in labels if isinstance(label, str) and label), "")


def _by_trial(trains: Sequence[object]) -> list[list[object]]:
    """Neo's trains, in a list for each trial that their annotations name."""
    found: dict[str, list[object]] = {}
    for train in trains:
        notes = getattr(train, "annotations", {})
        trial = [value for key, value in notes.items() if VOCABULARY.role_of(key) == "trial"]
        found.setdefault(str(trial), []).append(train)
    return list(found.values())


def _from_segments(segments: Sequence[object], clock: Clock) -> Recording:
    """Each of Neo's segments is a trial."""
    parts = [from_object(segment, clock, {}) for segment in segments]
    if not parts or any(set(part.names) != set(parts[0].names) for part in parts):
        raise InputError(
            "Each of Neo's segments is a trial, so there must be some, and all with the same units."
        )
    first = parts[0]
    units = [np.array([first.names.index(name) for name in part.names], int)[part.units] for part in parts]
    return replace(
        first,
        how="Neo's trains, by segment or trial",
        units=np.concatenate(units),
        times=np.concatenate([part.times for part in parts]),
        trials=np.repeat(np.arange(len(parts)), [len(part.times) for part in parts]),
    )


def _has_unit(values: object) -> bool:
    if isinstance(values, list | tuple) and values:
        return _has_unit(values[0])
    return hasattr(values, "rescale") or (isinstance(values, Quantity) and not values.is_dimensionless)
