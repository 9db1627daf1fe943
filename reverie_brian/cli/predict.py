import sys
from argparse import Namespace

import reverie_brian as rb
from reverie_brian.cli.common import messages, settings
from reverie_brian.io.table import write_csv


def run(arguments: Namespace) -> None:
    rule = rb.load_rule(arguments.rule, **settings(arguments))
    prediction = rb.predict(rule, arguments.data, target=arguments.target)
    write_csv(prediction, sys.stdout)
    if prediction[["dw", "sem"]].notna().all(axis=None):
        messages.print(f"Fit error E = {rb.fit_error(prediction):.4f}")
