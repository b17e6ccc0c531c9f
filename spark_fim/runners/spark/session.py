"""Starting a tuned session, for `fim.session` and the command line."""

from __future__ import annotations

import io
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Mapping
from contextlib import suppress

from pyspark.sql import SparkSession

from spark_fim.errors import FimError
from spark_fim.runners import machine
from spark_fim.runners.spark.internals import print_to_launcher
from spark_fim.runners.spark.requirements import check_libraries
from spark_fim.runners.spark.runner import SparkRunner

_GIB = 1 << 30
_LONGEST_SOCKET_FOLDER = 60  # A Unix socket's path has about 100 bytes, and Spark adds a UUID.
# At its own thresholds, a twentieth of these, the JVM spends a core on optimising code that only starts Spark.
_OPTIMISE_LATER = (
    "-XX:Tier4InvocationThreshold=100000",
    "-XX:Tier4MinInvocationThreshold=12000",
    "-XX:Tier4CompileThreshold=300000",
    "-XX:Tier4BackEdgeThreshold=800000",
)


class LauncherErrors(io.StringIO):
    def write(self, text: str) -> int:
        return len(text) if print_to_launcher(text) else sys.stderr.write(text)


def start_session(master: str, memory: str | None, conf: Mapping[str, str]) -> SparkSession:
    if running := SparkSession.getActiveSession():
        return running
    if not os.environ.get("JAVA_HOME") and not shutil.which("java"):
        raise FimError("Spark needs Java 17 or 21, and there is none on the PATH. Install one, or set JAVA_HOME.")
    check_libraries()
    config = {"spark.app.name": "spark-fim", "spark.ui.showConsoleProgress": "false", "spark.sql.ansi.enabled": "true"}
    if master.startswith("local"):
        os.environ["PYSPARK_PYTHON"] = sys.executable
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        config |= _local_config()
    if memory:
        config["spark.driver.memory"] = memory
    spark = SparkSession.builder.master(master).config(map={**config, **conf}).getOrCreate()
    if master.startswith("local"):
        threading.Thread(target=_start_python_workers, args=[spark], daemon=True).start()
    return spark


def _start_python_workers(spark: SparkSession) -> None:
    """The first Python task takes seconds, which can pass while the JVM opens the input."""
    with suppress(Exception):  # The real jobs will report whatever is wrong.
        SparkRunner(spark).deal([], 1).collect()


def _local_config() -> dict[str, str]:
    cores, total = machine.cores(), machine.memory_bytes()
    heap = max(min(total // 2, total - cores * _GIB, 31 * _GIB), total // 4)  # Each core also runs a Python worker.
    has_sockets = os.name == "posix" and len(tempfile.gettempdir()) < _LONGEST_SOCKET_FOLDER
    return {
        "spark.driver.memory": f"{max(heap >> 20, 512)}m",
        "spark.driver.extraJavaOptions": " ".join(["-XX:+UseParallelGC", *_OPTIMISE_LATER]),
        # The daemon imports these libraries and then forks, which is only safe while they have started no threads.
        "spark.executorEnv.JE_ARROW_MALLOC_CONF": "background_thread:false",
        "spark.executorEnv.OPENBLAS_NUM_THREADS": "1",
        "spark.python.daemon.module": "spark_fim.runners.spark.daemon",
        "spark.python.unix.domain.socket.enabled": str(has_sockets).lower(),
        "spark.sql.shuffle.partitions": str(2 * cores),
        "spark.ui.enabled": "false",
    }
