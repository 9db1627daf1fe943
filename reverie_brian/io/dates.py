"""Dates in the usual spellings. Where one can be read in several ways, each reading is given."""

import re
from contextlib import suppress
from datetime import datetime
from itertools import product

import numpy as np
import pandas as pd

# With every separator made a space, and each month's name cut to three letters.
_DATES = (
    *("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%y %m %d", "%Y%m%d", "%Y%m%d%H"),
    *("%d %b %Y", "%d %b %y", "%b %d %Y", "%b %d %y", "%Y %b %d", "%d%b%Y", "%d %b", "%b %d"),
    *("%Y %m", "%m %Y", "%m %y", "%Y%m", "%YM%m", "%b %Y", "%b %y", "%y %b", "%Y %b", "%b%Y", "%b"),
    *("%Y D%j", "%G W%V %u", ""),
)
_TIMES = ("", "%H:%M", "%H:%M:%S", "%H:%M:%S %f", "%I:%M %p", "%I:%M:%S %p")
_RESPELLINGS = {
    r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b|\b(utc|gmt)$": "",
    r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*": r"\1",
    r"[-/.,\s]+": " ",
    r"^ | $": "",
    r"^q(\d) ?(\d{4})$": r"\2q\1",
    **{rf" ?q{quarter}$": f" {3 * quarter}" for quarter in range(1, 5)},
    r" ?w(\d+)$": r" W\1 1",
}
_EPOCH = pd.Timestamp("1970-01-01", tz="UTC").as_unit("s")


def is_date(text: str) -> bool:
    return bool(readings([text]))


def has_several_parts(text: str) -> bool:
    """True of 2020-01, 20200131 and Jan 2020, but not of a year or a month alone."""
    return not text.isalpha() and not re.fullmatch(r"\d{1,4}(\.\d*)?", text) and is_date(text)


def readings(texts: list[str]) -> list[np.ndarray]:
    """Days since 1970, for each spelling that fits every text."""
    given = pd.Series(texts, dtype=object)
    may_be_iso = len(texts[0]) >= 7 and texts[0][4] == "-"
    if may_be_iso and (days := _days(given, "ISO8601")) is not None:
        return [days]
    forms = _forms(_respelled(given[:1])[0])
    respelled = _respelled(given) if forms else given
    found = []
    for form in forms:
        days = _days(respelled, form)
        if days is not None:
            found.append(_counted_on(days, form))
    return found


def _counted_on(days: np.ndarray, form: str) -> np.ndarray:
    """A spelling without the whole year starts again each century, year or day, and this undoes that."""
    if "%Y" in form or "%G" in form:
        return days
    if "%y" in form:
        return np.unwrap(days, period=36525)
    if "%b" in form:
        return np.unwrap(days, period=365)
    return np.unwrap(days, period=1)


def as_weekdays(days: np.ndarray) -> np.ndarray | None:
    """The dates counted without weekends, if none is on one."""
    dates = days.astype(np.int64).astype("datetime64[D]")
    if np.any(days % 1) or not np.is_busday(dates).all():
        return None
    return np.asarray(np.busday_count(dates.min(), dates), float)


def _respelled(texts: pd.Series) -> pd.Series:
    texts = texts.str.lower()
    for pattern, replacement in _RESPELLINGS.items():
        texts = texts.str.replace(pattern, replacement, regex=True)
    return texts


def _forms(text: str) -> list[str]:
    found = []
    for date, time in product(_DATES, _TIMES):
        form = f"{date} {time}".strip()
        has_year = "%y" in form.lower() or "%G" in form
        sample = (text, form) if has_year else (f"2000 {text}", f"%Y {form}")  # strptime wants a year
        is_run_together = date.startswith("%Y%m")  # then each part has all its digits
        has_all_digits = len(text.partition(" ")[0]) == len(date) + 2  # %Y stands for four
        if form and (has_all_digits or not is_run_together):
            with suppress(ValueError):
                datetime.strptime(*sample)
                found.append(form)
    return found


def _days(texts: pd.Series, form: str) -> np.ndarray | None:
    dates = pd.to_datetime(texts, format=form, errors="coerce", utc=True)
    return None if dates.isna().any() else np.asarray((dates - _EPOCH).dt.total_seconds() / 86400)
