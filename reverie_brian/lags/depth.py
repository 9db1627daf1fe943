"""Adaptive depth: let K follow the lags that carry information."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from reverie_brian.errors import InputError
from reverie_brian.io.arrays import checked_array
from reverie_brian.lags.model import lists_among
from reverie_brian.lags.network import LagNetwork
from reverie_brian.rules import checked_number

_PARTS = 16  # a block is cut into so many parts, whose weight changes are the samples of a t test
_FALSE_ALARMS = 0.001  # the chance that a block of noise seems to have an informative lag


def adapt_depth(
    net: LagNetwork, inputs: ArrayLike, *, max_lags: int = 16, block: int = 2000
) -> tuple[LagNetwork, pd.DataFrame]:
    """Learn the inputs, and return a network whose K is the deepest lag that carries information.

    Each block runs with some lags on trial beyond those kept: 1, then 2, 4 and so on up to `max_lags`,
    and then 1 again. A lag is informative if one of its weights moves consistently in one direction.

    Parameters
    ----------
    net : LagNetwork
        The network to start from, which is not changed. It must have `learning_rule="stdp"`, and one
        learning rate and one decay for all its lags.
    inputs : array_like
        The input to each cell on each tick, as (ticks, n_cells). It must hold at least one block.
    max_lags : int
        The deepest lag to try, from 1 to 64 ticks.
    block : int
        The ticks between two decisions, at least 16 × `max_lags`. Any ticks that are left over are shared
        among the blocks.

    Returns
    -------
    net : LagNetwork
        A new network that has learned the inputs, with the depth that the last block kept.
    course : DataFrame
        A row for each block, with its last `tick`, the depth `tried` and the depth `kept`.

    Examples
    --------
    Three cells echo three others two ticks later.

    >>> import numpy as np
    >>> import reverie_brian as rb
    >>> cues = np.eye(3)[np.random.default_rng(0).integers(3, size=1000)]
    >>> inputs = np.hstack([cues, np.roll(cues, 2, axis=0)])
    >>> net = rb.LagNetwork(6, stdp_lags=1, target="numpy")
    >>> adapted, course = rb.adapt_depth(net, inputs, max_lags=4, block=500)
    >>> course
       tick  tried  kept
    0   500      2     2
    1  1000      4     2
    """
    inputs = checked_array("The input", inputs, ("ticks", net.n_cells))
    max_lags = checked_number("max_lags", max_lags, integer=True, low=1, high=64)
    block = checked_number("block", block, integer=True, low=_PARTS * max_lags)
    if len(inputs) < block:
        raise InputError(f"adapt_depth needs at least one block of {block:,} ticks, but has {len(inputs):,}.")
    if lists_among(net.parameters):
        raise InputError(
            "adapt_depth needs one learning rate and one decay for all lags, since K will change."
        )
    if net.learning_rule != "stdp":
        raise InputError(
            "adapt_depth reads the antisymmetric weights of the STDP rule, learning_rule='stdp'."
        )
    kept = net.stdp_lags
    on_trial = 1
    tick = 0
    rows = []
    for stretch in np.array_split(inputs, len(inputs) // block):
        tried = min(kept + on_trial, max_lags)
        net = net.replace(stdp_lags=tried)
        informative_lags = 1 + np.flatnonzero(_informative(net, stretch))
        kept = int(informative_lags.max(initial=1))
        on_trial = 1 if tried == max_lags else 2 * on_trial
        tick += len(stretch)
        rows.append((tick, tried, kept))
    return net.replace(stdp_lags=kept), pd.DataFrame(rows, columns=["tick", "tried", "kept"])


def _informative(net: LagNetwork, inputs: np.ndarray) -> np.ndarray:
    """Learn the inputs, and say for each lag whether any weight moved further than chance allows."""
    from scipy.special import stdtrit  # slow to import

    before = _antisymmetric_weights(net)
    total = np.zeros_like(before)
    squares = np.zeros_like(before)
    for part in np.array_split(inputs, _PARTS):
        net.run(part)
        after = _antisymmetric_weights(net)
        change = after - before * (1 - np.asarray(net.connection_decay)) ** len(part)
        total += change
        squares += change**2
        before = after
    mean = total / _PARTS
    standard_error = np.sqrt(np.maximum(squares / _PARTS - mean**2, 0) / (_PARTS - 1))
    # The test is two-sided, and the weights share the chance of a false alarm.
    critical_t = -stdtrit(_PARTS - 1, _FALSE_ALARMS / (2 * max(mean.size, 1)))
    rounding = 1e-9 * np.abs(before).max(initial=0)
    return np.asarray(np.any(np.abs(mean) > critical_t * standard_error + rounding, axis=1))


def _antisymmetric_weights(net: LagNetwork) -> np.ndarray:
    """W − Wᵀ as (lags, pairs of cells), which leaves the Hebbian term out."""
    matrices = net.lag_connections
    rows, columns = np.triu_indices(net.n_cells, 1)
    above = matrices[:, rows, columns]
    below = matrices[:, columns, rows]
    return above - below
