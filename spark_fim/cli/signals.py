"""Ctrl-C and SIGTERM end a command, and cancel its Spark jobs."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def cancel_on_signals(cancel: Callable[[], None] = lambda: None) -> Iterator[None]:
    signalled = threading.Event()

    def interrupt(*_: object) -> None:
        signalled.set()
        # This thread's own connection to the JVM may be in the middle of a call.
        canceller = threading.Thread(target=cancel, daemon=True)
        canceller.start()
        canceller.join(10)
        raise KeyboardInterrupt

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = {number: signal.signal(number, interrupt) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    except Exception:
        if signalled.is_set():  # Py4J reports the call that was cut short as a network error.
            raise KeyboardInterrupt from None
        raise
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
