"""Tables that go with the baskets, such as a hierarchy, itemsets or rules."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from spark_fim.errors import InputError
from spark_fim.io.basket_lines import ITEMS
from spark_fim.io.cells import without_blanks
from spark_fim.io.delimited import Delimited
from spark_fim.io.grids import with_changed
from spark_fim.io.items_column import split_lists
from spark_fim.io.options import ReadOptions
from spark_fim.io.questions import AmbiguousInputError
from spark_fim.io.sniffing.layouts import list_places
from spark_fim.io.sources import Stored, Untyped, locate
from spark_fim.io.text_table import TextGrid
from spark_fim.io.workbooks import as_text_files, choose_sheet, read_books
from spark_fim.runners.protocol import Runner
from spark_fim.runners.table import Table


def open_table(runner: Runner, source: Any, *, columns: Sequence[str] = (), encoding: str | None = None) -> Table:
    """Any table or path, with all its columns. Text needs a header, and gives strings, or lists of them.

    Args:
        columns: Names that it should have, which help to find the separator, the header and the sheet.
        encoding: Of text files.
    """
    if not isinstance(source, str | os.PathLike):
        return runner.table_in(source)
    if isinstance(found := locate(runner, source, encoding), Stored):
        return found.table
    try:
        grid = _text_grid(runner, found, columns)
    except AmbiguousInputError as question:  # Its options would go to the baskets' reader.
        raise InputError(
            f"Cannot read {source}. {question.cause} Save it as one sheet, or as CSV with quotes around each cell."
        ) from None
    names = [name for at, name in enumerate(grid.schema.names) if name != f"_c{at}" or any(grid.sample(at))]
    table = grid.rows(names, ReadOptions())
    for at in list_places(grid, []):
        table = with_changed(table, ITEMS.with_name(grid.schema[at].name), _as_lists, may_refuse=True)
    return table


def _text_grid(runner: Runner, found: Untyped, columns: Sequence[str]) -> TextGrid:
    text, options = found.text, partial(ReadOptions, header=True, units_row=False, group_by=columns)
    if found.format == "text":
        return TextGrid.open(Delimited.open(text, found.extension, options()), options())
    books = read_books(runner, text.files)
    text = as_text_files(runner, text.files, books, {name: choose_sheet(own, options()) for name, own in books.items()})
    return TextGrid.open(Delimited.open(text, "csv", options(sep=",")), options())


def _as_lists(cells: pa.Array) -> pa.Array:
    return without_blanks(split_lists(cells, True, ReadOptions()))
