"""What can be learned about the caller's session, on classic Spark and on Connect."""

from __future__ import annotations

import re
import weakref

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from spark_fim.runners.spark.internals import spark_context

_versions: weakref.WeakKeyDictionary[SparkSession, str] = weakref.WeakKeyDictionary()
_masters: weakref.WeakKeyDictionary[SparkSession, str] = weakref.WeakKeyDictionary()


def read_conf(spark: SparkSession, name: str, default: str = "") -> str:
    try:
        return spark.conf.get(name, None) or default
    except PySparkException:  # Serverless Spark refuses most names.
        return default


def time_zone(spark: SparkSession) -> str:
    return spark.conf.get("spark.sql.session.timeZone") or "UTC"


def local_cores(spark: SparkSession) -> int | None:
    """The number of task slots, if the session runs on one machine and says so."""
    if context := spark_context(spark):
        return context.defaultParallelism if re.match(r"local($|\[)", context.master) else None
    if spark not in _masters:  # Asking costs a round trip.
        _masters[spark] = read_conf(spark, "spark.master")
    match = re.match(r"local\[(\d+)", _masters[spark])
    return int(match[1]) if match else None


def slots(spark: SparkSession, input_tasks: int) -> int:
    """Connect does not tell, so the input's tasks stand in."""
    if context := spark_context(spark):
        return context.defaultParallelism
    return local_cores(spark) or min(max(input_tasks, 4), 256)


def version(spark: SparkSession) -> str:
    if spark not in _versions:  # Asking costs a round trip.
        _versions[spark] = spark.version
    return _versions[spark]


def limits_batches_by_rows_only(spark: SparkSession) -> bool:
    """Spark 3 has no limit on the bytes in an Arrow batch."""
    return version(spark).startswith("3.")
