"""Plots of a plastic network's spikes and weights. Each takes an `ax` and returns it."""

import math
from collections.abc import Sequence

import numpy as np
from brian2 import Quantity, SpikeMonitor, have_same_dimensions, ms, second
from matplotlib import colormaps
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from reverie_brian.errors import InputError
from reverie_brian.report.figures import BLUE, GREY, ORANGE, literal, thinning_step
from reverie_brian.report.plots import plot_weights

_RATE_HEIGHT = 0.22  # of the raster's axes
_MOST_BINS = 2000


def plot_raster(
    ax: Axes,
    spikes: SpikeMonitor,
    start: Quantity = 0 * second,
    stop: Quantity | None = None,
    *,
    neurons: ArrayLike | None = None,
    bin_width: Quantity = 10 * ms,
) -> Axes:
    """Draw a dot for each spike, and under the dots the mean rate of the neurons that are shown.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        The axes to draw on.
    spikes : brian2.SpikeMonitor
        A monitor that has recorded the spikes' times.
    start : Quantity
        The time at which the plot begins.
    stop : Quantity, optional
        The time at which it ends. By default that is the end of the run.
    neurons : array_like of int, optional
        The indices of the neurons to show, from the bottom up. By default all are shown.
    bin_width : Quantity
        The time over which spikes are counted for the rate. It grows if there would be over 2,000 bins.

    Returns
    -------
    matplotlib.axes.Axes
        The same axes. Those of the rate are `ax.child_axes[0]`.

    Examples
    --------
    >>> from brian2 import SpikeGeneratorGroup, SpikeMonitor, ms
    >>> import reverie_brian as rb
    >>> from reverie_brian.report import panels, plot_raster
    >>> figure, (ax,) = panels(1)
    >>> with rb.Simulation("numpy", dt=1 * ms) as simulation:
    ...     cells = SpikeGeneratorGroup(2, [0, 1, 0], [2, 5, 14] * ms)
    ...     spikes = SpikeMonitor(cells)
    >>> records = simulation.run(20 * ms)
    >>> plot_raster(ax, spikes).lines[0].get_ydata().tolist()
    [0, 1, 0]
    """
    first = _seconds("start", start)
    width = _seconds("bin_width", bin_width)
    last = min(spikes.clock.variables["t"].item(), np.inf if stop is None else _seconds("stop", stop))
    if not spikes.record:
        raise InputError("A raster needs the spikes' times, which a monitor with record=False does not keep.")
    if not (last > first and width > 0):
        raise InputError(
            "A raster needs a start before its stop and the end of the run, and a positive bin_width."
        )
    everyone = np.arange(len(spikes.source))
    shown = everyone if neurons is None else np.ravel(neurons)
    if shown.dtype.kind not in "iu" or len(np.intersect1d(shown, everyone)) != len(shown):
        raise InputError(f"neurons must be indices from 0 to {everyone[-1]}, with none of them twice.")
    row_of = np.full(len(spikes.source), -1)
    row_of[shown] = np.arange(len(shown))
    times, rows = np.asarray(spikes.t_[:]), row_of[spikes.i[:]]
    kept = (rows >= 0) & (times >= first) & (times < last)
    size = float(np.clip(150 / len(shown), 0.8, 4))
    ax.plot(times[kept], rows[kept], ".", color="black", markersize=size, markeredgewidth=0, rasterized=True)
    reserved = 1.2 * _RATE_HEIGHT  # of the axes' height, below the dots
    ax.set(xlim=(first, last), ylim=(-0.5 - len(shown) * reserved / (1 - reserved), len(shown)))
    ticks = range(len(shown)) if len(shown) <= 8 else [0, len(shown) - 1]
    ax.set_yticks(ticks, [str(shown[row]) for row in ticks])
    ax.set(xlabel="Time (s)", ylabel="Neuron")

    bins = int(np.clip(round((last - first) / width), 1, _MOST_BINS))
    edges = np.linspace(first, last, bins + 1)
    # Spikes lie on the clock's grid, so they often fall on an edge, where rounding would choose their bin.
    counts = np.histogram(times[kept] + 1e-9, edges)[0]
    rate = ax.inset_axes((0, 0, 1, _RATE_HEIGHT), sharex=ax, facecolor="none")
    rate.stairs(counts / np.diff(edges) / len(shown), edges, color=BLUE, fill=True)
    rate.xaxis.set_visible(False)
    rate.yaxis.set_label_position("right")
    rate.yaxis.tick_right()
    rate.spines[["right"]].set_visible(True)
    rate.locator_params(axis="y", nbins=2)
    rate.set(ylabel="Hz", ylim=(0, None if counts.any() else 1))
    return ax


def plot_weight_histogram(ax: Axes, weights: ArrayLike, bins: int = 40, *, marked: ArrayLike = ()) -> Axes:
    """Draw how many synapses have each weight.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        The axes to draw on.
    weights : array_like
        The weights, in any shape. A NaN stands for a missing synapse, and is left out.
    bins : int
        The number of bars.
    marked : array_like
        Weights at which to draw a vertical line.

    Returns
    -------
    matplotlib.axes.Axes
        The same axes.

    Examples
    --------
    >>> from reverie_brian.report import panels, plot_weight_histogram
    >>> figure, (ax,) = panels(1)
    >>> ax = plot_weight_histogram(ax, [0, 0.1, 0.2, 1], bins=2, marked=[0.5])
    >>> [int(bar.get_height()) for bar in ax.patches]
    [3, 1]
    """
    values = np.ravel(weights)
    ax.hist(values[~np.isnan(values)], bins, color=BLUE)
    for weight in np.ravel(marked):
        ax.axvline(weight, color=ORANGE)
    ax.set(xlabel="Weight", ylabel="Synapses")
    return ax


def plot_weight_courses(
    ax: Axes, times: Quantity, weights: ArrayLike, *, marked: Sequence[int] = (), most: int = 50
) -> Axes:
    """Draw weights over time, as one line for each synapse.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        The axes to draw on.
    times : Quantity
        The times at which the weights were read.
    weights : array_like
        A row for each time and a column for each synapse: a record from `Simulation.run`, or a
        `StateMonitor`'s `w.T`.
    marked : sequence of int
        The indices of synapses to draw in colour.
    most : int
        The largest number of synapses to draw in grey. They are taken at even steps.

    Returns
    -------
    matplotlib.axes.Axes
        The same axes.

    Examples
    --------
    >>> from brian2 import second
    >>> from reverie_brian.report import panels, plot_weight_courses
    >>> figure, (ax,) = panels(1)
    >>> weights = [[0.5, 0.5], [0.6, 0.4], [0.8, 0.3]]
    >>> ax = plot_weight_courses(ax, [0, 1, 2] * second, weights, marked=[0])
    >>> ax.lines[-1].get_ydata().tolist()
    [0.5, 0.6, 0.8]
    """
    if not have_same_dimensions(times, second):
        raise InputError("times must have a unit of time, as a monitor's t has.")
    seconds, table = np.asarray(times), np.asarray(weights)
    if table.ndim != 2 or len(table) != len(seconds):
        raise InputError(
            f"weights must have a row for each of the {len(seconds)} times, but has the shape {table.shape}. "
            "For a StateMonitor, pass w.T."
        )
    step = thinning_step(table.shape[1], most)
    ax.plot(seconds, table[:, ::step], color=GREY, linewidth=0.4, alpha=0.6)
    if len(marked):
        ax.plot(seconds, table[:, list(marked)], color=ORANGE)
    ax.set(xlabel="Time (s)", ylabel="Weight")
    return ax


def plot_assemblies(ax: Axes, weights: ArrayLike, labels: ArrayLike, label: str = "Weight") -> Axes:
    """Draw a recurrent network's weights with its neurons sorted by assembly, which shows each as a block.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        The axes to draw on.
    weights : array_like
        A square [post, pre] matrix.
    labels : array_like
        The number or name of each neuron's assembly. With up to 30 assemblies, the axes name them.
    label : str
        The label of the colour bar.

    Returns
    -------
    matplotlib.axes.Axes
        The same axes.

    Examples
    --------
    >>> from reverie_brian.report import panels, plot_assemblies
    >>> figure, (ax,) = panels(1)
    >>> ax = plot_assemblies(ax, [[9, 0, 9], [0, 5, 0], [9, 0, 9]], ["a", "b", "a"])
    >>> ax.images[0].get_array().tolist()
    [[9.0, 9.0, 0.0], [9.0, 9.0, 0.0], [0.0, 0.0, 5.0]]
    """
    matrix = np.asarray(weights)
    order = np.argsort(np.asarray(labels), kind="stable")
    if matrix.shape != (len(order), len(order)):
        raise InputError(f"{len(order)} labels need a square matrix of that size, but it is {matrix.shape}.")
    plot_weights(ax, matrix[np.ix_(order, order)], label=label)
    names, sizes = np.unique(np.asarray(labels), return_counts=True)
    if len(names) <= 30:
        ends = np.cumsum(sizes) - 0.5
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_ticks(ends - sizes / 2, [literal(name, 12) for name in names])
        for end in ends[:-1]:
            ax.axhline(end, color="white", linewidth=0.5)
            ax.axvline(end, color="white", linewidth=0.5)
    ax.set(xlabel="Presynaptic, by assembly", ylabel="Postsynaptic, by assembly")
    return ax


def plot_receptive_fields(ax: Axes, weights: ArrayLike, shape: tuple[int, int]) -> Axes:
    """Draw each neuron's incoming weights as a small image, side by side on one colour scale.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        The axes to draw on.
    weights : array_like
        A [post, pre] matrix. Each of its rows becomes one image.
    shape : tuple of int
        The height and width of an image, in pixels. Their product is the number of inputs.

    Returns
    -------
    matplotlib.axes.Axes
        The same axes.

    Examples
    --------
    >>> import numpy as np
    >>> from reverie_brian.report import panels, plot_receptive_fields
    >>> figure, (ax,) = panels(1)
    >>> ax = plot_receptive_fields(ax, np.eye(4, 9), (3, 3))
    >>> ax.images[0].get_array().shape  # four images, with a gap of one pixel between them
    (7, 7)
    """
    matrix = np.asarray(weights, float)
    height, width = shape
    if matrix.ndim != 2 or matrix.shape[1] != height * width:
        raise InputError(
            f"Fields of {shape} need {height * width} columns, but the matrix is {matrix.shape}."
        )
    columns = math.ceil(math.sqrt(len(matrix)))
    rows = math.ceil(len(matrix) / columns)
    tiles = np.full((rows * columns, height + 1, width + 1), np.nan)  # with a gap below and to the right
    tiles[: len(matrix), :height, :width] = matrix.reshape(-1, height, width)
    mosaic = np.block([list(row) for row in np.split(tiles, rows)])
    greys = colormaps["Greys"].with_extremes(bad="#DCE8F2")  # the gaps are pale blue
    image = ax.imshow(mosaic[:-1, :-1], cmap=greys, interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, label="Weight", shrink=0.7)
    ax.set_axis_off()
    return ax


def _seconds(name: str, time: Quantity) -> float:
    if not have_same_dimensions(time, second):
        raise InputError(f"{name} must be a time, such as 100*ms, but is {time!r}.")
    return float(time)
