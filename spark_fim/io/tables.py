"""A grid in any layout to baskets."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.encoding.batches import list_lengths
from spark_fim.encoding.columns import check_plain, find_column
from spark_fim.encoding.keys import decoded
from spark_fim.errors import InputError
from spark_fim.io.attributes import read_attributes
from spark_fim.io.basket_lines import ITEMS
from spark_fim.io.grids import Grid
from spark_fim.io.grouping import group_into_baskets
from spark_fim.io.item_cells import read_item_cells
from spark_fim.io.items_column import find_items_column, read_items_column
from spark_fim.io.onehot import onehot_keys
from spark_fim.io.options import ReadOptions
from spark_fim.io.questions import AmbiguousInputError, Reading
from spark_fim.io.sniffing import layouts
from spark_fim.io.values import as_text, each_distinct, without
from spark_fim.runners.table import Table


class Source(NamedTuple):
    """A plan for reading baskets. Its errors and left-out rows reach whichever pass runs it."""

    baskets: Table
    layout: str  # In words.
    labels: Table | None = None  # Rows of item and label, if a label column was named.

    def noting(self, **taken: Any) -> Source:
        """With more of what was taken, for the report."""
        return self._replace(baskets=replace(self.baskets, reading={**self.baskets.reading, **taken}))


def convert(grid: Grid, options: ReadOptions) -> Source:
    columns = grid.schema.names
    keys = [find_column(columns, column, "basket_col") for column in options.basket_col or ()]
    keys = list(dict.fromkeys([*keys, *(find_column(columns, column, "group_by") for column in options.group_by)]))
    if "items" in keys:
        raise InputError("A key column cannot be called 'items', which is the name of the basket column. Rename it.")
    if options.layout == "long":
        return _order_lines(grid, keys, options)
    if options.layout in (None, "basket") and (name := find_items_column(grid, keys, options)) is not None:
        source = Source(read_items_column(grid, name, keys, options), f"one basket a row, in {name}")
        return source.noting(layout="basket", basket_col=keys, items_col=name)
    if options.layout is None and not layouts.is_plainly_onehot(grid, keys):
        raise layouts.layout_question(columns, layouts.plausible_layouts(grid, keys))
    if options.layout in (None, "onehot"):
        options.refuse(["missing"], "a one-hot table")
        keys = onehot_keys(grid, keys, options)
        return Source(grid.flags(keys, options), "a one-hot table").noting(layout="onehot", basket_col=keys)
    if options.layout == "attributes":
        keys = list(dict.fromkeys([*keys, *grid.own_keys]))
        baskets, edges = read_attributes(grid, keys, options)
        return Source(baskets, "each column an attribute").noting(layout="attributes", basket_col=keys, bins=edges)
    baskets, keys = read_item_cells(grid, keys, options)
    return Source(baskets, "one basket a row").noting(layout="basket", basket_col=keys)


def _order_lines(grid: Grid, keys: list[str], options: ReadOptions) -> Source:
    assert options.item_col is not None
    columns = grid.schema.names
    item = find_column(columns, options.item_col, "item_col")
    if item in keys:
        raise InputError(f"Column {item!r} cannot be both the basket key and the item.")
    for name in (*keys, item):
        check_plain(grid.schema.field(name))
    label = [] if options.label_col is None else [find_column(columns, options.label_col, "label_col")]
    folders = [name for name in grid.folders if name not in (*keys, item)]
    if not grid.folders:
        options.refuse(["span_folders"], "an input with no key=value folders")
    table = grid.rows([*keys, item, *label, *folders], options)
    if folders and not options.span_folders:
        _check_one_folder_each(table, keys, folders)
    labels = table.select([item, *label], ["item", "name"]) if label else None
    if options.missing:
        table = table.select([*keys, item])
        schema = table.schema.set(len(keys), pa.field(item, pa.string()))
        table = table.map(schema, _without_missing, options.missing)
    source = Source(group_into_baskets(table, keys, item), f"one {item} a row, by {' and '.join(keys)}", labels)
    return source.noting(layout="long", basket_col=keys, item_col=item)


def _without_missing(missing: Sequence[str], batch: pa.RecordBatch) -> list[pa.Array]:
    return [*batch.columns[:-1], without(each_distinct(batch.columns[-1], as_text, pa.string()), missing)]


def _check_one_folder_each(table: Table, keys: list[str], folders: list[str]) -> None:
    """Order 1 of two days may be two orders, and order 1 of two departments one."""
    table = table.select([*keys, *folders])
    placed = table.map(pa.schema([*list(table.schema)[: len(keys)], ITEMS.with_type(pa.string())]), _placed, len(keys))
    if shared := group_into_baskets(placed, keys, "items").batches().then(_first_in_two_folders).collect():
        readings = [
            Reading("each folder has its own baskets", {"basket_col": [*folders, *keys]}),
            Reading("a basket's rows may lie in several folders", {"span_folders": True}),
        ]
        raise AmbiguousInputError(f"The basket {min(shared)} is in several {' and '.join(folders)} folders.", readings)


def _placed(keys: int, batch: pa.RecordBatch) -> list[pa.Array]:
    values = [decoded(column).cast(pa.string()).fill_null("") for column in batch.columns[keys:]]
    return [*batch.columns[:keys], pc.binary_join_element_wise(*values, "/")]


def _first_in_two_folders(batches: Iterator[pa.RecordBatch]) -> Iterator[str]:
    for batch in batches:
        for row in batch.filter(pa.array(list_lengths(batch.column("items")) > 1)).slice(0, 1).to_pylist():
            yield ", ".join(f"{name}={value}" for name, value in row.items() if name != "items")
