"""Which runs of recent symbols deserve a coincidence cell."""

import numpy as np
import pandas as pd

from reverie_brian.reservoir.boundaries import places_in_sequences

_MOST_CELLS = 8000
_MOST_SYNAPSES = 2_000_000
_LONGEST = 6  # symbols in a context


def telling_contexts(symbols: np.ndarray, starts: np.ndarray, n_cells: int, n_lags: int) -> np.ndarray:
    """As (contexts, inputs, 2), where an input is a symbol and its lag.

    A context is the last two or more symbols. It is worth as many guesses as it would put right in these
    sequences, against the context that is one symbol shorter. One with fewer inputs than the others repeats
    its last, which changes nothing while an input is 0 or 1.
    """
    longest = min(n_lags, _LONGEST)
    n_inputs = max(longest, 2)
    places = places_in_sequences(starts)
    found = [np.zeros((0, n_inputs, 2), np.int64)]
    worths = [np.zeros(0)]
    # These three hold the ticks that have a context of the current length, its number, and its guess's score.
    ticks = np.arange(len(symbols))
    contexts = np.zeros(len(symbols), np.int64)
    is_right = np.zeros(len(symbols), bool)
    for length in range(1, longest + 1):
        kept = places[ticks] >= length
        ticks = ticks[kept]
        was_right = is_right[kept]
        contexts, _ = pd.factorize(contexts[kept] * n_cells + symbols[ticks - length])
        is_right = _commonest_followers(contexts, symbols[ticks], n_cells)[contexts] == symbols[ticks]
        if length > 1:
            lags = np.minimum(np.arange(1, n_inputs + 1), length)
            _, first_uses = np.unique(contexts, return_index=True)
            cells = symbols[ticks[first_uses, None] - lags]
            found.append(np.stack([cells, np.broadcast_to(lags, cells.shape)], axis=2))
            worths.append(np.bincount(contexts, is_right) - np.bincount(contexts, was_right))
    worth = np.concatenate(worths)
    room = min(_MOST_CELLS, _MOST_SYNAPSES // n_cells)
    best = np.argsort(-worth, kind="stable")[:room]
    return np.vstack(found)[best[worth[best] > 0]]


def _commonest_followers(contexts: np.ndarray, followers: np.ndarray, n_cells: int) -> np.ndarray:
    """For each context, in the order of their numbers."""
    pairs, counts = np.unique(contexts * n_cells + followers, return_counts=True)
    commonest_first = pairs[np.argsort(-counts, kind="stable")]
    pair_contexts, pair_followers = np.divmod(commonest_first, n_cells)
    _, first_of_each = np.unique(pair_contexts, return_index=True)
    return np.asarray(pair_followers[first_of_each])
