"""One data set's figure: the measurements on real axes beside the best rules, and the ranking."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import ArrayLike

from reverie_brian.experiments.axes import LABELS, Axis, axes_of
from reverie_brian.experiments.dataset import spaced
from reverie_brian.experiments.fitting import Fit, Study, central_95
from reverie_brian.experiments.ranking import BASELINE
from reverie_brian.report.figures import BLUE, COLOURS, GREY, WIDTH, add_letters, literal, thinning_step
from reverie_brian.report.plots import zero_line

_MOST_RANKED = 12
_MOST_LABELS = 45


def plot_ranking(ax: Axes, ranking: pd.DataFrame) -> Axes:
    """Draw how far each rule is behind the best on one data set, by Akaike's criterion.

    The contenders, which the data cannot tell from the best, are blue. The first twelve rules are shown,
    with every contender and the baseline of no plasticity.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        The axes to draw on.
    ranking : pandas.DataFrame
        The rows of `Comparison.ranking` for one data set. Its columns `rank`, `rule`, `aicc`, `wins` and
        `contender` are used.

    Returns
    -------
    matplotlib.axes.Axes
        The same axes.

    Examples
    --------
    >>> import pandas as pd
    >>> from reverie_brian.report import panels, plot_ranking
    >>> figure, (ax,) = panels(1)
    >>> ranking = pd.DataFrame({"rank": [1, 2], "rule": ["triplet", "pair"], "aicc": [12.0, 40.5]})
    >>> ax = plot_ranking(ax, ranking.assign(wins=[1.0, 0.0], contender=[True, False]))
    >>> [text.get_text() for text in ax.texts]
    ['0.0  (best in 100%)', '28.5']
    """
    ranked = _drawn_rows(ranking)
    is_contender = ranked["contender"].fillna(False).to_numpy(bool)
    behind = ranked["aicc"] - ranked["aicc"].min()
    bars = ax.barh(range(len(ranked)), behind, color=np.where(is_contender, BLUE, "0.75"))
    labels = [
        f"{gap:.1f}" + (f"  (best in {wins:.0%})" if wins >= 0.005 else "")
        for gap, wins in zip(behind, ranked["wins"], strict=True)
    ]
    ax.bar_label(bars, labels, fontsize=6, padding=3)
    tied = np.flatnonzero(behind < 0.5)  # these have no bar to show
    ax.plot(np.zeros(len(tied)), tied, "o", color=BLUE, clip_on=False)
    ax.set_yticks(range(len(ranked)), list(map(literal, ranked["rule"])), fontsize=7)
    ax.set(xlabel="Akaike's criterion, above the best", ylim=(len(ranked) - 0.4, -0.6))
    hidden = ranking["rank"].count() - len(ranked)
    title = "Ranking, with the contenders in blue" + (f" ({hidden} more not shown)" if hidden else "")
    ax.set(xlim=(0, 1.25 * max(behind.max(), 8)), title=title)
    return ax


def _drawn_rows(ranking: pd.DataFrame) -> pd.DataFrame:
    ranked = ranking.dropna(subset="aicc")
    return ranked[
        (ranked["rank"] <= _MOST_RANKED) | ranked["contender"].fillna(False) | (ranked["rule"] == BASELINE)
    ]


def comparison_figure(study: Study, fits: Sequence[Fit], ranking: pd.DataFrame) -> Figure:
    axes, others = axes_of(study.data)
    columns = 2 if len(axes) == 4 else int(np.clip(len(axes), 1, 3))  # four panels make a square
    is_ranked = ranking["rank"].count() > 1
    heights = [2.4] * math.ceil(len(axes) / columns)
    if others:
        heights.append(2.8)
    if is_ranked:
        heights.append(0.8 + 0.13 * len(_drawn_rows(ranking)))
    figure = Figure(figsize=(WIDTH, sum(heights) + 0.4), layout="constrained")
    rows = list(figure.subfigures(len(heights), 1, height_ratios=heights, squeeze=False).flat)

    panels: list[Axes] = []
    for first in range(0, len(axes), columns):
        row = rows.pop(0).subplots(1, columns, squeeze=False)[0]
        for ax, axis in zip(row, axes[first:], strict=False):
            panels.append(_plot_axis(ax, axis, study, fits))
        for unused in row[len(axes) - first :]:
            unused.set_visible(False)
        row[0].set_ylabel("Change in weight")
    if others:
        panels.append(_plot_categories(rows.pop(0).subplots(), others, study, fits, are_rest=bool(axes)))
    on_axes = [protocol for axis in axes for protocol in axis.places]
    curves = [ax.lines[0].get_ydata() for ax in panels if fits]  # the best rule's
    for k, ax in enumerate(panels):
        if k < len(axes):  # these panels share one scale
            limits = _range_of(study, on_axes, curves[: len(axes)])
        else:
            limits = _range_of(study, others, curves[len(axes) :])
        zero_line(ax).set(ylim=limits)
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    handles, labels = panels[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=3)
    if is_ranked:
        panels.append(plot_ranking(rows.pop(0).subplots(), ranking))
    add_letters(panels)
    return figure


def _range_of(study: Study, protocols: list[int], curves: Sequence[ArrayLike]) -> tuple[float, float]:
    """The data set the scale, with some room for the best rule. A poor one may predict anything."""
    table, measured = study.data.table, study.measured
    shown = np.isin(measured.protocols, protocols)
    means = measured.means[shown]
    sems = study.noise.sems[shown] if measured.has_errors else 0
    values = np.concatenate([table["dw"][table["protocol"].isin(protocols)], means - sems, means + sems, [0]])
    span = np.ptp(values) or 1
    drawn = np.clip(np.concatenate([[], *curves]), values.min() - span / 2, values.max() + span / 2)
    values = np.append(values, drawn)
    margin = 0.12 * span
    return values.min() - margin, values.max() + margin


def _plot_axis(ax: Axes, axis: Axis, study: Study, fits: Sequence[Fit]) -> Axes:
    values, trains = axis.curve()
    for fit, colour, dashes in zip(fits, COLOURS, ("-", "--", ":"), strict=False):  # rules may predict alike
        model, refits = fit.predict_with_refits(trains)
        ax.plot(values, model, dashes, color=colour, label=_label(fit))
        ax.fill_between(values, *central_95(refits, model), color=colour, alpha=0.16, linewidth=0)
    _plot_data(ax, axis.places, study, width=0.012 * np.ptp(values))
    label = LABELS[axis.varied].replace("t_post − t_pre", r"$t_\mathrm{post} - t_\mathrm{pre}$")
    ax.set(xlabel=label, title="\n".join(axis.pattern.described(axis.varied)))
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    return ax


def _plot_categories(
    ax: Axes, protocols: list[int], study: Study, fits: Sequence[Fit], are_rest: bool
) -> Axes:
    rows = study.data.first_rows[protocols]
    places = np.arange(len(protocols))
    for k, (fit, colour) in enumerate(zip(fits, COLOURS, strict=False)):
        model, low, high = fit.prediction[["model", "low", "high"]].to_numpy()[rows].T
        shifted = places + 0.13 * (k + 1.3)
        ax.vlines(shifted, low, high, color=colour, alpha=0.35, linewidth=3)
        ax.plot(shifted, model, "sD^"[k], color=colour, label=_label(fit))
    _plot_data(ax, dict(zip(protocols, places.tolist(), strict=True)), study, width=0.07)
    measure = "Response, above the first" if study.data.stimuli.of_pulses else "Change in weight"
    shown = places[:: thinning_step(len(places), _MOST_LABELS)]
    ax.set_xticks(shown, [literal(_name(study, row)) for row in rows[shown]], fontsize=7)
    if len(places) > 3:
        ax.tick_params(axis="x", rotation=35)
        for label in ax.get_xticklabels():
            label.set(horizontalalignment="right", rotation_mode="anchor")
    ax.set(xlim=(-0.6, len(places) - 0.2), ylabel=measure, title="Other protocols" if are_rest else "")
    return ax


def _name(study: Study, row: int) -> str:
    """A protocol goes by its rows' label, unless each of its cells has its own."""
    table = study.data.table
    protocol = table.iloc[row]
    if table["label"][table["protocol"] == protocol["protocol"]].nunique() == 1:
        return str(protocol["label"])
    return f"pre {spaced(protocol['pre_ms'])}, post {spaced(protocol['post_ms'])} ms"


def _plot_data(ax: Axes, places: dict[int, float], study: Study, width: float) -> None:
    measured, table = study.measured, study.data.table
    is_cell = table["protocol"].isin(places) & (np.bincount(measured.of_row)[measured.of_row] > 1)
    if is_cell.any():
        cells = table[is_cell]
        # Cells are spread out a little, in a fixed pattern, so that they do not hide each other.
        offsets = (cells.groupby("protocol").cumcount() * 0.618 % 1 - 0.5) * 2 * width
        ax.plot(
            cells["protocol"].map(places) + offsets,
            cells["dw"],
            ".",
            color=GREY,
            markersize=2.5,
            alpha=0.7,
            label="Cell",
        )
    shown = np.isin(measured.protocols, list(places))
    x = [places[protocol] for protocol in measured.protocols[shown]]
    sems = np.where(measured.is_borrowed, np.nan, measured.sems)[shown] if measured.has_errors else None
    label = "Mean ± SEM" if measured.has_errors else "Measured"
    ax.errorbar(x, measured.means[shown], sems, fmt="ok", capsize=2, linewidth=0.8, label=label, zorder=3)


def _label(fit: Fit) -> str:
    return literal(fit.name, 45) + (", with 95% band" if len(fit.resampled_aicc) else "")
