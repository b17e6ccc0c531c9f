"""Cuts the fixed cost of a task in PySpark's Python worker. Nothing here changes a result."""

from __future__ import annotations

import gc
import socket
import sys
import zipimport
from contextlib import suppress

from spark_fim.runners.spark.internals import link_to_jvm

_modules_when_tuned = 0


def acknowledge_input() -> None:
    """The JVM holds back a small write until its last one is acknowledged, which Linux delays by 40 ms."""
    if link := link_to_jvm():
        with suppress(AttributeError, OSError):  # Other systems lack the option, and Unix sockets the delay.
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)


def make_next_task_cheap() -> None:
    """Between tasks PySpark collects garbage and rescans its zip files: a tenth of a second with Numba loaded."""
    global _modules_when_tuned
    if _modules_when_tuned != len(sys.modules):
        _modules_when_tuned = len(sys.modules)
        gc.freeze()
        for path, importer in list(sys.path_importer_cache.items()):
            if isinstance(importer, zipimport.zipimporter):
                del sys.path_importer_cache[path]
