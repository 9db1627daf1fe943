"""The `predict` command: what a rule predicts for a table of experiments."""

import sys
from argparse import Namespace

import reverie_brian as rb
from reverie_brian.cli.common import messages, settings, table_options
from reverie_brian.io.output import write_csv


def run(arguments: Namespace) -> None:
    rule = rb.load_rule(arguments.rule, **settings(arguments))
    data = rb.load_data(arguments.data, traces=arguments.traces, **table_options(arguments))
    messages.print(data.reading)
    prediction = rb.predict(rule, data, target=arguments.target)
    write_csv(prediction, sys.stdout)
    if prediction[["dw", "sem"]].notna().all(axis=None):
        messages.print(f"Fit error E = {rb.fit_error(prediction):.4f}")
