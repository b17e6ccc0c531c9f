"""The command line's Spark session."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import pyspark
from pyspark.sql import SparkSession

from spark_fim.cli.signals import cancel_on_signals
from spark_fim.errors import FimError, InputError
from spark_fim.runners.choice import under_spark_submit
from spark_fim.runners.spark.internals import spark_context
from spark_fim.runners.spark.requirements import check_libraries, without_pandas_warning
from spark_fim.runners.spark.session import start_session


@contextmanager
def open_session(arguments: Mapping[str, Any]) -> Iterator[SparkSession]:
    """The session that is already running, or a new one that is stopped on the way out."""
    if running := SparkSession.getActiveSession():
        yield running
        return
    with cancel_on_signals():
        spark = _start(arguments)
    try:
        with cancel_on_signals(partial(_cancel_jobs, spark)):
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
        check_libraries()
        try:
            with without_pandas_warning():
                return builder.remote(remote).config(map=given).getOrCreate()
        except ImportError as error:
            fix = f"pip install 'pyspark[connect]=={pyspark.__version__}'"
            raise FimError(f"Spark Connect's client is incomplete: {error} Run: {fix}") from None
    if under_spark_submit():  # Its master and memory stand.
        launcher_owns = ("spark.master", "spark.driver.memory")
        spark = builder.config(map={n: v for n, v in given.items() if n not in launcher_owns}).getOrCreate()
        if not arguments.get("verbose") and not spark.conf.get("spark.log.level", None):
            spark.sparkContext.setLogLevel("WARN")
        return spark

    with _jvm_log(shown=bool(arguments.get("verbose"))):
        return start_session(arguments.get("master", "local[*]"), arguments.get("memory"), given)


def _cancel_jobs(spark: SparkSession) -> None:
    with suppress(Exception):
        context = spark_context(spark)
        context.cancelAllJobs() if context else spark.interruptAll()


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
        except FimError:
            raise
        except Exception as error:
            log.seek(0)
            said = log.read().decode(errors="replace").strip().splitlines()
            cause = next((line for line in said if "Error" in line or "Exception" in line or "Invalid" in line), error)
            raise FimError(f"Spark did not start: {cause}\nIt needs Java 17 or 21. --verbose shows its log.") from None
        finally:
            os.dup2(own, 2)
            os.close(own)
