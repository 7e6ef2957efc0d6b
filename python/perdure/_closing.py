"""Ends the stores and heaps that a program has not closed, when they are collected or when it exits."""

import abc
import atexit
import contextlib
import sys
import time
import weakref
from typing import NoReturn


class Closable(abc.ABC):
    @abc.abstractmethod
    def _try_end(self, has_failed: bool) -> bool:
        """Closes without waiting for other processes. False if another thread is still using it."""

    def __del__(self) -> None:
        # An open that failed has nothing to end.
        if hasattr(self, "_handle"):
            self._try_end(has_failed=False)

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a {type(self).__name__} cannot be copied or pickled. Open its path again")


_open: weakref.WeakSet[Closable] = weakref.WeakSet()
_PATIENCE_SECONDS = 1.0


def end_at_exit(closable: Closable) -> None:
    _open.add(closable)


# Registered at the import, so that it runs after the program's own handlers.
@atexit.register
def _end_all() -> None:
    # At a prompt, an exception that was printed has not ended the program.
    has_failed = hasattr(sys, "last_value") and not hasattr(sys, "ps1")
    # One that fails does not stop the others.
    with contextlib.ExitStack() as stack:
        for closable in list(_open):
            stack.callback(_end_one, closable, has_failed)


def _end_one(closable: Closable, has_failed: bool) -> None:
    # A daemon thread may never let go. The exit is then as a crash.
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not closable._try_end(has_failed) and time.monotonic() < deadline:
        pass
