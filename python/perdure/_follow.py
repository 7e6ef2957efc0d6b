"""The iterator behind `Store.follow`."""

import enum
import math
import threading
import time
from collections.abc import Callable, Iterator

from perdure._errors import FollowTimeoutError, InvalidArgumentError, WriterDiedError

# The library can sleep only while there is a writer.
_LOOK_FOR_RESTART_SECONDS = 0.1
_LONGEST_WAIT_SECONDS = 86_400.0
# A signal that another thread takes as the wait begins wakes nobody. Versions never wait for this.
_LOOK_FOR_SIGNALS_SECONDS = 1.0


class _Event(enum.IntEnum):
    """The numbers are those of `pd_event`."""

    VERSION = 1
    FINISHED = 2
    DIED = 3
    TIMEOUT = 4
    REWOUND = 5


class Follower(Iterator[int]):
    """Not a generator, so that a loop can take it up again after a timeout, a death or Ctrl-C."""

    def __init__(
        self,
        wait: Callable[[int, int], tuple[int, int]],
        after: int,
        timeout: float | None,
        wait_for_restart: bool,
    ) -> None:
        if timeout is not None and not timeout >= 0:
            raise InvalidArgumentError(f"timeout must be None, or 0 or more seconds, not {timeout}")
        self._wait = wait
        self._after = after
        self._timeout = math.inf if timeout is None else timeout
        self._wait_for_restart = wait_for_restart
        self._has_finished = False

    def __next__(self) -> int:
        deadline = time.monotonic() + self._timeout
        is_main = threading.current_thread() is threading.main_thread()
        longest = _LOOK_FOR_SIGNALS_SECONDS if is_main else _LONGEST_WAIT_SECONDS
        while not self._has_finished:
            seconds = min(max(deadline - time.monotonic(), 0), longest)
            event, version = self._wait(self._after, math.ceil(seconds * 1000))
            if event == _Event.VERSION:
                self._after = version
                return version
            if event == _Event.REWOUND:
                self._after = version
            elif event == _Event.FINISHED:
                self._has_finished = True
            elif event == _Event.DIED and not self._wait_for_restart:
                error = WriterDiedError(f"the writer ended without closing the store, at version {version}")
                error.version = version
                raise error
            elif time.monotonic() >= deadline:
                raise FollowTimeoutError(f"no version after {self._after} came in {self._timeout:g} s")
            elif event == _Event.DIED:
                time.sleep(min(seconds, _LOOK_FOR_RESTART_SECONDS))
        raise StopIteration
