"""Post-pre-post potentiates and pre-post-pre does not, which only the triplet rule tells apart.

A triplet is three spikes, from the presynaptic and postsynaptic side in turn. The two triplets hold the same
two pairs, so a rule that sums over pairs must treat them alike. Pairs, triplets and quadruplets are set
against the measurements of Wang, Gerkin, Nauen and Bi 2005. The triplet rule has the parameters of Pfister
and Gerstner 2006, and the pair rule the amplitudes that fit best. The error E is the mean square of a rule's
misses, each in units of its measurement's standard error (SEM).
"""

import numpy as np

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.report import Claim, Outcome, panels, plot_predictions

DATA = "wang2005_hippocampal"
PUBLISHED_ERRORS = {"hippocampal_all_full": 2.9, "hippocampal_nearest_full": 2.9}
MIRRORED = ["post-pre-post_-5_+5", "pre-post-pre_+5_-5"]
# These turn the data's labels, such as "pre-post-pre_+5_-5", into "pre-post-pre +5, −5".
READABLE_LABELS = {"pair_dt": "Δt = ", "quadruplet_T": "T = ", r"(?<=\d)_": ", ", "_": " ", r"-(?=\d)": "−"}


def run(target: str, seed: int, *, rounding: float = 0.3) -> Outcome:
    """`rounding` is how far E moves when the table's means and SEMs move within their last digit."""
    rules = {
        "pair": rb.fit("pair", DATA, bootstrap=0, seed=seed, target=target).rule,
        **{preset: rb.load_rule("triplet", preset) for preset in PUBLISHED_ERRORS},
    }
    predictions = {name: rb.predict(rule, DATA, target=target) for name, rule in rules.items()}
    errors = {name: rb.fit_error(prediction) for name, prediction in predictions.items()}
    table = rb.load_data(DATA).table[["label", "dw", "sem"]]
    table = table.assign(
        pair=predictions["pair"]["model"], triplet=predictions["hippocampal_all_full"]["model"]
    )

    mirrored = table.set_index("label").loc[MIRRORED]
    gap = mirrored.iloc[0] - mirrored.iloc[1]
    sem = np.hypot(*mirrored["sem"])
    claims = [
        *(
            Claim.close(
                f"The triplet rule's error is the published one ({preset})", errors[preset], error, rounding
            )
            for preset, error in PUBLISHED_ERRORS.items()
        ),
        Claim.close("Pair: the two ±5 ms triplets give the same change", gap["pair"], 0, 1e-9),
        Claim.close("Triplet: they differ by the measured amount", gap["triplet"], gap["dw"], sem),
        Claim.above("Pair: the typical miss is over two SEMs (E > 4)", errors["pair"], 4),
    ]

    figure, axes = panels(3, height=2.9, sharey=True, width_ratios=[2.4, 8, 3.2])
    kinds = {"Pairs": "pair", "Triplets": "p[a-z]+-", "Quadruplets": "quadruplet"}
    for ax, (title, prefix) in zip(axes, kinds.items(), strict=True):
        rows = table[table["label"].str.match(prefix)]
        labels = rows["label"].replace(READABLE_LABELS, regex=True)
        models = {
            f"Pair rule, E = {errors['pair']:.1f}": rows["pair"],
            f"Triplet rule, E = {errors['hippocampal_all_full']:.1f}": rows["triplet"],
        }
        plot_predictions(ax, rows.assign(label=labels), models).set(title=title, xlim=(-0.5, len(rows) - 0.5))
        ax.label_outer()
        if legend := ax.get_legend():
            legend.set(visible=title == "Triplets", loc="upper left")
    axes[1].set(xlabel="Protocol (intervals in ms)", ylim=(-0.25, 0.48))
    return Outcome(claims, figure, table, {"rules": rules, "data": DATA})


if __name__ == "__main__":
    run_as_script(__file__)
