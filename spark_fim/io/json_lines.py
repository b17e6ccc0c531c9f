"""JSON Lines: an object or an array of items on each line."""

from __future__ import annotations

import json
import re
from typing import Any

from pyspark.sql import DataFrame

from spark_fim.errors import InputError
from spark_fim.io.lines import TextFiles
from spark_fim.io.options import option


def first_json(files: TextFiles) -> Any:
    try:
        return json.loads(next((line for line in files.heads[0] if line.strip()), ""))
    except ValueError:
        return None


def read_json(files: TextFiles) -> DataFrame:
    first = first_json(files)
    if isinstance(first, list) and not any(isinstance(value, dict) for value in first):
        if any(isinstance(value, list) for value in first):
            raise InputError(f"{files.path} is one JSON array of baskets. Write one basket on each line.")
        lines = files.to_frame().where("trim(line) != ''")
        return lines.selectExpr("from_json(line, 'array<string>', map('mode', 'FAILFAST')) AS items")
    encoding = {} if files.encoding == "utf-8" else {"encoding": files.encoding}
    try:
        table = files.spark.read.options(mode="FAILFAST", multiLine=first is None, **encoding).json(files.path)
        columns = table.columns
    except Exception as error:  # Its class differs between Spark's versions.
        if not re.search("MALFORMED|Malformed|JsonParseException|INVALID_JSON", str(error)):
            raise
        cause = re.search(r"JsonParseException: (.*)", str(error))
        raise InputError(
            f"{files.path} is not valid JSON Lines. {cause[1] if cause else ''} Each line must be one JSON object, in "
            f"UTF-8 unless {option('encoding')} says otherwise."
        ) from None
    if not columns:
        raise InputError(f"{files.path} is empty, so it has no columns.")
    return table
