"""What several commands share."""

import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from reverie_brian.errors import InputError
from reverie_brian.io.columns import TableOptions

messages = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
_LONGEST_SILENCE = 30  # seconds


@contextmanager
def progress_bar(title: str, total: int | None = None) -> Iterator[Callable[[int, int], None]]:
    """Yields a function that takes how many items are done, and how many there are."""
    columns = (TextColumn(title), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(
        *columns, console=messages, transient=True, redirect_stdout=False, disable=not messages.is_terminal
    ) as bar:
        task = bar.add_task(title, total=total)
        yield lambda done, total: bar.update(task, completed=done, total=total)


@contextmanager
def progress_lines(title: str) -> Iterator[Callable[[int, int], None]]:
    """As `progress_bar`, for a log: a line for each tenth of the work, and between those if they are slow."""
    start = time.monotonic()
    last_line = start
    tenths = 0

    def advance(done: int, total: int) -> None:
        nonlocal last_line, tenths
        now = time.monotonic()
        if 10 * done // total > tenths or now - last_line >= _LONGEST_SILENCE:
            messages.print(f"{title}: {100 * done // total}% after {now - start:.0f} s")
            last_line = now
            tenths = 10 * done // total

    yield advance


def table_options(arguments: Namespace) -> TableOptions:
    return TableOptions(
        columns=arguments.column, where=arguments.where, sheet=arguments.sheet, decimal=arguments.decimal
    )


def settings(arguments: Namespace, *options: str) -> dict[str, str]:
    """The parameters from --set, --preset and any options that stand for one."""
    given = {
        name: value for name in ("preset", *options) if (value := getattr(arguments, name, None)) is not None
    }
    if twice := given.keys() & arguments.set.keys():
        name = min(twice)
        raise InputError(f"{name} is given twice, by --{name} and by --set.")
    return dict(arguments.set) | given
