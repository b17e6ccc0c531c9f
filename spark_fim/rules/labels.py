"""Mine by code, show by name."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql.types import ArrayType, DataType, StringType, StructField, StructType

from spark_fim.engine.columns import find_column, quote
from spark_fim.engine.stage import Stage, map_batches
from spark_fim.errors import InputError

ITEM_COLUMNS = ("items", "antecedent", "consequent", "recommendations", "prediction", "item")


def commonest_names(rows: DataFrame, code_col: str | int = 0, name_col: str | int = 1) -> DataFrame:
    """DataFrame[item, name]: each code's commonest name that is not blank. Ties go to the first in order."""
    code, name = (quote(find_column(rows.columns, *each)) for each in ((code_col, "code_col"), (name_col, "name_col")))
    named = rows.selectExpr(f"{code} AS item", f"trim(CAST({name} AS STRING)) AS name").where(
        "item IS NOT NULL AND name != ''"
    )
    ranked = named.groupBy("item", "name").count().selectExpr("item", "struct(-count AS rarity, name) AS choice")
    return ranked.groupBy("item").agg({"choice": "min"}).toDF("item", "choice").selectExpr("item", "choice.name")


def label(
    table: DataFrame, names: DataFrame | Mapping[Any, str], *, code_col: str | int = 0, name_col: str | int = 1
) -> DataFrame:
    """Itemsets, rules or recommendations with names for codes. A code with no name shows as itself.

    `names` is a dict, or any DataFrame with codes in its first column and names in its second.
    """
    targets = [name for name in table.columns if name in ITEM_COLUMNS]
    if not targets:
        raise InputError(f"There is nothing to label: the table has none of the columns {', '.join(ITEM_COLUMNS)}.")
    if isinstance(names, Mapping):
        lookup = pa.table([pa.array(list(names)), pa.array(map(str, names.values()), pa.string())], ["item", "name"])
    else:
        batches = Stage(commonest_names(names, code_col, name_col)).collect()
        lookup = pa.Table.from_batches(batches) if batches else pa.table({"item": [""], "name": [""]})
    codes, texts = (column.cast(pa.string()).combine_chunks() for column in lookup.columns)
    fields = [_named_field(field) if field.name in targets else field for field in table.schema]
    return map_batches(table, StructType(fields), _label, codes, texts)


def with_names(table: DataFrame, names: DataFrame | None) -> DataFrame:
    """The table with a column of names beside each column of codes, for people to read."""
    coded = [name for name in table.columns if name in ITEM_COLUMNS]
    if names is None or not coded:
        return table
    labelled = label(table.selectExpr("*", *(f"{name} AS _{name}_codes" for name in coded)), names)
    own = [f"_{name}_codes AS {name}" if name in coded else quote(name) for name in table.columns]
    return labelled.selectExpr(*own, *(f"{name} AS {name}_names" for name in coded))


def _named_field(field: StructField) -> StructField:
    return StructField(field.name, _named_type(field.dataType), field.nullable)


def _named_type(data_type: DataType) -> DataType:
    if isinstance(data_type, ArrayType):
        return ArrayType(_named_type(data_type.elementType), data_type.containsNull)
    if isinstance(data_type, StructType):
        return StructType([_named_field(field) if field.name in ITEM_COLUMNS else field for field in data_type])
    return StringType()


def _label(codes: pa.Array, names: pa.Array, batch: pa.RecordBatch) -> pa.RecordBatch:
    def named(values: pa.Array) -> pa.Array:
        if pa.types.is_list(values.type):
            offsets = pc.subtract(values.offsets, values.offsets[0])
            inner = values.values[values.offsets[0].as_py() : values.offsets[-1].as_py()]
            return pa.ListArray.from_arrays(offsets, named(inner), mask=values.is_null())
        if pa.types.is_struct(values.type):
            fields = [field.name for field in values.type]
            return pa.StructArray.from_arrays(each_named(fields, values.flatten()), fields)
        text = values.cast(pa.string())
        return pc.coalesce(names.take(pc.index_in(text, value_set=codes)), text)

    def each_named(fields: list[str], arrays: list[pa.Array]) -> list[pa.Array]:
        return [named(array) if field in ITEM_COLUMNS else array for field, array in zip(fields, arrays, strict=True)]

    return pa.RecordBatch.from_arrays(each_named(batch.schema.names, batch.columns), batch.schema.names)
