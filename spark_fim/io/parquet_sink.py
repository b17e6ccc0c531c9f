"""Batches to one Parquet file, in row groups of a useful size, with the encodings that write fastest."""

from __future__ import annotations

import pyarrow as pa
import pyarrow.parquet as pq

from spark_fim.encoding.batches import cast, with_values

_ROW_GROUP_BYTES = 1 << 25


class ParquetSink:
    def __init__(self, sink: pa.NativeFile, schema: pa.Schema) -> None:
        self._fields = list(schema)
        self._schema = pa.schema([field.with_type(_as_written(field.type)) for field in schema])
        # Numbers are written plain: hashing them takes a third of the time, and saves a fifth of the bytes.
        strings = [f"{f.name}.list.element" if _holds_strings(f.type) else f.name for f in schema if _is_text(f.type)]
        flat = [field.name for field in schema if not pa.types.is_nested(field.type)]
        self._writer = pq.ParquetWriter(
            sink, self._schema, store_schema=False, use_dictionary=strings, write_statistics=flat
        )
        self._pending: list[pa.RecordBatch] = []
        self._bytes = 0

    def add(self, batch: pa.RecordBatch) -> None:
        columns = [
            _coded(c, f) if _holds_strings(f.type) else cast(c, f)
            for c, f in zip(batch.columns, self._fields, strict=True)
        ]
        self._pending.append(pa.RecordBatch.from_arrays(columns, schema=self._schema))
        self._bytes += batch.nbytes
        if self._bytes >= _ROW_GROUP_BYTES:
            self._flush()

    def _flush(self) -> None:
        if self._pending:
            self._writer.write_table(pa.Table.from_batches(self._pending).unify_dictionaries(), row_group_size=1 << 26)
        self._pending, self._bytes = [], 0

    def __enter__(self) -> ParquetSink:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        with self._writer:
            if error_type is None:
                self._flush()


def _holds_strings(data_type: pa.DataType) -> bool:
    return pa.types.is_list(data_type) and pa.types.is_string(data_type.value_type)


def _is_text(data_type: pa.DataType) -> bool:
    return _holds_strings(data_type) or pa.types.is_string(data_type)


def _as_written(data_type: pa.DataType) -> pa.DataType:
    """Lists of strings go in as dictionary codes, and come out of the file as strings."""
    if not _holds_strings(data_type):
        return data_type
    return pa.list_(data_type.value_field.with_type(pa.dictionary(pa.int32(), pa.string())))


def _coded(lists: pa.Array, field: pa.Field) -> pa.Array:
    values = lists.flatten()
    if values.type != pa.dictionary(pa.int32(), pa.string()):
        values = cast(values, field.type.value_field).dictionary_encode()
    coded = with_values(lists, values)
    buffers = [*coded.buffers()[:2]]
    return pa.Array.from_buffers(_as_written(field.type), len(coded), buffers, children=[values])
