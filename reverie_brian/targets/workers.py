"""Local worker processes, which need no `if __name__ == "__main__"` in the caller's script."""

import signal
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

from reverie_brian.targets.machine import usable_cores


@contextmanager
def worker_pool(workers: int) -> Iterator[Executor]:
    """The cores are shared out among the workers. Leaving the block stops any that are still busy."""
    from loky import ProcessPoolExecutor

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
