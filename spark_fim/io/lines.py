"""Text files as strictly decoded lines, read by the executors."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StringType, StructField, StructType

from spark_fim.engine.stage import Stage
from spark_fim.errors import InputError
from spark_fim.io.options import option

_HEAD_LINES = 1000
_HEAD_BYTES = 1 << 20
_UNSPLIT_BYTES = 1 << 22  # By default Spark splits no smaller file.
_LINE_END = re.compile(r"\r\n|\r|\n")
_FILE_START = "CASE WHEN _metadata.file_block_start = 0 THEN xxhash64(_metadata.file_path) END"
_ODD_QUOTES = """contains(value, '"') AND (octet_length(value) - octet_length(replace(value, '"'))) % 2 = 1"""


class Lines(NamedTuple):
    text: pa.Array
    starts_file: bool


@dataclass(frozen=True)
class TextFiles:
    spark: SparkSession
    path: str
    encoding: str

    @property
    def _splits_on_bytes(self) -> bool:
        """False for UTF-16 and UTF-32, where a byte 10 need not be a line end."""
        return "a\n".encode(self.encoding) == b"a\n"

    @cached_property
    def _raw(self) -> DataFrame:
        return self.spark.read.text(self.path, wholetext=not self._splits_on_bytes, recursiveFileLookup=True)

    @cached_property
    def names(self) -> list[str]:
        return self._raw.inputFiles()

    @cached_property
    def _first_rows(self) -> list[tuple[bytes, int, int]]:
        size, file = "_metadata.file_size", f"coalesce({_FILE_START}, 0)"
        raw = self._raw
        if len(self.names) > 1:
            raw = raw.where("_metadata.file_block_start = 0")
        rows = raw.selectExpr(f"substring(CAST(value AS BINARY), 1, {_HEAD_BYTES})", size, file).take(_HEAD_LINES)
        return [(bytes(line), size, file) for line, size, file in rows]

    @property
    def first_bytes(self) -> bytes:
        return self._first_rows[0][0] if self._first_rows else b""

    @cached_property
    def heads(self) -> list[list[str]]:
        """The first lines of the first files."""
        by_file: dict[int, list[bytes]] = {}
        for line, _, file in self._first_rows:
            by_file.setdefault(file, []).append(line)
        heads = [_decode(b"\n".join(lines), self.encoding, final=False)[:_HEAD_LINES] for lines in by_file.values()]
        return heads or [[]]

    def matching(self, prefix: str) -> list[str]:
        """Every line with this prefix, on the driver."""
        return self.stage().then(_starting_with, prefix).collect()

    def to_frame(self) -> DataFrame:
        return self.stage().then(_as_batches).to_frame(StructType([StructField("line", StringType())]))

    def stage(self, *, quoted: bool = False, mark_files: bool = False) -> Stage:
        """A stage of `Lines`. With `quoted`, a line break inside quotes never falls between two tasks."""
        columns = ["CAST(value AS BINARY) AS line", *[f"{_FILE_START} AS file"] * mark_files]
        if quoted and self._may_split_a_quote():
            place = [
                "_metadata.file_path AS path",
                "_metadata.file_block_start AS block",
                "monotonically_increasing_id() AS row",
            ]
            whole = (
                self._raw.selectExpr(*columns, *place).repartition("path").sortWithinPartitions("path", "block", "row")
            )
            frame = whole.drop("path", "block", "row")
        else:
            frame = self._raw.selectExpr(*columns)
        return Stage(frame).then(_lines, self.encoding, self._splits_on_bytes)

    def _may_split_a_quote(self) -> bool:
        is_small = len(self.names) == 1 and all(size < _UNSPLIT_BYTES for _, size, _ in self._first_rows[:1])
        return self._splits_on_bytes and not is_small and not self._raw.where(_ODD_QUOTES).isEmpty()


def _decode(data: bytes, encoding: str, *, final: bool = True) -> list[str]:
    try:
        text = codecs.getincrementaldecoder(encoding)().decode(data, final)
    except UnicodeError as error:
        at = getattr(error, "start", 0)
        raise InputError(
            f"The text is not {encoding}, near {data[max(at - 20, 0) : at + 20]!r}. Give its {option('encoding')}: "
            "cp1252 for Excel's CSV on Windows, or utf-16 for its Unicode text."
        ) from None
    return _LINE_END.split(text.removeprefix("\ufeff"))


def _to_strings(raw: pa.Array, encoding: str, are_lines: bool) -> pa.Array:
    if are_lines and encoding == "utf-8":
        try:
            return raw.cast(pa.string())
        except pa.ArrowInvalid:
            pass  # Python's decoder says where.
    files = [b"\n".join(raw.to_pylist())] if are_lines else raw.to_pylist()
    return pa.array([line for data in files for line in _decode(data, encoding)], pa.string())


def _lines(encoding: str, are_lines: bool, batches: Iterator[pa.RecordBatch]) -> Iterator[Lines]:
    previous = 0
    for batch in batches:
        files = np.asarray(batch.column(1).fill_null(0)) if batch.num_columns > 1 else np.zeros(batch.num_rows)
        starts = np.flatnonzero(files != np.append(previous, files[:-1]))
        for start, stop in pairwise(np.unique([0, *starts, batch.num_rows]).tolist()):
            text = _to_strings(batch.column(0).slice(start, stop - start), encoding, are_lines)
            yield Lines(text, starts_file=bool(files[start] not in (0, previous)))
            previous = files[start]


def _as_batches(stream: Iterator[Lines]) -> Iterator[pa.RecordBatch]:
    return (pa.RecordBatch.from_arrays([lines.text], ["line"]) for lines in stream)


def _starting_with(prefix: str, stream: Iterator[Lines]) -> Iterator[str]:
    for lines in stream:
        yield from lines.text.filter(pc.starts_with(lines.text, prefix)).to_pylist()
