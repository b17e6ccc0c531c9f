"""Files that the JVM reads, which reaches every storage and codec that Spark does."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession

from spark_fim.errors import InputError
from spark_fim.runners.filesystem import is_local
from spark_fim.runners.protocol import RawLines, Runner
from spark_fim.runners.spark.failures import explained
from spark_fim.runners.spark.hadoop import escape_glob, filesystem_for
from spark_fim.runners.spark.internals import estimated_bytes, spark_context
from spark_fim.runners.stream import Stream
from spark_fim.runners.table import Table

_HEAD_BYTES = 1 << 20
_UNSPLIT_BYTES = 1 << 22  # By default Spark splits no smaller file.
_FILE_START = "CASE WHEN _metadata.file_block_start = 0 THEN xxhash64(_metadata.file_path) END"
_ODD_QUOTES = """contains(value, '"') AND (octet_length(value) - octet_length(replace(value, '"'))) % 2 = 1"""


@dataclass
class SparkFileSet:
    runner: Runner
    spark: SparkSession
    path: str
    _given: str
    _first_size: int = 0

    @classmethod
    def at(cls, runner: Runner, spark: SparkSession, given: str) -> SparkFileSet | None:
        path = given
        if glob.glob(given) or os.path.exists(given):
            path = filesystem_for(spark, ".").absolute(given)
            path = escape_glob(path) if os.path.exists(given) else path
        files = cls(runner, spark, path, given)
        with explained():
            try:
                files.names  # noqa: B018
            except AnalysisException as error:
                if "PATH_NOT_FOUND" in str(error):
                    return None
                raise
        return files

    @cached_property
    def _by_line(self) -> DataFrame:
        return self.spark.read.text(self.path, recursiveFileLookup=True)

    def _text(self, whole_files: bool) -> DataFrame:
        return self.spark.read.text(self.path, True, recursiveFileLookup=True) if whole_files else self._by_line

    @cached_property
    def names(self) -> list[str]:
        return [unquote(name) for name in self._by_line.inputFiles()]

    def size(self) -> int | None:
        return estimated_bytes(self._by_line)

    def first_lines(self, count: int, *, whole_files: bool) -> list[bytes]:
        raw = self._text(whole_files)
        if len(self.names) > 1:
            raw = raw.where("_metadata.file_block_start = 0")
        columns = f"substring(CAST(value AS BINARY), 1, {_HEAD_BYTES})", "_metadata.file_size", _FILE_START
        by_file: dict[int | None, list[bytes]] = {}
        for line, self._first_size, file in raw.selectExpr(*columns).take(count):
            by_file.setdefault(file, []).append(bytes(line))
        return [b"\n".join(lines) for lines in by_file.values()]

    def lines(self, *, whole_files: bool, quoted: bool, mark_files: bool) -> Stream[RawLines]:
        raw = self._text(whole_files)
        columns = ["CAST(value AS BINARY) AS line", *[f"{_FILE_START} AS file"] * mark_files]
        if quoted and not whole_files and self._may_split_a_quote():
            place = [
                "_metadata.file_path AS path",
                "_metadata.file_block_start AS block",
                "monotonically_increasing_id() AS row",
            ]
            whole = raw.selectExpr(*columns, *place).repartition("path").sortWithinPartitions("path", "block", "row")
            frame = whole.drop("path", "block", "row")
        else:
            frame = raw.selectExpr(*columns)
        return self.runner.table_in(frame).batches().then(_by_file)

    def _may_split_a_quote(self) -> bool:
        is_small = len(self.names) == 1 and self._first_size < _UNSPLIT_BYTES
        return not is_small and not self._by_line.where(_ODD_QUOTES).isEmpty()

    def table(self, format: str, encoding: str = "utf-8", *, one_document: bool = False) -> Table:
        if format == "json":
            return self._json(encoding, one_document)
        # A Delta folder also holds the files of deleted rows, which plain Parquet would read.
        can_look = spark_context(self.spark) is not None or is_local(self._given)
        is_delta = can_look and filesystem_for(self.spark, self._given).exists(f"{self._given}/_delta_log")
        with explained():
            return self.runner.table_in(self.spark.read.format("delta" if is_delta else format).load(self.path))

    def _json(self, encoding: str, one_document: bool) -> Table:
        options = {} if encoding == "utf-8" else {"encoding": encoding}
        try:
            return self.runner.table_in(
                self.spark.read.options(mode="FAILFAST", multiLine=one_document, **options).json(self.path)
            )
        except Exception as error:  # Its class differs between Spark's versions.
            if not re.search("MALFORMED|Malformed|JsonParseException|INVALID_JSON", str(error)):
                raise
            cause = re.search(r"JsonParseException: (.*)", str(error))
            raise InputError(
                f"{self.path} is not valid JSON Lines. {cause[1] if cause else ''} Each line must be one JSON object, "
                "in UTF-8 unless encoding (--encoding) says otherwise."
            ) from None


def _by_file(batches: Iterator[pa.RecordBatch]) -> Iterator[RawLines]:
    previous = 0
    for batch in batches:
        files = np.asarray(batch.column(1).fill_null(0)) if batch.num_columns > 1 else np.zeros(batch.num_rows)
        starts = np.flatnonzero(files != np.append(previous, files[:-1]))
        for start, stop in pairwise(np.unique([0, *starts, batch.num_rows]).tolist()):
            yield RawLines(batch.column(0).slice(start, stop - start), bool(files[start] not in (0, previous)))
            previous = files[start]
