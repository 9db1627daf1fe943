"""What a rule makes of a recording, and how much of that is more than chance."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
from brian2 import Quantity, ms, second

from reverie_brian.engine import check_seed, choose_target, require_memory
from reverie_brian.errors import InputError
from reverie_brian.io.spikes import Spikes, read_spikes
from reverie_brian.io.spikes.recording import in_order, is_doubled
from reverie_brian.rules import Rule, RuleLike, checked_number, load_rule
from reverie_brian.rules.parameters import parse_quantity
from reverie_brian.synapses.all_pairs import PairNetwork, all_pairs, require_room, timeline_of
from reverie_brian.synapses.offline import on_spikes_alone

LEVEL = 0.05  # a pair stands out if its corrected p-value is at most this
_FEWEST_SURROGATES, _MOST_SURROGATES = 19, 100_000  # with fewer, no p-value can reach the level
_BLOCK = 10  # the length of the stretches that move as one, in jitters


def replay(
    spikes: object, rule: RuleLike = "pair", *, time_unit: str | None = None, target: str | None = None
) -> pd.DataFrame:
    """Run a rule on a recording, as if each unit had a synapse onto every other.

    The weights start at the rule's `w0`, and do not act on the spikes. No pair of spikes crosses a trial:
    only the weight carries over to the next.

    Parameters
    ----------
    spikes : Spikes, path or other source
        The recording: anything that `read_spikes` takes or gives, with at least two units.
    rule : Rule, str or path
        A rule, the name of a built-in one, or a TOML file.
    time_unit : {'s', 'ms', 'us', 'min'}, optional
        The unit of times that carry none.
    target : {'numpy', 'cpp', 'cuda'}, optional
        Where the generated code runs. By default it is the quickest that works.

    Returns
    -------
    DataFrame
        The final weights, with a row for each postsynaptic unit and a column for each presynaptic one. The
        diagonal is NaN. Its `attrs` hold the `reading` of the spikes and the `target`.

    Examples
    --------
    >>> import reverie_brian as rb
    >>> weights = rb.replay({"a": [0, 100], "b": [10, 110]}, "pair", time_unit="ms", target="numpy")
    >>> print(weights.loc["b", "a"].round(3), weights.loc["a", "b"].round(3))
    0.512 0.488
    """
    rule = on_spikes_alone(load_rule(rule), "replay")
    spikes = _enough_spikes(spikes, time_unit)
    target = _target_for(target, spikes, runs=1)
    weights = all_pairs(rule, spikes, target)
    np.fill_diagonal(weights, np.nan)
    frame = pd.DataFrame(weights, pd.Index(spikes.names, name="post"), pd.Index(spikes.names, name="pre"))
    frame.attrs.update(target=target, reading=spikes.reading)
    return frame


def surrogate_test(
    spikes: object,
    rule: RuleLike = "pair",
    surrogates: int = 200,
    *,
    jitter: Quantity | str = 100 * ms,
    seed: int = 0,
    time_unit: str | None = None,
    target: str | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> pd.DataFrame:
    """Test which weights of a `replay` are more than chance, against copies whose timing is jittered.

    In each copy, or surrogate, a unit's spikes move in blocks, which keeps its bursts and its rate. For `z`
    and `p`, a rule that does not depend on the weight runs without bounds, since a bound hides how far a
    weight was driven.

    Parameters
    ----------
    spikes : Spikes, path or other source
        The recording: anything that `read_spikes` takes or gives, with at least two units.
    rule : Rule, str or path
        A rule, the name of a built-in one, or a TOML file.
    surrogates : int
        The number of copies, from 19 to 100,000. The smallest possible `p` is 1 / (surrogates + 1).
    jitter : Quantity or str
        The width of the range within which spikes move, as a time such as `100 * ms` or '100 ms'.
    seed : int
        The seed of the jitter.
    time_unit : {'s', 'ms', 'us', 'min'}, optional
        The unit of times that carry none.
    target : {'numpy', 'cpp', 'cuda'}, optional
        Where the generated code runs. By default it is the quickest that works.
    progress : callable, optional
        It is called as `progress(done, total)` after each copy.

    Returns
    -------
    DataFrame
        A row for each ordered pair of units, `pre` and `post`. `weight` is that of `replay`. `expected`,
        `low` and `high` are the copies' mean and central 95%. `z` is how far the recording lies from its
        copies, in standard deviations. `p` is the chance that any pair would lie so far if timing finer
        than the jitter did not matter, so it is already corrected for the number of pairs.

    Examples
    --------
    Unit b always fires 5 ms after unit a:

    >>> import numpy as np
    >>> import reverie_brian as rb
    >>> spikes = {"a": np.arange(12.0), "b": np.arange(12.0) + 0.005}
    >>> table = rb.surrogate_test(spikes, "pair", 19, time_unit="s", target="numpy")
    >>> print(table[["pre", "post", "weight", "p"]].round(2))
      pre post  weight     p
    0   a    b    0.59  0.05
    1   b    a    0.41  0.05
    """
    rule = on_spikes_alone(load_rule(rule), "replay")
    spikes = _enough_spikes(spikes, time_unit)
    count = checked_number(
        "surrogates", surrogates, integer=True, low=_FEWEST_SURROGATES, high=_MOST_SURROGATES
    )
    jittered = _Jitter(spikes, _in_seconds(jitter), np.random.default_rng(check_seed(seed)))
    n_units = len(spikes.names)
    target = _target_for(target, spikes, runs=2 * count)
    require_room(rule, n_units)
    require_memory(40 * count * n_units**2, f"{count:,} surrogates of {n_units:,} units")

    network = PairNetwork(rule, spikes, timeline_of(rule, spikes), range(n_units), target)
    pre, post = all_ordered_pairs(n_units)
    weights = np.empty((count + 1, len(pre)))  # the recording's come first
    unbounded = np.empty_like(weights)
    for row in range(count + 1):
        if row > 0:
            network.load(jittered.draw())
        weights[row] = network.run()[post, pre]
        unbounded[row] = network.run(bounded=False)[post, pre] if _is_clipped(rule) else weights[row]
        progress(row, count)

    names = pd.Index(spikes.names)
    low, high = np.percentile(weights[1:], [2.5, 97.5], axis=0)
    table = pd.DataFrame({"pre": names[pre], "post": names[post], "weight": weights[0]})
    z, p = _corrected_test(unbounded)
    table = table.assign(expected=weights[1:].mean(axis=0), low=low, high=high, z=z, p=p)
    table.attrs.update(target=target, reading=spikes.reading)
    return table


def all_ordered_pairs(n_units: int) -> tuple[np.ndarray, ...]:
    """The presynaptic and the postsynaptic unit of each row of a table of pairs."""
    return np.nonzero(~np.eye(n_units, dtype=bool))


class _Jitter:
    """Moves each unit's spikes in blocks, each by its own offset, which keeps the unit's bursts and its rate.

    A block's offsets come from a range that is placed at random around zero, and then held. The recording
    is thus one more draw from that range, and not its centre, which is what makes its rank a p-value.
    """

    def __init__(self, spikes: Spikes, width: float, rng: np.random.Generator) -> None:
        self._spikes = spikes
        self._width = width
        self._rng = rng
        self._trials = np.zeros(len(spikes.times), np.int8) if spikes.trials is None else spikes.trials
        stretch = np.floor(spikes.times / (_BLOCK * width))
        is_new = (np.diff(stretch, prepend=np.nan) != 0) | (np.diff(self._trials, prepend=0) != 0)
        self._blocks, different = pd.factorize(np.cumsum(is_new) * len(spikes.names) + spikes.units)
        self._places = rng.random(len(different))

    def draw(self) -> Spikes:
        offsets = (self._rng.random(len(self._places)) - self._places) * self._width
        times = self._spikes.times + offsets[self._blocks]
        order = in_order(times, self._trials)
        # Two blocks overlap at their edges, where a unit's spikes could just meet.
        order = order[~is_doubled(self._spikes.units[order], times[order], self._trials[order])]
        trials = None if self._spikes.trials is None else self._trials[order]
        return replace(self._spikes, units=self._spikes.units[order], times=times[order], trials=trials)


def _corrected_test(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first row's standard scores, and p-values from the largest score in each row (Westfall and Young).

    Every row is treated alike, so the p-values are exact whatever the values' distribution.
    """
    deviations = values - values.mean(axis=0)
    variances = deviations.var(axis=0)
    varies = variances > (1e-12 * np.abs(values).max()) ** 2  # more than by rounding
    if not varies.any():
        return np.zeros(len(variances)), np.ones(len(variances))
    # Between two nearly silent units, one chance pairing would get the highest score there is.
    scores = varies * deviations / np.sqrt(np.maximum(variances, np.median(variances[varies])))
    largest = np.sort(np.abs(scores).max(axis=1))
    reached = len(largest) - np.searchsorted(largest, np.abs(scores[0]) * (1 - 1e-9))
    return scores[0], reached / len(largest)


def _is_clipped(rule: Rule) -> bool:
    return not rule.weight_dependent and bool(np.isfinite(rule.bounds).any())


def _in_seconds(jitter: Quantity | str) -> float:
    width = parse_quantity(jitter)[0]
    is_time = isinstance(width, Quantity) and width.has_same_dimensions(second)
    if not (is_time and 1e-6 <= float(width) < np.inf):
        raise InputError(f"jitter must be a positive time, such as 100ms, but is {jitter}.")
    return float(width)


def _enough_spikes(source: object, time_unit: str | None) -> Spikes:
    spikes = read_spikes(source, time_unit)
    if len(spikes.names) < 2 or not len(spikes.times):
        raise InputError(f"A replay needs at least two units, and at least one spike. {spikes.reading}")
    return spikes


def _target_for(target: str | None, spikes: Spikes, runs: int) -> str:
    n_spikes = len(spikes.times)
    steps = runs * 3 * n_spikes
    updates = runs * 4 * n_spikes * len(spikes.names)
    return choose_target(target, steps, updates)
