"""Files on Spark. Tasks read the text that they can reach, and the JVM reads every other storage and codec."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession

from spark_fim.errors import InputError
from spark_fim.runners.arrow_files import ArrowFileSet, has_stream_log, list_files
from spark_fim.runners.filesystem import unreachable, volume_path
from spark_fim.runners.protocol import Cut, RawLines, Runner
from spark_fim.runners.spark.failures import explained
from spark_fim.runners.spark.hadoop import escape_glob, filesystem_for, for_hadoop
from spark_fim.runners.spark.internals import estimated_bytes
from spark_fim.runners.stream import Stream
from spark_fim.runners.table import Table

_HEAD_BYTES = 1 << 20
_UNSPLIT_BYTES = 1 << 22  # By default Spark splits no smaller file.
_HADOOP_CODECS = (".snappy", ".deflate", ".lz4", ".bz2")  # Framed in its own way, or split only by it.
_FILE_START = "CASE WHEN _metadata.file_block_start = 0 THEN xxhash64(_metadata.file_path) END"
_ODD_QUOTES = """contains(value, '"') AND (octet_length(value) - octet_length(replace(value, '"'))) % 2 = 1"""


@dataclass
class SparkFileSet(ArrowFileSet):
    spark: SparkSession
    pattern: str  # The root as Spark takes it.

    @classmethod
    def at(cls, runner: Runner, spark: SparkSession, given: str) -> SparkFileSet | None:  # type: ignore[override]
        root = pattern = for_hadoop(given)
        if glob.glob(given) or os.path.exists(given):
            root = filesystem_for(spark, given).absolute(given)
            pattern = escape_glob(root) if os.path.exists(given) else root
        is_here = root.startswith("file:") and runner.tasks_reach(root) and not has_stream_log(root)
        if is_here and (sizes := list_files(root)) and not any(name.endswith(_HADOOP_CODECS) for name in sizes):
            return cls(runner, given, root, sizes, spark, pattern)
        with explained():
            try:
                text = spark.read.text(pattern, recursiveFileLookup=True)
                names = sorted(unquote(name).replace("file:///", "file:/") for name in text.inputFiles())
            except Exception as error:  # Its class differs between platforms.
                if re.search("PATH_NOT_FOUND|Path must be absolute", str(error)):  # Databricks, of a table's name.
                    return None
                if refusal := re.search(r"(AccessDenied|AccessControl|UnknownStore)Exception.*", str(error)):
                    raise unreachable(given, refusal[0]) from None
                raise
        root, *names = (volume_path(name) or name for name in (root, *names))
        share = (estimated_bytes(text) or 0) // max(len(names), 1)  # Spark tells only the total.
        return _JvmFileSet(runner, given, root.rstrip("/"), dict.fromkeys(names, max(share, 1)), spark, pattern)

    def parquet_schema(self) -> pa.Schema:
        with explained():
            files = self.spark.read.parquet(self.pattern, recursiveFileLookup=True, mergeSchema=True)
            return self.runner.table_in(files).schema

    def table(self, format: str, encoding: str, *, one_document: bool, file_col: str | None) -> Table:
        reader = self.spark.read.options(recursiveFileLookup=True, mergeSchema=True)
        reader = reader.options(mode="FAILFAST", multiLine=one_document)
        reader = reader if encoding == "utf-8" else reader.option("encoding", encoding)
        try:
            with explained():
                frame = reader.format(format).load(self.pattern)
                if file_col:
                    frame = frame.selectExpr("*", f"url_decode(replace(_metadata.file_path, '+', '%2B')) {file_col}")
                return self.runner.table_in(frame)
        except Exception as error:  # Its class differs between Spark's versions.
            told = f"{error} {error.__cause__}"
            if format != "json" or not re.search("MALFORMED|Malformed|JsonParseException|INVALID_JSON", told):
                raise
            cause = re.search(r"JsonParseException: (.*)", told)
            raise InputError(
                f"{self.path} is not valid JSON Lines. {cause[1] if cause else ''} Each line must be one JSON object, "
                "in UTF-8 unless encoding (--encoding) says otherwise."
            ) from None


class _JvmFileSet(SparkFileSet):
    @cached_property
    def _by_line(self) -> DataFrame:
        return self.spark.read.text(self.pattern, recursiveFileLookup=True)

    def _text(self, by_line: bool) -> DataFrame:
        return self._by_line if by_line else self.spark.read.text(self.pattern, True, recursiveFileLookup=True)

    def size(self) -> int | None:
        return estimated_bytes(self._by_line)

    def any_holds(self, folders: Sequence[str], name: str) -> bool:
        """The server looks, since a Connect client may not reach the storage."""
        levels = [sorted(set(parts)) for parts in zip(*(escape_glob(each).split("/") for each in folders), strict=True)]
        pattern = "/".join(parts[0] if len(parts) == 1 else f"{{{','.join(parts)}}}" for parts in levels)
        try:
            self.spark.read.text(f"{pattern}/{name}").inputFiles()
        except Exception as error:
            # A role may see nothing above its own prefix.
            if re.search("PATH_NOT_FOUND|AccessDenied|AccessControl|Forbidden|PERMISSION", str(error)):
                return False
            if not isinstance(error, AnalysisException):
                raise
        return True

    def first_lines(self, count: int, *, by_line: bool) -> dict[str, bytes]:
        raw = self._text(by_line)
        if len(self.sizes) > 1:
            raw = raw.where("_metadata.file_block_start = 0")
        columns = f"substring(CAST(value AS BINARY), 1, {_HEAD_BYTES})", "_metadata.file_path"
        by_file: dict[str, list[bytes]] = {}
        with explained():
            for line, file in raw.selectExpr(*columns).take(count):
                by_file.setdefault(unquote(file), []).append(bytes(line))
        return {file: b"\n".join(lines) for file, lines in by_file.items()}

    def lines(self, cut: Cut) -> Stream[RawLines]:
        columns = ["CAST(value AS BINARY) AS line"]
        columns += [f"{_FILE_START} AS start"] * cut.marks_starts + ["_metadata.file_path AS file"] * cut.names_files
        if cut.by_line and (cut.unsplit or (cut.quoted and self._may_split_a_quote())):
            place = [
                "_metadata.file_path AS path",
                "_metadata.file_block_start AS block",
                "monotonically_increasing_id() AS row",
            ]
            whole = self._by_line.selectExpr(*columns, *place).repartition("path")
            frame = whole.sortWithinPartitions("path", "block", "row").drop("path", "block", "row")
        else:
            frame = self._text(cut.by_line).selectExpr(*columns)
        return self.runner.table_in(frame).batches().then(_by_file, cut)

    def _may_split_a_quote(self) -> bool:
        is_small = (self.size() or _UNSPLIT_BYTES) < _UNSPLIT_BYTES
        return not is_small and not self._by_line.where(_ODD_QUOTES).isEmpty()


def _by_file(cut: Cut, batches: Iterator[pa.RecordBatch]) -> Iterator[RawLines]:
    previous = 0
    for batch in batches:
        lines, rows = batch.column(0), batch.num_rows
        marks = np.asarray(batch.column("start").fill_null(0)) if cut.marks_starts else np.zeros(rows)
        edges = [0, rows, *np.flatnonzero(marks != np.append(previous, marks[:-1]))]
        edges += range(0, rows, max(rows * 2 * _HEAD_BYTES // max(lines.nbytes, 1), 1))  # Cells outweigh their lines.
        if cut.names_files:
            edges += [*np.flatnonzero(np.diff(pc.dictionary_encode(batch.column("file")).indices)) + 1]
        for start, stop in pairwise(np.unique(edges).tolist()):
            file = unquote(batch.column("file")[start].as_py()) if cut.names_files else ""
            yield RawLines(lines.slice(start, stop - start), bool(marks[start] not in (0, previous)), file)
            previous = marks[start]
