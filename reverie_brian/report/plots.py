"""Plots that take an `ax` and return it."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm
from matplotlib.container import Container
from numpy.typing import ArrayLike

from reverie_brian.report.figures import COLOURS, GREY, literal, thinning_step

_MOST_NAMES = 32  # along each side of a matrix
_MOST_LABELS = 45  # under a row of protocols
_MODEL_MARKERS = "sD^vP*"


def zero_line(ax: Axes) -> Axes:
    """Draw a thin horizontal line at zero, behind the data.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        The axes to draw on.

    Returns
    -------
    matplotlib.axes.Axes
        The same axes.

    Examples
    --------
    >>> from reverie_brian.report import panels, zero_line
    >>> figure, (ax,) = panels(1)
    >>> zero_line(ax).lines[0].get_ydata()
    [0, 0]
    """
    ax.axhline(0, color=GREY, linewidth=0.5, zorder=0)
    return ax


def plot_weights(
    ax: Axes,
    weights: ArrayLike | pd.DataFrame,
    *,
    names: Sequence[Hashable] | None = None,
    centre: float | None = None,
    label: str = "Weight",
) -> Axes:
    """Draw a matrix of weights as an image, with a row for each postsynaptic neuron.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        The axes to draw on.
    weights : array_like or pandas.DataFrame
        A [post, pre] matrix, as from `weight_matrix` or `replay`. A NaN is drawn in grey.
    names : sequence, optional
        The neurons' names, for both sides of a square matrix. A DataFrame's columns take their place. At
        most 32 are shown.
    centre : float, optional
        If it is given, weights above it are red and those below it are blue.
    label : str
        The label of the colour bar. With an empty label there is no colour bar.

    Returns
    -------
    matplotlib.axes.Axes
        The same axes.

    Examples
    --------
    >>> from reverie_brian.report import panels, plot_weights
    >>> figure, (ax,) = panels(1)
    >>> ax = plot_weights(ax, [[0, -0.2], [0.3, 0]], names=["A", "B"], centre=0)
    >>> ax.get_xlabel(), ax.get_ylabel()
    ('Presynaptic', 'Postsynaptic')
    """
    if isinstance(weights, pd.DataFrame):
        names = list(weights.columns)
    colours = "viridis" if centre is None else "RdBu_r"
    norm = None if centre is None else CenteredNorm(centre)
    image = ax.imshow(np.asarray(weights, float), colours, norm, interpolation="nearest", aspect="auto")
    if label:
        ax.figure.colorbar(image, ax=ax, label=label)
    ax.set(xlabel="Presynaptic", ylabel="Postsynaptic", facecolor="0.8")
    if names is not None:
        shown = range(0, len(names), thinning_step(len(names), _MOST_NAMES))
        labels = [literal(names[k], 20) for k in shown]
        size = 6 if len(labels) > 12 else None
        is_crowded = len(labels) * max(map(len, labels)) > 20
        ax.set_xticks(shown, labels, fontsize=size, rotation=90 if is_crowded else 0)
        ax.set_yticks(shown, labels, fontsize=size)
    return ax


def mark_pairs(ax: Axes, marked: np.ndarray, label: str) -> Axes:
    """Put a dot on the true cells of a [post, pre] matrix that `plot_weights` has drawn."""
    post, pre = np.nonzero(marked)
    size = float(np.clip(90 / len(marked), 1.5, 6))
    ax.plot(pre, post, "o", color="black", markeredgecolor="white", markeredgewidth=size / 8, markersize=size)
    ax.set_title(f"● {label}: {len(pre):,} of {len(marked) * (len(marked) - 1):,} pairs")
    return ax


def plot_lags(axes: Sequence[Axes], matrices: np.ndarray, names: Sequence[Hashable]) -> Sequence[Axes]:
    """Draw a lag network's matrices, one lag on each of the axes, with one colour scale around zero.

    Parameters
    ----------
    axes : sequence of matplotlib.axes.Axes
        The axes for lag 1, lag 2 and so on. Spare axes are hidden, and lags without axes are left out.
    matrices : numpy.ndarray
        The weights as [lag, post, pre], as in `LagNetwork.lag_connections`.
    names : sequence
        The name of each cell's symbol.

    Returns
    -------
    sequence of matplotlib.axes.Axes
        The same axes.

    Examples
    --------
    >>> import numpy as np
    >>> import reverie_brian as rb
    >>> from reverie_brian.report import panels, plot_lags
    >>> network = rb.LagNetwork(3, 2, target="numpy")
    >>> activations = network.run(np.eye(3))
    >>> figure, axes = panels(2)
    >>> [ax.get_title() for ax in plot_lags(axes, network.lag_connections, "ABC")]
    ['Lag 1', 'Lag 2']
    """
    norm = CenteredNorm(0, np.abs(matrices).max() or 1)
    for lag, (ax, matrix) in enumerate(zip(axes, matrices, strict=False), 1):
        plot_weights(ax, matrix, names=names, centre=0, label="")
        ax.images[0].set_norm(norm)
        ax.set(title=f"Lag {lag}", xlabel="Earlier symbol", ylabel="Later symbol")
    for unused in axes[len(matrices) :]:
        unused.set_visible(False)
    axes[0].figure.colorbar(axes[0].images[0], ax=list(axes), label="Weight", shrink=0.9)
    return axes


def plot_bars(
    ax: Axes, table: pd.DataFrame, group: str, series: str, value: str, legend: bool = True
) -> Axes:
    """Draw grouped bars: one for the mean of each series in each group.

    If a series has several rows in a group, each row also gets a dot.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        The axes to draw on.
    table : pandas.DataFrame
        One row for each measurement.
    group : str
        The column whose values stand along the horizontal axis, in their order in the table.
    series : str
        The column whose values get a colour each.
    value : str
        The column with the numbers.
    legend : bool
        Whether to name the series above the axes.

    Returns
    -------
    matplotlib.axes.Axes
        The same axes.

    Examples
    --------
    >>> import pandas as pd
    >>> from reverie_brian.report import panels, plot_bars
    >>> figure, (ax,) = panels(1)
    >>> rules = ["pair", "pair", "triplet"]
    >>> table = pd.DataFrame({"task": "recall", "rule": rules, "score": [0.25, 0.75, 0.9]})
    >>> ax = plot_bars(ax, table, "task", "rule", "score")
    >>> [float(bar.get_height()) for bar in ax.patches]
    [0.5, 0.9]
    """
    groups = list(table[group].unique())
    names = list(table[series].unique())
    width = 0.8 / len(names)
    for k, name in enumerate(names):
        rows = table[table[series] == name]
        places = rows[group].map(groups.index).astype(float) + (k + 0.5) * width - 0.4
        means = rows[value].groupby(places.to_numpy()).mean()
        ax.bar(means.index, means, 0.9 * width, color=COLOURS[k % len(COLOURS)], label=literal(name))
        if len(rows) > len(means):
            ax.plot(places, rows[value], ".", color="black", markersize=2.5)
    ax.set_xticks(range(len(groups)), list(map(literal, groups)))
    if legend:
        ax.legend(
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=3,
            columnspacing=1,
            handlelength=1,
            borderaxespad=0.2,
        )
    return ax


def plot_predictions(ax: Axes, data: pd.DataFrame, models: Mapping[str, ArrayLike]) -> Axes:
    """Draw each experiment's measured change in weight, with its error bar, beside what models predict.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        The axes to draw on.
    data : pandas.DataFrame
        One row for each experiment, with its `label`, its relative change `dw` and that change's standard
        error `sem`, which may be NaN. A `Dataset.table` has these columns.
    models : mapping of str to array_like
        Each model's name, and the relative change that it predicts for each row.

    Returns
    -------
    matplotlib.axes.Axes
        The same axes.

    Examples
    --------
    >>> import pandas as pd
    >>> from reverie_brian.report import panels, plot_predictions
    >>> figure, (ax,) = panels(1)
    >>> data = pd.DataFrame({"label": ["+10 ms", "-10 ms"], "dw": [0.3, -0.2], "sem": [0.05, 0.04]})
    >>> ax = plot_predictions(ax, data, {"Pair rule": [0.27, -0.22]})
    >>> [text.get_text() for text in ax.get_legend().texts]
    ['Measured ± SEM', 'Pair rule']
    """
    places = np.arange(len(data))
    points = ax.errorbar(places, data["dw"], data["sem"], fmt="o", color="black", capsize=2, linewidth=0.8)
    handles: list[Artist | Container] = [points]
    for k, values in enumerate(models.values()):
        side = -1 if k % 2 == 0 else 1  # the models take turns to the left and right of the measurement
        shift = 0.14 * (k // 2 + 1) * side
        marker = _MODEL_MARKERS[k % len(_MODEL_MARKERS)]
        handles += ax.plot(places + shift, values, marker, color=COLOURS[k % len(COLOURS)])
    measured = "Measured ± SEM" if data["sem"].notna().any() else "Measured"
    ax.legend(handles, [measured, *(literal(name, 60) for name in models)])
    shown = places[:: thinning_step(len(places), _MOST_LABELS)]
    ax.set_xticks(
        shown, [literal(label) for label in data["label"].iloc[shown]], rotation=45, ha="right", fontsize=7
    )
    ax.set(ylabel="Relative weight change")
    return zero_line(ax)
