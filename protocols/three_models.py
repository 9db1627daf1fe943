"""Pair STDP, the lag network and the reservoir on the same sequences, beside n-grams.

Each trial is a short sequence of symbols that ends in an answer. The answer follows its cue at once (first
order), or four symbols later among random ones (long range), or is the XOR of two earlier symbols
(conjunctive). The baselines are n-grams, which count what followed the last n − 1 symbols.

For pair STDP each symbol is a spike of its own cell every 10 ms, and the prediction is the weights times the
traces. The lag network has four lags, and runs with and without binding, which adds cells that detect two
symbols together. The reservoir's readout is fitted to the answers by ridge regression. It sees the traces of
each third of a trial, so it needs no recurrence here.
"""

import numpy as np
import pandas as pd
from brian2 import ms

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.report import BLUE, GREY, Claim, Outcome, panels
from reverie_brian.tasks import Stream, hits, last_symbol_accuracy, learn, ngram_hits, one_hot, symbol_tasks

INTERVAL = 10  # ms between two symbols, for pair STDP


def trials(task: str, count: int, rng: np.random.Generator) -> tuple[np.ndarray, int]:
    """Rows of symbols that end in the answer, and the number of answers."""
    if task == "Conjunctive":
        return np.array(symbol_tasks.delayed_xor().trials)[rng.permutation(count) % 4], 2
    cues = rng.permutation(count) % 4
    if task == "First order":
        return np.column_stack([cues + 4, cues]), 4
    # The distractors are drawn from the cues themselves, so only the position tells which one counts.
    return np.column_stack([cues + 4, rng.integers(4, 8, (count, 3)), cues]), 4


def pair_stdp(seen: np.ndarray, unseen: np.ndarray, pause: float, target: str) -> np.ndarray:
    """Learn from the trials that are seen, and give each cell's input at the end of each unseen one."""
    rule = rb.load_rule("pair", w_min=-np.inf, w_max=np.inf)
    times = INTERVAL * (np.arange(seen.shape[1]) + pause * np.arange(len(seen))[:, None])
    cells = range(seen.max() + 1)
    spikes = {cell: times[seen == cell] * ms for cell in cells}
    weights = rb.replay(spikes, rule, target=target).fillna(0).to_numpy()
    ages = INTERVAL * np.arange(unseen.shape[1] - 1, 0, -1)  # of the symbols before the answer
    traces = np.exp(-ages * ms / rule.tau_plus) @ one_hot(unseen[:, :-1], len(cells))
    return np.asarray(traces @ weights.T)


def accuracies(
    seen: np.ndarray, unseen: np.ndarray, n_answers: int, pause: float, target: str, seed: int
) -> dict[str, float]:
    """How often each model gives the answer of an unseen trial."""
    n = seen.max() + 1
    answers = unseen[:, -1]
    found = {"Pair STDP": hits(pair_stdp(seen, unseen, pause, target)[:, :n_answers], answers).mean()}
    for name, cells in (("Lag network", 0), ("Lags with binding", np.inf)):
        net = rb.LagNetwork(n, 4, coincidence_cells=cells, connection_decay=0, target=target)
        found[name] = last_symbol_accuracy(learn(net, seen.tolist()), unseen.tolist(), n_answers)
    for name, probability in (("Reservoir", 0.05), ("Reservoir, no recurrence", 0)):
        reservoir = rb.Reservoir(
            400, preset="classify", n_in=n, connection_probability=probability, seed=seed, target=target
        )
        reservoir.fit(one_hot(seen[:, :-1], n), seen[:, -1])
        found[name] = np.mean(reservoir.predict(one_hot(unseen[:, :-1], n)) == answers)
    learned, tested = Stream.of(seen.tolist()), Stream.of(unseen.tolist())
    is_answer = np.roll(tested.starts, -1)  # each comes just before the next trial's start
    for order in (2, 5):
        found[f"{order}-gram"] = ngram_hits(learned, tested, order, n_answers)[is_answer].mean()
    return found


def run(target: str, seed: int, *, train: int = 600, test: int = 300, pause: float = 30.0) -> Outcome:
    """`train` and `test` count trials. For pair STDP, one starts every `pause` symbols."""
    rng = np.random.default_rng(seed)
    rows = []
    chance = {}
    for task in ("First order", "Long range", "Conjunctive"):
        seen, n_answers = trials(task, train, rng)
        unseen, _ = trials(task, test, rng)
        chance[task] = 1 / n_answers
        found = accuracies(seen, unseen, n_answers, pause, target, seed)
        rows += [(task, model, accuracy) for model, accuracy in found.items()]
    table = pd.DataFrame(rows, columns=["task", "model", "accuracy"])
    score = table.set_index(["task", "model"])["accuracy"]
    far, xor = score["Long range"], score["Conjunctive"]
    claims = [
        Claim.above("Every model learns first-order transitions", score["First order"], 0.95),
        Claim.above("The lag network finds the cue four symbols back", far["Lag network"], 0.95),
        Claim.below("Pair STDP, with one matrix for all lags, mostly misses it", far["Pair STDP"], 0.5),
        Claim.below(
            "Neither solves XOR: no linear rule can pass 3 in 4",
            xor[["Pair STDP", "Lag network"]],
            0.75 + 1e-9,
        ),
        Claim.above("Binding and the reservoir both solve it", xor[["Lags with binding", "Reservoir"]], 0.95),
    ]

    figure, axes = panels(3, height=2.1, sharex=True, sharey=True)
    for ax, (task, shown) in zip(axes, table.groupby("task", sort=False), strict=True):
        colours = [GREY if "gram" in model else BLUE for model in shown["model"]]
        bars = ax.barh(shown["model"], shown["accuracy"], color=colours)
        ax.bar_label(bars, fmt="%.2f", fontsize=6, padding=2)
        ax.axvline(chance[str(task)], color="black", linestyle="--", linewidth=0.8)
        ax.set(title=task, xlim=(0, 1.2), xticks=[0, 0.5, 1])
    axes[0].invert_yaxis()
    axes[1].set(xlabel="Accuracy (dashed: chance)")
    return Outcome(claims, figure, table, {"train": train, "test": test})


if __name__ == "__main__":
    run_as_script(__file__)
