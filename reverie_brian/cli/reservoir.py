"""The `reservoir` command: train the reservoir on a file, and score it beside baselines."""

import sys
from argparse import Namespace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from reverie_brian.cli.common import messages, settings, table_options
from reverie_brian.io.files import staged
from reverie_brian.io.output import write_csv
from reverie_brian.io.series import read_series
from reverie_brian.report import BLUE, ORANGE, panels, plot_weights, save_result, style
from reverie_brian.report.figures import literal
from reverie_brian.reservoir.model import KIND, resolve
from reverie_brian.rules.cell_models import load_model
from reverie_brian.tasks.series import SeriesResult, run_series

_OPTIONS = ("predict", "inputs", "horizon", "ahead", "test_fraction", "seed", "target")
_DRAWN_FRAMES = 200


def run(arguments: Namespace) -> None:
    parameters = settings(arguments)
    model = load_model(KIND, arguments.model)
    resolve(model, None, {name: value for name, value in parameters.items() if name != "preset"})
    series = read_series(arguments.file, **table_options(arguments))
    messages.print(series.reading)
    with staged(arguments.out) as stage, style():
        result, names = run_series(
            series,
            predict=arguments.predict,
            inputs=arguments.inputs,
            horizon=arguments.horizon,
            ahead=arguments.ahead,
            test_fraction=arguments.test_fraction,
            seed=arguments.seed,
            target=arguments.target,
            model=model,
            **parameters,
        )
        reservoir = result.reservoir
        used = {
            "file": arguments.file,
            "reading": series.reading,
            "model": model.stored,
            **{name: getattr(arguments, name) for name in _OPTIONS},
            **reservoir.parameters,
        }
        save_result(
            stage, "reservoir", _figure(result, names), result.scores, used, reservoir.target, reservoir.seed
        )
        write_csv(_predictions(result, names), stage / "reservoir_predictions.csv")
        if result.future is not None:
            named = result.future.assign(column=[names[k] for k in result.future["column"]])
            write_csv(named, stage / "reservoir_future.csv")
        reservoir.save(stage / "reservoir.npz")
    write_csv(result.scores, sys.stdout)
    if result.tuned:
        chosen = ", ".join(f"{name} = {value:g}" for name, value in result.tuned.items())
        messages.print(f"Cross-validation on the training part chose {chosen}.")
    if result.linear_columns:
        plain = ", ".join(str(names[k]) for k in result.linear_columns)
        messages.print(f"The neurons were no clear help in validation, so the readout is linear for: {plain}")
    messages.print(f"Scored on {len(result.actual):,} held-out cases. Wrote {arguments.out}/reservoir.png")


def _predictions(result: SeriesResult, names: list[str]) -> pd.DataFrame:
    """The held-out cases, with a column such as 'x (linear)' for each model and each name."""
    tables = [
        pd.DataFrame(values, columns=[f"{name} ({model})" for name in names])
        for model, values in {"actual": result.actual, **result.predicted}.items()
    ]
    return pd.concat(tables, axis=1)


def _figure(result: SeriesResult, names: list[str]) -> Figure:
    figure, (shown, bars) = panels(2, height=2.6, width_ratios=[2, 1])
    if "accuracy" in result.scores:
        measure = "accuracy"
        label = "Accuracy"
        _draw_confusion(shown, result)
    else:
        measure = "nrmse"
        label = "RMS error / SD"
        _draw_forecast(shown, result, names[0])
    drawn = bars.barh(result.scores["model"], result.scores[measure], color=BLUE)
    bars.bar_label(drawn, fmt="%.3f", fontsize=7, padding=2)
    bars.set(xlabel=label, xmargin=0.25)
    bars.invert_yaxis()
    return figure


def _draw_confusion(ax: Axes, result: SeriesResult) -> None:
    predicted = result.predicted["reservoir"]
    classes = np.union1d(result.actual, predicted)
    counts = pd.crosstab(result.actual, predicted).reindex(index=classes, columns=classes, fill_value=0)
    plot_weights(ax, counts, label="Sequences").set(xlabel="Predicted label", ylabel="True label")


def _draw_forecast(ax: Axes, result: SeriesResult, name: str) -> None:
    """The first predicted column: the start of its held-out part, or the end if a future follows."""
    predicted = result.predicted["reservoir"]
    frames = np.arange(len(predicted))
    frames = frames[:_DRAWN_FRAMES] if result.future is None else frames[-_DRAWN_FRAMES:]
    ax.plot(frames, result.actual[frames, 0], color="black", linewidth=0.9, label="Actual")
    ax.plot(frames, predicted[frames, 0], color=ORANGE, linewidth=0.9, label="Reservoir")
    if result.future is not None:
        first = result.future[result.future["column"] == 0]
        coming = frames[-1] + first["ahead"]
        ax.fill_between(coming, first["low"], first["high"], color=BLUE, alpha=0.3, linewidth=0)
        ax.plot(
            coming, first["forecast"], ".-", color=BLUE, linewidth=0.9, markersize=1.5, label="Future, 95%"
        )
    ax.set(xlabel="Held-out frame", ylabel=literal(name))
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0.2)
