import sys
from argparse import Namespace
from typing import Any

import numpy as np
import pandas as pd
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

_DRAWN_FRAMES = 200


def run(arguments: Namespace) -> None:
    options = {
        name: getattr(arguments, name)
        for name in ("predict", "inputs", "horizon", "ahead", "test_fraction", "seed", "target")
    }
    parameters, model = settings(arguments), load_model(KIND, arguments.model)
    resolve(model, None, {name: value for name, value in parameters.items() if name != "preset"})
    series = read_series(arguments.file, **table_options(arguments))
    messages.print(series.reading)
    with staged(arguments.out) as stage, style():
        result, names = run_series(series, model=model, **options, **parameters)
        reservoir = result.reservoir
        used = {
            "file": arguments.file,
            "reading": series.reading,
            "model": model.stored,
            **options,
            **reservoir.parameters,
        }
        save_result(
            stage, "reservoir", _figure(result, names), result.scores, used, reservoir.target, reservoir.seed
        )
        columns = {"actual": result.actual, **result.predicted}
        table = pd.concat(
            {model: pd.DataFrame(values, columns=names) for model, values in columns.items()}, axis=1
        )
        write_csv(
            table.set_axis([f"{name} ({model})" for model, name in table.columns], axis=1),
            stage / "reservoir_predictions.csv",
        )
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


def _figure(result: SeriesResult, names: list[Any]) -> Figure:
    figure, (shown, bars) = panels(2, height=2.6, width_ratios=[2, 1])
    predicted = result.predicted["reservoir"]
    if "accuracy" in result.scores:
        classes = np.union1d(result.actual, predicted)
        counts = (
            pd.crosstab(result.actual, predicted)
            .reindex(classes, fill_value=0)
            .reindex(columns=classes, fill_value=0)
        )
        plot_weights(shown, counts, label="Sequences").set(xlabel="Predicted label", ylabel="True label")
    else:
        frames = np.arange(len(predicted))
        frames = frames[:_DRAWN_FRAMES] if result.future is None else frames[-_DRAWN_FRAMES:]
        shown.plot(frames, result.actual[frames, 0], color="black", linewidth=0.9, label="Actual")
        shown.plot(frames, predicted[frames, 0], color=ORANGE, linewidth=0.9, label="Reservoir")
        if result.future is not None:
            first = result.future[result.future["column"] == 0]
            coming = frames[-1] + first["ahead"]
            shown.fill_between(coming, first["low"], first["high"], color=BLUE, alpha=0.3, linewidth=0)
            shown.plot(
                coming,
                first["forecast"],
                ".-",
                color=BLUE,
                linewidth=0.9,
                markersize=1.5,
                label="Future, 95%",
            )
        shown.set(xlabel="Held-out frame", ylabel=literal(names[0]))
        shown.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0.2)
    models, scores = (result.scores[column] for column in result.scores)
    bars.bar_label(bars.barh(models, scores, color=BLUE), fmt="%.3f", fontsize=7, padding=2)
    bars.set(xlabel="Accuracy" if "accuracy" in result.scores else "RMS error / SD", xmargin=0.25)
    bars.invert_yaxis()
    return figure
