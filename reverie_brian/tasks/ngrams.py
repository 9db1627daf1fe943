"""The n-gram baseline for next-symbol prediction."""

import numpy as np
import pandas as pd

from reverie_brian.reservoir.boundaries import places_in_sequences
from reverie_brian.tasks.streams import Stream


def ngram_hits(train: Stream, test: Stream, order: int, among: int | None = None) -> np.ndarray:
    """Score an n-gram, which predicts the commonest follower of the longest context that it has seen.

    A context does not reach back past the start of its sequence.

    Parameters
    ----------
    train : Stream
        The sequences to count.
    test : Stream
        The sequences to predict.
    order : int
        The n of the n-gram. A context has at most `order` − 1 symbols.
    among : int, optional
        Predict only the symbols below this number. By default any may be predicted.

    Returns
    -------
    ndarray
        For each tick of `test`, the score of its prediction, as in `hits`.

    Examples
    --------
    A sequence's first symbol has no context, so here it is a guess among three.

    >>> from reverie_brian.tasks import Stream, ngram_hits
    >>> ngram_hits(Stream.of([[0, 1, 2]]), Stream.of([[0, 1, 0]]), order=2).round(2)
    array([0.33, 1.  , 0.  ])
    """
    symbols = np.concatenate([train.symbols, test.symbols])
    places = places_in_sequences(np.concatenate([train.starts, test.starts]))
    n_train = len(train.symbols)
    base = int(symbols.max()) + 2  # the symbols from −1 up, each plus 1, are the digits of a context's code
    is_countable = (np.arange(len(symbols)) < n_train) & (symbols >= 0) & (symbols < (among or base))
    contexts = np.zeros(len(symbols), np.int64)  # each tick's context, by number
    scores = np.zeros(len(test.symbols))
    for length in range(order):  # a longer context that has been seen overwrites a shorter one's score
        if length > 0:
            contexts, _ = pd.factorize(contexts * base + np.roll(symbols, length) + 1)
        pairs, _ = pd.factorize(contexts * base + symbols + 1)  # each tick's context and symbol, by number
        has_context = places >= length
        tick_scores, is_seen = _scores_by_counts(contexts, pairs, is_countable & has_context)
        is_scored = (is_seen & has_context)[n_train:]
        scores[is_scored] = tick_scores[n_train:][is_scored]
    return scores


def _scores_by_counts(
    contexts: np.ndarray, pairs: np.ndarray, is_counted: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each tick, the score of its context's commonest followers, and whether that context was counted."""
    counts = np.bincount(pairs[is_counted], minlength=pairs.max() + 1)
    context_of_pair = np.zeros(len(counts), np.int64)
    context_of_pair[pairs] = contexts
    highest_count = np.zeros(contexts.max() + 1, np.int64)  # for each context
    np.maximum.at(highest_count, context_of_pair, counts)
    is_commonest = (counts == highest_count[context_of_pair]) & (counts > 0)
    n_tied = np.bincount(context_of_pair, is_commonest)[context_of_pair]
    pair_scores = is_commonest / np.maximum(n_tied, 1)
    return pair_scores[pairs], highest_count[contexts] > 0
