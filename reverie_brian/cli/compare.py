"""The `compare` command: fit rules to experiments, rank them, and write the report."""

import sys
from argparse import Namespace

import reverie_brian as rb
from reverie_brian.cli.common import messages, progress_bar, progress_lines, table_options
from reverie_brian.experiments.comparison import DEFAULT_DATA
from reverie_brian.experiments.dataset import load_several
from reverie_brian.io.files import staged
from reverie_brian.io.output import write_csv
from reverie_brian.report import save_comparison


def run(arguments: Namespace) -> None:
    data = load_several(arguments.data or DEFAULT_DATA, arguments.traces, **table_options(arguments))
    for dataset in data:
        messages.print(dataset.reading)
    show_progress = progress_bar if messages.is_terminal else progress_lines
    with staged(arguments.out) as stage, show_progress("Fits") as advance:  # a bad folder is refused first
        comparison = rb.compare(
            arguments.rule,
            data,
            fixed=arguments.fix,
            free=arguments.free,
            bounds={name: ends.split(":") for name, ends in arguments.bound.items()},
            cross_validate=not arguments.no_cv,
            bootstrap=arguments.bootstrap,
            seed=arguments.seed,
            target=arguments.target,
            progress=advance,
        )
        save_comparison(comparison, stage)
    write_csv(comparison.ranking, sys.stdout)
    for name, verdict in comparison.verdicts.items():
        messages.print(f"{name}: {verdict} {comparison.suggestions.get(name, '')}".strip())
    messages.print(f"Wrote {arguments.out}/index.html")
