"""Keeps signal handlers out of collective calls."""

import contextlib
import signal
import threading
from collections.abc import Iterator

_SIGNALS = tuple(signal.valid_signals())


@contextlib.contextmanager
def handlers_deferred() -> Iterator[None]:
    """Python's handlers run after the block. One that raised inside would put this rank out of step."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    arrived: list[int] = []
    # Undone in reverse: first each handler is put back, and then the signals come again.
    with contextlib.ExitStack() as undo:
        again = undo.enter_context(contextlib.ExitStack())
        undo.callback(lambda: [again.callback(signal.raise_signal, number) for number in reversed(arrived)])
        for number in _SIGNALS:
            if callable(handler := signal.getsignal(number)):
                undo.callback(signal.signal, number, handler)
                signal.signal(number, lambda number, _frame: arrived.append(number))
        yield
