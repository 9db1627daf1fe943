"""Make the CPU divide every network that it can, however small and short, in ever new ways."""

from contextlib import contextmanager
from unittest import mock

import numpy as np

from reverie_brian.engine.cpu import trials, workers


@contextmanager
def forced_workers(seed=0, longest=40):
    """Yields a list, which gets the number of workers for each divided call."""
    rng, calls, hand_out = np.random.default_rng(seed), [], workers.Workers.hand_out

    def next_call(self, ticks_in_run):
        return int(rng.choice([1, 2, 2, 3, 5])), int(rng.integers(1, longest))

    def divide_anew(self):
        calls.append(len(self.all))
        self.divide(np.r_[0, np.sort(rng.random(len(self.all) - 1)), 1])
        hand_out(self)

    with (
        mock.patch.object(trials.Trials, "next", next_call),
        mock.patch.object(trials.Trials, "note", lambda *timing: None),
        mock.patch.object(trials.Trials, "patience", lambda self, ticks: rng.choice([0.0, 100.0])),
        mock.patch.object(workers.Workers, "hand_out", divide_anew),
        mock.patch.object(workers, "GRAIN", 1),
        mock.patch.dict("os.environ", OMP_NUM_THREADS="5"),
    ):
        yield calls
