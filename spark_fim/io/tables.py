"""Tables in any layout to baskets."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql.types import ArrayType, BooleanType, StringType, StructField, StructType

from spark_fim.engine.columns import check_plain, find_column, quote
from spark_fim.engine.stage import map_batches
from spark_fim.errors import InputError
from spark_fim.io.cells import without_blanks
from spark_fim.io.grouping import group_into_baskets
from spark_fim.io.local_data import is_spark_frame, to_spark
from spark_fim.io.options import LAYOUT_HELP, ReadOptions, option
from spark_fim.io.text_table import TextTable
from spark_fim.io.wide import from_cells, from_onehot, is_index, possible_labels


class Source(NamedTuple):
    baskets: DataFrame
    layout: str  # In words.
    labels: DataFrame | None = None  # Rows of item and label, if a label column was named.


def to_baskets(
    table: DataFrame | Any,
    basket_col: str | int | Sequence[str | int] | None = None,
    item_col: str | int | None = None,
    *,
    layout: str | None = None,
    items_col: str | int | None = None,
    item_sep: str | None = None,
    where: str | None = None,
) -> DataFrame:
    """DataFrame[key columns, items] from a Spark or pandas frame, or a list of lists. See `read_baskets`."""
    return convert(to_spark(table), ReadOptions(layout, basket_col, item_col, items_col, item_sep, where=where)).baskets


def as_basket_frame(baskets: Any, items_col: str = "items") -> DataFrame:
    """What `mine` reads: a Spark frame as it is, or local data that needs no options."""
    if is_spark_frame(baskets):
        return baskets
    frame = to_spark(baskets)
    return frame if items_col in frame.columns else convert(frame, ReadOptions()).baskets


def convert(table: DataFrame, options: ReadOptions, text: TextTable | None = None) -> Source:
    """`text` is the file behind the table, whose columns and first rows are known without a job."""
    if options.where:
        table = _filter(table, options.where, text.columns if text else table.columns)
    keys = list(dict.fromkeys(find_column(table.columns, column, "basket_col") for column in options.basket_col))
    arrays = [field.name for field in table.schema if isinstance(field.dataType, ArrayType)]
    layout = options.layout or _evident_layout(table, keys, arrays)
    if "items" in keys:
        raise InputError("A key column cannot be called 'items', which is the name of the basket column. Rename it.")

    if layout == "long":
        assert options.item_col is not None
        item = find_column(table.columns, options.item_col, "item_col")
        if item in keys:
            raise InputError(f"Column {item!r} cannot be both the basket key and the item.")
        for name in (*keys, item):
            check_plain(table.schema[name])
        label = options.label_col is not None and find_column(table.columns, options.label_col, "label_col")
        labels = table.selectExpr(f"{quote(item)} AS item", f"{quote(label)} AS name") if label else None
        return Source(group_into_baskets(table, keys, item), f"one {item} a row, by {' and '.join(keys)}", labels)
    if layout == "onehot":
        first = table.columns[0]
        if first not in keys:
            sample = text.column(0) if text else possible_labels(table, first)
            keys = [first] * is_index(first, sample) + keys
        if text and text.header:
            keys += [
                name for name, cell in zip(text.columns, text.header, strict=True) if not cell and name not in keys
            ]
        return Source(from_onehot(table, keys), "a one-hot table")
    if options.items_col is None and not arrays:
        return Source(from_cells(table, keys), "one basket a row")
    if options.items_col is None and len(arrays) > 1 and "items" not in arrays:
        raise InputError(f"Several columns are arrays ({', '.join(arrays)}). Choose one with {option('items_col')}.")
    default = "items" if "items" in arrays or not arrays else arrays[0]
    name = find_column(table.columns, default if options.items_col is None else options.items_col, "items_col")
    return Source(_from_items_column(table, name, options.item_sep), f"one basket a row, in {name}")


def _filter(table: DataFrame, condition: str, columns: Sequence[str]) -> DataFrame:
    try:
        filtered = table.where(condition)
        filtered.schema  # noqa: B018  Connect analyses lazily.
    except AnalysisException as error:
        cause = re.split(r"\n| Did you mean| SQLSTATE", str(error).strip())[0]
        listed = ", ".join(columns[:40])
        raise InputError(f"{option('where')} is not valid Spark SQL here. {cause} The columns are: {listed}.") from None
    return filtered


def _evident_layout(table: DataFrame, keys: list[str], arrays: list[str]) -> str:
    if arrays:
        return "basket"
    if all(isinstance(field.dataType, BooleanType) for field in table.schema if field.name not in keys):
        return "onehot"
    raise InputError(f"The layout is ambiguous: no column is an array ({', '.join(table.columns[:40])}). {LAYOUT_HELP}")


def _from_items_column(table: DataFrame, name: str, item_sep: str | None) -> DataFrame:
    others = [column for column in table.columns if column not in (name, "items")]
    data_type = table.schema[name].dataType
    if isinstance(data_type, ArrayType):
        return table if name == "items" else table.selectExpr(*map(quote, others), f"{quote(name)} AS items")
    if not isinstance(data_type, StringType) or not item_sep:
        raise InputError(
            f"Column {name!r} is {data_type.simpleString()}, not an array. If each cell lists items, give what is "
            f"between them as {option('item_sep')}. If it is one item, name it with {option('item_col')}."
        )
    schema = StructType([*(table.schema[other] for other in others), StructField("items", ArrayType(StringType()))])
    return map_batches(table, schema, _split_items, others, name, item_sep)


def _split_items(others: list[str], name: str, item_sep: str, batch: pa.RecordBatch) -> pa.RecordBatch:
    lists = without_blanks(pc.split_pattern(batch.column(name), item_sep))
    return pa.RecordBatch.from_arrays([*(batch.column(other) for other in others), lists], [*others, "items"])
