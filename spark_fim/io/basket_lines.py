"""Text with one basket a line and no keys: FIMI, SPMF, and ragged or padded CSV."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.encoding.batches import with_values
from spark_fim.errors import InputError
from spark_fim.io.cells import Rows, split_cells, split_items, strip, trimmed, without_blanks
from spark_fim.io.delimited import Delimited, folder_cells
from spark_fim.io.lines import Lines, TextFiles
from spark_fim.io.listing import folder_columns
from spark_fim.io.lists import parse_list
from spark_fim.io.options import ReadOptions
from spark_fim.io.sniffing.rows import MAX_TITLE_ROWS, Row
from spark_fim.io.sniffing.titles import check_further_file
from spark_fim.io.text_rows import without_repeats
from spark_fim.runners.protocol import Cut
from spark_fim.runners.table import Table

ITEMS = pa.field("items", pa.list_(pa.string()))


class Top(NamedTuple):
    """How each file begins."""

    skipped: int = 0
    names: Row | None = None  # The last of the skipped rows, if it is column names.
    usual: list[Row] | None = None  # Baskets that each file's first rows must be like.


def _schema(folders: list[str]) -> pa.Schema:
    return pa.schema([*((name, pa.string()) for name in folders), ITEMS])


def read_basket_lines(source: Delimited, top: Top, options: ReadOptions) -> Table:
    # Item names all but never hold line breaks, so a file that starts with no quotes is not scanned for them.
    has_quotes = any('"' in line for line in source.text.head)
    rows = source.stream(quoted=has_quotes, marks_starts=top.skipped > 0, checks_spaces=options.sep is None)
    rows = rows.map(_below_top, top, options.item_sep)
    return source.text.table(rows.then(_as_baskets, source.folders, options), _schema(source.folders))


def _below_top(top: Top, item_sep: str | None, rows: Rows) -> Rows:
    rows = rows._replace(cells=rows.cells[top.skipped * rows.starts_file :])
    rows = without_repeats(top.names, 0, rows) if top.names else rows
    rows = rows._replace(cells=split_items(rows.cells, item_sep), is_trimmed=False) if item_sep else rows
    if top.usual and rows.starts_file:
        first = [[*map(strip, row)] for row in rows.cells[: 2 * MAX_TITLE_ROWS].to_pylist()]
        check_further_file("One file", first, top.usual, is_strict=False)
    return rows


def _as_baskets(folders: list[str], options: ReadOptions, stream: Iterator[Rows]) -> Iterator[pa.RecordBatch]:
    for rows in stream:
        if len(rows.cells):
            items = without_blanks(rows.cells, options.missing, trim=not rows.is_trimmed)
            yield pa.RecordBatch.from_arrays([*folder_cells(folders, rows), items], [*folders, "items"])


def read_list_lines(text: TextFiles, options: ReadOptions) -> Table:
    folders = folder_columns(text.files)
    rows = text.lines(Cut(names_files=bool(folders))).map(_parsed_lists)
    return text.table(rows.then(_as_baskets, folders, options), _schema(folders))


def _parsed_lists(lines: Lines) -> Rows:
    lists = [parse_list(line) for line in trimmed(lines.text).drop_null().to_pylist()]
    return Rows(pa.array(lists, ITEMS.type), lines.starts_file, lines.file)


def read_spmf(text: TextFiles, options: ReadOptions) -> Table:
    folders, names = folder_columns(text.files), {}  # type: ignore[var-annotated]
    lines = text.lines(Cut(names_files=bool(folders)))
    for line in lines.then(_item_lines).collect():
        code, _, name = map(strip, line.removeprefix("@ITEM=").partition("="))
        if names.setdefault(code, name) != name:
            raise InputError(f"Item {code} has two @ITEM names, {names[code]!r} and {name!r}. Keep one.")
    baskets = lines.map(_without_comments).then(split_cells, " ").then(_as_baskets, folders, options)
    codes, texts = (pa.array(list(column), pa.string()) for column in (names, names.values()))
    return text.table(baskets.map(_renamed, codes, texts), _schema(folders))


def _item_lines(stream: Iterator[Lines]) -> Iterator[str]:
    for lines in stream:
        yield from lines.text.filter(pc.starts_with(lines.text, "@ITEM=")).to_pylist()


def _without_comments(lines: Lines) -> Lines:
    return lines._replace(text=lines.text.filter(pc.invert(pc.match_substring_regex(lines.text, "^[#%@]"))))


def _renamed(codes: pa.Array, names: pa.Array, batch: pa.RecordBatch) -> pa.RecordBatch:
    *folders, lists = batch.columns
    items = lists.flatten()
    named = with_values(lists, pc.coalesce(names.take(pc.index_in(items, value_set=codes)), items))
    return pa.RecordBatch.from_arrays([*folders, named], batch.schema.names)
