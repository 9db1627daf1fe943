"""Time each feature at one size and at ten times the size.

python benchmarks/wide.py [CASE...]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from brian2 import Hz, PoissonGroup, ms, second

import reverie_brian as rb

COMMAND = [str(Path(sys.executable).with_name("reverie-brian"))]


def network(rule, rate=15, **options):
    def prepare(scale, folder):
        with rb.Simulation("cpp") as simulation:
            pre, post = (simulation.add(PoissonGroup(n, rate * Hz)) for n in (2000, 500 * scale))
            inputs = {"reward": simulation.add(PoissonGroup(1, 1 * Hz))} if rule == "reward" else {}
            simulation.add(rb.PlasticSynapses(pre, post, rule, inputs=inputs, **options)).connect(p=0.1)
        simulation.run(1 * ms)
        return lambda: simulation.run(1 * second)

    return prepare


def reservoirs(kind=rb.Reservoir, ticks=200, grow="synapses", **options):
    def prepare(scale, folder):
        n = 6554 * (scale if grow == "synapses" else 1)
        model = kind(n, connection_probability=655 / n, dtype=np.float32, **options)
        rows = ticks * (scale if grow == "ticks" else 1)
        return lambda: model.run(np.sin(np.arange(rows)[:, None] / (8 + 2 * np.arange(14))))

    return prepare


def program(*arguments):
    def prepare(scale, folder):
        return lambda: subprocess.run(arguments, check=True, capture_output=True, cwd=folder)

    return prepare


def command(make):
    return lambda scale, folder: program(*COMMAND, *make(scale, folder))(scale, folder)


def recording(scale, folder):
    rng, count = np.random.default_rng(0), 500_000 * scale
    table = pd.DataFrame(
        {"unit": rng.integers(500, size=count), "time_s": np.arange(1, count + 1) * 7 / 10_000}
    )
    table.to_csv(folder / "spikes.csv", index=False)
    return "replay", "spikes.csv", "--rule", "pair"


def text(scale, folder):
    letters = np.random.default_rng(0).choice(list("abcdefghijklmnopqrstuvwxyz"), (4000 * scale, 50))
    (folder / "text.txt").write_text("\n".join(map("".join, letters)))
    return "sequence", "text.txt"


def series(scale, folder):
    np.save(
        folder / "series.npy",
        np.sin(np.arange(2000 * scale) / 7) + np.random.default_rng(0).normal(0, 0.1, 2000 * scale),
    )
    return "reservoir", "series.npy"


def experiments(scale, folder):
    rng, rows = np.random.default_rng(0), 10 * scale
    table = pd.DataFrame({"dt_ms": rng.uniform(-9, 9, rows), "frequency_hz": rng.uniform(1, 50, rows)})
    table = table.assign(repetitions=60, sem=0.1)
    table.assign(dw=rng.normal(rb.predict("triplet", table)["model"], 0.1)).to_csv(folder / "data.csv")
    return "compare", "--data", "data.csv", "--no-cv", "--out", "report"


# These have only one size.
FIXED = {
    "compare": (
        "`compare`, every rule on two data sets, cross-validated",
        program(*COMMAND, "compare", "--out", "."),
    ),
    "predict": ("`predict`", program(*COMMAND, "predict", "triplet", "wang2005_hippocampal")),
    "reproduce": ("`reproduce stdp_window`", program(*COMMAND, "reproduce", "stdp_window")),
    "import": ("`import reverie_brian`", program(sys.executable, "-c", "import reverie_brian")),
    "brian": ("`import brian2`", program(sys.executable, "-c", "import brian2")),
    "help": ("`--help`", program(*COMMAND, "--help")),
}
CASES = {
    **{
        name: (f"`{name}`, 100,000 synapses at 15 Hz for 1 s", network(name))
        for name in ("pair", "triplet", "power_law", "suppression", "calcium", "reward", "inhibitory")
    },
    "slow": ("`pair` at 1 Hz", network("pair", 1)),
    "fast": ("`pair` at 100 Hz", network("pair", 100)),
    "delays": (
        "`pair` with delays of 0 to 20 ms for each synapse",
        network("pair", axonal_delay="rand() * 20 * ms"),
    ),
    "reservoir": ("Reservoir of 6,554 neurons with 655 synapses each, 200 ticks", reservoirs()),
    "long": ("The same, growing in ticks from 1,000", reservoirs(ticks=1000, grow="ticks")),
    "stdp": ("The same with recurrent STDP", reservoirs(plasticity="recurrent_stdp")),
    "ensemble": ("The same as an ensemble", reservoirs(rb.Ensemble)),
    "replay": ("`replay`, 500 units and 500,000 spikes", command(recording)),
    "sequence": ("`sequence`, 200,000 characters", command(text)),
    "series": ("`reservoir`, 2,000 frames", command(series)),
    "fits": ("`compare --no-cv`, every rule on 10 protocols", command(experiments)),
    **FIXED,
}

if __name__ == "__main__":
    print("| Work | 1× | 10× |\n|---|--:|--:|")
    for name in sys.argv[1:] or CASES:
        title, prepare, cells = *CASES[name], []
        for scale in (1, 1) if name in FIXED else (1, 1, 10):  # the first fills the build cache
            with tempfile.TemporaryDirectory() as folder:
                run, started = prepare(scale, Path(folder)), time.perf_counter()
                run()
                cells.append(f"{time.perf_counter() - started:.2g}")
            del run
        print(f"| {title} | {cells[1]} | {''.join(cells[2:])} |", flush=True)
