"""Put a table's rows in the order of time, and refuse them if they are not evenly spaced."""

import re
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from reverie_brian.errors import InputError
from reverie_brian.io import dates
from reverie_brian.io.columns import IGNORE, Columns, column_key

# The parts of a date that may have columns of their own.
PARTS = {
    "year": "years?|yr|yyyy",
    "quarter": "quarter|qtr",
    "month": "months?|mon|mo",
    "week": "weeks?|wk",
    "day": "days?|doy|day_of_(year|month)",
    "hour": "hours?|hr",
    "minute": "minutes?",
    "second": "seconds?",
}
COUNTER = r"(unnamed_\d+)?|index|idx|row(names?)?"
_DAYS_IN = {"hour": 1 / 24, "minute": 1 / 1440, "second": 1 / 86400}
_ROWS_SEARCHED = 2000  # for the date that is unlike the first
_LONGEST_STEP, _SHORTEST_STEP = 1.5, 0.5  # times the usual one, which allows for months and for jitter


@dataclass(frozen=True)
class _Clock:
    """One reading of some columns, as the step to each row from the one before it in its sequence."""

    columns: list[int]
    steps: np.ndarray  # made positive if the rows run backwards. NaN where a sequence begins
    is_reversed: bool
    in_days: bool

    @property
    def usual(self) -> float:
        forward = self.steps[self.steps > 0]
        return float(np.quantile(forward, 0.5, method="lower")) if len(forward) else 1.0

    @property
    def disorder(self) -> np.ndarray:
        return self.steps <= 0

    @property
    def unevenness(self) -> np.ndarray:
        return (self.steps > _LONGEST_STEP * self.usual) | (self.steps < _SHORTEST_STEP * self.usual)


def in_time_order(columns: Columns, sequences: np.ndarray) -> tuple[np.ndarray, str]:
    """The rows of each sequence from its earliest on, and a remark if that took turning them round."""
    rows = np.argsort(sequences, kind="stable")
    ordering = columns.having("order")
    timing = columns.having("time")
    counters = [k for k in timing if k not in columns.named and re.fullmatch(COUNTER, _key(columns, k))]
    if ordering or len(counters) < len(timing):  # beside a real clock, a row's number says nothing
        columns.leave_out(counters)
    groups = _grouped(columns, columns.having("time", "order"))
    clocks = [_best_reading(columns, group, rows, sequences) for group in groups]
    if not clocks:
        return rows, ""
    only_ordering = [clock for clock in clocks if set(clock.columns) & set(ordering)]
    finest = min(only_ordering or clocks, key=lambda clock: clock.disorder.sum())
    if only_ordering:
        _refuse(columns, finest, finest.steps < 0, "which is out of order. Sort the rows by time")
    else:
        for clock in clocks:
            _check(columns, clock, finest)
    if finest.is_reversed and finest.columns[0] in counters:
        answers = {"time": "if the first row is the latest", IGNORE: "if it is the earliest"}
        raise columns.question(finest.columns[0], "counts down", answers)
    return (rows[::-1], "newest first, so turned round") if finest.is_reversed else (rows, "")


def steps_evenly(values: np.ndarray) -> bool:
    """Whether numbers could be a clock, perhaps with a few gaps, and are hardly a measurement."""
    steps = np.diff(values)
    if len(steps) < 8 or not np.median(steps):
        return False
    return bool(np.mean(np.abs(steps / np.median(steps) - 1) < 0.15) >= 0.8)


def _check(columns: Columns, clock: _Clock, finest: _Clock) -> None:
    column = clock.columns[0]
    if clock is not finest and clock.disorder.any():
        # A coarser clock stands still, and a month or an hour starts again.
        backwards = np.sum(clock.steps < 0)
        moves = np.sum(np.abs(clock.steps) > 0)
        allowed = moves / 3 if _part(columns, column) else 0
        if backwards > allowed:
            raise columns.question(
                column, "does not keep time", {"channel": "if it is data", IGNORE: "if not"}
            )
        return
    as_data = f"If it is data, give {columns.option(column, 'channel')}"
    advice = f"Sort the rows by time, or choose one series with --where. {as_data}"
    _refuse(columns, clock, clock.steps < 0, f"which is out of order. {advice}")
    anyway = f"give {columns.option(column, 'order')} to take the rows as evenly spaced"
    _refuse(
        columns, clock, clock.disorder, f"as in the row before. Choose one series with --where, or {anyway}"
    )
    if clock.unevenness.any():
        step = clock.steps[clock.unevenness.argmax()]
        unit = " days" if clock.in_days else ""
        what = "a gap" if step > clock.usual else "an uneven step"
        problem = f"{what} of {step:.6g}{unit} where the usual step is {clock.usual:.6g}"
        _refuse(columns, clock, clock.unevenness, f"after {problem}. Fill it in, or {anyway}")
    if clock.is_reversed != finest.is_reversed:
        raise columns.question(column, "runs against the other clock", {IGNORE: "if the other is right"})


def _refuse(columns: Columns, clock: _Clock, wrong: np.ndarray, problem: str) -> None:
    columns.table.refuse(wrong, clock.columns[-1], problem + " (in Python, where= or columns=)")


def _key(columns: Columns, column: int) -> str:
    return column_key(columns.table.header[column])


def _part(columns: Columns, column: int) -> str | None:
    return next((part for part, words in PARTS.items() if re.fullmatch(words, _key(columns, column))), None)


def _grouped(columns: Columns, found: list[int]) -> list[list[int]]:
    """Columns that make one clock together: the parts of a date, or a date and the time of day."""
    first = {k: str(columns.table.cells[k][0]).strip() for k in found}
    parts = {part: k for k in found if (part := _part(columns, k)) and not dates.has_several_parts(first[k])}
    of_day = _time_of_day(first, parts)
    whole_dates = [
        k for k in found if k not in of_day and dates.has_several_parts(first[k]) and ":" not in first[k]
    ]
    date = [whole_dates[0]] if whole_dates else _date_in_parts(parts)
    joined = date + of_day
    alone = [[k] for k in found if k not in joined]
    return [joined, *alone] if joined else alone


def _time_of_day(first_cells: dict[int, str], parts: dict[str, int]) -> list[int]:
    """The first column with times such as 14:30, or else those of the hour, the minute and the second."""
    for column, cell in first_cells.items():
        if re.match(r"\d\d?:\d\d", cell):
            return [column]
    return [parts[part] for part in _DAYS_IN if part in parts]


def _date_in_parts(parts: dict[str, int]) -> list[int]:
    """The columns that make a date together, the coarsest first."""
    if "year" not in parts:
        is_count_of_days = "day" in parts and "month" not in parts
        return [parts["day"]] if is_count_of_days else []
    if "month" in parts or "day" in parts:
        wanted = ["year", "month", "day"]
    elif "week" in parts:
        wanted = ["year", "week"]
    else:
        wanted = ["year", "quarter"]
    return [parts[part] for part in wanted if part in parts]


def _best_reading(columns: Columns, group: list[int], rows: np.ndarray, sequences: np.ndarray) -> _Clock:
    """Only the order and the spacing matter, so 01/02/2020 is read in whichever way makes them right."""
    clocks = []
    for times, in_days in _readings(columns, group):
        steps = np.full(len(rows), np.nan)
        continues = np.diff(sequences[rows]) == 0
        gaps = np.diff(times[rows])
        steps[rows[1:]] = np.where(continues, gaps, np.nan)
        is_reversed = bool(np.sum(steps < 0) > np.sum(steps > 0))
        clocks.append(_Clock(group, -steps if is_reversed else steps, is_reversed, in_days))
    if not clocks:
        raise _unreadable(columns, group[0])
    return min(clocks, key=lambda clock: (clock.disorder.sum(), clock.unevenness.sum()))


def _unreadable(columns: Columns, column: int) -> InputError:
    texts = columns.table.texts(column)
    if dates.is_date(texts[0]):
        for row, text in enumerate(texts[:_ROWS_SEARCHED]):
            if not dates.readings([texts[0], text]):
                problem = f"{columns.name(column)} is {text[:40]!r}, unlike the dates above."
                return columns.table.error(row, problem)
    answers = {IGNORE: "if the rows are evenly spaced and the earliest is first"}
    doubt = f"has dates or times that cannot be read, from {texts[0][:40]!r} on"
    return columns.question(column, doubt, answers)


def _readings(columns: Columns, group: list[int]) -> list[tuple[np.ndarray, bool]]:
    """Each way to read the columns as numbers, and whether those are days."""
    table = columns.table
    numeric = [k for k in group[1:] if _part(columns, k) in _DAYS_IN and ":" not in table.texts(k)[0]]
    offset = sum(table.numbers(k) * _DAYS_IN[str(_part(columns, k))] for k in numeric)
    spelled = [k for k in group if k not in numeric]
    found = []
    for days in dates.readings(table.texts(spelled[0]) if len(spelled) == 1 else _joined(columns, spelled)):
        found.append((days + offset, True))
        if len(group) == len(spelled) and (weekdays := dates.as_weekdays(days)) is not None:
            found.append((weekdays, True))
    if len(spelled) == 1:
        with suppress(InputError):
            scale = _DAYS_IN.get(str(_part(columns, spelled[0])), 1) if numeric else 1
            found.insert(0, (table.numbers(spelled[0]) * scale + offset, False))
    return found


def _joined(columns: Columns, group: list[int]) -> list[str]:
    """Each row's parts as one date, with a letter before a number that would be taken for the month."""
    parts = [_part(columns, column) for column in group]
    letters = {"quarter": "Q", "week": "W", "day": "" if "month" in parts else "D"}
    pieces = []
    for column, part in zip(group, parts, strict=True):
        letter = letters.get(str(part), "")
        pieces.append(
            [letter + text.removesuffix(".0").removeprefix(letter) for text in columns.table.texts(column)]
        )
    return [" ".join(texts) for texts in zip(*pieces, strict=True)]
