"""How often AICc picks the family, pair or triplet, that generated noisy data.

    python benchmarks/recovery.py [SEEDS]

The protocols and SEMs are Sjöström's. Every pairing, variant and form of both rules competes.
"""

import sys

import numpy as np

import reverie_brian as rb
from reverie_brian.experiments.candidates import Freedom
from reverie_brian.experiments.fitting import STARTS, corrected_aic
from reverie_brian.experiments.search import Search

if __name__ == "__main__":
    seeds, data = int(sys.argv[1]) if sys.argv[1:] else 100, rb.load_data("sjostrom2001_frequency")
    generators = {"pair": rb.fit("pair", data).rule, "triplet": rb.load_rule("triplet", "visual_all_minimal")}
    sem = data.table["sem"].to_numpy()
    # One search for each candidate serves every seed, which saves building the model again.
    searches = [
        (name, Search(candidate, data, "cpp", np.random.default_rng(0)))
        for name in generators
        for candidate in Freedom({}, (), {}).candidates(rb.load_rule(name), name)
    ]

    def aicc(search, dw):
        model = search.predict(search.best(dw, 1 / sem, STARTS, [])[None])[0]
        return corrected_aic(np.square((model - dw) / sem).sum(), len(dw), search.size)

    for family, rule in generators.items():
        truth = rb.predict(rule, data)["model"].to_numpy()
        samples = [np.random.default_rng(seed).normal(truth, sem) for seed in range(seeds)]
        picked = [min(searches, key=lambda pair: aicc(pair[1], dw))[0] for dw in samples]  # noqa: B023
        print(f"{family}: picked in {picked.count(family)} of {seeds} seeds", flush=True)
