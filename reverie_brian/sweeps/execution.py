"""Pack points for workers, run them in local processes, and yield each as it ends."""

import pickle
from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import cloudpickle
import numpy as np

from reverie_brian.engine.host.workers import worker_pool
from reverie_brian.errors import InputError
from reverie_brian.sweeps.imports import Imports, Loaded, own_imports
from reverie_brian.sweeps.jobs import Job, Parameters

type Work = dict[int, tuple[Parameters, int]]  # by point number: its parameters and its seed
type Ending = dict[str, float] | str  # the results, or why there are none


class Outcome(NamedTuple):
    ending: Ending
    loaded: Loaded


class Parcel:
    """A job as bytes. Unpickling imports the user's modules, so it must wait until imports are watched."""

    def __init__(self, job: Job) -> None:
        self.job = _pickled(job)
        folder = job.folder()
        self.imports = None if folder is None else Imports.beside(folder)

    def attempt_at(self, parameters: Parameters, seed: int) -> Callable[[], Outcome]:
        return partial(_attempt, self.job, self.imports, _pickled(parameters), seed)


def _pickled(value: object) -> bytes:
    try:
        return cloudpickle.dumps(value)
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(f"Cannot send the function and its values to a worker: {error}.") from None


def _attempt(job: bytes, imports: Imports | None, parameters: bytes, seed: int) -> Outcome:
    try:
        with own_imports(imports) as loaded:
            run = pickle.loads(job)
            values = pickle.loads(parameters)
            np.random.seed(seed % 2**32)  # so that even a function that ignores its seed repeats
            results = {str(name): float(value) for name, value in run(values, seed).items()}
        return Outcome(results, dict(loaded))
    except (Exception, SystemExit) as error:
        return Outcome(" ".join(f"{type(error).__name__}: {error}".split())[:500], {})


def on_processes(parcel: Parcel, work: Work, workers: int) -> Generator[tuple[int, Outcome], None, None]:
    """A dying worker takes the pool with it. The points that were running are tried again, each alone."""
    waiting = deque(work)
    while waiting:
        suspects = yield from _until_broken(parcel, work, waiting, min(workers, len(waiting)))
        for number in suspects:
            lost_again = yield from _until_broken(parcel, work, deque([number]), 1)
            if lost_again:
                yield number, Outcome("Its worker died twice, perhaps for lack of memory.", {})


def _until_broken(
    parcel: Parcel, work: Work, waiting: deque[int], workers: int
) -> Generator[tuple[int, Outcome], None, list[int]]:
    """Yield each outcome, and return the points that were running if the pool broke."""
    running: dict[Future[Outcome], int] = {}
    with worker_pool(workers) as pool, suppress(BrokenExecutor):
        while waiting or running:
            while waiting and len(running) < workers:
                number = waiting[0]
                running[pool.submit(parcel.attempt_at(*work[number]))] = number
                waiting.popleft()  # only now, as a broken pool refuses it
            ended = wait(running, return_when=FIRST_COMPLETED).done
            # The results come first, since the first error ends this loop.
            for future in sorted(ended, key=lambda future: future.exception() is not None):
                outcome = future.result()
                yield running.pop(future), outcome
    return list(running.values())
