"""Arrow values of any plain type as dense codes, and as bytes that identify them across tasks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.kernels.jit import Array
from spark_fim.kernels.packing import hash_bytes

Column: TypeAlias = pa.Array | pa.ChunkedArray

_LARGEST_TABLE = 1 << 24


def encode(values: Column) -> tuple[Array, pa.Array]:
    """A code for each value, and the distinct values. Null is a value like any other."""
    if isinstance(values, pa.Array):
        values = pa.chunked_array([values])
    if pa.types.is_dictionary(values.type) and values.null_count:
        values = decoded(values)
    if pa.types.is_floating(values.type):  # Spark takes -0.0 for 0.0, and all NaNs for one.
        values = pc.if_else(
            pc.is_nan(values), pa.scalar(np.nan, values.type), pc.add(values, pa.scalar(0, values.type))
        )
    if pa.types.is_integer(values.type) and values.null_count == 0:
        codes, distinct = encode_numbers(values.to_numpy())
        return codes, pa.array(distinct, values.type)
    return _encode_by_hash(values)


def encode_loosely(values: Column) -> tuple[Array, pa.Array]:
    """Like `encode` for values with no nulls, but some codes may go unused. Close integers then need no table."""
    if pa.types.is_integer(values.type) and len(values):
        low, high = (bound.as_py() for bound in pc.min_max(values).values())
        if high - low < len(values) // 16:
            codes, filled = np.empty(len(values), np.int32), 0
            for chunk in getattr(values, "chunks", [values]):
                own = chunk.to_numpy()
                wide = np.promote_types(own.dtype, np.int32)
                np.subtract(own, low, out=codes[filled : filled + len(own)], dtype=wide, casting="unsafe")
                filled += len(own)
            return codes, pa.array(np.arange(high - low + 1) + low, values.type)
    return encode(values)


def _encode_by_hash(values: pa.ChunkedArray) -> tuple[Array, pa.Array]:
    if pa.types.is_dictionary(values.type):
        chunks = values.unify_dictionaries().chunks
    else:
        chunks = pc.dictionary_encode(values, null_encoding="encode").chunks
    if not chunks:
        return np.empty(0, np.int32), pa.array([], getattr(values.type, "value_type", values.type))
    return np.concatenate([chunk.indices.to_numpy() for chunk in chunks]), chunks[-1].dictionary


def _fits_a_table(low: int, high: int, values: int) -> bool:
    """Whether whole numbers lie so close together that a table with a cell for each beats hashing."""
    return high - low < min(4 * values, _LARGEST_TABLE)


def encode_numbers(numbers: Array) -> tuple[Array, Array]:
    low, high = (int(numbers.min()), int(numbers.max())) if len(numbers) else (0, 0)
    if not _fits_a_table(low, high, len(numbers)):
        codes, distinct = _encode_by_hash(pa.chunked_array([numbers]))
        return codes, distinct.to_numpy()
    cells = np.subtract(numbers, low, dtype=np.int64)
    is_used = np.zeros(high - low + 1, np.bool_)
    is_used[cells] = True
    return (np.cumsum(is_used, dtype=np.int32) - 1).take(cells), (np.flatnonzero(is_used) + low).astype(numbers.dtype)


def positions_of_numbers(numbers: Array, among: Array) -> Array:
    """The position of each number in `among`, which are distinct and not negative, or -1."""
    high = int(among.max(initial=0))
    if not _fits_a_table(0, high, len(numbers) + len(among)):
        return positions_in(pa.array(numbers), pa.array(among))
    table = np.full(high + 2, -1, np.int32)
    table[among] = np.arange(len(among))
    return table[np.clip(numbers, -1, high + 1)]


def encode_rows(columns: Sequence[Column], rows: int) -> tuple[Array, Array]:
    """A code for each distinct row of the columns, and a row that has each code. No columns give one code."""
    codes, size = np.zeros(rows, np.int32), min(rows, 1)
    for column in columns:
        own, distinct = encode(column)
        codes, distinct = (own, distinct) if size <= 1 else encode_numbers(codes.astype(np.int64) * len(distinct) + own)
        size = len(distinct)
    examples = np.zeros(size, np.int64)
    examples[codes] = np.arange(rows)
    return codes, examples


def take(column: Column, rows: Array) -> pa.Array:
    taken = decoded(column.take(rows))
    return taken.combine_chunks() if isinstance(taken, pa.ChunkedArray) else taken


def decoded(column: Column) -> Column:
    """Dictionary-encoded values, or lists of them, as plain ones. Any other column as it is."""
    if pa.types.is_list(column.type) and pa.types.is_dictionary(column.type.value_type):
        return column.cast(pa.list_(column.type.value_field.with_type(column.type.value_type.value_type)))
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column


def value_keys(values: pa.Array) -> pa.Array:
    """Each value's bytes, as large_binary."""
    values = decoded(values)
    if pa.types.is_floating(values.type):
        codes, distinct = encode(values)
        values = distinct.take(codes)
    if pa.types.is_boolean(values.type):
        values = values.cast(pa.int8())
    if pa.types.is_primitive(values.type) or pa.types.is_decimal(values.type):
        values = values.view(pa.binary(values.type.bit_width // 8))
    return values.cast(pa.large_binary())


def row_keys(columns: Sequence[pa.Array], rows: int) -> pa.Array:
    """Bytes that are equal just where the rows are. Each value goes after its length, and null has length -1."""
    nothing = pa.scalar(b"", pa.large_binary())
    parts = [pa.repeat(nothing, rows)]
    for column in columns:
        keys = value_keys(column)
        parts += [value_keys(pc.binary_length(keys).fill_null(-1)), keys.fill_null(nothing)]
    return pc.binary_join_element_wise(*parts, nothing)


def hash_rows(columns: Sequence[pa.Array], rows: int) -> Array:
    """A uint64 for each row, the same in every process."""
    hashes = np.zeros(rows, np.uint64)
    for column in columns:
        hashes = hashes * np.uint64(31) + hash_bytes(value_keys(column).fill_null(b""))
    return hashes


def positions_in(values: Column, among: Column) -> Array:
    """The position of each value in `among`, or -1."""
    return np.asarray(pc.index_in(values, value_set=among).fill_null(-1)).astype(np.int64)
