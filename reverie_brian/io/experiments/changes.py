"""Measured changes and their error bars, as fractions, from whatever scale a table has."""

import re
from dataclasses import replace

import numpy as np

from reverie_brian.io.columns import Columns, column_key
from reverie_brian.io.experiments.headers import BASELINE, CHANGES, ERRORS, PERCENT, VOCABULARY
from reverie_brian.io.numbers import is_number
from reverie_brian.io.table import Table

_PLUS_MINUS = r"\s*(?:±|\+/?-|\+/?−)\s*"
_MEAN_AND_ERROR = re.compile(
    rf"(.*?\d\s*%?)(?:{_PLUS_MINUS}(.*?))?(?:\s*(?:[(,]\s*n\s*=|\()\s*(\d+)\s*\)?)?", re.IGNORECASE
)
_NOT_A_FRACTION = 5  # no synapse grows by 500%


def with_errors_apart(table: Table) -> Table:
    """A column of cells such as '0.40 ± 0.08 (n = 7)' becomes one for each part."""
    header = []
    cells = []
    added: list[tuple[str, np.ndarray]] = []
    for column, name in enumerate(table.header):
        found = [_MEAN_AND_ERROR.fullmatch(text) for text in table.texts(column)]
        if not any(match and match[2] and is_number(match[1].rstrip(" %")) for match in found):
            header.append(name)
            cells.append(table.cells[column])
            continue
        parts = [
            match.groups("") if match else (text, "", "")
            for match, text in zip(found, table.texts(column), strict=True)
        ]
        means, errors, counts = ([part[k] for part in parts] for k in range(3))
        for row, (mean, error) in enumerate(zip(means, errors, strict=True)):
            if mean.endswith("%") or error.endswith("%"):  # one sign serves both
                means[row], errors[row] = (f"{text.rstrip(' %')}%" if text else "" for text in (mean, error))
        stated = re.search(rf"(\(?\s*mean)?{_PLUS_MINUS}([^()]*)\)?", name, re.IGNORECASE)
        if stated:
            name = " ".join(name.replace(stated[0], " ").split()) or "mean"
        header.append(name)
        cells.append(np.array(means, object))
        added.append((stated[2].strip() if stated and stated[2] else "±", np.array(errors, object)))
        if any(counts):
            added.append(("n", np.array(counts, object)))
    header += [name for name, _ in added]
    return replace(table, header=header, cells=[*cells, *(column for _, column in added)])


def recognise_errors(columns: Columns) -> None:
    """An error bar's header may add a scale. A bare ± is an SEM, unless a remark names another kind."""
    table = columns.table
    for column, header in enumerate(table.header):
        if column in columns.named:
            continue
        if header == "±":
            if re.search(
                r"\b(s\.?d\b|std|deviation|ci\b|confidence)", " ".join(table.remarks.values()), re.IGNORECASE
            ):
                raise columns.question(
                    column, "could be an SEM or an SD", {"sem": "for one", "sd": "for the other"}
                )
            columns.roles[column] = "sem"
        key = re.sub(rf"{PERCENT}(_{BASELINE})?", "", column_key(header)).strip("_")
        if key != column_key(header) and (role := VOCABULARY.role_of(key)) in ERRORS:
            columns.roles[column] = f"{role}_percent"


def _with_percent_signs(table: Table, column: int) -> tuple[np.ndarray, np.ndarray]:
    """The numbers as they are written, and which of them have a per cent sign."""
    texts = table.texts(column)
    signed = np.array([text.endswith("%") for text in texts])
    if signed.any():
        cells = list(table.cells)
        cells[column] = np.array([text.rstrip(" %\u00a0\u202f") for text in texts], object)
        table = replace(table, cells=cells)
    return table.numbers(column, optional=True), signed


def change(columns: Columns) -> tuple[np.ndarray, bool]:
    """Each row's relative change, or NaN, and whether the table gives it in per cent."""
    table = columns.table
    column = columns.find(*CHANGES)
    if column is None:
        return np.full(len(table), np.nan), False
    values, signed = _with_percent_signs(table, column)
    role = str(columns.roles[column])
    if "percent" not in role and signed.any():
        table.refuse(
            ~signed & (np.abs(values) >= _NOT_A_FRACTION), column, "but other rows have a per cent sign"
        )
    in_percent = signed | ("percent" in role)
    scale = np.where(in_percent, 100, 1)
    fractions = values / scale
    is_level = role in ("dw_ratio", "dw_percent_of_baseline")  # 1 means no change
    if "percent" not in role and "percent" in column_key(table.header[column]):
        too_large = ~signed & (np.abs(values) >= _NOT_A_FRACTION)
        table.refuse(
            too_large, column, "which is in per cent. Its role is dw_percent or dw_percent_of_baseline"
        )
    if column not in columns.named and not np.isnan(values).all():
        _check_scale(columns, column, fractions[~np.isnan(values)], bool(in_percent.any()), is_level)
    if is_level:
        table.refuse(
            fractions < 0, column, "but a response's size relative to its baseline cannot be negative"
        )
    if signed.any():
        columns.roles[column] = "dw_percent_of_baseline" if is_level else "dw_percent"
    no_change = scale if is_level else 0
    return (values - no_change) / scale, bool(in_percent.any())


def _check_scale(
    columns: Columns, column: int, fractions: np.ndarray, in_percent: bool, is_level: bool
) -> None:
    """Ask, if the numbers do not look like what the header says."""
    percents = {"dw_percent": "if 0 means no change", "dw_percent_of_baseline": "if 100 means no change"}
    if not in_percent and np.abs(fractions).max() >= _NOT_A_FRACTION:
        own = {"dw_ratio": "if 1 does"} if is_level else {"dw": "if 1 means a doubling"}
        raise columns.question(column, "seems to be in per cent", percents | own)
    if in_percent and np.abs(fractions).max() < 0.02 and fractions.any():
        answers = {"dw": "if 0.4 means +40%", "dw_ratio": "if 1.4 does", "dw_percent": "if 0.4 means +0.4%"}
        raise columns.question(column, "is marked as per cent but seems to hold fractions", answers)
    like_levels = fractions.min() > 0.2 and np.median(fractions) >= 0.6
    like_changes = fractions.min() < 0 or np.median(fractions) < 0.4
    belies_its_header = like_changes if is_level else like_levels
    if belies_its_header:
        ratios = {"dw": "if 0 means no change", "dw_ratio": "if 1 means no change"}
        doubt = "could be the change, or the size relative to the baseline"
        raise columns.question(column, doubt, percents if in_percent else ratios)


def cells_in_each_mean(columns: Columns) -> np.ndarray:
    column = columns.find("n")
    if column is None:
        return np.full(len(columns.table), np.nan)
    n = columns.table.numbers(column, optional=True)
    columns.table.refuse((n < 1) | (n % 1 > 0), column, "but must be a whole number of cells, or empty")
    return n


def standard_error(columns: Columns, dw: np.ndarray, dw_in_percent: bool, n: np.ndarray) -> np.ndarray:
    """Each row's SEM as a fraction, from its own column or else from the SD. NaN where there is neither."""
    table = columns.table
    sem = np.full(len(columns.table), np.nan)
    for kind in ERRORS:
        column = columns.find(kind, f"{kind}_percent", f"{kind}_fraction")
        if column is None:
            continue
        spread = _spread(columns, column, kind, dw, dw_in_percent)
        is_used = np.isnan(sem) & ~np.isnan(spread)
        if kind == "sd":
            advice = "but an SD needs the number of cells, in a column n. If it is an SEM, give "
            table.refuse(is_used & np.isnan(n), column, advice + columns.option(column, "sem"))
            spread = spread / np.sqrt(n)
            if not is_used.any():
                columns.leave_out([column])
        table.refuse(is_used & (spread <= 0), column, "but must be positive, or empty if it is unknown")
        table.refuse(is_used & (n == 1), column, "but n is 1, and one cell has no error bar")
        sem = np.where(is_used, spread, sem)
    return sem


def _spread(columns: Columns, column: int, kind: str, dw: np.ndarray, dw_in_percent: bool) -> np.ndarray:
    """An error bar with no scale of its own has that of the change, if its size allows."""
    values, signed = _with_percent_signs(columns.table, column)
    role = columns.roles[column]
    bare = values[~signed & ~np.isnan(values)]
    in_percent = role == f"{kind}_percent" or (role == kind and dw_in_percent)
    if role == kind and column not in columns.named and len(bare):
        is_part_of_the_cell = columns.table.header[column] == "±"
        if dw_in_percent:
            is_doubtful = np.median(bare) < 1 and not is_part_of_the_cell
        else:
            is_doubtful = np.median(bare) >= max(1, 2 * np.nanmax(np.abs(dw), initial=0))
        if is_doubtful:
            answers = {f"{kind}_percent": "if 8 means 8%", f"{kind}_fraction": "if 0.08 does"}
            raise columns.question(column, "seems to have another scale than the change", answers)
    if in_percent or signed.any():
        columns.roles[column] = f"{kind}_percent"
    return np.asarray(values / np.where(signed | in_percent, 100, 1))
