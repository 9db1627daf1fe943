"""What each column of a table is for: as its header says, or as the user does."""

import re
import shlex
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypedDict

import numpy as np
import pandas as pd

from reverie_brian.errors import InputError, unknown
from reverie_brian.io import workbook
from reverie_brian.io.delimited import parse_table
from reverie_brian.io.files import PathLike, read_text, refuse_other_formats
from reverie_brian.io.table import Table

IGNORE = "ignore"
# Headers of columns that never change what a row means. The last is pandas' index.
NOTES = r"(\w+_)?(notes?|comments?|remarks?|description)|ref(erences?)?|source|fig(ure)?|(unnamed_\d+)?"
_MOST_LISTED = 8


class TableOptions(TypedDict, total=False):
    """The keywords that every reader of a table takes."""

    columns: Mapping[str, str] | None  # for a column's header or number, its role
    where: Mapping[str, object] | None  # keep the rows that have this value in this column
    sheet: str | None
    decimal: str | None


def column_key(name: object) -> str:
    """'Time (ms)' and 'time_ms' are the same header."""
    text = re.sub("[µμ]", "u", str(name).lower()).replace("%", " percent ")
    text = re.sub("[δ∆]", " delta ", text)
    return "_".join(re.findall(r"[^\W_]+", text))


def listed(names: Iterable[object]) -> str:
    texts = [" ".join(str(name).split())[:40] for name in names]
    more = f" and {len(texts) - _MOST_LISTED:,} more" if len(texts) > _MOST_LISTED else ""
    return ", ".join(texts[:_MOST_LISTED]) + more


def counted(count: int, thing: str) -> str:
    return f"1 {thing}" if count == 1 else f"{count:,} {thing}s"


@dataclass(frozen=True)
class Vocabulary:
    """The roles that columns can have in one kind of table, each with a pattern for its headers' keys."""

    patterns: Mapping[str, str | None]

    def role_of(self, header: str) -> str | None:
        key = column_key(header)
        for role, pattern in self.patterns.items():
            if pattern is not None and re.fullmatch(pattern, key):
                return role
        return None

    def knows(self, options: TableOptions, header: str) -> bool:
        named = {column_key(name) for name in options.get("columns") or {}}
        return bool(column_key(header)) and (self.role_of(header) is not None or column_key(header) in named)


def check_options(options: TableOptions) -> None:
    if stray := options.keys() - TableOptions.__annotations__.keys():
        raise unknown("option", min(stray), TableOptions.__annotations__)
    if options.get("decimal") not in (None, ".", ","):
        raise unknown("decimal mark", options["decimal"], ["'.'", "','"])
    for name in ("columns", "where"):
        if not isinstance(options.get(name) or {}, Mapping):
            raise InputError(f"{name} must be a dict with an entry for each column.")


def open_table(
    source: PathLike | pd.DataFrame, vocabulary: Vocabulary, options: TableOptions, limit_mb: int
) -> Table:
    """The table in a text file, an Excel workbook or a DataFrame."""
    check_options(options)
    if isinstance(source, pd.DataFrame):
        # Named levels of the index are columns like any other.
        levels = [name for name in source.index.names if name is not None and name not in source.columns]
        table = Table.of_frame(source.reset_index(levels) if levels else source)
    elif Path(source).suffix.lower() in workbook.SUFFIXES:
        text, sheet = workbook.read_sheet(Path(source), options.get("sheet"), limit_mb)
        table = parse_table(text, f"{source} ({sheet})", lambda name: vocabulary.knows(options, name))
        table = replace(table, place="row")
    else:
        refuse_other_formats(source)
        table = parse_table(
            read_text(source, limit_mb), str(source), lambda name: vocabulary.knows(options, name)
        )
    if not len(table):
        raise InputError(f"{table.origin} has no rows.")
    return replace(table, decimal=options.get("decimal"))


def position(table: Table, name: object) -> int | None:
    """The column with this header, or else with this key, or else with this number, counting from 1."""
    key = column_key(name)
    by_header = [k for k, header in enumerate(table.header) if header == str(name)]
    by_key = [k for k, header in enumerate(table.header) if key and column_key(header) == key]
    by_number = [k for k in range(len(table.header)) if str(k + 1) == str(name)]
    found = by_header or by_key or by_number
    if len(found) > 1:
        raise InputError(f"{table.origin} has several columns {name!r}. Name one by its number.")
    return found[0] if found else None


@dataclass
class Columns:
    """The chosen rows of a table, and the role of each column. A reader settles those that have none."""

    table: Table
    roles: list[str | None]
    named: set[int] = field(default_factory=set)  # the columns whose role the user gave
    selection: dict[int, str] = field(default_factory=dict)  # the columns that chose the rows

    @classmethod
    def of(cls, table: Table, vocabulary: Vocabulary, options: TableOptions) -> "Columns":
        found = cls(table, [vocabulary.role_of(header) for header in table.header])
        for name, value in (options.get("where") or {}).items():
            found._select(found._position(name), str(value).strip())
        for name, role in (options.get("columns") or {}).items():
            if role != IGNORE and role not in vocabulary.patterns:
                raise unknown(f"role for the column {name!r}:", role, [*vocabulary.patterns, IGNORE])
            found.roles[found._position(name)] = role
            found.named.add(found._position(name))
        return found

    def having(self, *roles: str) -> list[int]:
        return [k for k, role in enumerate(self.roles) if role in roles]

    def find(self, *roles: str) -> int | None:
        """The one column with any of these roles. One that the user named puts the others aside."""
        found = self.having(*roles)
        chosen = [k for k in found if k in self.named] or found
        if len(chosen) > 1:
            names = " and ".join(repr(self.table.header[k]) for k in chosen)
            advice = self.option(chosen[-1], IGNORE)
            raise InputError(
                f"{self.table.origin}: the columns {names} mean the same. Keep one, as by {advice}."
            )
        self.leave_out(set(found) - set(chosen))
        return chosen[0] if chosen else None

    def require(self, *roles: str, hint: str = "") -> int:
        column = self.find(*roles)
        if column is None:
            has = f"only {listed(self.table.header)}" if self.table.has_header else "and no header line"
            name = "NAME" if self.table.has_header else "NUMBER"
            raise InputError(
                f"{self.table.origin} has no column {roles[0]!r}, {has}. "
                f"Say which it is with --column {name}={roles[0]}{hint} (in Python, columns=)."
            )
        return column

    def unsettled(self) -> list[int]:
        """The columns with no role that could matter: they are not notes, or empty, or selected by."""
        for k, role in enumerate(self.roles):
            if role is None:
                is_notes = re.fullmatch(NOTES, column_key(self.table.header[k])) and self.table.header[k]
                if is_notes or k in self.selection or not np.any(self.table.cells[k] != ""):
                    self.roles[k] = IGNORE
        return [k for k, role in enumerate(self.roles) if role is None]

    def leave_out(self, columns: Iterable[int]) -> None:
        for column in columns:
            self.roles[column] = IGNORE

    def name(self, column: int) -> str:
        """What the user can call the column."""
        header = self.table.header[column]
        return header if header and self.table.header.count(header) == 1 else str(column + 1)

    def option(self, column: int, role: str) -> str:
        return "--column " + _for_the_shell(f"{self.name(column)}={role}")

    def question(
        self, column: int, doubt: str, answers: Mapping[str, str], select: bool = False
    ) -> InputError:
        """The error for a column with several readings. `answers` says when to give each role."""
        ways = [f"{self.option(column, role)} {when}" for role, when in answers.items()]
        if select:
            codes, values = self.table.levels(column)
            value = values[np.bincount(codes).argmax()]
            ways.insert(0, f"--where {_for_the_shell(f'{self.name(column)}={value[:40]}')} to keep such rows")
        return InputError(
            f"{self.table.origin}: the column {self.name(column)!r} {doubt}. Give {_either(ways)} "
            f"(in Python, {'where= or ' if select else ''}columns=)."
        )

    def described(self) -> str:
        """Each column's fate, for the line that says how the file was read."""
        by_role: dict[str, list[str]] = {}
        for k, role in enumerate(self.roles):
            if k not in self.selection or role not in (None, IGNORE):
                by_role.setdefault(role or IGNORE, []).append(self.table.header[k] or f"column {k + 1}")
        left_out = by_role.pop(IGNORE, None)
        used = [role if names == [role] else f"{listed(names)} as {role}" for role, names in by_role.items()]
        parts = [", ".join(used)]
        parts += [f"rows where {self.name(k)} is {value}" for k, value in self.selection.items()]
        if left_out:
            parts.append(f"left out {listed(left_out)}")
        return "; ".join(parts)

    def _position(self, name: str) -> int:
        column = position(self.table, name)
        if column is None:
            raise unknown(f"column of {self.table.origin}:", name, self.table.header)
        return column

    def _select(self, column: int, wanted: str) -> None:
        codes, values = self.table.levels(column)
        same = [k for k, value in enumerate(values) if _is_same_value(value, wanted)]
        if not same:
            raise InputError(
                f"{self.table.origin} has no row where {self.name(column)} is {wanted!r}, "
                f"only {listed(values)}."
            )
        self.table = self.table.rows(np.isin(codes, same))
        self.selection[column] = wanted


def _is_same_value(cell: str, wanted: str) -> bool:
    try:
        return float(cell.replace(",", ".")) == float(wanted.replace(",", "."))
    except ValueError:
        return cell.casefold() == wanted.casefold()


def _for_the_shell(argument: str) -> str:
    """The argument as the user must type it. Windows' command prompt knows only double quotes."""
    return subprocess.list2cmdline([argument]) if sys.platform == "win32" else shlex.quote(argument)


def _either(ways: Sequence[str]) -> str:
    return ways[0] if len(ways) == 1 else ", ".join(ways[:-1]) + ", or " + ways[-1]
