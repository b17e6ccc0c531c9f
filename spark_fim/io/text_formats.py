"""Rows as lines of CSV, JSON or space-separated items."""

from __future__ import annotations

import base64
import json
from collections.abc import Callable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.encoding.batches import with_values

_FORMULA_START = r"^(\s*[=+\-@]|[\t\r])"


def joined(*parts: pa.Array | str, between: str = "") -> pa.Array:
    return pc.binary_join_element_wise(*parts, between)


def _each_distinct(values: pa.Array, spell: Callable[[Any], str]) -> pa.Array:
    coded = values.dictionary_encode()
    return pa.array(map(spell, coded.dictionary.to_pylist()), pa.string()).take(coded.indices)


def _plain_text(values: pa.Array) -> pa.Array:
    """As Spark spells a value that is not nested."""
    if pa.types.is_timestamp(values.type):
        text = pc.strftime(values, "%Y-%m-%dT%H:%M:%S" + "%Ez" * bool(values.type.tz))
        return pc.replace_substring(pc.replace_substring_regex(text, r"(\.\d{3})000", r"\1"), "+00:00", "Z")
    text = values.cast(pa.string())
    if pa.types.is_floating(values.type):
        text = pc.replace_substring_regex(text, r"^(-?\d+)$", r"\1.0")
        return pc.replace_substring(pc.replace_substring(text, "inf", "Infinity"), "nan", "NaN")
    return text


def _json(values: pa.Array) -> pa.Array:
    kind = values.type
    if pa.types.is_list(kind):
        text = joined("[", pc.binary_join(with_values(values, _json(values.flatten())), ","), "]")
    elif pa.types.is_struct(kind):
        text = pc.if_else(values.is_valid(), _json_objects([field.name for field in kind], values.flatten()), None)
    elif pa.types.is_map(kind):
        text = pa.array([row and json.dumps(dict(row), default=str) for row in values.to_pylist()], pa.string())
    elif pa.types.is_string(kind):
        text = _each_distinct(values, lambda value: json.dumps(value, ensure_ascii=False))
    elif pa.types.is_binary(kind):
        text = _each_distinct(values, lambda value: f'"{base64.b64encode(value).decode()}"')
    elif pa.types.is_temporal(kind):
        text = joined('"', _plain_text(values), '"')
    else:
        text = _plain_text(values)
        text = pc.if_else(pc.is_finite(values), text, joined('"', text, '"')) if pa.types.is_floating(kind) else text
    return text.fill_null("null")


def _json_objects(names: list[str], columns: list[pa.Array]) -> pa.Array:
    members = [joined(f"{json.dumps(n, ensure_ascii=False)}:", _json(c)) for n, c in zip(names, columns, strict=True)]
    return joined("{", joined(*members, between=","), "}")


def _cell(values: pa.Array) -> pa.Array:
    """No cell may begin like a formula. A list is a JSON array, and other text gets a leading apostrophe."""
    if pa.types.is_nested(values.type):
        text = pc.if_else(values.is_valid(), _json(values), None)
    elif pa.types.is_binary(values.type):
        text = _each_distinct(values, lambda value: value.hex().upper())
    elif pa.types.is_string(values.type):
        text = pc.replace_substring_regex(values, _FORMULA_START, r"'\1")
    else:
        return _plain_text(values).fill_null("")
    quoted = joined('"', pc.replace_substring(text, '"', '""'), '"')  # Doubled, as RFC 4180 has it.
    return pc.if_else(pc.match_substring_regex(text, r'[",\r\n]|^$'), quoted, text).fill_null("")


def csv_header(schema: pa.Schema) -> str:
    return ",".join(_cell(pa.array(schema.names)).to_pylist())


TEXT_FORMATS: dict[str, Callable[[pa.RecordBatch], pa.Array]] = {
    "csv": lambda batch: joined(*map(_cell, batch.columns), between=","),
    "jsonl": lambda batch: _json_objects(batch.schema.names, batch.columns),
    "text": lambda batch: pc.binary_join(batch.column("items").cast(pa.list_(pa.string())), " "),
}
