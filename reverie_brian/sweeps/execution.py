"""Hand points to local processes or to a Dask cluster, and yield each as it ends."""

import threading
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, wait
from contextlib import suppress
from typing import Any

import numpy as np

from reverie_brian.engine.host.workers import worker_pool
from reverie_brian.errors import InputError
from reverie_brian.sweeps.jobs import Job

Work = dict[int, tuple[dict[str, Any], int]]  # by point number: its parameters and its seed
Ending = dict[str, float] | str  # the results, or why there are none
_one_at_a_time = threading.Lock()


def attempt(job: Job, parameters: dict[str, Any], seed: int) -> Ending:
    try:
        np.random.seed(seed % 2**32)  # so that even a function that ignores its seed repeats
        return {str(name): float(value) for name, value in job(parameters, seed).items()}
    except (Exception, SystemExit) as error:
        return " ".join(f"{type(error).__name__}: {error}".split())[:500]


def on_processes(job: Job, work: Work, workers: int) -> Iterator[tuple[int, Ending]]:
    """A dying worker takes the pool with it. The points that were running are tried again, each alone."""
    waiting = deque(work)
    while waiting:
        suspects = yield from _until_broken(job, work, waiting, min(workers, len(waiting)))
        for number in suspects:
            if (yield from _until_broken(job, work, deque([number]), 1)):
                yield number, "Its worker died twice, perhaps for lack of memory."


def _until_broken(
    job: Job, work: Work, waiting: deque[int], workers: int
) -> Generator[tuple[int, Ending], None, list[int]]:
    running: dict[Any, int] = {}
    with worker_pool(workers) as pool, suppress(BrokenExecutor):
        while waiting or running:
            while waiting and len(running) < workers:
                running[pool.submit(attempt, job, *work[waiting[0]])] = waiting[0]
                waiting.popleft()
            for future in sorted(
                wait(running, return_when=FIRST_COMPLETED).done, key=lambda f: bool(f.exception())
            ):
                ending = future.result()
                yield running.pop(future), ending
    return list(running.values())


def on_cluster(job: Job, work: Work, address: str) -> Iterator[tuple[int, Ending]]:
    """Dask itself moves a dead worker's points to another."""
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise InputError("A scheduler needs Dask: install the 'cluster' extra.") from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        futures = {
            client.submit(_attempt_in_turn, job, *point, pure=False): number for number, point in work.items()
        }
        for future in as_completed(futures, loop=client.loop):
            try:
                yield futures[future], future.result()
            except KilledWorker:
                yield futures[future], "It was running on several workers when they died."
            except (CancelledError, OSError):
                raise InputError(
                    f"Lost the scheduler at {address}. Run the sweep again to resume it."
                ) from None


def _attempt_in_turn(job: Job, parameters: dict[str, Any], seed: int) -> Ending:
    with _one_at_a_time:  # Brian2's device and NumPy's seed belong to the whole process, not to a thread
        return attempt(job, parameters, seed)
