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
from spark_fim.encoding.types import describe
from spark_fim.errors import InputError
from spark_fim.io.attributes import missing_question, read_attributes
from spark_fim.io.basket_lines import ITEMS
from spark_fim.io.cells import without_blanks
from spark_fim.io.grids import Grid, TableGrid
from spark_fim.io.grouping import group_into_baskets
from spark_fim.io.lists import is_list, parse_list
from spark_fim.io.onehot import onehot_keys
from spark_fim.io.options import ReadOptions, option
from spark_fim.io.questions import AmbiguousInputError, Reading
from spark_fim.io.sniffing import layouts
from spark_fim.io.sniffing.rows import Row, filled, numbered
from spark_fim.io.values import NO_VALUE, as_text, each_distinct, without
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
    if options.layout in (None, "basket") and (name := _items_column(grid, keys, options)) is not None:
        source = Source(_from_items_column(grid, name, keys, options), f"one basket a row, in {name}")
        return source.noting(layout="basket", basket_col=keys, items_col=name)
    if options.layout is None and not layouts.is_plainly_onehot(grid, keys):
        raise layout_question(columns, layouts.plausible_layouts(grid, keys))
    if options.layout in (None, "onehot"):
        options.refuse(["missing"], "a one-hot table")
        keys = onehot_keys(grid, keys, options)
        return Source(grid.flags(keys, options), "a one-hot table").noting(layout="onehot", basket_col=keys)
    if options.layout == "attributes":
        keys = list(dict.fromkeys([*keys, *grid.own_keys]))
        baskets, edges = read_attributes(grid, keys, options)
        return Source(baskets, "each column an attribute").noting(layout="attributes", basket_col=keys, bins=edges)
    return _item_cells(grid, keys, options)


def layout_question(first: Sequence[str], readings: list[Reading]) -> AmbiguousInputError:
    shown = ", ".join(first[:12])[:300] + ", ..." * (len(first) > 12)
    return AmbiguousInputError(f"The layout is ambiguous: the rows form a table ({shown}).", readings)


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
        for row in batch.filter(list_lengths(batch.column("items")) > 1).slice(0, 1).to_pylist():
            yield ", ".join(f"{name}={value}" for name, value in row.items() if name != "items")


def _items_column(grid: Grid, keys: list[str], options: ReadOptions) -> str | None:
    columns = grid.schema.names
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


def _from_items_column(grid: Grid, name: str, keys: list[str], options: ReadOptions) -> Table:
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
        are_lists = sum(map(is_list, cells)) > len(cells) / 2
        if not are_lists and options.item_sep is None:
            seps = layouts.inner_separators(cells) or [sep for sep in ",;| " if sep in "".join(cells)] or [","]
            raise AmbiguousInputError(
                f"Column {name!r} is text, not an array. If it is one item, name it with {option('item_col')}.",
                [Reading(f"{sep!r} is between the items", {"item_sep": sep}) for sep in seps],
            )
    bystanders = [each for each in columns if columns.count(each) == 1] if options.items_col is None else []
    table = grid.rows([*keys, *bystanders, name], options)
    if pa.types.is_list(data_type) and name == "items":
        return table
    others = [at for at, column in enumerate(table.columns) if column not in (name, "items")]
    table = table.select_at([*others, table.columns.index(name)], [*(table.columns[at] for at in others), "items"])
    if pa.types.is_list(data_type):
        return table
    return table.map(table.schema.set(len(others), ITEMS), _split_items, are_lists, options, may_refuse=are_lists)


def _split_items(are_lists: bool, options: ReadOptions, batch: pa.RecordBatch) -> list[pa.Array]:
    *others, cells = batch.columns
    sep = options.item_sep or ","
    if are_lists:
        lists = each_distinct(cells, lambda cell: parse_list(cell, sep) if cell else None, ITEMS.type)
    else:
        lists = pc.split_pattern(decoded(cells), sep)
    return [*others, without_blanks(lists, options.missing)]


def key_question(keys: list[str | int], **implied: Any) -> AmbiguousInputError:
    choices = {"it is a key": keys, "only the first is a key": keys[:1], "it holds items": []}
    readings = [Reading(meaning, implied | {"basket_col": own}) for meaning, own in choices.items()]
    return AmbiguousInputError(f"Column {' and '.join(map(str, keys))} does not read like items.", readings)


def check_padding(rows: Sequence[Row], options: ReadOptions) -> None:
    """R and pandas may fill short rows with a word, and not with blanks."""
    ends = {row[filled(row) - 1] for row in rows} & NO_VALUE if len(set(map(filled, rows))) == 1 else ()
    padding = [w for w in ends if all(set(row[row.index(w) : filled(row)]) == {w} for row in rows if w in row)]
    if padding and options.missing is None:
        raise missing_question(sorted(padding))


def _item_cells(grid: Grid, keys: list[str], options: ReadOptions) -> Source:
    # A header may leave the later item columns without names.
    keys = list(dict.fromkeys([*keys, *(k for k in grid.own_keys if k == "_c0" or not k.startswith("_c"))]))
    places = [at for at, name in enumerate(grid.schema.names) if name not in keys]
    if not places:
        raise InputError(f"Every column is a key ({', '.join(keys)}), so none holds items. Check {option('sep')}.")
    if options.basket_col is None and (suspects := layouts.key_places(grid, places)):
        raise key_question([layouts.reference(grid, at) for at in suspects])
    names, rows = [grid.schema[at].name for at in places], layouts.as_rows(grid, places)
    recurring = set(names) & {cell for row in rows for cell in row}
    if isinstance(grid, TableGrid) and len(recurring) > len(names) / 2 and not (numbered(names) and "0" in names):
        raise InputError(
            f"The column names ({', '.join(names[:8])}) are also items, so the first basket may have been taken for a "
            "header. Read the file with header=None in pandas, or else rename the columns."
        )
    check_padding([row for row in rows if any(row)], options)
    return Source(grid.cells(keys, options), "one basket a row").noting(layout="basket", basket_col=keys)
