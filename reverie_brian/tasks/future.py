"""Forecasts past the end of a series, with intervals from the errors on its held-out part."""

import numpy as np
import pandas as pd

from reverie_brian.errors import InputError
from reverie_brian.reservoir import Reservoir

FEWEST_ERRORS = 40  # with fewer, not one would lie outside a 95% interval on either side
MOST_AHEAD = 1000


def check_room(frames: int, split: int, ahead: int, washout: int) -> None:
    if frames - split - ahead < FEWEST_ERRORS or split - ahead < 2 * washout:
        raise InputError(
            f"Intervals {ahead} frames ahead need {ahead + FEWEST_ERRORS} held-out frames and "
            f"{ahead + 2 * washout} to train on, but there are {frames - split} and {split}. "
            "Look less far, or change test_fraction."
        )


def beyond_the_end(
    reservoir: Reservoir, inputs: np.ndarray, targets: np.ndarray, split: int, ahead: int, washout: int
) -> pd.DataFrame:
    """Each distance has a readout of its own, so that errors do not feed on themselves.

    Nothing from `split` on is trained on. An interval is the central 95% of the errors at its distance there.
    """
    coming = np.lib.stride_tricks.sliding_window_view(targets[1:], ahead, axis=0)  # (frames, columns, ahead)
    known = split - ahead  # the frames whose coming targets all lie before the split
    reservoir.fit(inputs[:known], coming[:known].reshape(known, -1), washout=washout)
    predicted = reservoir.predict(inputs[known:]).reshape(-1, *coming.shape[1:])
    errors = coming[split:] - predicted[split - known : len(coming) - known]
    below, above = np.quantile(errors, [0.025, 0.975], axis=0, method="weibull")
    forecast = predicted[-1]
    low = forecast + np.minimum(below, 0)
    high = forecast + np.maximum(above, 0)
    rows = pd.MultiIndex.from_product(
        [range(targets.shape[1]), range(1, ahead + 1)], names=["column", "ahead"]
    )
    columns = {"forecast": forecast.ravel(), "low": low.ravel(), "high": high.ravel()}
    return pd.DataFrame(columns, rows).reset_index()
