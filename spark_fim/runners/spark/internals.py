"""Every private name of PySpark that we use. Each function has an answer for Connect, or a release that lacks it."""

from __future__ import annotations

import json
import re
import socket
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import wraps
from typing import Any, NamedTuple, ParamSpec, TypeVar

import pyspark
from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas import utils

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")

_FILE_STATUS = re.compile(r"\{path=(.*?); isDirectory=false; length=(\d+);")
# For a partition column of another type, the look-up fails and the JVM reads.
_GETTERS = {"string": "getString", "integer": "getInt", "long": "getLong", "date": "getInt", "boolean": "getBoolean"}


def _or_none(function: Callable[Arguments, Answer]) -> Callable[Arguments, Answer | None]:
    @wraps(function)
    def attempt(*arguments: Arguments.args, **options: Arguments.kwargs) -> Answer | None:
        try:
            return function(*arguments, **options)
        except Exception as error:
            # A bare Py4JError says that there is no such method. Its subclasses are real failures.
            if isinstance(error, AttributeError | KeyError | TypeError) or type(error).__name__ == "Py4JError":
                return None
            raise

    return attempt


def spark_context(spark: SparkSession) -> Any:
    """The SparkContext, or None on Connect."""
    return None if ".connect." in type(spark).__module__ else spark.sparkContext


def _java(frame: DataFrame) -> Any:
    return vars(frame)["_jdf"]


def _each(sequence: Any) -> Iterator[Any]:
    return (sequence.apply(at) for at in range(sequence.size()))


@_or_none
def hadoop(spark: SparkSession) -> tuple[Any, Any]:
    """The package org.apache.hadoop, and the session's configuration of it."""
    return spark_context(spark)._jvm.org.apache.hadoop, spark._jsparkSession.sessionState().newHadoopConf()


@_or_none
def java_version(spark: SparkSession) -> int:
    return int(float(spark_context(spark)._jvm.System.getProperty("java.specification.version")))


@_or_none
def require_arrow_and_pandas() -> None:
    """Raises ImportError, as `mapInArrow` would."""
    utils.require_minimum_pandas_version()
    utils.require_minimum_pyarrow_version()


@_or_none
def estimated_bytes(frame: DataFrame) -> int | None:
    """The optimiser's guess at a frame's size, where it is believable."""
    size = int(str(_java(frame).queryExecution().optimizedPlan().stats().sizeInBytes()))
    return size if size < 1 << 30 else None  # For joins and unknown sources the guess is astronomical.


@_or_none
def files_behind(frame: DataFrame) -> list[str]:
    """Unlike `inputFiles`, this also sees through the cache."""
    relations = (
        leaf.relation()
        for leaf in _each(_java(frame).queryExecution().analyzed().collectLeaves())
        if leaf.nodeName() == "LogicalRelation"
    )
    return [f for each in relations if each.getClass().getSimpleName() == "HadoopFsRelation" for f in each.inputFiles()]


class ParquetScan(NamedTuple):
    columns: list[str]  # The stored or partition column behind each of the frame's.
    files: list[tuple[str, int, dict[str, Any]]]  # Each path and size, with its partition values.
    options: set[str]


@_or_none
def parquet_scan(frame: DataFrame) -> ParquetScan | None:
    """What the frame reads, if its physical plan is one scan of plain Parquet with no filter on rows."""
    plan, columns = _java(frame).queryExecution().sparkPlan(), None
    if plan.nodeName() == "Project":
        picked = [each.child() if each.nodeName() == "Alias" else each for each in _each(plan.projectList())]
        if any(each.nodeName() != "AttributeReference" for each in picked):
            return None
        plan, columns = plan.child(), [each.exprId().id() for each in picked]
    if plan.getClass().getSimpleName() != "FileSourceScanExec" or not plan.subqueries().isEmpty():
        return None
    relation = plan.relation()
    if relation.fileFormat().getClass().getSimpleName() != "ParquetFileFormat":  # Delta's is a subclass.
        return None
    scanned = {each.exprId().id(): each.name() for each in _each(plan.output())}
    names = [scanned[key] for key in columns or scanned]
    spelt = json.loads(relation.partitionSchema().json())["fields"]
    keys = {field["name"]: (at, _GETTERS[field["type"]]) for at, field in enumerate(spelt) if field["name"] in names}
    files = []
    for folder in _each(relation.location().listFiles(plan.partitionFilters(), plan.dataFilters())):
        row = folder.values()
        values = {name: None if row.isNullAt(at) else getattr(row, get)(at) for name, (at, get) in keys.items()}
        # One call for a folder, where asking each file for its path and size would take five.
        listed = _FILE_STATUS.findall((statuses := folder.files()).mkString("\n"))
        if len(listed) != statuses.size():
            return None
        files += [(path, int(size), values) for path, size in listed]
    return ParquetScan(names, files, set(relation.options().keys().mkString("\n").lower().split()))


@_or_none
def persist_rows(frame: DataFrame) -> tuple[DataFrame, Callable[[bool], object]]:
    """The frame's rows as a persisted RDD, and its release, which takes whether to wait.

    It keeps its lineage. But unlike a cached DataFrame, it is not dropped when the session writes to its source.
    """
    java, spark = _java(frame), frame.sparkSession
    rows = java.javaRDD().persist(spark.sparkContext._getJavaStorageLevel(StorageLevel.MEMORY_AND_DISK_DESER))
    kept = type(frame)(spark._jsparkSession.createDataFrame(rows, java.schema()), spark)
    return kept, rows.unpersist


@_or_none
def watch(frame: DataFrame) -> Callable[[], bool]:
    """Tells whether the JVM still holds a plan that reads this frame's RDD or files."""
    leaf = _java(frame).queryExecution().analyzed().collectLeaves().head()
    source = leaf.rdd() if leaf.nodeName() == "LogicalRDD" else leaf.relation()
    return _is_held(frame.sparkSession, source)


@_or_none
def watched_broadcast(spark: SparkSession) -> tuple[Any, Callable[[], bool]]:
    """An empty broadcast, and whether the JVM still holds it. It does while it holds a Python step that names it."""
    broadcast = spark_context(spark).broadcast(None)
    return broadcast, _is_held(spark, broadcast._jbroadcast)


def _is_held(spark: SparkSession, java_object: Any) -> Callable[[], bool]:
    reference = spark_context(spark)._jvm.java.lang.ref.WeakReference(java_object)
    return lambda: reference.get() is not None


def java_messages(error: BaseException) -> list[str]:
    """The messages of a JVM exception and its causes."""
    messages = []
    with suppress(Exception):
        cause = getattr(error, "java_exception", None) or getattr(error, "_origin", None)
        while cause is not None:
            messages.append(cause.getMessage() or "")
            cause = cause.getCause()
    return messages


@_or_none
def print_to_launcher(text: str) -> bool:
    """spark-submit merges Python's standard error into standard output, so this writes to the JVM's."""
    context: Any = pyspark.SparkContext
    context._ensure_initialized()
    context._jvm.System.err.print(text)
    return True


def link_to_jvm() -> socket.socket | None:
    """In a task, the worker's socket. It is an argument of `pyspark.daemon.worker`, which called us."""
    for frame, _ in traceback.walk_stack(None):
        if frame.f_code.co_name == "worker" and isinstance(link := frame.f_locals.get("sock"), socket.socket):
            return link
    return None
