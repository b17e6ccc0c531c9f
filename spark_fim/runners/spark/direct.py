"""When workers may read Parquet themselves: only where they are sure to get the very rows that the JVM would."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F  # noqa: N812
from pyspark.sql.types import StructType

from spark_fim.encoding.batches import select
from spark_fim.errors import FimError
from spark_fim.runners import parquet
from spark_fim.runners.filesystem import ArrowFileSystem
from spark_fim.runners.parquet import DataFile
from spark_fim.runners.protocol import Runner
from spark_fim.runners.spark import cluster, internals
from spark_fim.runners.spark.hadoop import escape_glob, for_hadoop
from spark_fim.runners.spark.origin import with_nearby
from spark_fim.runners.stream import Stream
from spark_fim.runners.table import Table
from spark_fim.runners.threads import ThreadRunner

SMALL_BYTES = 1 << 24  # The driver reads and packs this much in the time that a job takes to start.
_FOOTERS_ON_DRIVER = 500
_NOT_PLAIN = -1
_LISTING_OPTIONS = {"path", "paths", "basepath", "recursivefilelookup", "pathglobfilter", "mergeschema"}
_LENIENT = ("spark.sql.files.ignoreCorruptFiles", "spark.sql.files.ignoreMissingFiles")

Batches = Stream[pa.RecordBatch]


def of_scan(runner: Runner, chosen: DataFrame, schema: pa.Schema) -> Batches | None:
    """The frame's rows, if its plan only picks columns and partitions of Parquet files."""
    scan = internals.parquet_scan(chosen)
    if scan is None or not _LISTING_OPTIONS.issuperset(scan.options) or len({*scan.columns}) < len(schema):
        return None
    stored = pa.schema([field.with_name(name) for field, name in zip(schema, scan.columns, strict=True)])
    files = [DataFile(*file) for file in scan.files]
    batches = _if_plain(runner, chosen.sparkSession, files, stored)
    return batches and batches.map(select, list(range(len(schema))), schema.names)


def of_files(table: Table, files: Sequence[DataFile]) -> Table:
    """The JVM's table of these files, read directly where it can be."""

    def read(positions: list[int]) -> Batches:
        schema = pa.schema([table.schema[at] for at in positions])
        return _if_plain(table.runner, table.frame.sparkSession, files, schema) or table.read(positions)

    return replace(table, read=read, size=lambda: sum(file.size for file in files))


def _if_plain(runner: Runner, spark: SparkSession, files: Sequence[DataFile], schema: pa.Schema) -> Batches | None:
    if not files or not all(map(_is_unconverted, schema)) or not all(runner.tasks_reach(f.path) for f in files):
        return None
    if any(cluster.read_conf(spark, name).lower() == "true" for name in _LENIENT):
        return None
    if len(files) <= _FOOTERS_ON_DRIVER:
        sizes = _plain_sizes(schema, iter(files))
    else:
        tasks = min(runner.slots(), len(files) // _FOOTERS_ON_DRIVER)
        sizes = runner.deal(files, tasks).then(_plain_sizes, schema).collect()
    if _NOT_PLAIN in sizes:
        return None
    batches = parquet.read_parquet(runner, files, schema).batches()
    is_small = sum(sizes) <= SMALL_BYTES
    return with_nearby(batches, parquet.read_parquet(ThreadRunner(), files, schema).batches()) if is_small else batches


def _value_type(data_type: pa.DataType) -> pa.DataType:
    return data_type.value_type if pa.types.is_list(data_type) else data_type


def _is_unconverted(field: pa.Field) -> bool:
    """A field's metadata may hold a collation, a default or a field id."""
    values = _value_type(field.type)
    return not (field.metadata or pa.types.is_nested(values) or pa.types.is_null(values))


def _plain_sizes(schema: pa.Schema, files: Iterator[DataFile]) -> list[int]:
    """About how many bytes each file's columns take in memory."""
    sizes = []
    try:
        for file in files:
            with parquet.opened(file.path, coerce_int96_timestamp_unit="ns") as footer:
                if not _is_plain(schema, file, footer):
                    return [_NOT_PLAIN]
                sizes.append(parquet.decoded_bytes(footer, schema.names))
    except FimError:  # Spark will say what is wrong with the file, if it cannot read it either.
        return [_NOT_PLAIN]
    return sizes


def _is_plain(schema: pa.Schema, file: DataFile, footer: Any) -> bool:
    own, notes = footer.schema.to_arrow_schema(), footer.metadata.metadata or {}
    is_julian = b"org.apache.spark.legacyDateTime" in notes or notes.get(b"org.apache.spark.version", b"3") < b"3"
    for field in schema:
        if field.name not in file.constants:
            if [name for name in own.names if name.casefold() == field.name.casefold()] != [field.name]:
                return False
            is_temporal = pa.types.is_temporal(_value_type(field.type))
            if _physical(own.field(field.name).type) != _physical(field.type) or (is_julian and is_temporal):
                return False
    return ArrowFileSystem(file.path).size(file.path) == file.size


def _physical(data_type: pa.DataType) -> Any:
    """Without what an Arrow writer adds for its own readers."""
    if pa.types.is_dictionary(data_type):
        return _physical(data_type.value_type)
    if pa.types.is_list(data_type) or pa.types.is_large_list(data_type):
        return "list", _physical(data_type.value_type)
    if pa.types.is_timestamp(data_type):
        return data_type.unit, bool(data_type.tz)
    return str(data_type).removeprefix("large_").removesuffix("_view")


def jvm_frame(spark: SparkSession, files: Sequence[DataFile], schema: StructType) -> DataFrame:
    """Spark's own reading of the files, with their constants as columns."""

    def load(own: Sequence[DataFile], reader: Callable[[Any], Any]) -> DataFrame:
        return reader(spark.read).parquet(*(escape_glob(file.path) for file in own))

    keys = list(dict.fromkeys(key for file in files for key in file.constants))
    if not keys:
        return load(files, lambda reader: reader.schema(schema).option("recursiveFileLookup", True))
    names = [F.col("`" + name.replace("`", "``") + "`") for name in schema.names]
    if base := _partitioned_base(files, keys):  # One relation, whose partitions Spark can prune.
        return load(files, lambda reader: reader.schema(schema).option("basePath", for_hadoop(base))).select(*names)
    alike: dict[tuple[Any, ...], list[DataFile]] = {}
    for file in files:
        alike.setdefault(tuple(file.constants.get(key) for key in keys), []).append(file)
    stored = StructType([field for field in schema if field.name not in keys])
    parts = (
        load(own, lambda reader: reader.schema(stored).option("recursiveFileLookup", True))
        .withColumns({key: F.lit(value).cast(schema[key].dataType) for key, value in zip(keys, values, strict=True)})
        .select(*names)
        for values, own in alike.items()
    )
    return reduce(lambda a, b: a.union(b), parts)


def _partitioned_base(files: Sequence[DataFile], keys: list[str]) -> str | None:
    """The folder under which every file lies in just these `key=value` folders, if there is one."""
    bases = set()
    for file in files:
        base, *folders = posixpath.dirname(file.path).rsplit("/", len(keys))
        if [unquote(folder.partition("=")[0]) for folder in folders if "=" in folder] != keys:
            return None
        bases.add(base)
    return bases.pop() if len(bases) == 1 else None
