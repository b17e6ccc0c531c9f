"""`supporting`: the baskets behind an itemset."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.algorithms.query import as_tuple
from spark_fim.encoding.columns import Columns
from spark_fim.encoding.keys import positions_in, value_keys
from spark_fim.encoding.named_values import as_type
from spark_fim.encoding.types import describe
from spark_fim.encoding.vocabulary import encode_baskets
from spark_fim.errors import InputError
from spark_fim.io.bins import check_same_bins
from spark_fim.io.inputs import open_hierarchy
from spark_fim.io.reading import open_baskets
from spark_fim.kernels.sets import sum_rows
from spark_fim.runners.protocol import Runner
from spark_fim.runners.table import Table


def supporting(
    runner: Runner,
    items: Iterable[Any],
    baskets: Any,
    *,
    items_col: str = "items",
    hierarchy: Any = None,
    **reading: Any,
) -> Table:
    """The baskets that hold all these items, with all their columns.

    Args:
        hierarchy: As for `mine`. An item may then be an ancestor, such as "aisle=drink".
        reading: The options of `read_baskets`.
    """
    if not (names := as_tuple(items)):
        raise InputError("items is empty. Name the items that the baskets must hold.")
    table, items_col = open_baskets(runner, baskets, items_col, (), reading)
    columns = Columns(Columns.of(table.schema, items_col).items, hierarchy=open_hierarchy(runner, hierarchy))
    values = []
    for name in columns.hierarchy.as_items(names) if columns.hierarchy else names:
        if (value := as_type(name, columns.item_type)) is None or value.null_count:
            raise InputError(
                f"{name!r} cannot be an item of these baskets, whose items are {describe(columns.item_type)}."
            )
        values.append(value)
    check_same_bins(asked := pa.concat_arrays(values), table, columns.items.name)
    keys = pc.unique(value_keys(asked))
    return table.derive(table.batches().map(_holding, columns, keys), table.schema)


def _holding(columns: Columns, keys: pa.Array, batch: pa.RecordBatch) -> pa.RecordBatch:
    lists = batch.column(columns.items.name)
    _, codebook, baskets, *_ = encode_baskets(columns.hierarchy.extend(lists)[0] if columns.hierarchy else lists, [])
    is_asked = (positions_in(codebook.item_keys, keys) >= 0)[codebook.items]
    return batch.take(np.flatnonzero(sum_rows(baskets, is_asked[baskets.items]) == len(keys)))
