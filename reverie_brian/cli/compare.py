import sys
from argparse import Namespace

import reverie_brian as rb
from reverie_brian.cli.common import messages, progress_bar
from reverie_brian.io.files import staged
from reverie_brian.io.table import write_csv
from reverie_brian.report import save_comparison


def run(arguments: Namespace) -> None:
    with staged(arguments.out) as stage, progress_bar("Fits") as advance:  # a bad folder is refused first
        comparison = rb.compare(
            arguments.rule,
            arguments.data,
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
    for row in comparison.next_experiment.itertuples():
        messages.print(f"{row.data}: to tell '{row.best}' from '{row.rival}', try {row.label}.")
    messages.print(f"Wrote {arguments.out}/index.html")
