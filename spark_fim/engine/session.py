"""What can be learned about the caller's session, on classic Spark and on Connect."""

from __future__ import annotations

import re
from typing import Any

from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession

TASKS_PER_CORE = 4


def spark_context(spark: SparkSession) -> Any:
    """The SparkContext, or None on Connect."""
    return vars(spark).get("_sc")


def read_conf(spark: SparkSession, name: str, default: str = "") -> str:
    try:
        return spark.conf.get(name, None) or default
    except PySparkException:  # Serverless Spark refuses most names.
        return default


def local_cores(spark: SparkSession) -> int | None:
    """The number of task slots, if the session runs on one machine and says so."""
    if context := spark_context(spark):
        return context.defaultParallelism if re.match(r"local($|\[)", context.master) else None
    match = re.match(r"local\[(\d+)", read_conf(spark, "spark.master"))
    return int(match[1]) if match else None


def parallelism(spark: SparkSession, input_partitions: int = 0) -> int:
    """About how many tasks can run at once. Connect does not tell, so the input's partitions stand in."""
    if context := spark_context(spark):
        return context.defaultParallelism
    return local_cores(spark) or min(max(input_partitions, 4), 256)


def few_partitions(frame: DataFrame) -> DataFrame:
    """On one machine, more tasks than a few for each core only add their fixed cost."""
    cores = local_cores(frame.sparkSession)
    return frame.coalesce(cores * TASKS_PER_CORE) if cores else frame


def estimated_bytes(frame: DataFrame) -> int | None:
    """The optimiser's guess at a frame's size, where it can be asked and is believable."""
    if spark_context(frame.sparkSession) is None:
        return None
    size = int(str(frame._jdf.queryExecution().optimizedPlan().stats().sizeInBytes()))
    return size if size < 1 << 30 else None  # For joins and unknown sources the guess is astronomical.


def input_files(frame: DataFrame) -> list[str]:
    """The files behind a frame. Spark lists none for a cached frame, so its plan is asked without the cache."""
    if spark_context(frame.sparkSession) is None:
        return frame.inputFiles()
    leaves, files = frame._jdf.queryExecution().analyzed().collectLeaves(), []
    for leaf in (leaves.apply(at) for at in range(leaves.size())):
        if leaf.nodeName() == "LogicalRelation" and leaf.relation().getClass().getSimpleName() == "HadoopFsRelation":
            files += leaf.relation().inputFiles()
    return files or frame.inputFiles()


def limits_batches_by_rows_only(spark: SparkSession) -> bool:
    """Spark 3 has no limit on the bytes in an Arrow batch."""
    if "_spark_fim_version" not in vars(spark):  # Asking costs a round trip.
        vars(spark)["_spark_fim_version"] = spark.version
    return vars(spark)["_spark_fim_version"].startswith("3.")
