"""A sweep's result: a line for one parameter, and a heat map for two or more."""

import math
import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from reverie_brian.report import BLUE, RED, panels
from reverie_brian.report.figures import literal

_KNOWN_BEST = {"nrmse": "lowest", "error": "lowest", "accuracy": "highest"}
_MOST_NUMBERED_CELLS = 100
_MOST_TICKS = 10
_LABEL_WIDTH = 42  # characters that fit beside the plot
_MOST_LABEL_LINES = 6


def sweep_figure(
    table: pd.DataFrame, parameters: list[str], result: str | None, best: str | None, caption: str = ""
) -> Figure:
    figure, (ax,) = panels(1, height=3.4)
    if result is None or not np.isfinite(table[result]).any():
        ax.set(title="No point gave a result")
        return figure
    varied = [name for name in parameters if table[name].nunique() > 1]
    if not varied:
        varied = [parameters[0] if parameters else "seed"]
    means = table.groupby(varied, sort=False)[result].mean()
    if best := best or _KNOWN_BEST.get(result):
        top = means.idxmin() if best == "lowest" else means.idxmax()
        top = top if len(varied) > 1 else (top,)
        setting = ", ".join(f"{name} = {value}" for name, value in zip(varied, top, strict=True))
        ax.set_title(literal(f"{best.capitalize()} at {setting}", 200), wrap=True)
    if len(varied) == 1:
        _line(ax, table, varied[0], result)
    else:
        _heat_map(ax, means, best)
    if caption:
        figure.supxlabel(caption, fontsize=7, wrap=True)
    return figure


def _label(text: object) -> str:
    """A claim's text is a whole sentence, so a label takes several lines."""
    lines = textwrap.wrap(str(text), _LABEL_WIDTH, max_lines=_MOST_LABEL_LINES, placeholder="…")
    return "\n".join(literal(line, _LABEL_WIDTH) for line in lines)


def _line(ax: Axes, table: pd.DataFrame, name: str, result: str) -> None:
    numeric = pd.api.types.is_numeric_dtype(table[name]) and np.isfinite(table[name]).all()
    places = table[name] if numeric else table[name].map(literal)
    ax.plot(
        table[result].groupby(places, sort=bool(numeric)).mean(),
        "o-" if numeric else "o",
        color=BLUE,
        label="Mean",
    )
    if places.duplicated().any():
        ax.plot(places, table[result], ".", color="black", markersize=2.5, label="Each seed")
        ax.legend()
    if numeric and places.min() > 0 and places.max() >= 100 * places.min():
        ax.set(xscale="log")
    ax.set(xlabel=_label(name), ylabel=_label(result))


def _heat_map(ax: Axes, means: pd.Series, best: str | None) -> None:
    """Any further parameters are taken at their best or, if no best is known, averaged over."""
    across, up = means.index.names[:2]
    reduced = means.groupby([up, across], sort=False).agg(
        {"lowest": "min", "highest": "max", None: "mean"}[best]
    )
    grid = reduced.unstack().reindex(index=means.index.unique(up), columns=means.index.unique(across))
    image = ax.imshow(
        grid, origin="lower", aspect="auto", cmap="viridis_r" if best == "lowest" else "viridis"
    )
    rest = f", {best or 'mean'} over the rest" if means.index.nlevels > 2 else ""
    ax.figure.colorbar(image, ax=ax, label=_label(f"{means.name}{rest}"))
    if grid.size <= _MOST_NUMBERED_CELLS:
        for (row, column), value in np.ndenumerate(grid.to_numpy()):
            is_dark = np.isfinite(value) and sum(image.to_rgba(value)[:3]) < 1.4
            colour = "white" if is_dark else "black"
            ax.text(column, row, f"{value:.3g}", ha="center", va="center", fontsize=6, color=colour)
    if best:
        best_cell = np.nanargmin(grid) if best == "lowest" else np.nanargmax(grid)
        row, column = np.unravel_index(best_cell, grid.shape)
        ax.add_patch(
            Rectangle((float(column) - 0.5, float(row) - 0.5), 1, 1, fill=False, edgecolor=RED, linewidth=2)
        )
    for axis, labels, name in ((ax.xaxis, grid.columns, across), (ax.yaxis, grid.index, up)):
        shown = range(0, len(labels), math.ceil(len(labels) / _MOST_TICKS))
        axis.set_ticks(
            shown,
            [f"{labels[k]:.4g}" if isinstance(labels[k], float) else literal(labels[k], 14) for k in shown],
        )
        axis.set_label_text(_label(name))
