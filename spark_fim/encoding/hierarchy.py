"""Items and their ancestors, all named "column=value"."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from itertools import combinations
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.encoding.batches import cast, list_array, list_lengths
from spark_fim.encoding.keys import Column, encode, encode_numbers, positions_in, positions_of_numbers
from spark_fim.encoding.vocabulary import Vocabulary
from spark_fim.errors import InputError
from spark_fim.kernels.jit import Array
from spark_fim.kernels.search_state import Kin
from spark_fim.kernels.sets import Sets, from_lengths, keep_items, offsets_of, sum_rows, take_rows


@dataclass(frozen=True)
class Hierarchy:
    columns: tuple[str, ...]  # The item's, then its ancestors' from narrow to broad.
    names: pa.Array
    levels: Array  # For each name, its column.
    lineages: Sets  # For each name, itself and then its ancestors. One more row, which is empty, is for strangers.

    @classmethod
    def of(cls, table: pa.Table) -> Hierarchy:
        if table.num_columns < 2 or len(set(table.column_names)) < table.num_columns:
            raise InputError(
                "A hierarchy needs a column of items and then one for each level of ancestors, all named differently. "
                f"This one has {', '.join(map(repr, table.column_names))}."
            )
        named = [_named(name, table[name].combine_chunks()) for name in table.column_names]
        codes, names = encode(pa.concat_arrays(named))
        cells = codes.astype(np.int64).reshape(len(named), -1)
        is_valid, levels = np.asarray(names.is_valid()), np.zeros(len(names), np.int64)
        levels[cells] = np.arange(len(named))[:, None]
        pairs = np.concatenate([np.stack([narrow, broad]) for narrow, broad in combinations(cells, 2)], axis=1)
        narrow, broad = pairs[:, is_valid[pairs].all(axis=0)]
        width = len(names) + 1
        keys = np.unique(np.append(narrow * width + broad + 1, np.flatnonzero(is_valid) * width))
        rows, places = np.divmod(keys, width)
        members = np.where(places, places - 1, rows).astype(np.uint32)
        lineages = Sets(offsets_of(np.bincount(rows, minlength=width)), members)
        return cls(tuple(table.column_names), names.fill_null(""), levels, lineages)

    def named(self, items: pa.Array) -> pa.Array:
        """Users may name an item without its column."""
        text = _as_text(self.columns[0], items)
        has_column = reduce(pc.or_, (pc.starts_with(text, f"{column}=") for column in self.columns))
        return pc.if_else(has_column, text, _named(self.columns[0], items))

    def as_items(self, given: Iterable[Any]) -> tuple[Any, ...]:
        return tuple(self.named(pa.array([each]))[0].as_py() for each in given)

    def keying(self, names: pa.Table | None) -> pa.Table | None:
        """A table [item, name] for the items as they are mined."""
        return names and names.set_column(0, "item", self.named(names["item"].combine_chunks()))

    def to_table(self) -> pa.Table:
        lineages = list_array(self.lineages.offsets[:-1], self.lineages.items.astype(np.int32))
        return pa.table({"name": self.names, "level": self.levels, "lineage": lineages})

    @classmethod
    def from_table(cls, columns: Iterable[str], table: pa.Table) -> Hierarchy:
        lineages = from_lengths(
            np.append(list_lengths(table["lineage"]), 0), np.asarray(pc.list_flatten(table["lineage"]))
        )
        return cls(tuple(columns), table["name"].combine_chunks(), table["level"].to_numpy(), lineages)

    def extend(self, lists: Column) -> tuple[pa.Array, Array, int]:
        """The lists with each item named and followed by its ancestors.

        Also how many each item became, and how many of the distinct items are in the hierarchy.
        """
        codes, values = encode(pc.list_flatten(lists))
        own = _named(self.columns[0], values)
        lineages = self._lineages_of(own)
        is_stranger = (lineages.lengths == 0) & np.asarray(own.is_valid())
        strangers = np.arange(np.count_nonzero(is_stranger), dtype=np.uint32) + np.uint32(len(self.names))
        members, used = encode_numbers(np.insert(lineages.items, lineages.offsets[:-1][is_stranger], strangers))
        dictionary = pa.concat_arrays([self.names, own.filter(pa.array(is_stranger))]).take(used)
        each = take_rows(Sets(offsets_of(lineages.lengths + is_stranger), members.astype(np.uint32)), codes)
        items = pa.DictionaryArray.from_arrays(each.items.view(np.int32), dictionary, safe=False)
        extended = list_array(each.offsets[offsets_of(list_lengths(lists))], items)
        return extended, each.lengths, int(np.count_nonzero(lineages.lengths))

    def kin(self, vocabulary: Vocabulary) -> Kin:
        places = positions_in(vocabulary.item_values.cast(pa.string()), self.names)[vocabulary.codebook.items]
        lineages, width = self._lineages_at(places), len(self.names) + vocabulary.size
        starts = vocabulary.groups.astype(np.int64) * width
        own = starts + np.where(places < 0, len(self.names) + np.arange(vocabulary.size), places)
        codes = positions_of_numbers(np.repeat(starts, lineages.lengths) + lineages.items, own)
        is_broader = (codes >= 0) & (codes != np.repeat(np.arange(vocabulary.size), lineages.lengths))
        broader = keep_items(Sets(lineages.offsets, codes.astype(np.uint32)), is_broader)
        has_any = broader.lengths > 0
        has_any[broader.items] = True
        return Kin(broader, has_any)

    def ancestors_in(self, column: str, items: pa.Array) -> Sets:
        """For each item, its ancestors in that column. An item of the column is its own."""
        lineages = self._lineages_of(items.cast(pa.string()))
        return keep_items(lineages, self.levels[lineages.items] == self.columns.index(column))

    def _lineages_of(self, names: pa.Array) -> Sets:
        return self._lineages_at(positions_in(names, self.names))

    def _lineages_at(self, places: Array) -> Sets:
        return take_rows(self.lineages, np.where(places < 0, len(self.names), places))


def _as_text(column: str, values: pa.Array) -> pa.Array:
    """A copy, since `if_else` of PyArrow 14 garbles a slice of strings."""
    return pa.concat_arrays([cast(values, pa.field(column, pa.string()))])


def _named(column: str, values: pa.Array) -> pa.Array:
    """As text, so that the number 7 and the text "7" are one item. A blank has no name."""
    text = _as_text(column, values)
    is_blank = pc.or_(values.is_null(nan_is_null=True), pc.equal(text, "").fill_null(True))
    return pc.binary_join_element_wise(column, pc.if_else(is_blank, None, text), "=")


def share_none(ancestors: Sets, left: Sets, right: Sets) -> Array:
    """For each row, whether no item on the left has an ancestor in common with one on the right."""
    keys, width = [], int(ancestors.items.max(initial=0)) + 1
    for side in (left, right):
        each = take_rows(ancestors, side.items)
        rows = Sets(each.offsets[side.offsets], each.items)
        keys.append(np.repeat(np.arange(side.rows) * width, rows.lengths) + rows.items)
    return sum_rows(rows, positions_in(pa.array(keys[1]), pa.array(keys[0])) >= 0) == 0
