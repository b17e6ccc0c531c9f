"""Ctrl-C and SIGTERM cancel the running Spark jobs."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pyspark.sql import SparkSession

from spark_fim.engine.session import spark_context


@contextmanager
def cancel_on_signals(spark: SparkSession | None = None) -> Iterator[None]:
    signalled = threading.Event()

    def cancel() -> None:
        with suppress(Exception):
            assert spark is not None
            context = spark_context(spark)
            context.cancelAllJobs() if context else spark.interruptAll()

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
