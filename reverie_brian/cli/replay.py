"""The `replay` command: run a rule on a recording, and test its weights against surrogates."""

import sys
from argparse import Namespace

import numpy as np
import pandas as pd

import reverie_brian as rb
from reverie_brian.cli.common import messages, progress_bar, settings, table_options
from reverie_brian.experiments.recordings import LEVEL, all_ordered_pairs
from reverie_brian.io.output import write_csv
from reverie_brian.rules.parameters import parse_quantity


def run(arguments: Namespace) -> None:
    rule = rb.load_rule(arguments.rule, **settings(arguments, "w0"))
    if arguments.jitter and arguments.surrogates is None:
        raise rb.InputError("--jitter is for --surrogates.")
    spikes = _read(arguments)
    messages.print(spikes.reading)
    used = {"rule": rule, "spikes": " ".join(arguments.spikes), "reading": spikes.reading}
    if arguments.surrogates is None:
        pairs = _as_pairs(rb.replay(spikes, rule, target=arguments.target))
    else:
        jitter = arguments.jitter or "100ms"
        used |= {"surrogates": arguments.surrogates, "jitter": jitter}
        with progress_bar("Surrogates") as advance:
            pairs = rb.surrogate_test(
                spikes,
                rule,
                arguments.surrogates,
                jitter=jitter,
                seed=arguments.seed,
                target=arguments.target,
                progress=advance,
            )
    if arguments.out:
        _save(pairs, spikes, rule, used, arguments)
    write_csv(pairs, sys.stdout)
    if at_bounds := np.isin(pairs["weight"], rule.bounds).sum():
        messages.print(f"{at_bounds:,} of {len(pairs):,} weights ended on a bound.")
    if "p" in pairs:
        found = (pairs["p"] <= LEVEL).sum()
        messages.print(
            f"{found:,} of {len(pairs):,} pairs stand out from the surrogates (corrected p ≤ {LEVEL})."
        )


def _read(arguments: Namespace) -> rb.Spikes:
    given = {name: getattr(arguments, name) for name in ("sample_rate", "start", "stop")}
    return rb.read_spikes(
        arguments.spikes,
        arguments.time_unit,
        groups=arguments.groups,
        units=arguments.units,
        drop_doubled=arguments.drop_doubled or None,
        **{name: parse_quantity(text)[0] for name, text in given.items() if text is not None},
        **table_options(arguments),
    )


def _as_pairs(weights: pd.DataFrame) -> pd.DataFrame:
    pre, post = all_ordered_pairs(len(weights))
    pairs = pd.DataFrame({"pre": weights.columns[pre], "post": weights.index[post]})
    pairs = pairs.assign(weight=weights.to_numpy()[post, pre])
    pairs.attrs = weights.attrs
    return pairs


def _save(
    pairs: pd.DataFrame, spikes: rb.Spikes, rule: rb.Rule, used: dict[str, object], arguments: Namespace
) -> None:
    from reverie_brian.io.files import staged
    from reverie_brian.report import panels, plot_weights, save_result, style  # Matplotlib is slow to import
    from reverie_brian.report.plots import mark_pairs

    n_units = len(spikes.names)
    pre, post = all_ordered_pairs(n_units)

    def matrix(column: str) -> pd.DataFrame:
        values = np.full((n_units, n_units), np.nan)
        values[post, pre] = pairs[column]
        return pd.DataFrame(values, pd.Index(spikes.names), pd.Index(spikes.names))

    is_tested = "p" in pairs
    with staged(arguments.out) as stage, style():
        figure, axes = panels(2, height=3.4) if is_tested else panels(1, height=4.2)
        plot_weights(axes[0], matrix("weight"), centre=rule.w0)
        if is_tested:
            plot_weights(axes[1], matrix("z"), centre=0, label="Distance from the surrogates (z)")
            for ax in axes:
                mark_pairs(ax, matrix("p").to_numpy() <= LEVEL, f"Corrected p ≤ {LEVEL}")
            write_csv(pairs, stage / "pairs.csv")
        table = matrix("weight").reset_index(names="post\\pre")
        save_result(
            stage,
            "weights",
            figure,
            table,
            used,
            pairs.attrs["target"],
            arguments.seed if is_tested else None,
        )
