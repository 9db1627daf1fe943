"""Hand points to a Dask cluster, and yield each as it ends."""

import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import CancelledError
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING
from uuid import uuid4

from reverie_brian.errors import InputError
from reverie_brian.sweeps.execution import Outcome, Parcel, Work

if TYPE_CHECKING:
    from distributed import Client, Future

_BACKLOG = 1000  # points sent ahead: enough to make an adaptive cluster grow, too few to swamp its scheduler
_LOOK_EVERY = 1.0  # seconds between counts of the workers
_one_at_a_time = threading.Lock()


def on_cluster(parcel: Parcel, work: Work, address: str) -> Generator[tuple[int, Outcome], None, None]:
    """Dask itself moves a dead worker's unfinished points to another."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError("A scheduler needs Dask: install the 'cluster' extra.") from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        try:
            yield from _Dispatcher(client, parcel, work).outcomes()
        except (CancelledError, OSError):
            raise InputError(f"Lost the scheduler at {address}. Run the sweep again to resume it.") from None


class _Dispatcher:
    """Workers send their results as events.

    A future's own result stays on its worker until it is fetched. If the worker died first, Dask would
    compute it again, and the fetch would hold up all other results meanwhile.
    """

    def __init__(self, client: "Client", parcel: Parcel, work: Work) -> None:
        self.client = client
        self.parcel = parcel
        self.work = work
        self.topic = f"sweep-{uuid4().hex}"
        self.waiting = deque(work)
        self.sent: dict[int, Future] = {}
        self.inbox: SimpleQueue[tuple[int, Outcome | None]] = SimpleQueue()  # None: the future has an error
        self.threads: int | None = None
        self.next_look = 0.0

    def outcomes(self) -> Generator[tuple[int, Outcome], None, None]:
        self.client.subscribe_topic(self.topic, self._receive)
        while self.waiting or self.sent:
            if self.inbox.empty():  # recording comes first
                self._count_workers()
                if self.waiting and len(self.sent) < _BACKLOG + 2 * (self.threads or 0):
                    self._send(self.waiting.popleft())
                    continue
            try:
                number, outcome = self.inbox.get(timeout=_LOOK_EVERY)
            except Empty:
                continue
            if number in self.sent:  # twice, if its worker died just after reporting it
                future = self.sent.pop(number)
                yield number, outcome or _failure(future)

    def _send(self, number: int) -> None:
        def ended(future: "Future") -> None:
            if future.status in ("error", "cancelled"):
                self.inbox.put((number, None))
            else:
                future.release()  # or Dask would compute it again when its worker dies

        self._check_connection()
        attempt = self.parcel.attempt_at(*self.work[number])
        self.sent[number] = self.client.submit(
            _attempt_and_report, attempt, self.topic, number, pure=False, priority=-number
        )
        self.sent[number].add_done_callback(ended)

    def _receive(self, event: tuple[float, tuple[int, Outcome]]) -> None:
        _, (number, outcome) = event
        self.inbox.put((number, Outcome(*outcome)))

    def _count_workers(self) -> None:
        if time.monotonic() < self.next_look:
            return
        self._check_connection()
        before = self.threads
        self.threads = sum(self.client.nthreads().values())
        self.next_look = time.monotonic() + _LOOK_EVERY
        if self.threads == 0 and before != 0:
            left = len(self.waiting) + len(self.sent)
            # Without the time, Python would hide a second warning with the same count.
            warnings.warn(
                f"The cluster has no workers at {time.strftime('%H:%M:%S')}, with {left:,} "
                f"{'point' if left == 1 else 'points'} left. Finished points are kept. Waiting for a worker.",
                stacklevel=1,
            )

    def _check_connection(self) -> None:
        if self.client.status != "running":
            raise ConnectionError


def _failure(future: "Future") -> Outcome:
    from distributed import KilledWorker

    error = future.exception()
    if not isinstance(error, KilledWorker):
        raise error or CancelledError
    return Outcome("It was running on several workers when they died.", {})


def _attempt_and_report(attempt: Callable[[], Outcome], topic: str, number: int) -> None:
    from distributed import get_worker

    with _one_at_a_time:  # Brian2's device and NumPy's seed belong to the whole process, not to a thread
        outcome = attempt()
    get_worker().log_event(topic, (number, tuple(outcome)))
