"""`read_baskets`: find out what a source is, and hand it to the right reader."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pyarrow as pa

from spark_fim import provenance
from spark_fim.encoding.columns import find_column, matching_columns
from spark_fim.io.grids import TableGrid
from spark_fim.io.lines import HEAD_LINES, TextFiles
from spark_fim.io.matrices import as_columns, sparse_baskets
from spark_fim.io.options import CARRIED, TEXT_OPTIONS, ReadOptions
from spark_fim.io.questions import AmbiguousInputError, tried
from spark_fim.io.sources import Stored, locate
from spark_fim.io.tables import Source, convert
from spark_fim.io.text import read_text
from spark_fim.io.workbooks import as_text_files, check_amounts, choose_sheet, read_books
from spark_fim.runners.arrow_files import MemoryFiles
from spark_fim.runners.protocol import FileSet, Runner
from spark_fim.runners.table import Table
from spark_fim.runners.threads import ThreadRunner


def read_baskets(
    runner: Runner,
    source: str | os.PathLike[str] | Any,
    *,
    layout: str | None = None,
    basket_col: str | int | Sequence[str | int] | None = None,
    item_col: str | int | None = None,
    items_col: str | int | None = None,
    item_sep: str | None = None,
    customer_col: str | int | None = None,
    value_col: str | int | None = None,
    decimal: str | None = None,
    bins: Mapping[Any, int | Sequence[float]] | None = None,
    quantities: bool = False,
    missing: str | Sequence[str] | None = None,
    span_folders: bool = False,
    sep: str | None = None,
    header: bool | None = None,
    skip_rows: int | None = None,
    units_row: bool | None = None,
    encoding: str = "utf-8",
    sheet: str | int | None = None,
    where: str | None = None,
) -> Table:
    """The table [keys, customer, items, value] from a file, folder, glob, URI, catalog table, table or list of lists.

    Where the source can be read in several ways, the error lists the options for each.

    Args:
        layout: "basket" (one a row), "long" (one item a row), "onehot", or "attributes" (items are "column=value").
        basket_col: The key columns, by name or position. `[]` says that there are none.
        item_col: The item column. With `basket_col`, it implies the long layout.
        items_col: The column that holds whole baskets.
        item_sep: What separates the items within a cell.
        customer_col: The column that says whose basket it is. It is kept, and never gives items.
        value_col: The amount of each line, or a list of amounts beside each list of items. It is kept as such a list.
        decimal: The decimal mark of amounts in text, "." or ",". By default it is worked out.
        bins: For each numeric attribute, a number of equal-count bins, a list of edges, or 0 to keep its values.
        quantities: Every column of numbers in a one-hot table is an item, however much it looks like a key.
        missing: Cells that mean no value, such as "NA". `[]` says that only blank ones do.
        span_folders: The rows of one basket may lie in several `key=value` folders.
        sep: The separator of delimited text. By default it is worked out.
        header: Whether text starts with column names.
        skip_rows: Lines to skip at the top of each file, not counting blank ones.
        units_row: Whether the row under the header gives units, and is no data.
        encoding: Of text files.
        sheet: A workbook's sheet, by name or position.
        where: A Spark SQL condition on the rows, before they become baskets.
    """
    given = {name: value for name, value in locals().items() if name not in ("runner", "source")}
    options = ReadOptions(**given)
    return open_source(runner, source, options).noting(**provenance.read_from(source, options)).baskets


def to_baskets(
    runner: Runner,
    table: Any,
    basket_col: str | int | Sequence[str | int] | None = None,
    item_col: str | int | None = None,
    **reading: Any,
) -> Table:
    """The table [key columns, items] from a table that you already have. It takes the options of `read_baskets`."""
    return read_baskets(runner, table, basket_col=basket_col, item_col=item_col, **reading)


def open_baskets(
    runner: Runner, baskets: Any, items_col: str, group_by: Sequence[str], reading: dict[str, Any]
) -> tuple[Table, str]:
    """What a call that takes baskets reads, and its array column. A table of baskets stays as it is.

    The table's `reading` has the names of the customer and value columns, if they were given.
    """
    options = ReadOptions(**reading, items_col=None if items_col == "items" else items_col, group_by=group_by)
    if set(reading) <= set(CARRIED) and not isinstance(baskets, str | os.PathLike):
        baskets, options = _as_table(runner, baskets, options)
        named = [baskets.schema[baskets.columns.index(name)] for name in matching_columns(baskets.columns, items_col)]
        if named and not pa.types.is_string(named[0].type):
            taken = {name: each for name, each in baskets.reading.items() if name not in CARRIED}
            taken |= {name: find_column(baskets.columns, column, name) for name, column in options.carried.items()}
            return replace(baskets, reading=taken), items_col
    return open_source(runner, baskets, options).baskets, "items"


def open_source(runner: Runner, source: Any, options: ReadOptions) -> Source:
    if not isinstance(source, str | os.PathLike):
        return _from_table(*_as_table(runner, source, options), "a table")
    at = locate(runner, source, options.encoding)
    if isinstance(at, Stored):
        options = replace(options, encoding=None) if at.format == "json" else options
        found = _from_table(at.table, options, f"{at.format.upper()} files" if at.format else "a table", at.folders)
    elif at.format == "text":
        options.refuse(["sheet"], "text")
        found = _from_text(at.text, at.extension, options)
    else:
        found = _from_workbooks(runner, at.text.files, options)
    return found.noting(format=found.baskets.reading.get("format", at.format)) if at.format else found


@contextmanager
def _asking(options: ReadOptions, read_sample: Callable[[ThreadRunner, ReadOptions], Source]) -> Iterator[None]:
    """Tries each reading of a question on the first rows, in this process."""
    try:
        yield
    except AmbiguousInputError as question:
        raise tried(
            question, lambda more: read_sample(ThreadRunner(), replace(options, where=None, **more)).baskets
        ) from None


def _as_table(runner: Runner, data: Any, options: ReadOptions) -> tuple[Table, ReadOptions]:
    """The table, and the options that are left to apply."""
    if (baskets := sparse_baskets(data, options)) is not None:
        return runner.table_in(baskets), replace(options, layout=None, quantities=None)
    with _asking(
        options, lambda local, own: convert(TableGrid(local.table_in(as_columns(data[:HEAD_LINES], own))), own)
    ):
        return runner.table_in(as_columns(data, options)), options


def _from_table(table: Table, options: ReadOptions, kind: str, folders: Sequence[str] = ()) -> Source:
    options.refuse([*TEXT_OPTIONS, "encoding", "sheet"], kind)
    grid = TableGrid(table, folders)
    with _asking(options, lambda local, own: convert(TableGrid(Table.of_arrow(local, grid.head), folders), own)):
        return convert(grid, options)


def _first_lines(runner: Runner, text: TextFiles) -> TextFiles:
    contents = {name: "\n".join(head).encode() for name, head in text.heads.items()}
    return TextFiles(MemoryFiles.of(runner, text.files.path, text.files.root, contents))


def _from_text(text: TextFiles, extension: str, options: ReadOptions) -> Source:
    with _asking(options, lambda local, own: read_text(_first_lines(local, text), extension, own)):
        return read_text(text, extension, options)


def _from_workbooks(runner: Runner, files: FileSet, options: ReadOptions) -> Source:
    options.refuse(["sep", "encoding"], "a workbook")
    books = read_books(runner, files)

    def read(runner: Runner, options: ReadOptions, *, is_sample: bool = False) -> Source:
        chosen = {name: choose_sheet(sheets, options) for name, sheets in books.items()}
        text = as_text_files(runner, files, books, chosen)
        found = read_text(_first_lines(runner, text) if is_sample else text, "csv", replace(options, sep=","))
        for name, sheet in chosen.items():
            check_amounts(name, books[name][sheet], options)
        sheet, taken = next(iter(chosen.values())), {k: v for k, v in found.baskets.reading.items() if k != "sep"}
        baskets = replace(found.baskets, reading=taken | {"sheet": sheet})
        return Source(baskets, f"{found.layout.removesuffix(', comma-separated')}, sheet {sheet}", found.labels)

    with _asking(options, lambda local, own: read(local, own, is_sample=True)):
        return read(runner, options)
