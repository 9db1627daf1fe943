"""An Excel sheet, as the CSV text that holds what its owner sees."""

import csv
import io
import warnings
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING
from xml.etree.ElementTree import ParseError

from reverie_brian.errors import InputError, missing_extra, unknown
from reverie_brian.io.files import checked_file

if TYPE_CHECKING:
    from openpyxl import Workbook
    from openpyxl.worksheet.worksheet import Worksheet

_MOST_CELLS = 10_000_000
SUFFIXES = (".xlsx", ".xlsm")
_MARKUP = 10  # a cell takes about so many times the room in a workbook, once unpacked, that it does in CSV


def read_sheet(path: Path, name: str | None, limit_mb: int) -> tuple[str, str]:
    """The text of the named sheet or of the only one with numbers, and that sheet's name."""
    book = _load(checked_file(path, limit_mb), limit_mb, values=True)
    sheets = {sheet.title: _rows(sheet) for sheet in book.worksheets}
    if name is None:
        filled = [title for title, rows in sheets.items() if _has_numbers(rows)]
        if len(filled) > 1:
            raise InputError(
                f"{path} has numbers on the sheets {', '.join(map(repr, filled))}. "
                "Choose one with --sheet (in Python, sheet=)."
            )
        name = filled[0] if filled else next(iter(sheets))
    if name not in sheets:
        raise unknown(f"sheet of {path}:", name, sheets)
    rows = sheets[name]
    for number, row in enumerate(rows, 1):
        if number in book[name].row_dimensions and book[name].row_dimensions[number].hidden and any(row):
            raise InputError(
                f"{path} ({name}), row {number} is hidden, so it may or may not count. "
                "Show or delete such rows. To choose among rows, give --where (in Python, where=)."
            )
    if not all(all(row) for row in rows):
        _refuse_uncalculated(path, book[name], _load(path, limit_mb, values=False)[name])
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue(), name


def _load(path: Path, limit_mb: int, values: bool) -> "Workbook":
    """With the formulas' values, or with the formulas."""
    try:
        from openpyxl import load_workbook
    except ImportError:
        raise missing_extra(f"Reading {path}", "excel") from None
    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(entry.file_size for entry in archive.infolist() if entry.filename.endswith(".xml"))
        if unpacked > _MARKUP * limit_mb * 1e6:
            raise InputError(f"{path} unpacks to more than the limit of {_MARKUP * limit_mb:,} MB.")
        with warnings.catch_warnings(action="ignore"):  # it warns of styles that it lacks
            return load_workbook(path, data_only=values)
    except (zipfile.BadZipFile, KeyError, ParseError):
        raise InputError(f"{path} is not a complete Excel workbook. Save it again as .xlsx.") from None


def _rows(sheet: "Worksheet") -> list[list[str]]:
    """Without any empty columns on the left. A cell merged over several rows counts for each."""
    if sheet.max_row * sheet.max_column > _MOST_CELLS:
        raise InputError(f"The sheet {sheet.title!r} spans over {_MOST_CELLS:,} cells. Save it as CSV.")
    rows = [[_text(cell.value, cell.number_format) for cell in row] for row in sheet.rows]
    for merged in sheet.merged_cells.ranges:
        for row in rows[merged.min_row : merged.max_row]:
            row[merged.min_col - 1] = rows[merged.min_row - 1][merged.min_col - 1]
    first_filled = [next(k for k, cell in enumerate(row) if cell) for row in rows if any(row)]
    margin = min(first_filled, default=0)
    return [row[margin:] for row in rows]


def _refuse_uncalculated(path: Path, values: "Worksheet", formulas: "Worksheet") -> None:
    """A program other than a spreadsheet saves formulas without their values, which would look like gaps."""
    places = [cell.coordinate for row in formulas.rows for cell in row if cell.data_type == "f"]
    if places and all(values[place].value is None for place in places):
        raise InputError(f"{path} has a formula with no value in {places[0]}. Open it in Excel and save it.")


def _text(value: object, number_format: str | None) -> str:
    if isinstance(value, int | float) and "%" in (number_format or ""):
        is_literal = any(sign in str(number_format) for sign in ('%"', "\\%"))  # then Excel does not scale it
        return f"{value if is_literal else 100 * value:.15g}%"
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() else repr(value)
    return "" if value is None else " ".join(str(value).split())


def _has_numbers(rows: list[list[str]]) -> bool:
    return any(cell.lstrip("-+−")[:1].isdigit() for row in rows for cell in row)
