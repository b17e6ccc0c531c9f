"""The one way to the Spark runner. PySpark is imported only when a call takes it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from importlib.util import find_spec
from typing import IO, TYPE_CHECKING, Any

from spark_fim.errors import FimError

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from spark_fim.runners.protocol import Runner


def is_spark_frame(data: Any) -> bool:
    return hasattr(type(data), "mapInArrow")  # On Spark 3.5, Connect's DataFrame is an unrelated class.


def under_spark_submit() -> bool:
    return "PYSPARK_GATEWAY_PORT" in os.environ


def has_pyspark() -> bool:
    return find_spec("pyspark") is not None


def require_pyspark() -> None:
    """The wheel for managed platforms does not bring it."""
    if not has_pyspark():
        raise FimError("This needs Spark, and PySpark is not installed. Run: pip install pyspark")


def spark_runner(spark: SparkSession | None) -> Runner:
    """The runner of a session, by default the active one."""
    require_pyspark()
    from spark_fim.runners.spark.runner import SparkRunner

    return SparkRunner(spark)


def launcher_errors() -> IO[str]:
    """Standard error under spark-submit."""
    from spark_fim.runners.spark.session import LauncherErrors

    return LauncherErrors()


def session_of(arguments: Iterable[Any]) -> SparkSession | None:
    return next((each.sparkSession for each in arguments if is_spark_frame(each)), None)


def session(*, memory: str | None = None, conf: Mapping[str, str] | None = None) -> SparkSession:
    """The tuned local session that the command line uses, or the session that is already running.

    Args:
        memory: The JVM's heap, such as "8g". By default, about half of the machine's memory.
        conf: Further Spark settings.
    """
    require_pyspark()
    from spark_fim.runners.spark.session import start_session

    return start_session("local[*]", memory, conf or {})
