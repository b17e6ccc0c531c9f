"""Rows and columns that are yet to become baskets. Every layout is written once, over a `Grid`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import pyarrow as pa

from spark_fim.encoding.columns import check_plain, find_column
from spark_fim.encoding.conversion import is_index
from spark_fim.errors import InputError
from spark_fim.io import wide
from spark_fim.io.lines import HEAD_LINES
from spark_fim.io.options import ReadOptions, option
from spark_fim.runners.table import Table

_SAMPLED_CELLS = 200_000
_SAVED_INDEXES = ("", "Unnamed: 0", "__index_level_0__")


class Roles(NamedTuple):
    """The columns that the options set apart from the items, by their own names."""

    keys: list[str]
    customer: str | None
    value: str | None

    @classmethod
    def of(cls, schema: pa.Schema, options: ReadOptions) -> Roles:
        keys = [find_column(schema.names, column, "basket_col") for column in options.basket_col or ()]
        keys += [find_column(schema.names, column, "group_by") for column in options.group_by]
        found = {name: find_column(schema.names, column, name) for name, column in options.carried.items()}
        roles = cls(list(dict.fromkeys(keys)), found.get("customer_col"), found.get("value_col"))
        if "items" in (*keys, *found.values()):
            raise InputError(
                "Only the column of baskets can be called 'items', not a key, customer or value. Rename it."
            )
        if roles.value in (*keys, roles.customer) and roles.value:
            raise InputError(f"Column {roles.value!r} cannot be both {option('value_col')} and a key or customer.")
        if roles.customer:
            check_plain(schema.field(roles.customer))
        return roles

    @property
    def beside(self) -> list[str]:
        """The customer, unless it is a key."""
        return [self.customer] if self.customer and self.customer not in self.keys else []

    @property
    def taken(self) -> list[str]:
        return [*self.keys, *self.beside, *filter(None, [self.value])]

    def check_apart(self, item: str) -> None:
        if item in (self.customer, self.value):
            raise InputError(f"Column {item!r} holds the items, so it cannot be the customer or the value.")


class Grid(Protocol):
    @property
    def schema(self) -> pa.Schema: ...

    @property
    def folders(self) -> Sequence[str]:
        """The columns that come from `key=value` folders."""

    @property
    def own_keys(self) -> list[str]:
        """The columns that cannot hold items: an index, those with no name, and the folders'."""

    @property
    def has_names(self) -> bool: ...

    def sample(self, at: int) -> list[Any]:
        """A column's first values."""

    def rows(self, names: Sequence[str], options: ReadOptions) -> Table:
        """The rows that meet `where`, with at least these columns."""

    def cells(self, keys: Sequence[str], options: ReadOptions) -> Table:
        """[keys, items], where every other cell is an item or blank."""

    def flags(self, keys: Sequence[str], options: ReadOptions) -> Table:
        """[keys, items], where every other column is an item."""


def sample_of(grid: Grid, name: str) -> Iterator[Any]:
    """Fetched only if it is used, since that can take a job."""
    yield from grid.sample(grid.schema.names.index(name))


def with_changed(table: Table, field: pa.Field, change: Callable[[pa.Array], pa.Array], **known: bool) -> Table:
    at = table.columns.index(field.name)
    return table.map(table.schema.set(at, field), _changed_at, at, change, **known)


def _changed_at(at: int, change: Callable[[pa.Array], pa.Array], batch: pa.RecordBatch) -> list[pa.Array]:
    return [change(column) if place == at else column for place, column in enumerate(batch.columns)]


@dataclass
class TableGrid:
    table: Table
    folders: Sequence[str] = ()
    has_names: bool = True

    @property
    def schema(self) -> pa.Schema:
        return self.table.schema

    @property
    def own_keys(self) -> list[str]:
        fields = self.schema
        return [f.name for f in fields if is_index(f) or f.name in self.folders or f.name in _SAVED_INDEXES]

    @cached_property
    def head(self) -> pa.Table:
        return self.table.head(max(min(HEAD_LINES, _SAMPLED_CELLS // max(len(self.schema), 1)), 20))

    def sample(self, at: int) -> list[Any]:
        return self.head.column(at).to_pylist()

    def rows(self, names: Sequence[str], options: ReadOptions) -> Table:
        table = self.table
        return table.runner.sql(option("where")).filter(table, options.where, table.columns) if options.where else table

    def cells(self, keys: Sequence[str], options: ReadOptions) -> Table:
        return wide.from_cells(self.rows((), options), keys, self.head, options.missing)

    def flags(self, keys: Sequence[str], options: ReadOptions) -> Table:
        return wide.from_onehot(self.rows((), options), keys)
