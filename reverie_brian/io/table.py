"""A table's cells, with what it takes to say where a bad one is."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from reverie_brian.errors import InputError
from reverie_brian.io.numbers import fitting_marks, is_missing, points_may_mark_thousands, tidied, to_float

_ENOUGH_ROWS = 1000  # to see which decimal mark a table uses


@dataclass(frozen=True)
class Table:
    origin: str
    header: list[str]
    cells: list[np.ndarray]  # for each column, its texts or, from a DataFrame, its numbers
    lines: np.ndarray  # what to call each row
    place: str = "line"
    has_header: bool = True  # if not, the columns are named 1, 2, 3…
    remarks: Mapping[int, str] = field(default_factory=dict)  # titles and comments, by their lines
    delimiter: str = ","
    decimal: str | None = None  # the user's word on numbers such as 1.000

    @classmethod
    def of_frame(cls, frame: pd.DataFrame, origin: str = "The table") -> "Table":
        for name in frame.select_dtypes("timedelta"):
            frame = frame.assign(**{f"{name} (s)": frame[name].dt.total_seconds()}).drop(columns=name)
        cells = [_cells_of(column) for _, column in frame.items()]
        has_header = not frame.columns.equals(pd.RangeIndex(frame.shape[1]))
        header = [str(name) if has_header else str(name + 1) for name in frame.columns]
        return cls(origin, header, cells, np.asarray(frame.index), "row", has_header)

    def __len__(self) -> int:
        return len(self.lines)

    def rows(self, chosen: np.ndarray) -> "Table":
        return replace(self, cells=[column[chosen] for column in self.cells], lines=self.lines[chosen])

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.origin}, {self.place} {self.lines[row]}: {problem}")

    def refuse(self, wrong: np.ndarray, column: int, problem: str) -> None:
        """Raise for the first wrong row, quoting its cell."""
        if wrong.any():
            row = int(wrong.argmax())
            cell = str(self.cells[column][row]).strip()
            shown = repr(cell[:40]) if cell else "empty"
            raise self.error(row, f"{self.header[column] or 'the first column'} is {shown}, {problem}.")

    def texts(self, column: int) -> list[str]:
        return [str(cell).strip() for cell in self.cells[column]]

    def levels(self, column: int) -> tuple[np.ndarray, list[str]]:
        """The column's different values, and for each row the number of its own."""
        codes, spellings = pd.factorize(self.cells[column], use_na_sentinel=False)
        merged, values = pd.factorize(np.array([str(spelling).strip() for spelling in spellings], object))
        return merged[codes], list(values)

    def numbers(self, column: int, optional: bool = False) -> np.ndarray:
        """Finite numbers. `optional` allows gaps, as NaN."""
        cells = self.cells[column]
        values = None
        if cells.dtype != object or not points_may_mark_thousands(cells):
            with suppress(ValueError):  # most columns need no more than this
                values = cells.astype(float)
        if values is None:
            values = self._parse(column, [tidied(cell) for cell in cells], np.arange(len(self)))
        wrong = np.isinf(values) if optional else ~np.isfinite(values)
        self.refuse(wrong, column, "but must be a finite number")
        return values

    def number_lists(self, column: int) -> list[np.ndarray]:
        """Any number of numbers in each cell, with spaces between them."""
        words = [re.sub(r"[,;]\s|[;\[\]]", " ", tidied(text)).split() for text in self.texts(column)]
        if self._usual_mark(column) != ",":
            commas = np.array(["," in "".join(row) for row in words])
            self.refuse(commas, column, "which could be one number or several. Put spaces between numbers")
        counts = [len(row) for row in words]
        rows = np.repeat(np.arange(len(self)), counts)
        values = self._parse(column, [word for row in words for word in row], rows)
        self.refuse(self._mask_of(rows[~np.isfinite(values)]), column, "but must hold numbers")
        return np.split(values, np.cumsum(counts)[:-1])

    def _parse(self, column: int, texts: Sequence[str], rows: np.ndarray) -> np.ndarray:
        """Read texts from these rows with the one decimal mark that suits them all."""
        fitting = [{".", ","} if is_missing(text) else fitting_marks(text) for text in texts]
        misfits = {mark: np.array([mark not in marks for marks in fitting], bool) for mark in ".,"}
        self.refuse(self._mask_of(rows[misfits["."] & misfits[","]]), column, "but must be a number")
        mark = min(".,", key=lambda mark: misfits[mark].sum())
        self.refuse(self._mask_of(rows[misfits[mark]]), column, "but other rows have the other decimal mark")
        doubtful = np.array(["." in text or "," in text for text in texts], bool)
        if doubtful.any() and not misfits["."].any() and not misfits[","].any():
            mark = self._usual_mark(column)
            if not mark and self.delimiter != ";" and "," not in "".join(texts):
                mark = "."
            if not mark:
                problem = "where the mark could be for decimals or thousands. Give --decimal . or --decimal ,"
                self.refuse(self._mask_of(rows[doubtful]), column, problem + " (in Python, decimal=)")
        return np.array([to_float(text, mark) for text in texts], float)

    def _usual_mark(self, column: int) -> str:
        """The decimal mark that the rest of the table shows, or nothing if there is doubt."""
        if self.decimal:
            return self.decimal
        others = [cells[:_ENOUGH_ROWS] for k, cells in enumerate(self.cells) if k != column]
        fitting = [fitting_marks(tidied(str(cell))) for cells in others for cell in cells]
        shown = {mark for marks in fitting if len(marks) == 1 for mark in marks}
        if not shown and self.delimiter == ";" and "," in "".join(self.texts(column)):
            return ","
        return shown.pop() if len(shown) == 1 else ""

    def _mask_of(self, rows: np.ndarray) -> np.ndarray:
        return np.isin(np.arange(len(self)), rows)


def _cells_of(column: pd.Series) -> np.ndarray:
    if pd.api.types.is_any_real_numeric_dtype(column) and column.notna().all():
        return np.asarray(column.to_numpy())

    def text(cell: object) -> str:
        return " ".join(map(str, cell)) if isinstance(cell, list | tuple | np.ndarray) else str(cell)

    return np.array([text(cell) for cell in column.astype(object).where(column.notna(), "")], object)
