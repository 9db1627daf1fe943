"""Random spike trains, off any grid."""

from typing import Any

import numpy as np
from brian2 import Quantity, second


def poisson_pairs(
    pre_rate: Quantity, post_rate: Quantity, duration: Quantity, count: int, rng: np.random.Generator
) -> list[Any]:
    """So many pairs of independent Poisson trains, as `final_weights` takes them."""

    def train(rate: Quantity) -> Quantity:
        # On a grid of 10 ns, two spikes of one neuron cannot fall within the width of a tie.
        return (
            np.unique(rng.uniform(0, float(duration), rng.poisson(float(rate * duration))).round(8)) * second
        )

    return [(train(pre_rate), train(post_rate)) for _ in range(count)]
