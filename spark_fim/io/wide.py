"""Tables with a basket on each row, spread over columns: one-hot flags, or an item in each cell."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.encoding.batches import cast, list_array
from spark_fim.encoding.keys import decoded
from spark_fim.errors import InputError
from spark_fim.io.options import option
from spark_fim.kernels.jit import Array
from spark_fim.kernels.sets import offsets_of
from spark_fim.runners.table import Table

_TRUE = frozenset({"true", "t", "yes", "y", "x"})
_FALSE = frozenset({"false", "f", "no", "n", "", "nan"})
_SAMPLED_ROWS = 100
_INDEX_NAME = re.compile(r"_c0|unnamed: ?0|__index_level_0__|index|tid|(.*[ _.-])?id", re.IGNORECASE)


def _flag(value: Any) -> bool | None:
    text = "" if value is None else str(value).strip().casefold()
    if text in _TRUE or text in _FALSE:
        return text in _TRUE
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return None
    return number == 1 if number in (0, 1) else None


def is_index(name: str, sample: Sequence[Any]) -> bool:
    """Whether the first column of a one-hot table labels its rows."""
    has_labels = any(_flag(value) is None for value in sample) and len(set(sample)) == len(sample)
    return bool(_INDEX_NAME.fullmatch(name)) or has_labels


def possible_labels(table: Table, column: str) -> list[Any]:
    """The column's first values, for `is_index`."""
    if pa.types.is_boolean(table.schema.field(column).type):
        return []
    return table.select([column]).head(_SAMPLED_ROWS).column(0).to_pylist()


def _split_columns(table: Table, key_cols: Sequence[str]) -> tuple[list[int], list[int]]:
    """The positions of the keys, and of the rest."""
    names = table.columns
    return [names.index(name) for name in key_cols], [at for at, name in enumerate(names) if name not in key_cols]


def from_onehot(table: Table, key_cols: Sequence[str]) -> Table:
    (keys, flags), columns = _split_columns(table, key_cols), table.columns
    if not flags:
        raise InputError(f"The one-hot table has no item columns, only {', '.join(columns)}. Check {option('sep')}.")
    schema = pa.schema([*(table.schema[at] for at in keys), ("items", pa.list_(pa.string()))])
    return table.map(schema, _flags_to_items, keys, flags, [columns[at].strip() for at in flags], may_refuse=True)


def _is_set(column: pa.Array, name: str) -> Array:
    if pa.types.is_boolean(column.type):
        return np.asarray(column.fill_null(False) if column.null_count else column)
    encoded = pc.dictionary_encode(decoded(column), null_encoding="encode")
    meanings = [_flag(value) for value in encoded.dictionary.to_pylist()]
    if None in meanings:
        raise InputError(
            f"Column {name!r} holds {encoded.dictionary[meanings.index(None)].as_py()!r}, but a one-hot table has "
            f"only 0/1, true/false or yes/no. If the column is a key, name it with {option('basket_col')}."
        )
    return np.array(meanings, np.bool_)[encoded.indices.to_numpy()]


def _flags_to_items(keys: list[int], flags: list[int], names: list[str], batch: pa.RecordBatch) -> list[pa.Array]:
    columns = batch.columns
    rows = [np.flatnonzero(_is_set(columns[at], name)) for at, name in zip(flags, names, strict=True)]
    row_of, item_of = np.concatenate(rows), np.repeat(np.arange(len(flags)), [len(own) for own in rows])
    offsets, items = (
        offsets_of(np.bincount(row_of, minlength=batch.num_rows)),
        item_of[np.argsort(row_of, kind="stable")],
    )
    return [*(columns[at] for at in keys), list_array(offsets, pa.array(names).take(items))]


def from_cells(table: Table, key_cols: Sequence[str]) -> Table:
    """Every column but the keys holds an item or nothing."""
    keys, cells = _split_columns(table, key_cols)
    types = {table.schema[at].type for at in cells}
    item = pa.field("item", types.pop() if len(types) == 1 else pa.string())
    schema = pa.schema([*(table.schema[at] for at in keys), ("items", pa.list_(item))])
    return table.map(schema, _cells_to_items, keys, cells, item)


def _cells_to_items(keys: list[int], cells: list[int], item: pa.Field, batch: pa.RecordBatch) -> list[pa.Array]:
    values = pa.concat_arrays([cast(batch.column(at), item) for at in cells])
    is_filled = np.asarray(values.is_valid()).reshape(len(cells), batch.num_rows).T
    rows, columns = is_filled.nonzero()
    lists = list_array(offsets_of(is_filled.sum(axis=1)), values.take(columns * batch.num_rows + rows))
    return [*(batch.column(at) for at in keys), lists]
