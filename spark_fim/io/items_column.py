"""A whole basket in one cell: an array, a list written out, or items with a separator."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.encoding.batches import list_lengths, with_values
from spark_fim.encoding.columns import find_column
from spark_fim.encoding.keys import decoded
from spark_fim.encoding.types import describe
from spark_fim.engine.amounts import fill_out
from spark_fim.errors import InputError
from spark_fim.io.amounts import Amounts
from spark_fim.io.basket_lines import ITEMS
from spark_fim.io.cells import only, trimmed, without_blanks
from spark_fim.io.grids import Grid, Roles, sample_of
from spark_fim.io.lists import hold_lists, is_list, parse_list
from spark_fim.io.options import ReadOptions, option
from spark_fim.io.questions import AmbiguousInputError, Reading
from spark_fim.io.sniffing import layouts
from spark_fim.io.values import each_distinct, lacks_value, without
from spark_fim.runners.table import Table


def find_items_column(grid: Grid, roles: Roles, options: ReadOptions) -> str | None:
    columns, keys = grid.schema.names, roles.taken
    if options.items_col is not None:
        return find_column(columns, options.items_col, "items_col")
    places = layouts.list_places(grid, keys)
    if options.item_sep is not None and not places:
        others = layouts.open_places(grid, keys)
        places = [at for at in others if len(others) == 1 or options.item_sep in "\n".join(layouts.texts(grid, at))]
        if not places:
            raise InputError(f"No column holds {options.item_sep!r}. Check {option('item_sep')}, or give items_col.")
    places = [at for at in places if columns[at] == "items"] or places
    if len(places) > 1:
        readings = [Reading(f"those in {columns[at]}", {"items_col": layouts.reference(grid, at)}) for at in places]
        raise AmbiguousInputError(f"Several columns hold lists ({', '.join(columns[at] for at in places)}).", readings)
    return find_column(columns, places[0], "items_col") if places else None


def read_items_column(grid: Grid, name: str, roles: Roles, options: ReadOptions) -> Table:
    roles.check_apart(name)
    columns, data_type = grid.schema.names, grid.schema.field(name).type
    are_lists = False
    if pa.types.is_list(data_type):
        options.refuse(["item_sep", "missing"], f"the array column {name!r}")
    elif not pa.types.is_string(data_type):
        raise InputError(
            f"Column {name!r} is {describe(data_type)}, not a list. One item a row needs {option('item_col')}."
        )
    else:
        cells = [cell for cell in layouts.texts(grid, columns.index(name)) if cell]
        are_lists = hold_lists(cells)
        if are_lists and options.item_sep is None:
            _check_list_separator(cells)
        elif options.item_sep is None:
            seps = layouts.inner_separators(cells) or [sep for sep in ",;| " if sep in "".join(cells)] or [","]
            raise AmbiguousInputError(
                f"Column {name!r} is text, not an array. If it is one item, name it with {option('item_col')}.",
                [Reading(f"{sep!r} is between the items", {"item_sep": sep}) for sep in seps],
            )
    bystanders = [each for each in columns if columns.count(each) == 1] if options.items_col is None else []
    table = grid.rows([*roles.taken, *bystanders, name], options)
    if roles.value:
        table = _with_amounts(table, grid, name, roles.value, are_lists, options)
    if pa.types.is_list(data_type) and name == "items":
        return table
    others = [at for at, column in enumerate(table.columns) if column not in (name, "items")]
    table = table.select_at([*others, table.columns.index(name)], [*(table.columns[at] for at in others), "items"])
    if pa.types.is_list(data_type):
        return table
    return table.map(table.schema.set(len(others), ITEMS), _split_items, are_lists, options, may_refuse=are_lists)


def _check_list_separator(cells: list[str]) -> None:
    """Lists such as {a;b}, which commas do not split."""
    lists = [parse_list(cell) for cell in cells if is_list(cell) and not set(cell) & set("'\"")]
    if max(map(len, lists), default=0) == 1 and (
        seps := layouts.inner_separators([own[0] or "" for own in lists if own])
    ):
        readings = [Reading(f"{sep!r} is between the items", {"item_sep": sep}) for sep in [*seps, ","]]
        raise AmbiguousInputError("No list holds a comma.", readings)


def split_lists(cells: pa.Array, are_lists: bool, options: ReadOptions) -> pa.Array:
    if pa.types.is_nested(cells.type):
        return cells
    sep, cells = options.item_sep or ",", trimmed(decoded(cells))
    if are_lists:
        return each_distinct(cells, lambda cell: None if lacks_value(cell) else parse_list(cell, sep), ITEMS.type)
    return pc.split_pattern(cells, sep)


def _split_items(are_lists: bool, options: ReadOptions, batch: pa.RecordBatch) -> list[pa.Array]:
    *others, cells = batch.columns
    return [*others, without_blanks(split_lists(cells, are_lists, options), options.missing)]


def _with_amounts(table: Table, grid: Grid, items: str, value: str, are_lists: bool, options: ReadOptions) -> Table:
    """The column `value` as lists of numbers, one for each item that will stay."""
    data_type = table.schema.field(value).type
    if not pa.types.is_list(data_type) and not pa.types.is_string(data_type):
        raise InputError(
            f"Beside the baskets in {items!r}, {option('value_col')} must be a list with an amount for each item, but "
            f"{value!r} is {describe(data_type)}. A basket's total cannot be divided among its items."
        )

    def first_amounts() -> Iterator[Any]:
        yield from split_lists(pa.array(sample_of(grid, value), data_type), are_lists, options).flatten().to_pylist()

    amounts = Amounts.of(value, getattr(data_type, "value_type", data_type), first_amounts(), options)
    schema = table.schema.set(table.columns.index(value), pa.field(value, pa.list_(pa.float64())))
    return table.map(schema, _read_amounts, items, amounts, are_lists, options, may_refuse=True)


def _read_amounts(
    items: str, amounts: Amounts, are_lists: bool, options: ReadOptions, batch: pa.RecordBatch
) -> list[pa.Array]:
    baskets, lists = (split_lists(batch.column(name), are_lists, options) for name in (items, amounts.name))
    lengths, has_list = list_lengths(baskets), np.asarray(lists.is_valid())
    if (differs := has_list & (list_lengths(lists) != lengths)).any():
        shown = [f"{column[int(differs.argmax())].as_py()!r:.200}" for column in (baskets, lists)]
        raise InputError(
            f"The basket {shown[0]} has the amounts {shown[1]} in {amounts.name!r}. Give one for each item."
        )
    lists = with_values(baskets, pa.array(fill_out(np.asarray(amounts.read(lists.flatten())), has_list, lengths)))
    if not pa.types.is_nested(batch.column(items).type):
        lists = only(lists, np.asarray(without(trimmed(baskets.flatten()), options.missing).is_valid()))
    return [lists if name == amounts.name else batch.column(at) for at, name in enumerate(batch.schema.names)]
