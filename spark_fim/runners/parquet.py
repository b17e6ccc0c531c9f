"""Parquet files that tasks read themselves, a row group at a time, with repeated strings as dictionary codes."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from spark_fim.encoding.batches import cast_unless_coded
from spark_fim.encoding.columns import matching_columns
from spark_fim.encoding.sizes import within_bytes
from spark_fim.encoding.types import portable
from spark_fim.errors import InputError
from spark_fim.runners.dealing import tasks_worth_starting
from spark_fim.runners.filesystem import ArrowFileSystem
from spark_fim.runners.protocol import Runner
from spark_fim.runners.stream import Stream
from spark_fim.runners.table import Table
from spark_fim.runners.task import current_task

_FEWEST_BYTES, _WORTHWHILE_BYTES, _MOST_BYTES = 1 << 20, 3 << 20, 1 << 27  # For one task.
_BYTES_TO_OPEN = 1 << 14  # Opening a file takes as long as reading this much of it.
_VALUES_AT_ONCE, _BYTES_AT_ONCE = 1 << 20, 1 << 25
_MOST_BYTES_AT_ONCE = 1 << 26  # When codes are decoded.
_GROWTH = 16
_CODED_BYTES = 4  # A plain string takes more, for its length alone.
_CHECK_PAGES = {"page_checksum_verification": True} if int(pa.__version__.split(".")[0]) >= 15 else {}
READ_DIRECTLY = ("read directly",)


class DataFile(NamedTuple):
    path: str
    size: int
    constants: Mapping[str, Any] = {}  # Partition columns.


class _Range(NamedTuple):
    """The row groups whose middle lies in this share of a file's rows."""

    file: DataFile
    start: float
    stop: float


def read_parquet(runner: Runner, files: Sequence[DataFile], schema: pa.Schema) -> Table:
    size = sum(file.size for file in files)

    def read(positions: list[int]) -> Stream[pa.RecordBatch]:
        shares = _divide(files, runner.slots(len(files)))
        return runner.deal(shares, len(shares)).then(_read_shares, pa.schema([schema[at] for at in positions]))

    return Table(runner, schema, read, size=lambda: size, inputs=lambda: [file.path for file in files])


def schema_of(path: str) -> pa.Schema:
    with opened(path) as file:
        return pa.schema([(field.name, portable(field.type)) for field in file.schema_arrow])


def decoded_bytes(file: pq.ParquetFile, columns: Sequence[str]) -> int:
    leaves = [at for at, path in enumerate(file.reader.column_paths) if path[0] in columns]
    groups = (file.metadata.row_group(number) for number in range(file.metadata.num_row_groups))
    chunks = (group.column(at) for group in groups for at in leaves)
    return sum(max(chunk.total_uncompressed_size, _CODED_BYTES * chunk.num_values) for chunk in chunks)


@contextmanager
def opened(path: str, **options: Any) -> Iterator[pq.ParquetFile]:
    files = ArrowFileSystem(path)
    try:
        with files.arrow.open_input_file(files.inner(path)) as source:
            yield pq.ParquetFile(source, **{"coerce_int96_timestamp_unit": "us", "pre_buffer": False} | options)
    except FileNotFoundError:
        raise InputError(f"{path} is gone: it was moved or replaced after it was listed. Open it again.") from None
    except (pa.ArrowInvalid, OSError) as error:
        raise InputError(f"Cannot read the input {path} as Parquet. {error}") from None


def _divide(files: Sequence[DataFile], slots: int) -> list[list[_Range]]:
    """An even share of the bytes for each task."""
    total = sum(file.size + _BYTES_TO_OPEN for file in files)
    at_once = max(min(tasks_worth_starting(total / _WORTHWHILE_BYTES, slots), total // _FEWEST_BYTES), 1)
    tasks = at_once * math.ceil(total / at_once / _MOST_BYTES)
    shares: list[list[_Range]] = [[] for _ in range(tasks)]
    before = 0
    for file in files:
        weight = file.size + _BYTES_TO_OPEN
        for task in range(before * tasks // total, ((before + weight) * tasks - 1) // total + 1):
            shares[task].append(_Range(file, *((total * edge / tasks - before) / weight for edge in (task, task + 1))))
        before += weight
    return shares


def _read_shares(schema: pa.Schema, shares: Iterator[list[_Range]]) -> Iterator[pa.RecordBatch]:
    current_task().ledger[READ_DIRECTLY] += 1
    for share in shares:
        for file, start, stop in share:
            yield from _read_range(schema, file, start, stop)


def _read_range(schema: pa.Schema, file: DataFile, start: float, stop: float) -> Iterator[pa.RecordBatch]:
    with opened(file.path) as footer:
        metadata, names = footer.metadata, footer.schema_arrow.names
        paths = footer.reader.column_paths
    # As in Spark, names match in any case, and a column that a file lacks is null.
    stored = {n: own[0] for n in schema.names if n not in file.constants and (own := matching_columns(names, n))}
    leaves = [at for at, path in enumerate(paths) if path[0] in stored.values()]
    before = 0
    for number in range(metadata.num_row_groups):
        group = metadata.row_group(number)
        middle, before = before + group.num_rows / 2, before + group.num_rows
        if group.num_rows and start <= middle / metadata.num_rows < stop:
            chunks = {at: group.column(at) for at in leaves}
            coded = [at for at, chunk in chunks.items() if _is_coded(chunk) and len(paths[at]) <= 3]
            options = {"read_dictionary": coded, "buffer_size": 1 << 20} | _CHECK_PAGES
            with opened(file.path, metadata=metadata, **options) as reader:
                for batch in _read_group(reader.reader, number, chunks, coded):
                    yield from within_bytes(_as_schema(schema, stored, file.constants, batch), _MOST_BYTES_AT_ONCE)


def _read_group(reader: Any, number: int, chunks: dict[int, Any], coded: list[int]) -> Iterator[pa.RecordBatch]:
    """The footer cannot tell how far strings grow when they are decoded, so their batches start small."""
    most = _rows_at_once(reader.metadata.row_group(number).num_rows, list(chunks.values()))
    may_grow = any(chunk.physical_type == "BYTE_ARRAY" for at, chunk in chunks.items() if at not in coded)
    rows = max(most // _GROWTH**2, 1) if may_grow else most
    for batch in reader.iter_batches(rows, [number], list(chunks), use_threads=False):
        if may_grow:
            rows = min(most, rows * _GROWTH, math.ceil(rows * _BYTES_AT_ONCE / max(batch.get_total_buffer_size(), 1)))
            reader.set_batch_size(rows)
        yield batch


def _is_coded(chunk: Any) -> bool:
    return chunk.physical_type == "BYTE_ARRAY" and chunk.total_uncompressed_size < _CODED_BYTES * chunk.num_values


def _rows_at_once(rows: int, chunks: list[Any]) -> int:
    values, size = sum(chunk.num_values for chunk in chunks), sum(chunk.total_uncompressed_size for chunk in chunks)
    return math.ceil(rows / max(math.ceil(max(values / _VALUES_AT_ONCE, size / _BYTES_AT_ONCE)), 1))


def _as_schema(
    schema: pa.Schema, stored: dict[str, str], constants: Mapping[str, Any], batch: pa.RecordBatch
) -> pa.RecordBatch:
    def column(field: pa.Field) -> pa.Array:
        if field.name in stored:
            return cast_unless_coded(batch.column(stored[field.name]), field)
        return pa.repeat(pa.scalar(constants.get(field.name), field.type), batch.num_rows)

    return pa.RecordBatch.from_arrays([column(field) for field in schema], schema.names)
