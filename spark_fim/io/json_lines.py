"""JSON Lines: an object or an array of items on each line."""

from __future__ import annotations

import json
from typing import Any

import pyarrow as pa

from spark_fim.errors import InputError
from spark_fim.io.basket_lines import BASKETS
from spark_fim.io.lines import Lines, TextFiles
from spark_fim.runners.table import Table


def first_json(files: TextFiles) -> Any:
    try:
        return json.loads(next((line for line in files.heads[0] if line.strip()), ""))
    except ValueError:
        return None


def read_json(files: TextFiles) -> Table:
    first = first_json(files)
    if isinstance(first, list) and not any(isinstance(value, dict) for value in first):
        if any(isinstance(value, list) for value in first):
            raise InputError(f"{files.path} is one JSON array of baskets. Write one basket on each line.")
        return files.table(files.lines().map(_parse_arrays), BASKETS)
    table = files.files.table("json", files.encoding, one_document=first is None)
    if not table.columns:
        raise InputError(f"{files.path} is empty, so it has no columns.")
    return table


def _parse_arrays(lines: Lines) -> pa.RecordBatch:
    try:
        rows = [json.loads(line, parse_int=str, parse_float=str) for line in lines.text.to_pylist() if line.strip()]
        if all(isinstance(row, list) for row in rows):
            return pa.RecordBatch.from_arrays([pa.array(rows, BASKETS[0].type)], schema=BASKETS)
    except (ValueError, TypeError):
        pass
    raise InputError("The text begins with a JSON array of items on each line, but some line is not one. Mend it.")
