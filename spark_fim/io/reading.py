"""`read_baskets`: find out what a source is, and hand it to the right reader."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby
from typing import Any

import pyarrow as pa

from spark_fim.encoding.columns import matching_columns
from spark_fim.errors import InputError, warn
from spark_fim.io import listing
from spark_fim.io.grids import TableGrid
from spark_fim.io.lines import HEAD_LINES, TextFiles
from spark_fim.io.matrices import as_columns, sparse_baskets
from spark_fim.io.options import TEXT_OPTIONS, ReadOptions, option
from spark_fim.io.questions import AmbiguousInputError, tried
from spark_fim.io.tables import Source, convert
from spark_fim.io.text import read_text
from spark_fim.io.workbooks import Sheets, choose_sheet, read_sheets
from spark_fim.runners.arrow_files import MemoryFiles
from spark_fim.runners.protocol import Cut, FileSet, Runner
from spark_fim.runners.table import Table
from spark_fim.runners.threads import ThreadRunner

_TABLE_NAME = re.compile(r"(\w+|`[^`]+`)(\.(\w+|`[^`]+`)){0,2}")
_FILE_NAME = re.compile(r"\.(csv|tsv|txt|dat|parquet|orc|jsonl?|gz|xlsx)$", re.IGNORECASE)
_MAGIC = {b"PAR1": "parquet", b"PK\x03\x04": "workbook", b"\xd0\xcf\x11\xe0": "workbook"}


def read_baskets(
    runner: Runner,
    source: str | os.PathLike[str] | Any,
    *,
    layout: str | None = None,
    basket_col: str | int | Sequence[str | int] | None = None,
    item_col: str | int | None = None,
    items_col: str | int | None = None,
    item_sep: str | None = None,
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
    """The table [key columns, items] from a file, folder, glob, URI, catalog table, table or list of lists.

    Where the source can be read in several ways, the error lists the options for each.

    Args:
        layout: "basket" (one a row), "long" (one item a row), "onehot", or "attributes" (items are "column=value").
        basket_col: The key columns, by name or position. `[]` says that there are none.
        item_col: The item column. With `basket_col`, it implies the long layout.
        items_col: The column that holds whole baskets.
        item_sep: What separates the items within a cell.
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
    return open_source(runner, source, ReadOptions(**given)).baskets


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
    """What a call that takes baskets reads, and its array column. A table of baskets stays as it is."""
    options = ReadOptions(**reading, items_col=None if items_col == "items" else items_col, group_by=group_by)
    if not reading and not isinstance(baskets, str | os.PathLike):
        baskets, options = _as_table(runner, baskets, options)
        named = [baskets.schema[baskets.columns.index(name)] for name in matching_columns(baskets.columns, items_col)]
        if named and not pa.types.is_string(named[0].type):
            return baskets, items_col
    return open_source(runner, baskets, options).baskets, "items"


def open_source(runner: Runner, source: Any, options: ReadOptions) -> Source:
    if not isinstance(source, str | os.PathLike):
        return _from_table(*_as_table(runner, source, options), "a table")
    given = os.path.expanduser(os.fspath(source))
    if (files := runner.open_files(given)) is None:
        may_be_table = _TABLE_NAME.fullmatch(given) and (runner.name == "spark" or not _FILE_NAME.search(given))
        if may_be_table and (table := runner.sql(f"{given} is no path. A catalog table").catalog_table(given)):
            return _from_table(table, options, "a table")
        raise InputError(f"{given} does not exist, as a path or as a catalog table.")
    if listing.is_delta_table(files):
        return _from_table(runner.sql("A Delta table").delta_table(files.root), options, "a Delta table")
    text, extension = TextFiles(files, options.encoding or "utf-8"), listing.common_extension(files)
    format = extension if extension in ("parquet", "orc", "workbook") else _format_of_content(text, extension)
    if format == "text":
        options.refuse(["sheet"], "text")
        found = _from_text(text, extension, options)
    elif format == "workbook":
        found = _from_workbooks(runner, files, options)
    else:
        table = _read_json(runner, text) if format == "json" else listing.read_table(runner, files, format, "utf-8")
        options = replace(options, encoding=None) if format == "json" else options
        found = _from_table(table, options, f"{format.upper()} files", listing.folder_columns(files))
    if alike := found.baskets.reading.get("lookalikes"):
        shown = "; ".join(" and ".join(map(repr, own)) for own in alike[:3])
        warn(f"Some items differ only in case, spacing or form, and count apart: {shown}. If they are one, mend them.")
    return found.noting(format=found.baskets.reading.get("format", format))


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
    books: dict[str, Sheets] = {name: read_sheets(name, runner.filesystem(name).read(name)) for name in files.sizes}

    def read(runner: Runner, options: ReadOptions, *, is_sample: bool = False) -> Source:
        chosen = {name: choose_sheet(sheets, options) for name, sheets in books.items()}
        text = TextFiles(MemoryFiles.of(runner, files.path, files.root, {n: books[n][s] for n, s in chosen.items()}))
        found = read_text(_first_lines(runner, text) if is_sample else text, "csv", replace(options, sep=","))
        sheet, taken = next(iter(chosen.values())), {k: v for k, v in found.baskets.reading.items() if k != "sep"}
        baskets = replace(found.baskets, reading=taken | {"sheet": sheet})
        return Source(baskets, f"{found.layout.removesuffix(', comma-separated')}, sheet {sheet}", found.labels)

    with _asking(options, lambda local, own: read(local, own, is_sample=True)):
        return read(runner, options)


def _format_of_content(text: TextFiles, extension: str) -> str:
    start = max(text.raw_heads.values(), key=len)
    if format := next((format for magic, format in _MAGIC.items() if start.startswith(magic)), None):
        return format
    if re.match(rb"ORC[^\n]{0,8}([\x00-\x08]|\n[\x00-\x08])", start):
        return "orc"
    if (head := "".join(text.head)).count("\0") > max(len(head) / 10, 1):
        raise InputError(f"{text.files.path} is not {text.encoding} text. If it is UTF-16, give {option('encoding')}.")
    holds_objects = re.match(r'\s*(\[\s*)?\{\s*"(?:[^"\\]|\\.)*"\s*:|\s*\[\s*\[', head)
    is_document = extension == "json" and not isinstance(_first_json(text), list)
    return "json" if holds_objects or is_document else "text"


def _first_json(text: TextFiles) -> Any:
    try:
        return json.loads(next((line for line in text.head if line.strip()), ""))
    except ValueError:
        return None


def _read_json(runner: Runner, text: TextFiles) -> Table:
    if not re.match(r"\s*\[\s*\[", "".join(text.head)):
        one_document = not isinstance(_first_json(text), dict)
        return listing.read_table(runner, text.files, "json", text.encoding, one_document=one_document)
    baskets = []
    for _, own in groupby(text.lines(Cut(unsplit=True, names_files=True)).collect(), lambda lines: lines.file):
        try:
            document = "\n".join(line for lines in own for line in lines.text.to_pylist())
            baskets += json.loads(document, parse_int=str, parse_float=str)
        except ValueError as error:
            raise InputError(
                f"{text.files.path} begins as one JSON array of baskets, but is not one. {error}"
            ) from None
    return replace(runner.table_in(baskets), inputs=lambda: list(text.files.sizes))
