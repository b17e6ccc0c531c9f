"""Rows and columns that are yet to become baskets. Every layout is written once, over a `Grid`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import pyarrow as pa

from spark_fim.encoding.conversion import is_index
from spark_fim.io import wide
from spark_fim.io.lines import HEAD_LINES
from spark_fim.io.options import ReadOptions, option
from spark_fim.runners.table import Table

_SAMPLED_CELLS = 200_000
_SAVED_INDEXES = ("", "Unnamed: 0", "__index_level_0__")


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
