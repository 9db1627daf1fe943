"""Ask about whatever could be an experimental condition, so that conditions are never pooled unawares."""

import re

import numpy as np
import pandas as pd

from reverie_brian.errors import InputError
from reverie_brian.io.columns import IGNORE, Columns, column_key
from reverie_brian.io.experiments.headers import CHANGES, ERRORS
from reverie_brian.io.numbers import is_missing, is_number
from reverie_brian.io.table import Table

_CONDITION = re.compile(
    r"(\w+_)?(condition|drug|treatment|genotype|group|solution|blocker|age|sex|region|type)s?"
)
_BOOKKEEPING = re.compile(
    r"separation|date|p|p_value|row|index|no|number|experimenter|doi|paper|best(_dw)?|rival(_dw)?"
)
_MANY_CELLS = 10


def label_column(columns: Columns, protocols: np.ndarray) -> int | None:
    """The column that names the rows. Names such as control and AP5 do more than that."""
    for column in set(columns.having("label", "cell")) - columns.named - columns.selection.keys():
        rows = pd.DataFrame({"name": columns.table.texts(column), "protocol": protocols})
        rows = rows[rows["name"] != ""]
        pairs = rows.drop_duplicates()
        if not pairs["protocol"].duplicated().any():
            continue
        if columns.roles[column] == "label":
            is_doubtful = pairs["name"].duplicated().any()  # it cuts across the protocols
        else:
            is_doubtful = rows.duplicated().any() or not _are_numbered(list(pairs["name"]))
        if is_doubtful:
            answers = {str(columns.roles[column]): "if it only names the rows"}
            raise columns.question(column, "could be an experimental condition", answers, select=True)
    label = columns.find("label")
    if label is None and columns.having("cell"):
        return columns.having("cell")[0]
    return label


def refuse_sections(table: Table, protocols: np.ndarray) -> None:
    """Comments such as '# control' and '# AP5', each above the same protocols, are a condition too."""
    if table.remarks:
        starts = sorted(table.remarks)
        pairs = pd.DataFrame({"section": np.searchsorted(starts, table.lines), "protocol": protocols})
        pairs = pairs.drop_duplicates()
        again = pairs[pairs["protocol"].duplicated()]
        if len(again) > 1 or (len(again) == 1 and protocols.max() == 0):
            line = starts[again["section"].iloc[0] - 1]
            raise InputError(
                f"{table.origin}, {table.place} {line}: the same protocols come "
                "again under this comment. If it names a condition, make that a column. If not, remove it."
            )


def settle(columns: Columns, column: int, protocols: np.ndarray) -> None:
    """Leave out a column that only describes its rows, and ask about one that could change their meaning."""
    values = columns.table.levels(column)[1]
    if _is_harmless(columns, column, values, protocols):
        columns.leave_out([column])
        return
    answers = {}
    if any(is_number(value.rstrip(" %")) for value in values):
        if not columns.having(*CHANGES):
            answers["ROLE"] = "if it is the change (+40% is 0.4 as dw, 40 as dw_percent, 1.4 as dw_ratio and "
            answers["ROLE"] += "140 as dw_percent_of_baseline)"
        elif not _has_error_bars(columns):
            answers = {"sem": "or sd if it is that error bar"}
    answers[IGNORE] = "if it does not matter"
    doubt = "could be a measurement or an experimental condition"
    raise columns.question(column, doubt, answers, select=len(values) > 1)


def follows_from(columns: Columns, column: int, protocols: np.ndarray) -> bool:
    """Whether the change is known, and this column has one value for each protocol."""
    pairs = set(zip(protocols, columns.table.texts(column), strict=True))
    return bool(columns.having(*CHANGES)) and len(pairs) == protocols.max() + 1


def _is_harmless(columns: Columns, column: int, values: list[str], protocols: np.ndarray) -> bool:
    table = columns.table
    key = column_key(columns.table.header[column])
    n_protocols = protocols.max() + 1
    if not key or _BOOKKEEPING.fullmatch(key) or (key == "data" and "rival" in table.header):
        return True
    if key == "protocol" and len(set(zip(protocols, table.texts(column), strict=True))) == n_protocols:
        return True
    are_cells = not _has_error_bars(columns)
    if any(is_number(value.rstrip(" %")) for value in values):
        # Something measured in each cell, such as its EPSP's rise time, and not set by the experimenter.
        has_many = len(values) >= max(_MANY_CELLS, len(table) / 2) and len(table) >= 3 * n_protocols
        return are_cells and has_many and bool(columns.having(*CHANGES))
    if len(values) < len(table) or _CONDITION.fullmatch(key):
        return len(values) == 1
    return len(table) == n_protocols or (are_cells and _are_numbered(values))  # it only names the rows


def _has_error_bars(columns: Columns) -> bool:
    found = [k for k, role in enumerate(columns.roles) if str(role).startswith(tuple(ERRORS))]
    return any(not is_missing(text) for column in found for text in columns.table.texts(column))


def _are_numbered(names: list[str]) -> bool:
    return all(re.search(r"\d", name) for name in names)
