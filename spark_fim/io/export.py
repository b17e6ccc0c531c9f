"""Writing tables as Parquet, CSV or JSON Lines."""

from __future__ import annotations

import re

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F  # noqa: N812
from pyspark.sql.types import ArrayType, BinaryType, StringType, StructField

from spark_fim.engine.columns import quote

FORMATS = ("parquet", "csv", "jsonl")
_FORMULA_START = r"^(?=\s*[=+\-@]|[\t\r])"


def escape_glob(path: str) -> str:
    """Spark reads every path as a glob."""
    return re.sub(r"([\[\]{}*?])", r"\\\1", path)


def write_table(table: DataFrame, path: str, format: str) -> None:
    if format == "parquet":
        table.write.parquet(path)
    elif format == "jsonl":
        table.write.json(path, ignoreNullFields=False)
    else:
        # One file, since that is what a spreadsheet opens, and quotes doubled as RFC 4180 has it.
        text = table.select(*map(_as_cell, table.schema)).coalesce(1)
        text.write.csv(path, header=True, escape='"', ignoreLeadingWhiteSpace=False, ignoreTrailingWhiteSpace=False)


def _as_cell(field: StructField) -> Column:
    """No cell may begin like a formula. A list is a JSON array, and other text gets a leading apostrophe."""
    column = F.col(quote(field.name))
    if isinstance(field.dataType, ArrayType):
        column = F.to_json(column)
    elif isinstance(field.dataType, BinaryType):
        column = F.hex(column)
    elif isinstance(field.dataType, StringType):
        column = F.regexp_replace(column, _FORMULA_START, "'")
    return column.alias(re.sub(_FORMULA_START, "'", field.name, count=1))
