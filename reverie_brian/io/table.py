"""Delimited text, as people and spreadsheets save it. Every reader of a table starts here."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import IO, Any

import numpy as np
import pandas as pd

from reverie_brian.errors import InputError
from reverie_brian.io.files import PathLike, read_text

_HEADER_WITHIN = 100  # lines
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "–", "—"}
_SUMMARIES = {"total", "totals", "grand_total", "sum", "mean", "average"}
_EXPONENT = r"(e[-+]?\d+)?"
# For each decimal mark, a number with any thousands separators.
_NUMBER = {
    ".": re.compile(rf"[-+]?(([1-9]\d{{0,2}}([, ']\d{{3}})+|\d+)(\.\d*)?|\.\d+){_EXPONENT}", re.IGNORECASE),
    ",": re.compile(rf"[-+]?(([1-9]\d{{0,2}}([. ']\d{{3}})+|\d+)(,\d*)?|,\d+){_EXPONENT}", re.IGNORECASE),
}
_TYPOGRAPHY = str.maketrans({"−": "-", "\u00a0": " ", "\u202f": " ", "’": "'"})


def column_key(name: object) -> str:
    """'Time (ms)' and 'time_ms' are the same column."""
    text = re.sub("[µμ]", "u", str(name).lower()).replace("%", " percent ")
    return "_".join(re.findall(r"[^\W_]+", text))


@dataclass
class Table:
    """Cells as text, with what it takes to say where a bad one is."""

    origin: str
    header: list[str]
    cells: list[np.ndarray]  # one array for each column
    lines: np.ndarray
    delimiter: str = ","
    place: str = "line"
    _marks: set[str] = field(default_factory=set)  # the decimal marks that columns have shown so far

    @classmethod
    def of_frame(cls, frame: pd.DataFrame) -> "Table":
        cells = [column.astype(object).where(column.notna(), "").to_numpy() for _, column in frame.items()]
        return cls("The table", list(map(str, frame.columns)), cells, np.asarray(frame.index), place="row")

    def __len__(self) -> int:
        return len(self.lines)

    def find(self, *keys: str) -> int | None:
        """The one column with any of these keys."""
        found = [k for k, name in enumerate(self.header) if column_key(name) in keys]
        if len(found) > 1:
            names = " and ".join(repr(self.header[k]) for k in found)
            raise InputError(f"{self.origin}: the columns {names} mean the same. Keep one of them.")
        return found[0] if found else None

    def require(self, *keys: str) -> int:
        column = self.find(*keys)
        if column is None:
            raise InputError(f"{self.origin} has no column {keys[0]!r}, only {', '.join(self.header)}.")
        return column

    def error(self, row: Any, problem: str) -> InputError:
        return InputError(f"{self.origin}, {self.place} {self.lines[row]}: {problem}")

    def refuse(self, wrong: np.ndarray, column: int, problem: str) -> None:
        """Raise for the first wrong row, quoting its cell."""
        for row in np.flatnonzero(wrong)[:1]:
            cell = str(self.cells[column][row]).strip()
            raise self.error(
                row, f"{self.header[column]} is {repr(cell[:40]) if cell else 'empty'}, {problem}."
            )

    def texts(self, column: int) -> list[str]:
        return [str(cell).strip() for cell in self.cells[column]]

    def numbers(self, column: int, optional: bool = False, percent: bool = False) -> np.ndarray:
        """Finite numbers. `optional` allows gaps, as NaN, and `percent` reads 14% as 0.14."""
        try:
            values = self.cells[column].astype(float)
            if np.any(values != np.floor(values)):
                self._marks.add(".")
        except (TypeError, ValueError):
            texts = [text.translate(_TYPOGRAPHY) for text in self.texts(column)]
            scale = np.array([100 if percent and text.endswith("%") else 1 for text in texts])
            texts = [text.rstrip(" %") if percent else text for text in texts]
            values = self._parse(texts, np.arange(len(texts)), column) / scale
        self.refuse(
            np.isinf(values) if optional else ~np.isfinite(values), column, "but must be a finite number"
        )
        return values

    def number_lists(self, column: int) -> list[np.ndarray]:
        """Any number of numbers in each cell, with spaces between them."""
        cells = [
            " ".join(map(str, c)) if isinstance(c, list | tuple | np.ndarray) else c
            for c in self.cells[column]
        ]
        words = [re.sub(r"[,;]\s|;", " ", str(cell).translate(_TYPOGRAPHY)).split() for cell in cells]
        if self._marks != {","} and (self._marks or self.delimiter != ";"):
            commas = np.array(["," in "".join(row) for row in words])
            self.refuse(commas, column, "which could be one number or several. Put spaces between numbers")
        rows = np.repeat(np.arange(len(words)), list(map(len, words)))
        values = self._parse([word for row in words for word in row], rows, column)
        self.refuse(
            np.isin(np.arange(len(words)), rows[~np.isfinite(values)]), column, "but must hold numbers"
        )
        return np.split(values, np.cumsum(list(map(len, words)))[:-1])

    def _parse(self, texts: list[str], rows: np.ndarray, column: int) -> np.ndarray:
        """Read a column with the one decimal mark that suits all of it."""

        def refuse(wrong: np.ndarray, problem: str) -> None:
            self.refuse(np.isin(np.arange(len(self)), rows[wrong]), column, problem)

        given = np.array([text.lower() not in _MISSING for text in texts], bool)
        misfits = {
            mark: given & [not form.fullmatch(t) for t in texts] for mark, form in _NUMBER.items() if texts
        }
        if not misfits:
            return np.zeros(0)
        refuse(misfits["."] & misfits[","], "but must be a number")
        marks = [mark for mark in misfits if not misfits[mark].any()]
        if not marks:
            refuse(min(misfits.values(), key=np.sum), "but other rows have the other decimal mark")
        if len(marks) == 1:
            self._marks.update(marks)
        elif len(self._marks) == 1:
            marks = list(self._marks)
        elif any("," in text for text in texts):
            if self.delimiter != ";":
                problem = "where the comma could mark decimals or thousands. Write numbers as 1234 or 1.234"
                refuse(np.array(["," in text for text in texts]), problem)
            marks = [","]
        plain = str.maketrans({" ": "", "'": "", ".": "", ",": "", marks[0]: "."})
        return np.array(
            [float(t.translate(plain)) if g else np.nan for t, g in zip(texts, given, strict=True)]
        )


def read_table(path: PathLike, is_header: Callable[[list[str]], bool], expected: str, limit_mb: int) -> Table:
    """The table under the first line whose column keys satisfy `is_header`. `expected` describes them."""
    return parse_table(read_text(path, limit_mb), str(path), is_header, expected)


def parse_table(text: str, origin: str, is_header: Callable[[list[str]], bool], expected: str) -> Table:
    return _parse_rows(text, origin, *_find_header(text, origin, is_header, expected))


def parse_numeric_table(text: str, origin: str) -> Table:
    """A table with unknown column names, or none. The first row with a number shows where it begins."""
    lines = list(islice(io.StringIO(text[:1_000_000]), 2 * _HEADER_WITHIN))
    filled = [k for k, line in enumerate(lines) if line.strip(",;\t \n")]
    rows = [k for k in filled if not lines[k].startswith("#")]
    if not rows:
        raise InputError(f"{origin} has no rows.")
    last = lines[rows[len(rows) // 2]].strip()
    delimiter = next(
        (mark for mark in ";\t|," if mark in re.sub('"[^"]*"', "", last)), " " if " " in last else ";"
    )
    if delimiter == "," and len(_split(lines[rows[0]], ",")) == 1 and re.fullmatch(r"[-+]?\d+,\d+", last):
        delimiter = ";"  # one column with decimal commas
    width = len(_split(last, delimiter))

    def is_data(k: int) -> bool:
        cells = [cell.translate(_TYPOGRAPHY).strip() for cell in _split(lines[k], delimiter)]
        return len(cells) >= width and any(
            form.fullmatch(cell) for cell in cells for form in _NUMBER.values()
        )

    first = next(filter(is_data, rows), None)
    if first is None:
        raise InputError(f"{origin} has no row of numbers. It begins {lines[rows[0]].strip()[:80]!r}.")
    above = [_split(lines[k].lstrip("# "), delimiter) for k in filled if k < first]
    if above and len(above[-1]) >= width:
        return _parse_rows(text, origin, sum(map(len, lines[:first])), first, delimiter, above[-1])
    header = [str(k + 1) for k in range(width)]
    if (
        delimiter == ","
        and width == 2
        and all(re.fullmatch(r"[-+]?\d+,\d+\s*", lines[k]) for k in rows if k >= first)
    ):
        raise InputError(f"{origin} could be two columns, or one with decimal commas. Add a header line.")
    if _split(lines[first], delimiter) == [str(k) for k in range(width)] or any(k < first for k in rows):
        raise InputError(
            f"{origin}, line {first + 1}: this could be a header or data. Give each column a name in letters."
        )
    return _parse_rows(text, origin, sum(map(len, lines[:first])), first, delimiter, header)


def _split(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line[:100_000].rstrip()], delimiter=delimiter, skipinitialspace=True), [])
    while cells and not cells[-1].strip():
        cells.pop()
    return [cell.strip() for cell in cells]


def _parse_rows(text: str, origin: str, start: int, number: int, delimiter: str, header: list[str]) -> Table:
    """The rows from the character `start` on, which follows line `number`."""
    # One spare column takes a delimiter at the end of a row, and shows a row that is too long.
    width = len(header) + 1
    try:
        frame = pd.read_csv(
            io.StringIO(delimiter.join("." * width) + "\n" + text[start:]),
            sep=delimiter,
            header=None,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        long_row = re.search(r"in line (\d+)", str(error))
        problem = (
            f"line {number + int(long_row[1]) - 1} has more fields than the header" if long_row else error
        )
        raise InputError(f"{origin}: {str(problem).strip()}.") from None
    cells = [frame[column].to_numpy()[1:] for column in range(width)]
    keep = np.ones(len(cells[0]), bool)
    # Only text that sorts outside this range can begin with # or with white space.
    for row in np.flatnonzero((cells[0] < "$") | (cells[0] > "~")).tolist():
        if cells[0][row].startswith("#") or not cells[0][row].strip():
            keep[row] = any(column[row].strip() for column in cells[1:])
    *cells, spare = (column[keep] for column in cells)
    table = Table(origin, header, cells, number + 1 + np.flatnonzero(keep), delimiter)
    for row in [row for row in np.flatnonzero(spare != "").tolist() if spare[row].strip()][:1]:
        raise table.error(row, "there are more fields than in the header. Are commas used as decimal marks?")
    if not len(table):
        raise InputError(f"{origin} has a header but no rows.")
    if column_key(cells[0][-1]) in _SUMMARIES and cells[0][-1] not in cells[0][:-1]:
        raise table.error(
            -1, f"the row {cells[0][-1].strip()!r} looks like a summary. Remove it, or rename it."
        )
    return table


def _find_header(
    text: str, origin: str, is_header: Callable[[list[str]], bool], expected: str
) -> tuple[int, int, str, list[str]]:
    end = 0
    for number, line in enumerate(islice(io.StringIO(text[:1_000_000]), _HEADER_WITHIN), 1):
        end += len(line)
        for delimiter in sorted(",;\t| ", key=lambda mark: (mark not in line, mark == " ")):
            names = _split(line, delimiter)
            if is_header(list(map(column_key, names))):
                return end, number, delimiter, names
    first = text.strip()[:80].partition("\n")[0]
    raise InputError(
        f"{origin} needs a header line with {expected}. "
        + (f"It begins {first!r}." if first else "It is empty.")
    )


def write_csv(frame: pd.DataFrame, file: PathLike | IO[str]) -> None:
    """Numbers at full precision, and text that a spreadsheet cannot take for a formula."""
    safe = frame.rename(columns=_inert)
    for name in safe.columns:
        if not pd.api.types.is_numeric_dtype(safe[name]):
            safe[name] = safe[name].map(_inert)
    safe.to_csv(file, index=False, lineterminator="\n")


def _inert(cell: Any) -> Any:
    formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if formula and not _NUMBER["."].fullmatch(cell) else cell


def natural_order(names: Sequence[Any]) -> list[int]:
    """The positions of the names when sorted with unit2 before unit10."""
    keys = [
        [int(p) if k % 2 else p for k, p in enumerate(re.split(r"(\d{1,18})", str(name)))] for name in names
    ]
    numeric = all(isinstance(name, int) for name in names)
    return sorted(range(len(names)), key=lambda k: names[k] if numeric else keys[k])
