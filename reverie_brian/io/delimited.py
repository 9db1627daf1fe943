"""Find the header and the rows in delimited text, as people and spreadsheets save it."""

import csv
import io
import re
import statistics
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pandas as pd

from reverie_brian.errors import InputError
from reverie_brian.io import dates
from reverie_brian.io.numbers import is_number
from reverie_brian.io.table import Table

_HEADER_WITHIN = 100  # lines
_DELIMITERS = ";\t|, "  # the later ones also occur inside cells
_ONE_COLUMN = ";"
_FAILED_FORMULA = re.compile(r"#(DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!)")
_NO_VALUE = ("NaN", "nan", "NA", "N/A", "n/a")  # but not Na, which is a fair header
_SUMMARY = re.compile(r"(grand )?totals?|sum|mean|average", re.IGNORECASE)
_UNIT = re.compile(r"[(\[]?([mµμu]?s|m?sec|hz|%)[)\]]?|[(\[]\D*[)\]]", re.IGNORECASE)


@dataclass(frozen=True)
class _Layout:
    first: int  # the number of lines above the rows
    delimiter: str
    header: list[str]
    has_header: bool = True


def parse_table(text: str, origin: str, is_known: Callable[[str], bool]) -> Table:
    """The header is a line with two names that `is_known` accepts or else the line above the numbers."""
    lines = list(islice(io.StringIO(text[:5_000_000]), 2 * _HEADER_WITHIN))
    filled = {number: line for number, line in enumerate(lines) if line.strip(_DELIMITERS + "\n")}
    if not filled:
        raise InputError(f"{origin} is empty.")
    layout = _layout_by_names(filled, is_known) or _layout_by_shape(filled, origin)
    above = lines[: layout.first]
    table = _rows(text[sum(map(len, above)) :], origin, layout)
    titles = dict(enumerate(above[:-1], start=1))
    table = _with_units_in_header(replace(table, remarks={**titles, **table.remarks}))
    if not len(table):
        raise InputError(f"{origin} has a header but no rows.")
    last = table.cells[0][-1]
    if _SUMMARY.fullmatch(last.strip(" :")) and last not in table.cells[0][:-1]:
        raise table.error(-1, f"the row {last.strip()!r} looks like a summary. Remove it, or rename it.")
    return table


def _layout_by_names(filled: dict[int, str], is_known: Callable[[str], bool]) -> _Layout | None:
    numbers = list(filled)
    for number, following in zip(numbers[:_HEADER_WITHIN], [*numbers[1:], None], strict=False):
        line = filled[number]
        for delimiter in _DELIMITERS:
            names = _split(line.lstrip("#"), delimiter)
            below = _split(filled[following], delimiter) if following else []
            # A sentence or a comment may use the same words, but has no row of its own width below it.
            may_be_prose = delimiter == " " or line.startswith("#")
            if may_be_prose and below and not (_has_number(below) and len(below) >= len(names)):
                continue
            if sum(map(is_known, names)) >= 2 and not all(map(is_number, names)):
                return _Layout(number + 1, delimiter, names)
    return None


def _layout_by_shape(filled: dict[int, str], origin: str) -> _Layout:
    rows = {number: line for number, line in filled.items() if not _is_comment(line)}
    if not rows:
        raise InputError(f"{origin} has no rows.")
    delimiter = _delimiter_of(list(rows.values()))
    cells = {number: _split(rows.get(number) or line[1:], delimiter) for number, line in filled.items()}
    widths = [len(cells[number]) for number in rows if _has_number(cells[number])]
    if not widths:
        raise InputError(f"{origin} has no row of numbers. It begins {rows[min(rows)].strip()[:80]!r}.")
    width = statistics.median_low(widths)
    first = min(number for number in rows if len(cells[number]) >= width and _has_number(cells[number]))
    above = [number for number in filled if number < first]
    while above and above[-1] in rows and _is_row_without_numbers(cells[above[-1]], cells[first]):
        first = above.pop()
    if len(above) > 1 and _are_units(cells[above[-1]]) and len(cells[above[-2]]) >= len(cells[first]):
        above.pop()
    if above and _is_header(filled[above[-1]], cells[above[-1]], len(cells[first])):
        return _Layout(above[-1] + 1, delimiter, cells[above[-1]])

    if delimiter == "," and all(re.fullmatch(r"[-+]?\d+,\d+\s*", line) for line in rows.values()):
        raise InputError(f"{origin} could be two columns, or one with decimal commas. Add a header line.")
    width = len(cells[first])
    is_count = width > 1 and cells[first] in (_numbers_as_names(0, width), _numbers_as_names(1, width))
    if is_count or first != min(rows):
        raise InputError(
            f"{origin}, line {first + 1}: this could be a header or data. Give each column a name in letters."
        )
    return _Layout(first, delimiter, _numbers_as_names(1, width), has_header=False)


def _is_header(line: str, cells: list[str], width: int) -> bool:
    """A comment is a header, as NumPy writes one, only if it has a word for each column."""
    if _is_comment(line):
        return len(cells) == width and not _has_number(cells)
    return len(cells) >= width


def _is_row_without_numbers(cells: list[str], below: list[str]) -> bool:
    """A series may begin with missing values, which would otherwise pass for its header."""
    if len(cells) != len(below):
        return False
    if all(cell in _NO_VALUE or _FAILED_FORMULA.fullmatch(cell) for cell in cells):
        return True
    return all(_is_full_date(row[0]) for row in (cells, below))


def _is_full_date(cell: str) -> bool:
    return not is_number(cell) and dates.has_several_parts(cell)


def _is_comment(line: str) -> bool:
    return line.startswith("#") and not _FAILED_FORMULA.match(line)


def _are_units(cells: list[str]) -> bool:
    return any(cells) and all(_UNIT.fullmatch(cell) or cell in ("", "-") for cell in cells)


def _delimiter_of(rows: list[str]) -> str:
    """The first that splits most rows of numbers. Where rows are of unequal length, the first rows decide."""
    numeric = [row for row in rows if any(_has_number(_split(row, mark)) for mark in _DELIMITERS)]
    is_decimal = all(re.fullmatch(r"[-+]?[\d.]+(,\d+)?\s*", row) for row in numeric)
    words = rows[: rows.index(numeric[0])] if numeric else []
    if is_decimal and words and len(_split(words[-1], ",")) == 1:
        return _ONE_COLUMN
    for sample in (numeric, numeric[:2]):
        for mark in _DELIMITERS:
            split = [_split(row, mark) for row in sample]
            n_split = sum(len(cells) > 1 and _has_number(cells) for cells in split)
            if n_split and n_split >= len(sample) / 2:
                return mark
    return _ONE_COLUMN


def _numbers_as_names(start: int, count: int) -> list[str]:
    return [str(number) for number in range(start, start + count)]


def _has_number(cells: list[str]) -> bool:
    return any(map(is_number, cells))


def _split(line: str, delimiter: str) -> list[str]:
    line = line[:100_000].strip() if delimiter == " " else line[:100_000].rstrip()
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    while cells and not cells[-1].strip():
        cells.pop()
    return [cell.strip() for cell in cells]


def _rows(text: str, origin: str, layout: _Layout) -> Table:
    # One spare column takes a delimiter at the end of a row, and shows a row that is too long.
    width = len(layout.header) + 1
    if layout.delimiter != " ":  # a spreadsheet pads each row to the width of its widest
        text = _without_padding(text, layout.delimiter)
    try:
        frame = pd.read_csv(
            io.StringIO(layout.delimiter.join("." * width) + "\n" + text),
            sep=layout.delimiter,
            header=None,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        if long_row := re.search(r"in line (\d+)", str(error)):
            line = layout.first + int(long_row[1]) - 1
            raise InputError(f"{origin}: line {line} has more fields than the header.") from None
        raise InputError(f"{origin}: {str(error).strip()}.") from None
    *cells, spare = (frame[column].to_numpy()[1:] for column in range(width))
    lines = layout.first + 1 + np.arange(len(spare))
    table = Table(origin, layout.header, cells, lines, "line", layout.has_header, delimiter=layout.delimiter)
    for row in np.flatnonzero(spare != "").tolist():
        if spare[row].strip():
            raise table.error(
                row, "there are more fields than in the header. Are commas used as decimal marks?"
            )
    keep = np.ones(len(table), bool)
    # Only text that sorts outside this range can begin with # or with white space.
    for row in np.flatnonzero((cells[0] < "$") | (cells[0] > "~")).tolist():
        if _is_comment(cells[0][row]) or not cells[0][row].strip():
            keep[row] = any(column[row].strip() for column in cells[1:])
    comments = {int(lines[row]): cells[0][row] for row in np.flatnonzero(~keep) if cells[0][row].strip()}
    return replace(table.rows(keep), remarks=comments)


def _without_padding(text: str, delimiter: str) -> str:
    if delimiter * 2 + "\n" not in text:
        return text
    return "\n".join(line.rstrip(delimiter) for line in text.split("\n"))


def _with_units_in_header(table: Table) -> Table:
    """A row of units, such as ms and Hz, belongs to the header above it."""
    units = [column[0].strip() for column in table.cells] if len(table) else []
    if not _are_units(units):
        return table
    header = list(table.header)
    for column, unit in enumerate(text.strip("()[]-") for text in units):
        if unit and unit.lower() not in re.split(r"[\s_()\[\]]", header[column].lower()):
            header[column] += f" ({unit})"
    return replace(table.rows(np.arange(1, len(table))), header=header)
