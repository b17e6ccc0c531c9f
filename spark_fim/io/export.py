"""Writing tables as files. Tasks write them themselves where they can reach the folder."""

from __future__ import annotations

import uuid
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.encoding.batches import conformed
from spark_fim.errors import InputError
from spark_fim.io.parquet_sink import ParquetSink
from spark_fim.io.text_formats import TEXT_FORMATS, csv_header, joined
from spark_fim.runners.filesystem import ArrowFileSystem
from spark_fim.runners.parquet import DataFile
from spark_fim.runners.protocol import Runner
from spark_fim.runners.stream import Stream
from spark_fim.runners.table import Table
from spark_fim.runners.task import current_task

FORMATS = ("parquet", "csv", "jsonl")
EXTENSIONS = {"parquet": "parquet", "csv": "csv", "jsonl": "json", "text": "txt"}
_FILE_BYTES = 1 << 27
_DRIVER_BYTES = 1 << 25  # The driver reads this much sooner than a job starts.
_LINES = pa.schema([("line", pa.string())])


class WrittenFile(NamedTuple):
    name: str
    size: int
    checksum: int
    rows: int = 0


def write_table(table: Table, folder: str, format: str) -> list[WrittenFile]:
    """Write in a new folder, and list the files of the tasks that finished. A killed one may have left others."""
    runner, files = table.runner, table.runner.filesystem(folder)
    direct = runner.tasks_reach(folder)
    written = _write_directly(table, folder, format) if direct else _write_through_spark(table, folder, format)
    sizes = files.file_sizes(folder)
    is_whole = table.rows is None or format != "parquet" or sum(file.rows for file in written) == table.rows
    if not is_whole or any(sizes.get(file.name) != file.size for file in written):
        raise InputError(
            f"Not every row arrived in {folder.removeprefix('file:')}, so nothing was saved or replaced. The path must "
            "be the same storage for the executors and for this process, such as HDFS, S3 or a shared mount."
        )
    return written


def _batches(table: Table, format: str) -> Stream[pa.RecordBatch]:
    return table.batches().merge_tasks(1) if format == "csv" else table.batches()  # A spreadsheet opens one file.


def _write_directly(table: Table, folder: str, format: str) -> list[WrittenFile]:
    written = _batches(table, format).then(_write_files, folder, format, table.schema).collect()
    return written or [_write_file(folder, format, table.schema, 0, iter(()))]  # Other programs need the columns.


def _write_files(folder: str, format: str, schema: pa.Schema, batches: Iterator[pa.RecordBatch]) -> Iterator[Any]:
    filled = (batch for batch in batches if batch.num_rows)
    for first in filled:
        yield _write_file(folder, format, schema, current_task().number, chain([first], filled))


def _write_file(folder: str, format: str, schema: pa.Schema, task: int, batches: Iterator[Any]) -> WrittenFile:
    """Takes batches until the file is full. Its name is this attempt's own."""
    files, name, rows = ArrowFileSystem(folder), f"part-{task:05d}-{uuid.uuid4().hex[:12]}.{EXTENSIONS[format]}", 0
    files.make_folder(folder)
    with files.arrow.open_output_stream(files.inner(f"{folder}/{name}")) as sink:
        with _writer(sink, format, schema) as write:
            for batch in batches:
                write(batch)
                rows += batch.num_rows
                if sink.tell() >= _FILE_BYTES and format != "csv":
                    break
        size = sink.tell()
    return WrittenFile(name, size, _checksum(f"{folder}/{name}"), rows)


@contextmanager
def _writer(sink: pa.NativeFile, format: str, schema: pa.Schema) -> Iterator[Callable[[pa.RecordBatch], object]]:
    if format == "parquet":
        with ParquetSink(sink, schema) as parquet:
            yield parquet.add
        return
    if format == "csv":
        sink.write(f"{_first_line(schema)}\n".encode())
    yield lambda batch: sink.write(_as_bytes(TEXT_FORMATS[format](conformed(schema, batch))))


def _first_line(schema: pa.Schema) -> str:
    """Without the byte order mark, Excel reads UTF-8 in the machine's own encoding, and garbles accents."""
    return f"\ufeff{csv_header(schema)}"


def _as_bytes(lines: pa.Array) -> pa.Buffer:
    return pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], joined(lines, "\n")), "")[0].as_buffer()


def _write_through_spark(table: Table, folder: str, format: str) -> list[WrittenFile]:
    """Spark's own committer keeps the files of one attempt of each task."""
    runner, sql = table.runner, table.runner.sql("Writing there")
    if format == "parquet":
        sql.write(table, folder, "parquet")
    else:
        sql.write(Table.of_stream(_batches(table, format).then(_lines, format, table.schema), _LINES), folder, "text")
    sizes = {n: size for n, size in sorted(runner.filesystem(folder).file_sizes(folder).items()) if n[:5] == "part-"}
    paths = [f"{folder}/{name}" for name in sizes]
    written = [*map(WrittenFile, sizes, sizes.values(), checksums(runner, paths, sum(sizes.values())))]
    if written and format == "parquet" and table.rows is not None:
        written[0] = written[0]._replace(
            rows=runner.read_parquet([*map(DataFile, paths, sizes.values())], table.schema).count()
        )
    return written


def _lines(format: str, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    header = [pa.array([_first_line(schema)])] if format == "csv" else []
    for lines in chain(header, (TEXT_FORMATS[format](conformed(schema, batch)) for batch in batches)):
        yield pa.RecordBatch.from_arrays([lines], schema=_LINES)


def checksums(runner: Runner, paths: Sequence[str], total_bytes: int) -> list[int]:
    """The CRC-32 of each file."""
    if total_bytes <= _DRIVER_BYTES:
        return [zlib.crc32(runner.filesystem(path).read(path)) for path in paths]
    if not runner.tasks_reach(paths[0]):
        return runner.sql("Reading there").checksums(paths)
    found = dict(runner.deal(paths).map(_named_checksum).collect())
    return [found[path] for path in paths]


def _named_checksum(path: str) -> tuple[str, int]:
    try:
        return path, _checksum(path)
    except FileNotFoundError:
        return path, -1


def _checksum(path: str) -> int:
    files, checksum = ArrowFileSystem(path), 0
    with files.arrow.open_input_stream(files.inner(path), compression=None) as stream:
        while chunk := stream.read_buffer(1 << 22):
            checksum = zlib.crc32(chunk, checksum)
    return checksum
