"""`read_baskets`: find out what a source is, and hand it to the right reader."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from spark_fim.encoding.columns import find_column, matching_columns
from spark_fim.errors import InputError
from spark_fim.io.basket_lines import read_basket_lines, read_spmf
from spark_fim.io.json_lines import first_json, read_json
from spark_fim.io.lines import TextFiles
from spark_fim.io.options import SEPARATOR_NAMES, ReadOptions, option
from spark_fim.io.sniffing.layout import is_spmf
from spark_fim.io.sniffing.separator import choose_separator
from spark_fim.io.tables import Source, convert
from spark_fim.io.text_table import TextTable
from spark_fim.runners.protocol import Runner
from spark_fim.runners.table import Table

_TABLE_NAME = re.compile(r"(\w+|`[^`]+`)(\.(\w+|`[^`]+`)){0,2}")
_FILE_NAME = re.compile(r"\.(csv|tsv|txt|dat|parquet|orc|jsonl?|gz|xlsx)$", re.IGNORECASE)
_KIND_OF_EXTENSION = {
    "parquet": "parquet",
    "pq": "parquet",
    "orc": "orc",
    "json": "json",
    "jsonl": "json",
    "ndjson": "json",
}


def read_baskets(
    runner: Runner,
    source: str | os.PathLike[str] | Any,
    *,
    layout: str | None = None,
    basket_col: str | int | Sequence[str | int] | None = None,
    item_col: str | int | None = None,
    items_col: str | int | None = None,
    item_sep: str | None = None,
    sep: str | None = None,
    header: bool | None = None,
    encoding: str = "utf-8",
    where: str | None = None,
) -> Table:
    """The table [key columns, items] from a file, folder, glob, URI, catalog table, table or list of lists.

    Args:
        layout: "basket" (one a row), "long" (one item a row) or "onehot". Needed only where it is ambiguous.
        basket_col: The key columns, by name or position.
        item_col: The item column. With `basket_col`, it implies the long layout.
        items_col: The column that holds whole baskets.
        item_sep: What separates the items, if `items_col` is text.
        sep: The separator of delimited text. By default it is worked out.
        header: Whether delimited text starts with column names.
        encoding: Of text files.
        where: A Spark SQL condition on the rows, before they become baskets.
    """
    options = ReadOptions(layout, basket_col, item_col, items_col, item_sep, sep, header, encoding, where)
    return open_source(runner, source, options).baskets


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
    if not reading and not isinstance(baskets, str | os.PathLike):
        baskets = runner.table_in(baskets)
        if items_col != "items" or matching_columns(baskets.columns, items_col):
            return baskets, items_col
    is_named = items_col != "items" or "item_sep" in reading
    options = ReadOptions(**reading, items_col=items_col if is_named else None)
    return open_source(runner, baskets, options.keyed_by(group_by)).baskets, "items"


def open_source(runner: Runner, source: Any, options: ReadOptions) -> Source:
    if not isinstance(source, str | os.PathLike):
        return convert(runner.table_in(source), options)
    given = os.path.expanduser(os.fspath(source))
    if (found := runner.open_files(given)) is None:
        may_be_table = _TABLE_NAME.fullmatch(given) and (runner.name == "spark" or not _FILE_NAME.search(given))
        if may_be_table and (table := runner.sql(f"{given} is no path. A catalog table").catalog_table(given)):
            return convert(table, options)
        raise InputError(f"{given} does not exist, as a path or as a catalog table.")
    files = TextFiles(found, options.encoding)
    extension = _common_extension(files)
    kind = _KIND_OF_EXTENSION.get(extension) or _kind_of_content(files)
    if kind == "text":
        return _read_text(files, extension, options)
    return convert(read_json(files) if kind == "json" else found.table(kind), options)


def _common_extension(files: TextFiles) -> str:
    names = [
        re.sub(r"\.(gz|bz2|zst|lz4|snappy|deflate)$", "", file.lower().rpartition("/")[2]) for file in files.files.names
    ]
    if not names:
        raise InputError(
            f"{files.path} holds no data. Files whose names begin with a dot or an underscore are skipped."
        )
    extensions = sorted({os.path.splitext(name)[1][1:] for name in names})
    if len({_KIND_OF_EXTENSION.get(each, each) for each in extensions if not each.isdecimal()}) > 1:
        raise InputError(
            f"{files.path} holds files of several kinds (.{', .'.join(extensions)}). Choose one with a glob, "
            f"such as '*.{extensions[-1]}'."
        )
    return extensions[0]


def _kind_of_content(files: TextFiles) -> str:
    start = files.raw_heads[0]
    if start.startswith(b"PAR1"):
        return "parquet"
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{files.path} is a workbook or a zip archive. Save it as CSV, or unpack it.")
    if any("\0" in line for line in files.heads[0]):
        raise InputError(f"{files.path} is not {files.encoding} text. If it is UTF-16, give {option('encoding')}.")
    return "json" if isinstance(first_json(files), dict | list) else "text"


def _read_text(files: TextFiles, extension: str, options: ReadOptions) -> Source:
    head = files.heads[0]
    is_table = options.layout in ("long", "onehot") or bool(options.named_columns)
    if not is_table and options.sep in (None, " ") and is_spmf(head):
        return Source(convert(read_spmf(files), options).baskets, "SPMF")
    sep = options.sep or choose_separator(head, options.column_names, extension)
    separated = f"{SEPARATOR_NAMES.get(sep, repr(sep))}-separated"
    if not is_table:
        baskets = convert(read_basket_lines(files, sep, options), options).baskets
        return Source(baskets, f"one basket a line, {separated}")

    table = TextTable.open(files, sep, options)

    # Positions count in the file, and the frame keeps only some of its columns.
    def name(column: Any, option_name: str) -> Any:
        return None if column is None else find_column(table.columns, column, option_name)

    single = {each: name(getattr(options, each), each) for each in ("item_col", "items_col", "label_col")}
    options = replace(options, basket_col=[name(column, "basket_col") for column in options.basket_col], **single)
    source = convert(table.to_table(options), options, table)
    return source._replace(layout=f"{source.layout}, {separated}")
