"""One look for every figure: journal widths, lettered panels, colours that are safe for colour blindness."""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from string import ascii_lowercase
from typing import TYPE_CHECKING, Literal, TypedDict, Unpack

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

if TYPE_CHECKING:
    from matplotlib.typing import RcKeyType

# Okabe and Ito's palette
BLUE = "#0072B2"
ORANGE = "#E69F00"
GREEN = "#009E73"
RED = "#D55E00"
PURPLE = "#CC79A7"
SKY = "#56B4E9"
COLOURS = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY)
GREY = "#777777"
WIDTH = 7.2  # inches: two columns of a journal
_STYLE: dict["RcKeyType", str | float] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "lines.linewidth": 1.3,
    "lines.markersize": 3.5,
    "legend.frameon": False,
    "legend.fontsize": 7,
    "savefig.dpi": 200,
    "pdf.fonttype": 42,  # text stays text, as publishers require
    "text.usetex": False,
}


class SubplotOptions(TypedDict, total=False):
    """The keywords of Matplotlib's `Figure.subplots`."""

    sharex: bool | Literal["none", "all", "row", "col"]
    sharey: bool | Literal["none", "all", "row", "col"]
    width_ratios: Sequence[float]
    height_ratios: Sequence[float]
    subplot_kw: dict[str, str | float]
    gridspec_kw: dict[str, float]


def style() -> AbstractContextManager[None]:
    """Use the package's look for the figures that are made and saved inside a `with` block.

    The look is a journal's: 8-point text, no frame above or to the right, colours that are safe for colour
    blindness, and PDFs whose text stays text. Afterwards Matplotlib's settings are as they were.

    Returns
    -------
    context manager
        To be used in a `with` statement.

    Examples
    --------
    >>> from reverie_brian.report import panels, style
    >>> with style():
    ...     figure, (ax,) = panels(1)
    ...     label = ax.set_xlabel("Time (s)")
    >>> label.get_fontsize()
    8.0
    """
    return matplotlib.rc_context(_STYLE)


def panels(
    columns: int, rows: int = 1, height: float = 2.4, **options: Unpack[SubplotOptions]
) -> tuple[Figure, list[Axes]]:
    """Make a figure with a grid of axes, which are lettered a, b, c and so on if there are several.

    The figure is 7.2 inches wide, as two columns of a journal are, or 70% of that for a single panel. It
    does not belong to pyplot, so it opens no window: save it with its `savefig`, or with `save_result`.

    Parameters
    ----------
    columns : int
        The number of panels in each row.
    rows : int
        The number of rows.
    height : float
        The height of each row, in inches.
    **options
        Keywords for Matplotlib's `Figure.subplots`, such as `sharey` and `width_ratios`.

    Returns
    -------
    figure : matplotlib.figure.Figure
        The new figure.
    axes : list of matplotlib.axes.Axes
        Its axes, row by row.

    Examples
    --------
    >>> from reverie_brian.report import panels
    >>> figure, axes = panels(3, 2, height=2, sharey=True)
    >>> len(axes), figure.get_size_inches().tolist()
    (6, [7.2, 4.0])
    """
    width = WIDTH if columns * rows > 1 else WIDTH * 0.7
    figure = Figure(figsize=(width, rows * height), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **options).flat)
    add_letters(axes)
    return figure, axes


def add_letters(axes: list[Axes]) -> None:
    if len(axes) == 1:
        return
    for ax, letter in zip(axes, ascii_lowercase, strict=False):
        ax.annotate(letter, (0, 1), (-22, 6), "axes fraction", "offset points", weight="bold", fontsize=10)


def literal(text: object, limit: int = 40) -> str:
    """Users' text as a label: never read as mathematics, and short enough to leave room for the plot."""
    label = str(text)
    if len(label) > limit:
        label = label[: limit - 1] + "…"
    return label.replace("$", r"\$")


def thinning_step(count: int, most: int) -> int:
    """The smallest step through `count` items that takes no more than `most` of them."""
    return math.ceil(count / most)


def save_figure(figure: Figure, folder: Path, name: str) -> None:
    """Write NAME.png and NAME.pdf, with nothing in them that changes from one run to the next."""
    figure.savefig(folder / f"{name}.png", metadata={"Software": None})
    figure.set_layout_engine("none")  # laying it out a second time would take as long again
    figure.savefig(folder / f"{name}.pdf", metadata={"CreationDate": None})
