"""A grid in any layout to baskets."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

from spark_fim.encoding.columns import find_column
from spark_fim.errors import InputError
from spark_fim.io.attributes import read_attributes
from spark_fim.io.grids import Grid, Roles
from spark_fim.io.item_cells import read_item_cells
from spark_fim.io.items_column import find_items_column, read_items_column
from spark_fim.io.onehot import onehot_keys
from spark_fim.io.options import ReadOptions, option
from spark_fim.io.order_lines import read_order_lines
from spark_fim.io.sniffing import layouts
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
    roles = Roles.of(grid.schema, options)
    if options.layout == "long":
        return with_roles(_order_lines(grid, roles, options), roles)
    if options.layout in (None, "basket") and (name := find_items_column(grid, roles, options)) is not None:
        source = Source(read_items_column(grid, name, roles, options), f"one basket a row, in {name}")
        return with_roles(source.noting(layout="basket", basket_col=roles.keys, items_col=name), roles)
    if options.layout is None and not layouts.is_plainly_onehot(grid, [*roles.keys, *roles.beside]):
        raise layouts.layout_question(grid.schema.names, layouts.plausible_layouts(grid, options))
    refuse_values(options)
    source, keys = _spread_rows(grid, [*roles.keys, *roles.beside], options)
    return with_roles(source.noting(basket_col=[name for name in keys if name not in roles.beside]), roles)


def refuse_values(options: ReadOptions) -> None:
    if options.value_col is not None:
        raise InputError(
            f"{option('value_col')} needs an amount for each item, and this layout has none. Give one item a row, "
            "with basket_col and item_col, or a list of amounts beside each list of items."
        )


def with_roles(source: Source, roles: Roles) -> Source:
    """With the customer, the items and the value last, and with their names noted."""
    table, named = source.baskets, {"customer_col": roles.customer, "value_col": roles.value}
    if not (named := {option: name for option, name in named.items() if name}):
        return source
    last = [*roles.beside, "items", *filter(None, [roles.value])]
    places = [*(at for at, name in enumerate(table.columns) if name not in last), *map(table.columns.index, last)]
    if places != sorted(places):
        table = table.select_at(places, [table.columns[at] for at in places])
    return source._replace(baskets=table).noting(**named)


def _spread_rows(grid: Grid, keys: list[str], options: ReadOptions) -> tuple[Source, list[str]]:
    """Baskets whose items are spread over the columns, and all the columns that hold none."""
    if options.layout in (None, "onehot"):
        options.refuse(["missing"], "a one-hot table")
        keys = onehot_keys(grid, keys, options)
        return Source(grid.flags(keys, options), "a one-hot table").noting(layout="onehot"), keys
    if options.layout == "attributes":
        keys = list(dict.fromkeys([*keys, *grid.own_keys]))
        baskets, edges = read_attributes(grid, keys, options)
        return Source(baskets, "each column an attribute").noting(layout="attributes", bins=edges), keys
    baskets, keys = read_item_cells(grid, keys, options)
    return Source(baskets, "one basket a row").noting(layout="basket"), keys


def _order_lines(grid: Grid, roles: Roles, options: ReadOptions) -> Source:
    assert options.item_col is not None
    item = find_column(grid.schema.names, options.item_col, "item_col")
    label = [] if options.label_col is None else [find_column(grid.schema.names, options.label_col, "label_col")]
    baskets, rows = read_order_lines(grid, roles, item, label, options)
    labels = rows.select([item, *label], ["item", "name"]) if label else None
    source = Source(baskets, f"one {item} a row, by {' and '.join(roles.keys)}", labels)
    return source.noting(layout="long", basket_col=roles.keys, item_col=item)
