"""No one rule explains every experiment: a table of which explain which, on held-out protocols.

Every built-in rule is fitted to every built-in data set, in each of its forms, such as its ways of pairing
spikes. The form that ranks highest is then tested on data that it has not seen: it is refitted with each
stimulation protocol left out in turn, or each train of pulses. A cell shows how much of the error on what was
left out the rule removes, compared with predicting no change. The two Sjöström frequency sets hold the same
measurements. Each fit searches from at most 256 starting points, which cuts only the calcium rule's search
short.
"""

import pandas as pd

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.report import Claim, Outcome, panels, plot_leaderboard

SLOW = True
CLAIMED_RULES = ["pair", "triplet", "voltage", "short_term"]


def claims_on(data: str, explained: pd.Series) -> list[Claim]:
    match data:
        case "sjostrom2001_frequency_bursts":
            both = explained[["triplet", "voltage"]]
            return [
                Claim.above("The triplet and voltage rules explain most of the frequency data", both, 0.5),
                Claim.below("The pair rule does not", explained["pair"], 0.5),
            ]
        case "wang2005_hippocampal":
            text = "The triplet rule beats the pair rule on triplets"
            return [Claim.above(text, explained["triplet"], explained["pair"])]
        case "ngezahayo2000_clamp":
            return [
                Claim.above("The voltage rule explains most of the clamp data", explained["voltage"], 0.5)
            ]
        case "chamberland2018_short_term":
            return [
                Claim.above("Short-term dynamics explain most of the trains", explained["short_term"], 0.5)
            ]
    return []


def run(target: str, seed: int, *, most_starts: int = 256, rules: str = "", data: str = "") -> Outcome:
    """`rules` and `data` list names, with commas between them. An empty list takes all that are built in."""
    rule_names = rules.replace(",", " ").split()
    data_names = data.replace(",", " ").split() or rb.built_in_data()
    missing = [name for name in CLAIMED_RULES if name not in rule_names]
    if rule_names and missing:
        raise rb.InputError(f"The leaderboard's claims also need {', '.join(missing)}.")
    comparisons = (
        rb.compare(rule_names, name, bootstrap=0, most_starts=most_starts, seed=seed, target=target)
        for name in data_names
    )
    table = pd.concat(map(rb.leaderboard, comparisons), ignore_index=True)
    explained = table.pivot(index="data", columns="rule", values="explained")
    wins = explained[explained.max(axis=1) > 0].idxmax(axis=1).value_counts()
    claims = [claim for name in table["data"].unique() for claim in claims_on(name, explained.loc[name])]
    claims.append(
        Claim.below("No rule is the best on even half of the data sets", wins.max(), len(explained) / 2)
    )
    figure, (ax,) = panels(1, height=4.6)
    figure.set_figwidth(7.2)
    plot_leaderboard(ax, table)
    return Outcome(claims, figure, table, {"most_starts": most_starts})


if __name__ == "__main__":
    run_as_script(__file__)
