"""Tables with a basket on each row, spread over columns: one-hot flags, or an item in each cell."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F  # noqa: N812
from pyspark.sql.types import ArrayType, BooleanType, StringType, StructField, StructType

from spark_fim.engine.batches import list_array, only_batches
from spark_fim.engine.columns import quote
from spark_fim.engine.stage import Stage, map_batches
from spark_fim.errors import InputError
from spark_fim.io.options import option
from spark_fim.kernels.baskets import offsets_of
from spark_fim.kernels.jit import Array

_TRUE = frozenset({"true", "t", "yes", "y", "x"})
_FALSE = frozenset({"false", "f", "no", "n", "", "nan"})
_SAMPLED_ROWS = 100
_INDEX_NAME = re.compile(r"_c0|unnamed: ?0|__index_level_0__|index|tid|(.*[ _.-])?id", re.IGNORECASE)


def _flag(value: Any) -> bool | None:
    text = "" if value is None else str(value).strip().casefold()
    if text in _TRUE or text in _FALSE:
        return text in _TRUE
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return None
    return number == 1 if number in (0, 1) else None


def is_index(name: str, sample: Sequence[Any]) -> bool:
    """Whether the first column of a one-hot table labels its rows."""
    has_labels = any(_flag(value) is None for value in sample) and len(set(sample)) == len(sample)
    return bool(_INDEX_NAME.fullmatch(name)) or has_labels


def possible_labels(table: DataFrame, column: str) -> list[Any]:
    """The column's first values, for `is_index`."""
    if isinstance(table.schema[column].dataType, BooleanType):
        return []
    # `take` would cut a Python task short, and the worker that replaces it spends a second on imports.
    if stage := Stage.behind(table):
        return stage.then(_first_values, column).collect()[:_SAMPLED_ROWS]
    return [value for (value,) in table.select(quote(column)).take(_SAMPLED_ROWS)]


def _first_values(column: str, source: Iterator[Any]) -> list[Any]:
    values: list[Any] = []
    for batch in only_batches(source, Counter()):
        values += batch.column(column)[: _SAMPLED_ROWS - len(values)].to_pylist()
    return values


def from_onehot(table: DataFrame, key_cols: Sequence[str]) -> DataFrame:
    flags = [name for name in table.columns if name not in key_cols]
    if not flags:
        raise InputError(
            f"The one-hot table has no item columns, only {', '.join(table.columns)}. Check {option('sep')}."
        )
    schema = StructType([*(table.schema[name] for name in key_cols), StructField("items", ArrayType(StringType()))])
    return map_batches(table, schema, _flags_to_items, key_cols, flags, pa.array([name.strip() for name in flags]))


def _is_set(column: pa.Array, name: str) -> Array:
    encoded = pc.dictionary_encode(column, null_encoding="encode")
    meanings = [_flag(value) for value in encoded.dictionary.to_pylist()]
    if None in meanings:
        raise InputError(
            f"Column {name!r} holds {encoded.dictionary[meanings.index(None)].as_py()!r}, but a one-hot table has "
            f"only 0/1, true/false or yes/no. If the column is a key, name it with {option('basket_col')}."
        )
    return np.array(meanings, np.bool_)[encoded.indices.to_numpy()]


def _flags_to_items(
    key_cols: Sequence[str], flags: list[str], names: pa.Array, batch: pa.RecordBatch
) -> pa.RecordBatch:
    is_set = np.array([_is_set(batch.column(name), name) for name in flags]).T
    lists = list_array(offsets_of(is_set.sum(axis=1)), names.take(is_set.nonzero()[1]))
    return pa.RecordBatch.from_arrays([*(batch.column(name) for name in key_cols), lists], [*key_cols, "items"])


def from_cells(table: DataFrame, key_cols: Sequence[str]) -> DataFrame:
    """Every column but the keys holds an item or nothing."""
    cells = [field for field in table.schema if field.name not in key_cols]
    is_mixed = len({field.dataType for field in cells}) > 1
    columns = [F.col(quote(field.name)).cast("string") if is_mixed else F.col(quote(field.name)) for field in cells]
    return table.select(*map(quote, key_cols), F.array_compact(F.array(*columns)).alias("items"))
