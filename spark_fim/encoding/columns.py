"""Finding and checking the columns that users name."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from spark_fim.encoding.batches import list_type
from spark_fim.encoding.hierarchy import Hierarchy
from spark_fim.encoding.types import describe
from spark_fim.encoding.vocabulary import Vocabulary, encode_baskets
from spark_fim.errors import InputError

FIGURES = ("customers", "value")


@dataclass(frozen=True)
class Columns:
    """The columns of a basket table that mining reads."""

    items: pa.Field
    groups: tuple[pa.Field, ...] = ()
    customer: pa.Field | None = None
    values: pa.Field | None = None
    hierarchy: Hierarchy | None = None  # Packing adds each item's ancestors.

    @classmethod
    def of(cls, schema: pa.Schema, items_col: str, group_by: Sequence[str] = (), option: str = "items_col") -> Columns:
        items = schema.field(find_column(schema.names, items_col, option))
        if not pa.types.is_list(items.type):
            raise InputError(
                f"Column {items.name!r} is {describe(items.type)}, but baskets must be arrays. For one item a row, "
                "give basket_col and item_col; for delimited text, give item_sep."
            )
        groups = tuple(map(schema.field, dict.fromkeys(find_column(schema.names, g, "group_by") for g in group_by)))
        for field in (pa.field(items.name, items.type.value_type), *groups):
            check_plain(field)
        return cls(items, groups)

    def with_details(self, schema: pa.Schema, customer_col: str | int | None, value_col: str | int | None) -> Columns:
        customer, values = (
            None if given is None else schema.field(find_column(schema.names, given, option))
            for option, given in (("customer_col", customer_col), ("value_col", value_col))
        )
        if customer:
            check_plain(customer)
        if values and not (pa.types.is_list(values.type) and _is_number(values.type.value_type)):
            raise InputError(
                f"value_col={values.name!r} is {describe(values.type)}. In a table of baskets it must be an array of "
                "numbers, one for each item. For order lines, give basket_col and item_col."
            )
        return replace(self, customer=customer, values=values)

    @property
    def figures(self) -> tuple[str, ...]:
        """The names of the further columns that these give a result."""
        return tuple(name for name, source in zip(FIGURES, (self.customer, self.values), strict=True) if source)

    @property
    def item_type(self) -> pa.DataType:
        return pa.string() if self.hierarchy else self.items.type.value_type

    @property
    def group_names(self) -> list[str]:
        return [field.name for field in self.groups]

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(f.name for f in (self.items, *self.groups, self.customer, self.values) if f))

    def list_field(self, name: str) -> pa.Field:
        return pa.field(name, list_type(self.item_type), nullable=False)

    def empty_vocabulary(self) -> Vocabulary:
        groups = [pa.array([], field.type) for field in self.groups]
        return encode_baskets(pa.array([], pa.list_(self.item_type)), groups).vocabulary


def _is_number(data_type: pa.DataType) -> bool:
    return pa.types.is_integer(data_type) or pa.types.is_floating(data_type) or pa.types.is_decimal(data_type)


def check_plain(field: pa.Field) -> None:
    if pa.types.is_nested(field.type) or pa.types.is_null(field.type):
        raise InputError(
            f"Column {field.name!r} holds {describe(field.type)} values. Items and keys must be plain: "
            "strings, numbers, dates or bytes. Convert them first, to strings for example."
        )


def matching_columns(columns: Sequence[str], wanted: str) -> list[str]:
    """Letter case and spaces around a name matter only where they tell two columns apart."""
    exact = [name for name in columns if name == wanted]
    return exact or [name for name in columns if name.strip().casefold() == wanted.strip().casefold()]


def find_column(columns: Sequence[str], wanted: str | int, option: str) -> str:
    """The column at a position or with a name."""
    matches = matching_columns(columns, wanted) if isinstance(wanted, str) else []
    if not matches and str(wanted).isdecimal() and int(wanted) < len(columns):
        matches = matching_columns(columns, columns[int(wanted)])
    if len(matches) == 1:
        return matches[0]
    problem = "matches several columns" if matches else "is not a column"
    shown = ", ".join(map(repr, columns[:40])) + (" ..." if len(columns) > 40 else "")
    raise InputError(f"{option}={wanted!r} {problem}. The columns are: {shown}.")
