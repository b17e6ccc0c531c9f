"""What a verb that counts needs of its arguments: the table of baskets, and the columns to pack."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from spark_fim.encoding.batches import with_values
from spark_fim.encoding.columns import Columns
from spark_fim.encoding.hierarchy import Hierarchy
from spark_fim.encoding.keys import decoded
from spark_fim.encoding.lookalikes import notes_on_lookalikes
from spark_fim.errors import InputError, warn
from spark_fim.io.amounts import Amounts
from spark_fim.io.reading import open_baskets
from spark_fim.io.side_tables import open_table
from spark_fim.io.values import is_missing, with_nulls
from spark_fim.runners.choice import is_spark_frame
from spark_fim.runners.protocol import Runner
from spark_fim.runners.table import Table
from spark_fim.runners.threads import ThreadRunner


def open_input(
    runner: Runner,
    baskets: Any,
    items_col: str,
    group_by: Sequence[str],
    reading: dict[str, Any],
    hierarchy: Hierarchy | None = None,
) -> tuple[Table, Columns]:
    table, items_col = open_baskets(runner, baskets, items_col, group_by, reading)
    columns = Columns.of(table.schema, items_col, group_by)
    columns = columns.with_details(table.schema, table.reading.get("customer_col"), table.reading.get("value_col"))
    if columns.figures:
        table = table.select(columns.names)
        values = columns.values and columns.values.name
        fields = [f.with_type(pa.list_(pa.float64())) if f.name == values else f for f in table.schema]
        table = table.map(pa.schema(fields), _checked, columns, may_refuse=True)
    return table, replace(columns, hierarchy=hierarchy)


def _checked(columns: Columns, batch: pa.RecordBatch) -> list[pa.Array]:
    own = dict(zip(batch.schema.names, batch.columns, strict=True))
    if columns.values:
        lists = own[name := columns.values.name]
        own[name] = with_values(lists, Amounts(name).read(lists.flatten()))
    if columns.customer and columns.customer.name not in columns.group_names:
        customers = decoded(own[name := columns.customer.name])
        own[name] = with_nulls(customers, is_missing(customers))
    return list(own.values())


def check_group_names(columns: Columns, result_columns: Sequence[str]) -> None:
    if clashes := [name for name in columns.group_names if name.lower() in result_columns]:
        raise InputError(f"The group column {clashes[0]!r} has the name of a result column. Rename it.")


def open_for_driver(runner: Runner, source: Any, columns: Sequence[str] = ()) -> Table:
    """A table that the driver will read. One that it holds already need not go to Spark and back."""
    is_elsewhere = is_spark_frame(source) or isinstance(source, Table | str | os.PathLike)
    return open_table(runner if is_elsewhere else ThreadRunner(), source, columns=columns)


def open_hierarchy(runner: Runner, source: Any) -> Hierarchy | None:
    if source is None or isinstance(source, Hierarchy):
        return source
    if isinstance(source, list | tuple) and source and not isinstance(source[0], dict):
        names = ["item", *(f"level{at}" for at in range(1, max(map(len, source))))]
        source = [dict.fromkeys(names) | dict(zip(names, row, strict=False)) for row in source]
    hierarchy = Hierarchy.of(open_for_driver(runner, source).collect())
    for note in notes_on_lookalikes(hierarchy.names.filter(pa.array(hierarchy.levels > 0))):
        warn(f"In the hierarchy: {note}")
    return hierarchy
