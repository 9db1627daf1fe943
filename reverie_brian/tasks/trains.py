"""Random spike trains, off any grid."""

import numpy as np
from brian2 import Quantity, second


def poisson_pairs(
    pre_rate: Quantity, post_rate: Quantity, duration: Quantity, count: int, rng: np.random.Generator
) -> list[tuple[Quantity, Quantity]]:
    """Draw pairs of independent Poisson spike trains, as `final_weights` takes them.

    Parameters
    ----------
    pre_rate, post_rate : Quantity
        The presynaptic and the postsynaptic rate, such as `10 * Hz`.
    duration : Quantity
        How long each train lasts, such as `5 * second`.
    count : int
        The number of pairs.
    rng : numpy.random.Generator
        The source of the random numbers.

    Returns
    -------
    list of (Quantity, Quantity)
        Each pair's presynaptic and postsynaptic spike times, in rising order.

    Examples
    --------
    >>> import numpy as np
    >>> from brian2 import Hz, second
    >>> from reverie_brian.tasks import poisson_pairs
    >>> pairs = poisson_pairs(10 * Hz, 20 * Hz, 1000 * second, count=2, rng=np.random.default_rng(0))
    >>> [(round(len(pre) / 1000), round(len(post) / 1000)) for pre, post in pairs]
    [(10, 20), (10, 20)]
    """

    def train(rate: Quantity) -> Quantity:
        n_spikes = rng.poisson(float(rate * duration))
        times = rng.uniform(0, float(duration), n_spikes)
        # On a grid of 10 ns, two spikes of one neuron cannot fall within the width of a tie.
        return np.unique(times.round(8)) * second

    return [(train(pre_rate), train(post_rate)) for _ in range(count)]
