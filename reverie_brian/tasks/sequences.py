"""Next-symbol prediction by the lag network, scored beside n-grams."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import chain, compress

import numpy as np
import pandas as pd

from reverie_brian.engine import check_seed
from reverie_brian.engine.simulated_model import build
from reverie_brian.errors import InputError
from reverie_brian.lags import LagNetwork
from reverie_brian.lags.model import lists_among
from reverie_brian.rules import checked_number
from reverie_brian.tasks.contexts import telling_contexts
from reverie_brian.tasks.ngrams import ngram_hits
from reverie_brian.tasks.options import Option, Options
from reverie_brian.tasks.streams import Stream, hits, in_chunks

OTHER = "(other)"
PASSES = (1.0, 0.5, 0.15)  # the error rule's lr_scale in each pass over the training sequences
_TITLES = {"error": "error rule", "stdp": "lag network"}
_NGRAM_ORDERS = range(1, 8)


def learn(net: LagNetwork, sequences: Sequence[Sequence[int]], lr_scale: float = 1.0) -> LagNetwork:
    """Present each sequence to a network once, as its own trial, with one symbol on each tick.

    Parameters
    ----------
    net : LagNetwork
        The network, which learns in place. Symbol k excites cell k.
    sequences : list of list of int
        Each sequence's symbol numbers. A negative one is a tick with no input.
    lr_scale : float
        A factor on every learning rate.

    Returns
    -------
    LagNetwork
        The same network.

    Examples
    --------
    >>> import reverie_brian as rb
    >>> from reverie_brian.tasks import learn, one_hot
    >>> net = learn(rb.LagNetwork(3, target="numpy"), [[0, 2, 1]] * 5)
    >>> net.predict(one_hot([0, 2], 3)).argmax(axis=1)
    array([2, 1])
    """
    for inputs, starts in Stream.of(sequences).chunks(net.n_cells):
        net.run(inputs, starts=starts, lr_scale=lr_scale)
    return net


def last_symbol_accuracy(
    net: LagNetwork, sequences: Sequence[Sequence[int]], among: int | None = None
) -> float:
    """How often a network predicts a sequence's last symbol from those before it.

    Parameters
    ----------
    net : LagNetwork
        The network, which is not changed.
    sequences : list of list of int
        Each sequence's symbol numbers.
    among : int, optional
        Choose the answer among only so many of the first cells. By default it may be any cell.

    Returns
    -------
    float
        The mean score from 0 to 1, with ties as in `hits`.

    Examples
    --------
    Three lags can bridge a distance of three ticks, and two cannot.

    >>> import reverie_brian as rb
    >>> from reverie_brian.tasks import last_symbol_accuracy, learn, symbol_tasks
    >>> task = symbol_tasks.delayed_cue(distance=3)
    >>> for n_lags in (3, 2):
    ...     net = rb.LagNetwork(task.n_symbols, n_lags, target="numpy")
    ...     print(last_symbol_accuracy(learn(net, task.trials), task.trials, among=task.n_answers))
    1.0
    0.25
    """
    stream = Stream.of(sequences)
    is_last = np.roll(stream.starts, -1)
    return float(network_hits(net, stream, among)[is_last].mean())


def network_hits(net: LagNetwork, stream: Stream, among: int | None = None) -> np.ndarray:
    """For each tick, how well the ticks before it predict it."""
    next_symbols = iter(in_chunks(np.roll(stream.symbols, -1), net.n_cells))

    def score(predictions: np.ndarray) -> np.ndarray:
        return hits(predictions[:, :among], next(next_symbols))

    scores = net.reduce_predictions(stream.chunks(net.n_cells), score)
    return np.roll(np.concatenate(scores), 1)  # each score moves to the tick that was predicted


@dataclass(frozen=True)
class SequenceResult:
    """What `learn_sequences` returns.

    Attributes
    ----------
    scores : DataFrame
        A row for each `model`, the networks first, with its `accuracy` and its number of `predictions`.
    symbols : list
        The symbol of each cell. A cell that the rarer symbols share is called `"(other)"`.
    networks : dict of LagNetwork
        The trained networks by their learning rule, `"error"` or `"stdp"`.
    """

    scores: pd.DataFrame
    symbols: list[Hashable]
    networks: dict[str, LagNetwork]

    @property
    def net(self) -> LagNetwork:
        """The network of the first row of `scores`."""
        return next(iter(self.networks.values()))


def learn_sequences(
    sequences: Sequence[Sequence[Hashable]],
    *,
    test_fraction: float = 0.2,
    max_symbols: int = 1000,
    seed: int = 0,
    target: str | None = None,
    **parameters: Option,
) -> SequenceResult:
    """Learn some of the sequences, and score the next-symbol predictions on the rest, beside n-grams.

    The error rule and the STDP rule each get a network, unless `learning_rule` names one. By default the
    error rule's has six lags, and coincidence cells for the runs of symbols that tell most about the next.

    Parameters
    ----------
    sequences : list of sequences
        Each is a list of symbols, such as words or numbers, or a string of characters.
    test_fraction : float
        The fraction of the sequences to hold out. With fewer than five, it is the end of each.
    max_symbols : int
        So many of the commonest training symbols have a cell each. The others share one, and count as misses.
    seed : int
        It fixes which sequences are held out, and any random coincidence cells.
    target : {"numpy", "cpp", "cuda"}, optional
        Where to run the networks. By default that is `"cpp"` if there is a compiler.
    **parameters
        Any other argument of `LagNetwork` but `n_cells`. `connection_decay` is 0 unless it is given.

    Returns
    -------
    SequenceResult
        It has each model's accuracy in `scores`, each cell's symbol in `symbols`, the trained `networks` by
        their rules, and the first of them as `net`.

    Examples
    --------
    Only the symbol before the x tells what follows it, so a 2-gram must guess.

    >>> import reverie_brian as rb
    >>> result = rb.learn_sequences(["axb", "cxd"] * 10, stdp_lags=2, target="numpy")
    >>> result.scores.head(5)
                    model  accuracy  predictions
    0   error rule, K = 2     1.000            8
    1  lag network, K = 2     1.000            8
    2              1-gram     0.500            8
    3              2-gram     0.625            8
    4              3-gram     1.000            8
    """
    if "n_cells" in parameters:
        raise InputError("n_cells follows from the symbols. Set max_symbols instead.")
    max_symbols = checked_number("max_symbols", max_symbols, integer=True, low=2)
    filled = [sequence for sequence in sequences if len(sequence)]
    train_symbols, test_symbols = _split(filled, test_fraction, check_seed(seed))
    names = [name for name, _ in Counter(chain.from_iterable(train_symbols)).most_common(max_symbols)]
    train = _numbered(train_symbols, names)
    test = _numbered(test_symbols, names)
    train_stream = Stream.of(train)
    test_stream = Stream.of(test)
    if train_stream.starts.all() or test_stream.starts.all():
        raise InputError(
            "There is too little to learn from and to test on. Each line is one sequence of symbols."
        )
    n_cells = int(max(len(names), 1 + train_stream.symbols.max(), 1 + test_stream.symbols.max()))
    options: Options = {
        "n_cells": n_cells,
        "target": target,
        "seed": seed,
        "connection_decay": 0,
        **parameters,
    }

    networks: dict[str, LagNetwork] = {}
    hits_by_model: dict[str, np.ndarray] = {}
    rules = [str(parameters["learning_rule"])] if "learning_rule" in parameters else list(_TITLES)
    for rule in rules:
        options["learning_rule"] = rule
        if rule == "error":
            net = _learn_from_errors(train, n_cells, options)
        else:
            net = learn(build(LagNetwork, options), train)
        networks[net.learning_rule] = net
        title = f"{_TITLES[net.learning_rule]}, K = {net.stdp_lags}"
        hits_by_model[title] = network_hits(net, test_stream, len(names))

    # A network can tell that a sequence has only just begun, so the n-grams get a symbol that says so.
    marked_train = _with_start_symbol(train, n_cells)
    marked_test = _with_start_symbol(test, n_cells)
    matching_orders = [net.stdp_lags + 1 for net in networks.values()]
    for order in sorted({*_NGRAM_ORDERS, *matching_orders}):
        marked_hits = ngram_hits(marked_train, marked_test, order, len(names))
        hits_by_model[f"{order}-gram"] = marked_hits[~marked_test.starts]

    is_scored = ~test_stream.starts
    rows = [(model, own[is_scored].mean(), is_scored.sum()) for model, own in hits_by_model.items()]
    scores = pd.DataFrame(rows, columns=["model", "accuracy", "predictions"])
    symbols = [*names, OTHER] if n_cells > len(names) else names
    return SequenceResult(scores, symbols, networks)


def _numbered(sequences: list[Sequence[Hashable]], names: list[Hashable]) -> list[list[int]]:
    """Each symbol as its place among the names. All other symbols get the number after those."""
    numbers = {name: number for number, name in enumerate(names)}
    return [[numbers.get(symbol, len(names)) for symbol in sequence] for sequence in sequences]


def _with_start_symbol(sequences: list[list[int]], symbol: int) -> Stream:
    return Stream.of([[symbol, *sequence] for sequence in sequences if sequence])


def _learn_from_errors(train: list[list[int]], n_cells: int, options: Options) -> LagNetwork:
    """By default with six lags, and coincidence cells for the contexts that tell most."""
    lengths = [len(values) for values in lists_among(options).values()]
    options = {"stdp_lags": max(lengths, default=6), "error_rate": 0.02, "binding_rate": 0.2, **options}
    if "coincidences" not in options and "coincidence_cells" not in options:
        stream = Stream.of(train)
        n_lags = checked_number("stdp_lags", options["stdp_lags"], integer=True, low=1, high=64)
        options["coincidences"] = telling_contexts(stream.symbols, stream.starts, n_cells, n_lags)
    net = build(LagNetwork, options)
    for lr_scale in PASSES:
        learn(net, train, lr_scale)
    return net


def _split(
    sequences: list[Sequence[Hashable]], test_fraction: float, seed: int
) -> tuple[list[Sequence[Hashable]], list[Sequence[Hashable]]]:
    """Hold out whole sequences at random or, if there are fewer than five, the end of each."""
    if not 0 < test_fraction < 1:
        raise InputError(f"test_fraction must lie between 0 and 1, but is {test_fraction}.")
    if len(sequences) < 5:
        cuts = [(sequence, round(len(sequence) * (1 - test_fraction))) for sequence in sequences]
        return [sequence[:cut] for sequence, cut in cuts], [sequence[cut:] for sequence, cut in cuts]
    n_held = max(1, round(len(sequences) * test_fraction))
    is_held = np.random.default_rng(seed).permutation(len(sequences)) < n_held
    return list(compress(sequences, ~is_held)), list(compress(sequences, is_held))
