import sys
from argparse import Namespace

import numpy as np
import pandas as pd

import reverie_brian as rb
from reverie_brian.cli.common import messages, settings
from reverie_brian.io.table import write_csv


def run(arguments: Namespace) -> None:
    rule = rb.load_rule(arguments.rule, **settings(arguments, "w0"))
    weights = rb.replay(arguments.spikes, rule, time_unit=arguments.time_unit, target=arguments.target)
    if arguments.out:
        _save(weights, rule, arguments)
    pre, post = np.nonzero(~np.eye(len(weights), dtype=bool))
    pairs = {
        "pre": weights.columns[pre],
        "post": weights.index[post],
        "weight": weights.to_numpy()[post, pre],
    }
    write_csv(pd.DataFrame(pairs), sys.stdout)
    if at_bounds := np.isin(pairs["weight"], rule.bounds).sum():
        messages.print(f"{at_bounds:,} of {len(pre):,} weights ended on a bound.")


def _save(weights: pd.DataFrame, rule: rb.Rule, arguments: Namespace) -> None:
    from reverie_brian.report import panels, plot_weights, save_result, style  # Matplotlib is slow to import

    with style():
        figure, (ax,) = panels(1, height=4.2)
        plot_weights(ax, weights, centre=rule.w0)
        parameters = {"rule": rule, "spikes": arguments.spikes}
        save_result(
            arguments.out,
            "weights",
            figure,
            weights.reset_index(names="post\\pre"),
            parameters,
            **weights.attrs,
        )
