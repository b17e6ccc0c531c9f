"""A notebook's pandas frame or list of lists as a Spark DataFrame."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

from spark_fim.engine.session import parallelism
from spark_fim.engine.stage import Stage
from spark_fim.errors import InputError

_BATCH_ROWS = 100_000


def is_spark_frame(data: Any) -> bool:
    return hasattr(type(data), "mapInArrow")  # On Spark 3.5, Connect's DataFrame is an unrelated class.


def to_spark(data: Any, spark: SparkSession | None = None) -> DataFrame:
    if is_spark_frame(data):
        return data
    if isinstance(data, str | bytes | Mapping) or not isinstance(data, Iterable | pa.Table):
        raise InputError(
            f"Expected a DataFrame or a list of baskets, not {type(data).__name__}. For a path, use "
            "fim.read_baskets(spark, path)."
        )
    spark = spark or SparkSession.getActiveSession()
    if spark is None:
        raise InputError("There is no active Spark session. Start one, or use fim.read_baskets(spark, data).")
    try:
        table = _as_table(data)
        schema = from_arrow_schema(pa.schema([(field.name, _plain(field.type)) for field in table.schema]))
        table = table.cast(to_arrow_schema(schema))
    except (pa.ArrowException, OverflowError) as error:
        raise InputError(f"The values of a column must share one type. Make them all strings. ({error})") from None
    # `take` copies, where a slice would be pickled with all of its parent.
    ranges = np.array_split(np.arange(len(table)), math.ceil(len(table) / _BATCH_ROWS) or 1)
    batches = [batch for rows in ranges for batch in table.take(rows).to_batches()]
    return Stage.of(spark, batches, max(min(len(batches), parallelism(spark)), 1)).to_frame(schema)


def _as_table(data: Any) -> pa.Table:
    if isinstance(data, pa.Table):
        return data
    return _from_pandas(data) if hasattr(data, "columns") else _from_lists(data)


def _from_pandas(frame: Any) -> pa.Table:
    frame = frame.reset_index() if any(frame.index.names) else frame
    columns = [column.sparse.to_dense() if hasattr(column, "sparse") else column for _, column in frame.items()]
    return pa.table([pa.array(column, from_pandas=True) for column in columns], [str(name) for name in frame.columns])


def _from_lists(baskets: Iterable[Any]) -> pa.Table:
    rows = []
    for basket in baskets:
        if basket is not None and (isinstance(basket, str | bytes) or not isinstance(basket, Iterable)):
            raise InputError(f"Each basket must be a list of items, but one is {basket!r:.80}.")
        rows.append(None if basket is None else list(basket))
    return pa.table({"items": pa.array(rows, from_pandas=True) if rows else pa.array([], pa.list_(pa.string()))})


def _plain(data_type: pa.DataType) -> pa.DataType:
    """The nearest type that Spark has."""
    if pa.types.is_list(data_type) or pa.types.is_large_list(data_type):
        return pa.list_(_plain(data_type.value_type))
    if pa.types.is_dictionary(data_type):
        return _plain(data_type.value_type)
    if pa.types.is_unsigned_integer(data_type):
        return pa.int64()
    return pa.string() if pa.types.is_null(data_type) else data_type
