"""A reflex signal makes the Fast lobe learn five times as fast, and leaves the other lobes alone.

An ensemble is four reservoirs, called lobes, that differ in their membrane time constants. Its reflex signal
is an extra input, which speeds up the fastest lobe's learning whenever its size is over 0.1. Two equal
ensembles get the same input and noise. One also gets a reflex signal, which is over that threshold for the
middle third of the run. The readouts start positive and stay far below their bound, so only the learning rate
differs.
"""

import numpy as np
import pandas as pd

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.report import BLUE, COLOURS, Claim, Outcome, panels

START = 0.01  # every readout weight


def run(target: str, seed: int, *, n: int = 200, third: int = 300, chunk: int = 10) -> Outcome:
    """The run lasts three times `third` ticks, and the weights are read after every `chunk`."""
    # Just under the threshold of 0.1, then over it with the opposite sign, then silent.
    signal = np.repeat([0.09, -0.5, 0], third)
    courses = {}
    for name, reflex_signal in (("plain", np.zeros_like(signal)), ("gated", signal)):
        ensemble = rb.Ensemble(
            n,
            n_in=1,
            connection_probability=0.1,
            input_bias=1.2,
            w_out=np.full((1, n), START),
            seed=seed,
            target=target,
        )
        means = [[START] * len(ensemble.lobes)]
        for part in reflex_signal.reshape(-1, chunk):
            ensemble.run(np.zeros(chunk), reflex_signal=part)
            means.append([lobe.w_out.mean() for lobe in ensemble.lobes.values()])
        courses[name] = pd.DataFrame(means, chunk * np.arange(len(means)), list(ensemble.lobes))

    def gain_in_each_third(course: pd.DataFrame) -> pd.DataFrame:
        return course.iloc[:: third // chunk].diff().iloc[1:]

    ratios = gain_in_each_third(courses["gated"]) / gain_in_each_third(courses["plain"])
    claims = [
        Claim.close(
            "With the signal, the Fast lobe learns five times as much", ratios["Fast"].iloc[1], 5, 1e-9
        ),
        Claim.close(
            "Below the threshold, and afterwards, it learns as usual", ratios["Fast"].iloc[[0, 2]], 1, 1e-9
        ),
        Claim.close("The other lobes are unaffected", ratios.drop(columns="Fast"), 1, 1e-9),
    ]

    figure, (ax,) = panels(1)
    ax.axvspan(third, 2 * third, color="0.92", label="|reflex_signal| > 0.1")
    for lobe, colour in zip(ensemble.lobes, COLOURS, strict=False):
        ax.plot(courses["gated"][lobe], color=colour, label=lobe)
    ax.plot(courses["plain"]["Fast"], color=BLUE, linestyle="--", label="Fast, with no signal")
    ax.set(xlabel="Time (ms)", ylabel="Mean readout weight")
    ax.legend(loc="upper left")
    return Outcome(
        claims,
        figure,
        pd.concat(courses, names=["ensemble", "tick"]).reset_index(),
        ensemble.lobes["Fast"].parameters,
    )


if __name__ == "__main__":
    run_as_script(__file__)
