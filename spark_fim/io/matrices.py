"""One-hot data in this process that is no plain table: matrices, and sparse frames."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa

from spark_fim.encoding.columns import find_column
from spark_fim.encoding.conversion import to_arrow
from spark_fim.io.options import ReadOptions
from spark_fim.io.questions import AmbiguousInputError, Reading
from spark_fim.io.wide import lists_of_names


def sparse_baskets(data: Any, options: ReadOptions) -> pa.Table | None:
    """[keys, items] from SciPy's matrix or a frame of sparse columns, without going dense."""
    if options.layout not in (None, "onehot") or options.where:
        return None
    if hasattr(type(data), "tocsc"):
        matrix = (data > 0).tocsc()
        rows = np.split(matrix.indices, matrix.indptr[1:-1])
        return pa.table({"items": lists_of_names(rows, [*map(str, range(data.shape[1]))], data.shape[0])})
    if not hasattr(type(data), "set_index") or not any(hasattr(each, "fill_value") for each in data.dtypes):
        return None
    names = [str(name) for name in data.columns]
    keys = {
        find_column(names, key, "basket_col")
        for key in (*(options.basket_col or ()), *options.group_by, *options.carried.values())
    }
    columns = {at: column.array for at, (_, column) in enumerate(data.items()) if names[at] not in keys}
    if not all(
        hasattr(own, "sp_index") and own.sp_values.dtype.kind in "biuf" and not own.fill_value > 0
        for own in columns.values()
    ):
        return None
    rows = [own.sp_index.to_int_index().indices[own.sp_values > 0] for own in columns.values()]
    table = to_arrow(data.iloc[:, [at for at in range(len(names)) if at not in columns]])[0]
    items = lists_of_names(rows, [names[at].strip() for at in columns], len(data))
    return pa.table([*table.columns, items], [*table.column_names, "items"])


def as_columns(data: Any, options: ReadOptions) -> Any:
    """A matrix as a table, unless its rows are baskets. Its columns are named by position."""
    if isinstance(data, np.ndarray) and data.ndim == 2:
        is_onehot = data.dtype.kind in "biuf" and data.size > 0 and bool(((data == 0) | (data == 1)).all())
        if options.layout not in (None, "basket") or (options.layout is None and is_onehot):
            return pa.table(list(np.asarray(data).T), [*map(str, range(data.shape[1]))])
    elif isinstance(data, list) and data and isinstance(data[0], list | tuple):
        if options.layout not in (None, "basket") and _is_matrix(data):
            return pa.table(
                [pa.array(own, from_pandas=True) for own in zip(*data, strict=True)], [*map(str, range(len(data[0])))]
            )
        top = data[:1000]
        are_flags = _is_matrix(top) and all(
            isinstance(cell, int | float) and cell in (0, 1) for row in top for cell in row
        )
        if options.layout is None and are_flags and len(top) > 1 and len(top[0]) > 2:
            readings = [Reading("a one-hot table", {"layout": "onehot"}), Reading("baskets", {"layout": "basket"})]
            raise AmbiguousInputError("The lists are equally long, and hold only 0 and 1.", readings)
    return data


def _is_matrix(rows: list[Any]) -> bool:
    return all(isinstance(row, list | tuple) and len(row) == len(rows[0]) for row in rows)
