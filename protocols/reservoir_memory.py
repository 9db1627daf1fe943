"""At the reservoir's defaults, memory lies in the membranes and traces, and the recurrence adds nothing.

The reservoir gets one random number in each frame, which lasts a few ticks. A readout, trained by ridge
regression, recalls the number from k frames ago, and the memory capacity is the sum of its r² over k (Jaeger
2001). Each case also runs without its recurrent synapses.

Four cases are the lobes of the ensemble: default reservoirs with membrane time constants of 10, 25, 50 and
100 ms. A slower lobe holds no more than a fast one, but what it holds is older. The fifth is the preset
`memory`. There the recurrence is what remembers, best at multiples of its delay of about three frames.
"""

import numpy as np
import pandas as pd

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.report import COLOURS, Claim, Outcome, panels, plot_bars
from reverie_brian.tasks import delay_line

LOBES = {"Fast": 10, "Medium": 25, "Slow": 50, "Integrator": 100}


def run(
    target: str, seed: int, *, n: int = 512, train: int = 3000, test: int = 1000, delays: int = 25
) -> Outcome:
    """`train`, `test` and `delays` count frames."""
    u = np.random.default_rng(seed).uniform(-1, 1, train + test)
    past = delay_line(u, delays)[:, ::-1]  # column k holds the input of k frames ago
    settings: dict[str, dict] = {name: {"tau_m": tau, "ticks_per_frame": 5} for name, tau in LOBES.items()}
    settings["Memory preset"] = {"preset": "memory"}
    rows = []
    for name, parameters in settings.items():
        for wiring, probability in (("Recurrent", 0.04), ("No recurrence", 0)):
            reservoir = rb.Reservoir(
                n, n_in=1, n_out=1, connection_probability=probability, seed=seed, target=target, **parameters
            )
            recalled = reservoir.fit(u[:train], past[:train]).predict(u[train:])
            rows += [
                (name, wiring, k, np.corrcoef(recalled[:, k], past[train:, k])[0, 1] ** 2)
                for k in range(delays)
            ]
    table = pd.DataFrame(rows, columns=["lobe", "wiring", "delay", "r_squared"])
    totals = table.groupby(["lobe", "wiring"], sort=False)["r_squared"].sum()
    recurrent = totals[:, "Recurrent"]
    unconnected = totals[:, "No recurrence"]
    by_lobe = table[table["wiring"] == "Recurrent"].groupby("lobe", sort=False)
    age = {name: np.average(curve["delay"], weights=curve["r_squared"]) for name, curve in by_lobe}
    claims = [
        # By chance alone each r² is about 1 / test.
        Claim.above(
            "Every lobe holds ten times what chance gives", recurrent[list(LOBES)], 10 * delays / test
        ),
        Claim.above("The slowest lobe's memory is older than the fastest's", age["Integrator"], age["Fast"]),
        Claim.close(
            "At the defaults, recurrence changes no lobe's capacity by a tenth",
            (recurrent / unconnected)[list(LOBES)],
            1,
            0.1,
        ),
        Claim.above(
            "In the memory preset it more than doubles the capacity",
            recurrent["Memory preset"],
            2 * unconnected["Memory preset"],
        ),
    ]

    figure, (curves, bars) = panels(2, width_ratios=[4, 5])
    for (name, curve), colour in zip(by_lobe, [*COLOURS[2:], "black"], strict=True):
        curves.plot(curve["delay"], curve["r_squared"], color=colour, label=name)
    curves.set(xlabel="Delay (frames)", ylabel="Recall, r²")
    curves.legend()
    shown = totals.reset_index().replace({"lobe": {"Memory preset": "Memory\npreset"}})
    plot_bars(bars, shown, "lobe", "wiring", "r_squared").set(ylabel="Memory capacity (frames)")
    return Outcome(claims, figure, table, {"n_neurons": n, "settings": settings})


if __name__ == "__main__":
    run_as_script(__file__)
