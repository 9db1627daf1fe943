"""Share independent jobs among the cores: in threads, or in local processes."""

import signal
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, ThreadPoolExecutor
from contextlib import contextmanager

from brian2 import get_device

from reverie_brian.engine.host.machine import usable_cores

_MOST_THREADS = 8  # Brian2's own work holds Python's lock, so more would only take memory
_thread = threading.local()


def in_threads[Item, Result](
    job: Callable[[Item], Result], items: Iterable[Item], target: str
) -> Iterator[Result]:
    """Each item's result, in order. On `cpp`, which runs outside Python's lock, the jobs run side by side."""
    # Inside `with simulation:` the caller holds Brian2, and other threads would wait for it for ever.
    if target != "cpp" or getattr(get_device(), "is_private", False):
        yield from map(job, items)
        return
    abandoned = threading.Event()
    pool = ThreadPoolExecutor(
        min(usable_cores(), _MOST_THREADS), initializer=setattr, initargs=(_thread, "abandoned", abandoned)
    )
    try:
        yield from pool.map(job, items)
    finally:
        abandoned.set()
        pool.shutdown(wait=False, cancel_futures=True)


def stop_if_abandoned() -> None:
    """Ctrl-C and errors reach only the caller of `in_threads`, so its other jobs must ask."""
    abandoned = vars(_thread).get("abandoned")
    if abandoned is not None and abandoned.is_set():
        raise CancelledError


@contextmanager
def worker_pool(workers: int) -> Iterator[Executor]:
    """Processes that need no `if __name__ == "__main__"` in the caller's script, and share out the cores.

    Leaving the block stops any that are still busy.
    """
    from loky import ProcessPoolExecutor

    # loky replaces a worker that has grown by 300 MB, which a large model does. No work is lost by that.
    warnings.filterwarnings("ignore", "A worker was restarted", UserWarning)
    threads = str(max(1, usable_cores() // workers))
    pool = ProcessPoolExecutor(
        workers,
        timeout=60,  # so that workers do not outlive a caller that was killed
        env=dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), threads),
        initializer=_leave_ctrl_c_to_the_caller,
    )
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)


def _leave_ctrl_c_to_the_caller() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
