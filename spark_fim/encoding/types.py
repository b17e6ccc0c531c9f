"""Arrow's types beside Spark's, whose JSON spelling is also the saved format's."""

from __future__ import annotations

import json
import re
from typing import Any

import pyarrow as pa

from spark_fim.errors import InputError

_SPARK_FIELD = b"spark"  # Arrow metadata for a column that Arrow's type does not fully describe.
_ARROW_TYPES = {
    "string": pa.string(),
    "binary": pa.binary(),
    "boolean": pa.bool_(),
    "byte": pa.int8(),
    "short": pa.int16(),
    "integer": pa.int32(),
    "long": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
    "date": pa.date32(),
    "timestamp_ntz": pa.timestamp("us"),
    "interval day to second": pa.duration("us"),
    "time(6)": pa.time64("ns"),
    "void": pa.null(),
}
_SPARK_NAMES = {arrow: name for name, arrow in _ARROW_TYPES.items()}
_SQL_NAMES = {"byte": "tinyint", "short": "smallint", "integer": "int", "long": "bigint"}
_STAND_INS = {
    r"(large_)?(string|utf8)(_view)?|null": pa.string(),
    r"(large_)?binary(_view)?|fixed_size_binary.*": pa.binary(),
    r"uint\d+": pa.int64(),
    r"halffloat": pa.float32(),
    r"date64.*": pa.date32(),
    r"duration.*": pa.duration("us"),
    r"time(32|64).*": pa.time64("ns"),
}


def is_list(data_type: pa.DataType) -> bool:
    return hasattr(data_type, "value_field")


def portable(data_type: pa.DataType) -> pa.DataType:
    """The nearest type that Spark has, so that both runners give and save the same tables."""
    if pa.types.is_map(data_type):
        return pa.map_(portable(data_type.key_type), portable(data_type.item_type))
    if is_list(data_type):
        return pa.list_(portable(data_type.value_type))
    if pa.types.is_struct(data_type):
        return pa.struct([(field.name, portable(field.type)) for field in data_type])
    if pa.types.is_dictionary(data_type):
        return portable(data_type.value_type)
    if pa.types.is_timestamp(data_type):
        return pa.timestamp("us", data_type.tz)
    if pa.types.is_decimal(data_type) and data_type.precision <= 38:
        return pa.decimal128(data_type.precision, data_type.scale)
    return next((to for pattern, to in _STAND_INS.items() if re.fullmatch(pattern, str(data_type))), data_type)


def from_spark(schema: dict[str, Any], time_zone: str) -> pa.Schema:
    fields = []
    for spelt in schema["fields"]:
        field = pa.field(spelt["name"], _arrow_type(spelt["type"], time_zone), spelt["nullable"])
        is_whole = _spark_field(field) == spelt
        fields.append(field if is_whole else field.with_metadata({_SPARK_FIELD: json.dumps(spelt)}))
    return pa.schema(fields)


def _arrow_type(spelt: Any, zone: str) -> pa.DataType:
    """What Arrow has no type for is null here. Such a column can only be passed along."""
    if isinstance(spelt, str):
        if decimal := re.fullmatch(r"decimal\((\d+), ?(-?\d+)\)", spelt):
            return pa.decimal128(int(decimal[1]), int(decimal[2]))
        name = re.sub(r"^(string |(var)?char\().*", "string", re.sub(r"^time\(\d\)", "time(6)", spelt))
        name = re.sub(r"^interval (day|hour|minute|second).*", "interval day to second", name)
        return pa.timestamp("us", zone) if name == "timestamp" else _ARROW_TYPES.get(name, pa.null())
    if spelt["type"] == "array":
        return pa.list_(pa.field("item", _arrow_type(spelt["elementType"], zone), spelt["containsNull"]))
    if spelt["type"] == "map":
        return pa.map_(_arrow_type(spelt["keyType"], zone), _arrow_type(spelt["valueType"], zone))
    if spelt["type"] == "struct":
        return pa.struct(from_spark(spelt, zone))
    return _arrow_type(spelt["sqlType"], zone) if "sqlType" in spelt else pa.null()


def to_spark(schema: pa.Schema | pa.StructType) -> dict[str, Any]:
    return {"type": "struct", "fields": [_spark_field(field) for field in schema]}


def _spark_field(field: pa.Field) -> dict[str, Any]:
    kept = (field.metadata or {}).get(_SPARK_FIELD)
    spelt = json.loads(kept) if kept else {"type": _spark_type(field.type), "metadata": {}}
    return spelt | {"name": field.name, "nullable": field.nullable}


def _spark_type(data_type: pa.DataType) -> Any:
    if pa.types.is_map(data_type):
        key, value = _spark_type(data_type.key_type), _spark_type(data_type.item_type)
        return {"type": "map", "keyType": key, "valueType": value, "valueContainsNull": True}
    if is_list(data_type):
        element = data_type.value_field
        return {"type": "array", "elementType": _spark_type(element.type), "containsNull": element.nullable}
    if pa.types.is_struct(data_type):
        return to_spark(data_type)
    if pa.types.is_decimal(data_type):
        return f"decimal({data_type.precision},{data_type.scale})"
    if pa.types.is_timestamp(data_type) and data_type.tz:
        return "timestamp"
    if data_type not in _SPARK_NAMES:
        raise InputError(f"Spark and saved results have no type for {data_type}. Convert that column, or drop it.")
    return _SPARK_NAMES[data_type]


def describe(data_type: pa.DataType) -> str:
    """A type as Spark SQL spells it, for messages."""
    if is_list(data_type) and not pa.types.is_map(data_type):
        return f"array<{describe(data_type.value_type)}>"
    name = _SPARK_NAMES.get(data_type) or str(data_type).replace("decimal128", "decimal").split("[")[0]
    return _SQL_NAMES.get(name, name)


def is_text(data_type: pa.DataType) -> bool:
    return pa.types.is_string(data_type) or pa.types.is_large_string(data_type)
