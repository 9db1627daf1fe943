"""A leaderboard as one table of colours and numbers."""

import textwrap
from itertools import cycle
from string import ascii_lowercase

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from reverie_brian.report.figures import GREY, literal


def plot_leaderboard(ax: Axes, table: pd.DataFrame) -> Axes:
    """Draw which rules explain which data sets, as a table of colours and numbers.

    There is a row for each data set and a column for each rule. A cell gives the percentage of the held-out
    error that the rule removes, in bold for the best of its row, and with a star if the search was cut
    short. A cell without a number has a letter, which is explained under the table.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        The axes to draw on.
    table : pandas.DataFrame
        A table from `leaderboard`. Its columns `data`, `rule`, `explained`, `converged` and `note` are used.

    Returns
    -------
    matplotlib.axes.Axes
        The same axes.

    Examples
    --------
    >>> import pandas as pd
    >>> from reverie_brian.report import panels, plot_leaderboard
    >>> figure, (ax,) = panels(1)
    >>> table = pd.DataFrame({"data": "my cells", "rule": ["pair", "triplet"], "explained": [0.2, 0.9]})
    >>> ax = plot_leaderboard(ax, table.assign(converged=[True, False], note=""))
    >>> [text.get_text() for text in ax.texts]
    ['20', '90*']
    """
    data = list(table["data"].unique())
    rules = list(table["rule"].unique())
    cells = table.set_index(["data", "rule"])
    explained = cells["explained"].unstack().loc[data, rules].to_numpy(float)
    image = ax.imshow(100 * explained, cmap="Blues", vmin=0, vmax=100, aspect="auto")
    ax.figure.colorbar(image, ax=ax, label="Held-out error removed (%)", fraction=0.03, pad=0.02)
    reasons = [note for note in table["note"].unique() if note]
    letters = dict(zip(reasons, cycle(ascii_lowercase)))
    for (row, column), value in np.ndenumerate(explained):
        cell = cells.loc[data[row], rules[column]]
        if np.isnan(value):
            text, colour = letters[cell["note"]], GREY
        else:
            text = f"{100 * value:.0f}" if value >= 0 else "< 0"
            if not cell["converged"]:
                text += "*"
            colour = "white" if value > 0.6 else "black"
        is_best = value > 0 and value == np.nanmax(explained[row])
        ax.text(column, row, text, color=colour, ha="center", va="center", weight="bold" if is_best else None)
    ax.set_xticks(
        range(len(rules)), list(map(literal, rules)), rotation=35, ha="left", rotation_mode="anchor"
    )
    ax.set_yticks(range(len(data)), list(map(literal, data)))
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    ax.spines[:].set_visible(False)
    notes = [f"({letter})\u00a0{note.removeprefix('not applicable: ')}" for note, letter in letters.items()]
    if not table["converged"].dropna().all():
        notes.append("*\u00a0the search was cut short")
    ax.set_xlabel(literal(textwrap.fill(";  ".join(notes), 105), 3000), fontsize=6.5, loc="left")
    ax.set_facecolor("0.94")
    return ax
