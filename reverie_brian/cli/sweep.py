"""The `sweep` command: run the sweep that a file describes."""

import sys
from argparse import Namespace
from pathlib import Path

import reverie_brian as rb
from reverie_brian.cli.common import messages, progress_bar
from reverie_brian.io.output import write_csv


def run(arguments: Namespace) -> int:
    file = Path(arguments.file)
    out = arguments.out or (file.with_suffix("") if file.suffix else f"{file}_results")
    with progress_bar("Points") as advance:
        table = rb.sweep_file(
            file, out, workers=arguments.workers, scheduler=arguments.scheduler, progress=advance
        )
    for reading in table.attrs["reading"]:
        messages.print(reading)
    write_csv(table, sys.stdout)
    failures = table["failure"][table["failure"] != ""]
    if len(failures):
        messages.print(f"{len(failures)} of {len(table)} points failed. The first: {failures.iloc[0]}")
    messages.print(f"Wrote {out}/sweep.csv and sweep.png")
    return 1 if len(failures) else 0
