"""Potentiation grows with pairing frequency, which the triplet rule captures and the pair rule cannot.

Sixty pairs of spikes, +10 or −10 ms apart, are repeated at 0.1 to 50 Hz. The changes in weight are set
against the measurements of Sjöström, Turrigiano and Nelson 2001. The triplet rule has the parameters of
Pfister and Gerstner 2006, and the pair rule the amplitudes that fit these data best. The error E is the mean
square of a rule's misses, each in units of its measurement's standard error (SEM).
"""

import numpy as np
import pandas as pd

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.report import BLUE, ORANGE, Claim, Outcome, panels, zero_line

DATA = "sjostrom2001_frequency"
PUBLISHED_ERRORS = {"visual_all_full": 0.33, "visual_all_minimal": 0.34}


def run(target: str, seed: int, *, rounding: float = 0.04) -> Outcome:
    """`rounding` is how far E moves when the table's means and SEMs move within their last digit."""
    rules = {
        "Pair": rb.fit("pair", DATA, bootstrap=0, seed=seed, target=target).rule,
        "Triplet": rb.load_rule("triplet", "visual_all_full"),
    }
    data = rb.load_data(DATA).table
    errors = {name: rb.fit_error(rb.predict(rule, DATA, target=target)) for name, rule in rules.items()}
    frequencies = np.append(0.1, np.arange(1.0, 51))
    figure, axes = panels(2, sharey=True)
    tables = []
    rise = {}  # from the lowest frequency to the highest, for each rule and Δt

    for ax, (name, rule) in zip(axes, rules.items(), strict=True):
        for dt, colour in ((10, BLUE), (-10, ORANGE)):
            sweep = pd.DataFrame({"dt_ms": dt, "repetitions": 60, "frequency_hz": frequencies})
            curve = rb.predict(rule, sweep, target=target)["model"].to_numpy()
            measured = data[data["label"].str.endswith(f"{dt:+}")]
            ax.plot(frequencies, curve, color=colour, label=f"Δt = {dt:+} ms".replace("-", "−"))
            apart = measured["frequency_hz"] - dt / 30  # or the two points at 40 Hz would hide each other
            ax.errorbar(apart, measured["dw"], measured["sem"], fmt="o", color=colour, capsize=2, lw=0.8)
            tables.append(sweep.assign(source=name.lower(), dw=curve))
            rise[name, dt] = curve[-1] - curve[0]
        zero_line(ax).set(title=f"{name} rule, E = {errors[name]:.2f}", xlabel="Pairing frequency (Hz)")
    axes[0].set(ylabel="Relative weight change")
    axes[0].legend(
        title="Lines: rule. Points: measured ± SEM", title_fontsize=7, alignment="left", loc="upper left"
    )

    claims = [
        Claim.close(
            f"The triplet rule's error is the published one ({preset})",
            rb.fit_error(rb.predict(rb.load_rule("triplet", preset), DATA, target=target)),
            published,
            rounding,
        )
        for preset, published in PUBLISHED_ERRORS.items()
    ]
    low, high = data.set_index("label").loc[["0.1Hz_dt+10", "50Hz_dt+10"]].itertuples()
    measured_rise = high.dw - low.dw
    sem = np.hypot(low.sem, high.sem)
    claims += [
        Claim.close(
            "Triplet: the rise from 0.1 to 50 Hz is the measured one", rise["Triplet", 10], measured_rise, sem
        ),
        Claim.below("Pair: the rise falls short by more than its SEM", rise["Pair", 10], measured_rise - sem),
        Claim.above("Pair: the typical miss is over two SEMs (E > 4)", errors["Pair"], 4),
    ]
    points = data.assign(source="measured", dt_ms=np.where(data["label"].str.endswith("+10"), 10, -10))
    table = pd.concat([points, *tables])[["source", "dt_ms", "frequency_hz", "dw", "sem"]]
    return Outcome(claims, figure, table, {"rules": rules, "data": DATA})


if __name__ == "__main__":
    run_as_script(__file__)
