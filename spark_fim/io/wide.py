"""Tables with a basket on each row, spread over columns: one-hot flags, or an item in each cell."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.encoding.batches import cast, list_array
from spark_fim.encoding.columns import check_plain
from spark_fim.encoding.keys import decoded
from spark_fim.errors import InputError
from spark_fim.io.options import option
from spark_fim.io.values import amount, as_text, each_distinct, is_blank, without
from spark_fim.kernels.jit import Array
from spark_fim.kernels.sets import offsets_of
from spark_fim.runners.table import Table


def _split_columns(table: Table, key_cols: Sequence[str]) -> tuple[list[int], list[int]]:
    """The positions of the keys, and of the rest."""
    names = table.columns
    return [names.index(name) for name in key_cols], [at for at, name in enumerate(names) if name not in key_cols]


def _schema(table: Table, keys: list[int], item_type: pa.DataType) -> pa.Schema:
    return pa.schema([*(table.schema[at] for at in keys), ("items", pa.list_(item_type))])


def from_onehot(table: Table, key_cols: Sequence[str]) -> Table:
    (keys, flags), columns = _split_columns(table, key_cols), table.columns
    names = [columns[at].strip() for at in flags]
    return table.map(_schema(table, keys, pa.string()), _flags_to_items, keys, flags, names, may_refuse=True)


def are_set(cells: pa.Array) -> pa.Array:
    """Whether each is above 0, and null where it is no flag or number."""
    if pa.types.is_boolean(cells.type):
        return cells.fill_null(False)
    if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        return pc.greater(cells, 0).fill_null(False)
    return each_distinct(cells, _is_set, pa.bool_())


def _is_set(cell: Any) -> bool | None:
    return None if (quantity := amount(cell)) is None else quantity > 0


def no_flag(name: str, cell: Any) -> InputError:
    return InputError(
        f"Column {name!r} holds {cell!r}, but a one-hot table has only quantities, true/false or yes/no. If the "
        f"column is a key, name it with {option('basket_col')}."
    )


def _rows_with(cells: pa.Array, name: str) -> Array:
    if (flags := are_set(cells)).null_count:
        raise no_flag(name, cells.filter(flags.is_null())[0].as_py())
    return np.flatnonzero(flags)


def lists_of_names(rows: Sequence[Array], names: Sequence[str], length: int) -> pa.Array:
    """From the rows that hold each item."""
    row_of, item_of = np.concatenate(rows), np.repeat(np.arange(len(names)), [len(own) for own in rows])
    items = pa.array(names, pa.string()).take(item_of[np.argsort(row_of, kind="stable")])
    return list_array(offsets_of(np.bincount(row_of, minlength=length)), items)


def _flags_to_items(keys: list[int], flags: list[int], names: list[str], batch: pa.RecordBatch) -> list[pa.Array]:
    columns = batch.columns
    rows = [_rows_with(columns[at], name) for at, name in zip(flags, names, strict=True)]
    return [*(columns[at] for at in keys), lists_of_names(rows, names, batch.num_rows)]


def from_cells(table: Table, key_cols: Sequence[str], head: pa.Table, missing: Sequence[str] | None) -> Table:
    """Every column but the keys holds an item or nothing."""
    keys, cells = _split_columns(table, key_cols)
    for at in cells:
        check_plain(table.schema[at])
    types = {_item_type(head.column(at)) for at in cells}
    if len(types) > 1 and all(map(pa.types.is_integer, types)):
        types = {pa.int64()}
    item = pa.field("items", types.pop() if len(types) == 1 and not missing else pa.string())
    may_refuse = any(table.schema[at].type != item.type for at in cells)
    return table.map(
        _schema(table, keys, item.type), _cells_to_items, keys, cells, item, missing, may_refuse=may_refuse
    )


def _item_type(sample: pa.ChunkedArray) -> pa.DataType:
    """pandas turns a column of whole numbers into floats where it has gaps."""
    is_whole = pa.types.is_floating(sample.type) and all(is_blank(v) or v.is_integer() for v in sample.to_pylist())
    return pa.int64() if is_whole else sample.type


def _as_items(cells: pa.Array, item: pa.Field, missing: Sequence[str] | None) -> pa.Array:
    if pa.types.is_string(item.type):
        return without(each_distinct(cells, as_text, item.type), missing)
    cells = decoded(cells)
    return cast(pc.if_else(pc.is_nan(cells), None, cells) if pa.types.is_floating(cells.type) else cells, item)


def _cells_to_items(
    keys: list[int], cells: list[int], item: pa.Field, missing: Sequence[str] | None, batch: pa.RecordBatch
) -> list[pa.Array]:
    items = lists_across([_as_items(batch.column(at), item, missing) for at in cells])
    return [*(batch.column(at) for at in keys), items]


def lists_across(columns: list[pa.Array]) -> pa.Array:
    """Each row's values that are not null."""
    values, length = pa.concat_arrays(columns), len(columns[0])
    is_filled = np.asarray(values.is_valid()).reshape(len(columns), length).T
    rows, places = is_filled.nonzero()
    return list_array(offsets_of(is_filled.sum(axis=1)), values.take(places * length + rows))
