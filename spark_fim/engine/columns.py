"""Finding, quoting and checking the columns that users name."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import to_arrow_type
from pyspark.sql.types import ArrayType, AtomicType, StructField

from spark_fim.engine.vocabulary import Vocabulary, encode_baskets
from spark_fim.errors import InputError


@dataclass(frozen=True)
class Columns:
    """The columns of a basket table that mining reads."""

    items: StructField
    groups: tuple[StructField, ...] = ()

    @classmethod
    def of(cls, frame: DataFrame, items_col: str, group_by: Sequence[str] = (), option: str = "items_col") -> Columns:
        schema = frame.schema
        items = schema[find_column(schema.names, items_col, option)]
        if not isinstance(items.dataType, ArrayType):
            raise InputError(
                f"Column {items.name!r} is {items.dataType.simpleString()}, but baskets must be arrays. For one "
                "item a row, use fim.to_baskets; for delimited text, use fim.read_baskets or Spark's split."
            )
        groups = tuple(
            schema[name] for name in dict.fromkeys(find_column(schema.names, g, "group_by") for g in group_by)
        )
        for field in (StructField(items.name, items.dataType.elementType), *groups):
            check_plain(field)
        return cls(items, groups)

    @property
    def item_type(self) -> AtomicType:
        return self.items.dataType.elementType  # type: ignore[attr-defined]

    @property
    def group_names(self) -> list[str]:
        return [field.name for field in self.groups]

    def list_field(self, name: str) -> StructField:
        return StructField(name, ArrayType(self.item_type, containsNull=False), nullable=False)

    def empty_vocabulary(self) -> Vocabulary:
        lists, *groups = (pa.array([], to_arrow_type(field.dataType)) for field in (self.items, *self.groups))
        return encode_baskets(lists, groups).vocabulary


def check_plain(field: StructField) -> None:
    if not isinstance(field.dataType, AtomicType) or field.dataType.typeName() == "variant":
        raise InputError(
            f"Column {field.name!r} holds {field.dataType.simpleString()} values. Items and keys must be plain: "
            "strings, numbers, dates or bytes. Convert them first, with cast, concat_ws or to_json."
        )


def quote(column: str) -> str:
    """A column name as Spark's parser must get it, so that dots, spaces and backticks stay text."""
    return "`" + column.replace("`", "``") + "`"


def find_column(columns: Sequence[str], wanted: str | int, option: str) -> str:
    """The column at a position or with a name. Letter case and spaces around a name do not matter."""
    matches = [name for name in columns if name == wanted]
    if not matches and isinstance(wanted, str):
        matches = [name for name in columns if name.strip().casefold() == wanted.strip().casefold()]
    if not matches and str(wanted).isdecimal() and int(wanted) < len(columns):
        matches = [columns[int(wanted)]]
    if len(matches) == 1:
        return matches[0]
    problem = "matches several columns" if matches else "is not a column"
    shown = ", ".join(map(repr, columns[:40])) + (" ..." if len(columns) > 40 else "")
    raise InputError(f"{option}={wanted!r} {problem}. The columns are: {shown}.")
