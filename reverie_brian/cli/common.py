"""What several commands share."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from reverie_brian.errors import InputError
from reverie_brian.io.columns import TableOptions

messages = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


@contextmanager
def progress_bar(title: str, total: int | None = None) -> Iterator[Callable[[int, int], None]]:
    """Yields a function that takes how many items are done, and how many there are."""
    columns = (TextColumn(title), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(
        *columns, console=messages, transient=True, redirect_stdout=False, disable=not messages.is_terminal
    ) as bar:
        task = bar.add_task(title, total=total)
        yield lambda done, total: bar.update(task, completed=done, total=total)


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
