"""Tables in any layout to baskets."""

from __future__ import annotations

from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.encoding.columns import check_plain, find_column
from spark_fim.encoding.keys import decoded
from spark_fim.encoding.types import describe
from spark_fim.errors import InputError
from spark_fim.io.cells import without_blanks
from spark_fim.io.grouping import group_into_baskets
from spark_fim.io.options import LAYOUT_HELP, ReadOptions, option
from spark_fim.io.text_table import TextTable
from spark_fim.io.wide import from_cells, from_onehot, is_index, possible_labels
from spark_fim.runners.table import Table


class Source(NamedTuple):
    """A plan for reading baskets. Its errors and left-out rows reach whichever pass runs it."""

    baskets: Table
    layout: str  # In words.
    labels: Table | None = None  # Rows of item and label, if a label column was named.


def convert(table: Table, options: ReadOptions, text: TextTable | None = None) -> Source:
    """`text` is the file behind the table, whose columns and first rows are known without a job."""
    if options.where:
        table = table.runner.sql(option("where")).filter(table, options.where, text.columns if text else table.columns)
    keys = list(dict.fromkeys(find_column(table.columns, column, "basket_col") for column in options.basket_col))
    arrays = [field.name for field in table.schema if pa.types.is_list(field.type)]
    layout = options.layout or _evident_layout(table, keys, arrays)
    if "items" in keys:
        raise InputError("A key column cannot be called 'items', which is the name of the basket column. Rename it.")

    if layout == "long":
        assert options.item_col is not None
        item = find_column(table.columns, options.item_col, "item_col")
        if item in keys:
            raise InputError(f"Column {item!r} cannot be both the basket key and the item.")
        for name in (*keys, item):
            check_plain(table.schema.field(name))
        label = options.label_col is not None and find_column(table.columns, options.label_col, "label_col")
        labels = table.select([item, label], ["item", "name"]) if label else None
        return Source(group_into_baskets(table, keys, item), f"one {item} a row, by {' and '.join(keys)}", labels)
    if layout == "onehot":
        first = table.columns[0]
        if first not in keys:
            sample = text.column(0) if text else possible_labels(table, first)
            keys = [first] * is_index(first, sample) + keys
        if text and text.header:
            keys += [
                name for name, cell in zip(text.columns, text.header, strict=True) if not cell and name not in keys
            ]
        return Source(from_onehot(table, keys), "a one-hot table")
    if options.items_col is None and not arrays:
        return Source(from_cells(table, keys), "one basket a row")
    if options.items_col is None and len(arrays) > 1 and "items" not in arrays:
        raise InputError(f"Several columns are arrays ({', '.join(arrays)}). Choose one with {option('items_col')}.")
    default = "items" if "items" in arrays or not arrays else arrays[0]
    name = find_column(table.columns, default if options.items_col is None else options.items_col, "items_col")
    return Source(_from_items_column(table, name, options.item_sep), f"one basket a row, in {name}")


def _evident_layout(table: Table, keys: list[str], arrays: list[str]) -> str:
    if arrays:
        return "basket"
    if all(pa.types.is_boolean(field.type) for field in table.schema if field.name not in keys):
        return "onehot"
    raise InputError(f"The layout is ambiguous: no column is an array ({', '.join(table.columns[:40])}). {LAYOUT_HELP}")


def _from_items_column(table: Table, name: str, item_sep: str | None) -> Table:
    data_type = table.schema.field(name).type
    if pa.types.is_list(data_type) and name == "items":
        return table
    others = [at for at, column in enumerate(table.columns) if column not in (name, "items")]
    table = table.select_at([*others, table.columns.index(name)], [*(table.columns[at] for at in others), "items"])
    if pa.types.is_list(data_type):
        return table
    if not pa.types.is_string(data_type) or not item_sep:
        raise InputError(
            f"Column {name!r} is {describe(data_type)}, not an array. If each cell lists items, give what is "
            f"between them as {option('item_sep')}. If it is one item, name it with {option('item_col')}."
        )
    return table.map(table.schema.set(len(others), pa.field("items", pa.list_(pa.string()))), _split_items, item_sep)


def _split_items(item_sep: str, batch: pa.RecordBatch) -> list[pa.Array]:
    *others, cells = batch.columns
    return [*others, without_blanks(pc.split_pattern(decoded(cells), item_sep))]
