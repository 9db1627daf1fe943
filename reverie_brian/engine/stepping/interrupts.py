"""Make Ctrl-C wait for the end of the tick, so that it finds a model between two steps."""

import _signal  # `signal` wraps each handler in an enum, which takes longer than a small model's step
import signal


class HeldInterrupt:
    """The first Ctrl-C sets `heard`, and is raised on leaving the block. A second one is raised at once."""

    def __enter__(self) -> "HeldInterrupt":
        self.heard = False
        try:
            self._previous = _signal.signal(_signal.SIGINT, self._hear)
        except ValueError:  # only the main thread hears signals
            self._previous = None
        return self

    def _hear(self, *_: object) -> None:
        if self.heard:
            raise KeyboardInterrupt
        self.heard = True

    def __exit__(self, failure: type | None, *_: object) -> None:
        if self._previous is not None:
            _signal.signal(_signal.SIGINT, self._previous)
        if self.heard and failure is None:
            signal.raise_signal(signal.SIGINT)
