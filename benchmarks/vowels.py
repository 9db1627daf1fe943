"""Speaker identification on the Japanese vowels (Kudo, Toyama and Shimbo 1999, UCI archive).

    python benchmarks/vowels.py FOLDER            test accuracy of the `classify` preset, for five seeds
    python benchmarks/vowels.py FOLDER --choose   leave-one-out error near the preset, in training alone

FOLDER holds JapaneseVowels_TRAIN.ts and JapaneseVowels_TEST.ts.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import reverie_brian as rb

NEIGHBOURS = {
    "n_neurons": [1024, 2048, 4096],
    "input_gain": [2, 8],
    "input_bias": [-3, 3],
    "ticks_per_frame": [3, 8],
    "tau_trace": [10, 40],
    "spectral_radius": [10, 30],
}


def read(path):
    rows = [line.split(":") for line in path.read_text().split("@data")[1].split()]
    return [np.array([c.split(",") for c in row[:-1]], float).T for row in rows], [row[-1] for row in rows]


if __name__ == "__main__":
    train, labels = read(Path(sys.argv[1], "JapaneseVowels_TRAIN.ts"))
    if "--choose" in sys.argv:
        for name, values in NEIGHBOURS.items():
            for value in values:
                reservoir = rb.Reservoir(preset="classify", n_in=12, **{name: value}).fit(train, labels)
                print(f"{name} = {value}: {reservoir.readout.ridge.validation_error:.5f}")
    else:
        test, answers = read(Path(sys.argv[1], "JapaneseVowels_TEST.ts"))
        held_out = np.arange(len(train + test)) >= len(train)
        runs = [
            rb.classify(train + test, labels + answers, held_out=held_out, seed=seed).scores
            for seed in range(5)
        ]
        print(pd.concat(runs).groupby("model", sort=False)["accuracy"].agg(["mean", "min", "max"]))
