"""`read_baskets`: find out what a source is, and hand it to the right reader."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession

from spark_fim.engine.columns import find_column
from spark_fim.engine.filesystem import filesystem_for
from spark_fim.engine.session import spark_context
from spark_fim.errors import InputError
from spark_fim.io.basket_lines import read_basket_lines, read_spmf
from spark_fim.io.export import escape_glob
from spark_fim.io.json_lines import first_json, read_json
from spark_fim.io.lines import TextFiles
from spark_fim.io.local_data import to_spark
from spark_fim.io.options import SEPARATOR_NAMES, ReadOptions, option
from spark_fim.io.sniffing.layout import is_spmf
from spark_fim.io.sniffing.separator import choose_separator
from spark_fim.io.tables import Source, convert
from spark_fim.io.text_table import TextTable

_TABLE_NAME = re.compile(r"(\w+|`[^`]+`)(\.(\w+|`[^`]+`)){0,2}")
_KIND_OF_EXTENSION = {
    "parquet": "parquet",
    "pq": "parquet",
    "orc": "orc",
    "json": "json",
    "jsonl": "json",
    "ndjson": "json",
}


def read_baskets(
    spark: SparkSession,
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
) -> DataFrame:
    """DataFrame[key columns, items] from a file, folder, glob, URI, catalog table, pandas frame or list of lists.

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
    return open_source(spark, source, options).baskets


def open_source(spark: SparkSession, source: Any, options: ReadOptions) -> Source:
    if not isinstance(source, str | os.PathLike):
        return convert(to_spark(source, spark), options)
    given = os.path.expanduser(os.fspath(source))
    path = given
    if glob.glob(given) or os.path.exists(given):
        path = filesystem_for(spark, ".").absolute(given)
        path = escape_glob(path) if os.path.exists(given) else path
    try:
        files = TextFiles(spark, path, options.encoding)
        extension = _common_extension(files)
    except AnalysisException as error:
        if "PATH_NOT_FOUND" not in str(error):
            raise
        if _TABLE_NAME.fullmatch(given) and _is_table(spark, given):
            return convert(spark.table(given), options)
        raise InputError(f"{given} does not exist, as a path or as a catalog table.") from None

    kind = _KIND_OF_EXTENSION.get(extension) or _kind_of_content(files)
    if kind == "json":
        return convert(read_json(files), options)
    if kind != "text":
        # A Delta folder also holds the files of deleted rows, which plain Parquet would read.
        can_look = spark_context(spark) is not None or "://" not in given
        is_delta = can_look and filesystem_for(spark, given).exists(f"{given}/_delta_log")
        return convert(spark.read.format("delta" if is_delta else kind).load(path), options)
    return _read_text(files, extension, options)


def _is_table(spark: SparkSession, name: str) -> bool:
    try:
        return spark.catalog.tableExists(name)
    except AnalysisException:
        return False


def _common_extension(files: TextFiles) -> str:
    names = [re.sub(r"\.(gz|bz2|zst|lz4|snappy|deflate)$", "", file.lower().rpartition("/")[2]) for file in files.names]
    if not names:
        raise InputError(
            f"{files.path} holds no data. Spark skips files whose names begin with a dot or an underscore."
        )
    extensions = sorted({os.path.splitext(name)[1][1:] for name in names})
    if len({_KIND_OF_EXTENSION.get(each, each) for each in extensions if not each.isdecimal()}) > 1:
        raise InputError(
            f"{files.path} holds files of several kinds (.{', .'.join(extensions)}). Choose one with a glob, "
            f"such as '*.{extensions[-1]}'."
        )
    return extensions[0]


def _kind_of_content(files: TextFiles) -> str:
    start = files.first_bytes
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
    source = convert(table.to_frame(options), options, table)
    return source._replace(layout=f"{source.layout}, {separated}")
