"""A benchmark series, a delay line for linear baselines, and the error by which forecasts are scored."""

import numpy as np

DELAY_LINE = 20  # frames
_WARM_UP = 100  # frames of NARMA-10 that are dropped
_DIVERGED = 10


def narma10(frames: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Draw the tenth-order series of Atiya and Parlos 2000, from inputs that are uniform on [0, 0.5]::

        y[t] = 0.3 y[t−1] + 0.05 y[t−1] (y[t−1] + … + y[t−10]) + 1.5 u[t−9] u[t] + 0.1

    Now and then the recurrence diverges, and it is then drawn again.

    Parameters
    ----------
    frames : int
        The length of the series.
    seed : int
        It fixes the inputs.

    Returns
    -------
    u, y : ndarray
        Each frame's input, and the value that it leads to.

    Examples
    --------
    >>> from reverie_brian.tasks import narma10
    >>> u, y = narma10(500, seed=0)
    >>> u.shape, y.shape
    ((500,), (500,))
    """
    rng = np.random.default_rng(seed)
    while True:
        u = rng.uniform(0, 0.5, _WARM_UP + frames)
        y = np.zeros(len(u) + 1)  # y[t + 1] follows from u[t]
        for t in range(9, len(u)):
            following = 0.3 * y[t] + 0.05 * y[t] * y[t - 9 : t + 1].sum() + 1.5 * u[t - 9] * u[t] + 0.1
            y[t + 1] = min(following, _DIVERGED)
        if y.max() < _DIVERGED:
            return u[_WARM_UP:], y[_WARM_UP + 1 :]


def nrmse(predicted: np.ndarray, actual: np.ndarray) -> float:
    """The root-mean-square error over the standard deviation, √⟨(predicted − actual)²⟩ / σ(actual).

    Parameters
    ----------
    predicted, actual : ndarray
        Arrays of one shape and in one unit, with a row for each frame.

    Returns
    -------
    float
        The error, averaged over any columns. It is 0 for a perfect prediction, and 1 for the mean.

    Examples
    --------
    >>> import numpy as np
    >>> from reverie_brian.tasks import nrmse
    >>> nrmse(np.array([1.5, 3.5]), np.array([1.0, 3.0]))
    0.5
    """
    squared_errors = np.square(predicted - actual)
    rms_errors = np.sqrt(np.mean(squared_errors, axis=0))
    deviations = np.std(actual, axis=0)
    return float(np.mean(rms_errors / deviations))


def delay_line(inputs: np.ndarray, taps: int = DELAY_LINE) -> np.ndarray:
    """Put each frame's inputs beside those of the frames before it, as features for a linear model.

    Parameters
    ----------
    inputs : ndarray
        A series, flat or as (frames, channels). Its first frame also stands for the time before it.
    taps : int
        How many frames each row holds, its own included.

    Returns
    -------
    ndarray
        As (frames, channels × taps), with each channel's frames together, the oldest first.

    Examples
    --------
    >>> import numpy as np
    >>> from reverie_brian.tasks import delay_line
    >>> delay_line(np.array([1, 2, 3]), taps=2)
    array([[1, 1],
           [1, 2],
           [2, 3]])
    """
    columns = inputs.reshape(len(inputs), -1)
    padded = np.vstack([np.tile(columns[0], (taps - 1, 1)), columns])
    return np.lib.stride_tricks.sliding_window_view(padded, taps, axis=0).reshape(len(inputs), -1)
