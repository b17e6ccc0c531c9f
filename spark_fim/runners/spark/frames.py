"""Between users' DataFrames and our tables.

Users' column names never enter SQL text or `mapInArrow`, which would take dots, backticks and `${x}` for syntax.
"""

from __future__ import annotations

import re
import weakref
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.types import StructType

from spark_fim.encoding.conversion import to_arrow
from spark_fim.encoding.types import from_spark, to_spark
from spark_fim.runners.choice import is_spark_frame
from spark_fim.runners.protocol import Runner
from spark_fim.runners.spark import cluster, direct, internals, tasks
from spark_fim.runners.spark.origin import Origin, run_in_python
from spark_fim.runners.spark.tasks import NOTE
from spark_fim.runners.stream import Stream
from spark_fim.runners.table import Table

# The last term keeps the optimiser from moving a later filter before this one, which could drop the note's row.
_RAISE_NOTE = f"{NOTE} IS NULL OR raise_error(CAST({NOTE} AS STRING)) IS NULL OR spark_partition_id() < 0"

_made_from: weakref.WeakKeyDictionary[DataFrame, Table] = weakref.WeakKeyDictionary()
"""Going on from the table behind one of our own frames saves a trip through the JVM, and changes nothing else."""


def table_in(runner: Runner, data: Any) -> Table:
    if isinstance(data, Table):
        return data
    if not is_spark_frame(data):
        return Table.of_arrow(runner, *to_arrow(data))
    if data in _made_from and not data.is_cached:
        return _made_from[data]
    spelt = data.schema
    zone = cluster.time_zone(data.sparkSession) if "timestamp" in spelt.simpleString() else "UTC"
    schema = from_spark(spelt.jsonValue(), zone)
    read = partial(_read_frame, runner, data, schema)
    size = partial(internals.estimated_bytes, data)
    return Table(runner, schema, read, size=size, inputs=partial(_input_files, data), frame=data)


def _read_frame(runner: Runner, frame: DataFrame, schema: pa.Schema, positions: list[int]) -> Stream[pa.RecordBatch]:
    by_jvm = read_columns(runner, frame, schema.names, positions)
    # Planning the user's own frame would fix its plan, so that a later `cache` passed it by.
    chosen = frame.selectExpr("*") if by_jvm.origin.frame is frame else by_jvm.origin.frame
    return direct.of_scan(runner, chosen, pa.schema([schema[at] for at in positions])) or by_jvm


def _input_files(frame: DataFrame) -> list[str]:
    return [unquote(file) for file in internals.files_behind(frame) or frame.inputFiles()]


def read_columns(
    runner: Runner, frame: DataFrame, names: list[str], positions: list[int], *, leases: tuple[Any, ...] | None = None
) -> Stream[pa.RecordBatch]:
    """With `leases`, the frame is one of our own, and ends with a column of notes."""
    own = [*names, NOTE] if leases is not None else names
    safe = _safe_names(own)
    chosen = [safe[at] for at in positions] + safe[len(names) :]
    frame = frame if safe == own else frame.toDF(*safe)
    frame = frame if chosen == safe else frame.selectExpr(*(f"`{name}`" for name in chosen))
    return Stream(runner, Origin(frame, partial(tasks.read_table, [names[at] for at in positions]), leases or ()))


def _safe_names(names: list[str]) -> list[str]:
    is_plain = all(re.fullmatch(r"\w+", name, re.ASCII) for name in names)
    return names if is_plain and len({*map(str.lower, names)}) == len(names) else [f"c{n}" for n in range(len(names))]


def spark_schema(fields: Sequence[pa.Field]) -> StructType:
    return StructType.fromJson(to_spark(fields))


def table_out(table: Table) -> DataFrame:
    if table.frame is not None:
        return table.frame
    stream = table.batches()
    for lease in stream.origin.leases:
        lease.hand_out()
    if table.may_refuse:
        frame = with_notes(stream, table.schema, tasks.as_refusal).where(_RAISE_NOTE).drop(NOTE)
    else:
        names = _safe_names(table.columns)
        schema = spark_schema([field.with_name(name) for field, name in zip(table.schema, names, strict=True)])
        frame = run_in_python(stream, tasks.write_table, schema, names, stream.origin.leases)
        frame = frame if names == table.columns else frame.toDF(*table.columns)
    _made_from[frame] = table
    return frame


def with_notes(stream: Stream[Any], schema: pa.Schema, word: Callable[[tasks.Note], bytes | None]) -> DataFrame:
    names = _safe_names(schema.names)
    fields = [field.with_name(name).with_nullable(True) for field, name in zip(schema, names, strict=True)]
    spelt = spark_schema([*fields, pa.field(NOTE, pa.binary())])
    frame = run_in_python(stream, tasks.write_noted_table, spelt, pa.schema(fields), word, stream.origin.leases)
    return frame if names == schema.names else frame.toDF(*schema.names, NOTE)
