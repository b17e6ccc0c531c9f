"""The one place that starts and stops a Spark session."""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

from spark_fim.cli.signals import cancel_on_signals
from spark_fim.engine.stage import Stage
from spark_fim.errors import FimError, InputError

_GIB = 1 << 30
_LONGEST_SOCKET_FOLDER = 60  # A Unix socket's path has about 100 bytes, and Spark adds a UUID.
# At its own thresholds, a twentieth of these, the JVM spends a core on optimising code that only starts Spark.
_OPTIMISE_LATER = (
    "-XX:Tier4InvocationThreshold=100000",
    "-XX:Tier4MinInvocationThreshold=12000",
    "-XX:Tier4CompileThreshold=300000",
    "-XX:Tier4BackEdgeThreshold=800000",
)


def under_spark_submit() -> bool:
    return "PYSPARK_GATEWAY_PORT" in os.environ


@contextmanager
def open_session(arguments: Mapping[str, Any]) -> Iterator[SparkSession]:
    """The session that is already running, or a new one that is stopped on the way out."""
    if running := SparkSession.getActiveSession():
        yield running
        return
    with cancel_on_signals():
        spark = _start(arguments)
    try:
        with cancel_on_signals(spark):
            yield spark
    finally:
        with suppress(Exception):  # A JVM that has died must not hide why.
            spark.stop()


def _start(arguments: Mapping[str, Any]) -> SparkSession:
    if bad := [setting for setting in arguments["conf"] if "=" not in setting]:
        raise InputError(f"--conf takes NAME=VALUE, not {bad[0]!r}.")
    given = dict(setting.split("=", 1) for setting in arguments["conf"])
    builder = SparkSession.builder
    if remote := arguments.get("remote") or os.environ.get("SPARK_REMOTE"):
        return builder.remote(remote).config(map=given).getOrCreate()
    if under_spark_submit():  # Its master and memory stand.
        launcher_owns = ("spark.master", "spark.driver.memory")
        spark = builder.config(map={n: v for n, v in given.items() if n not in launcher_owns}).getOrCreate()
        if not arguments.get("verbose") and not spark.conf.get("spark.log.level", None):
            spark.sparkContext.setLogLevel("WARN")
        return spark

    if not os.environ.get("JAVA_HOME") and not shutil.which("java"):
        raise FimError("Spark needs Java 17 or 21, and there is none on the PATH. Install one, or set JAVA_HOME.")
    master = arguments.get("master", "local[*]")
    config = {"spark.app.name": "spark-fim", "spark.ui.showConsoleProgress": "false", "spark.sql.ansi.enabled": "true"}
    if master.startswith("local"):
        os.environ["PYSPARK_PYTHON"] = sys.executable
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        config |= _local_config()
    if "memory" in arguments:
        config["spark.driver.memory"] = arguments["memory"]
    with _jvm_log(shown=bool(arguments.get("verbose"))):
        spark = builder.master(master).config(map=config | given).getOrCreate()
    if master.startswith("local"):
        threading.Thread(target=_start_python_workers, args=[spark], daemon=True).start()
    return spark


def _start_python_workers(spark: SparkSession) -> None:
    """The first Python task takes seconds, which can pass while the JVM opens the input."""
    with suppress(Exception):  # The command's own jobs will report whatever is wrong.
        Stage.of(spark, [], 1).collect()


def _local_config() -> dict[str, str]:
    cores = os.cpu_count() or 1
    total = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else 8 * _GIB
    with suppress(OSError, ValueError):  # A container's limit.
        total = min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    heap = max(min(total // 2, total - cores * _GIB, 31 * _GIB), total // 4)  # Each core also runs a Python worker.
    has_sockets = os.name == "posix" and len(tempfile.gettempdir()) < _LONGEST_SOCKET_FOLDER
    return {
        "spark.driver.memory": f"{max(heap >> 20, 512)}m",
        "spark.driver.extraJavaOptions": " ".join(["-XX:+UseParallelGC", *_OPTIMISE_LATER]),
        "spark.python.daemon.module": "spark_fim.cli.daemon",
        "spark.python.unix.domain.socket.enabled": str(has_sockets).lower(),
        "spark.sql.shuffle.partitions": str(2 * cores),
        "spark.ui.enabled": "false",
    }


@contextmanager
def _jvm_log(*, shown: bool) -> Iterator[None]:
    """The JVM inherits standard error when it starts. Give it a scratch file, which is read if it fails to."""
    if shown:
        yield
        return
    with tempfile.TemporaryFile() as log:
        own = os.dup(2)
        os.dup2(log.fileno(), 2)
        try:
            yield
        except Exception as error:
            log.seek(0)
            said = log.read().decode(errors="replace").strip().splitlines()
            cause = next((line for line in said if "Error" in line or "Exception" in line or "Invalid" in line), error)
            raise FimError(f"Spark did not start: {cause}\nIt needs Java 17 or 21. --verbose shows its log.") from None
        finally:
            os.dup2(own, 2)
            os.close(own)
