"""What each item code stands for.

A code stands for an item within a group. Groups thus share no codes, and every kernel handles many groups at
once without knowing of them. Ungrouped data is one group.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.encoding.batches import itemset_array, list_array, list_lengths
from spark_fim.encoding.keys import (
    Column,
    encode_loosely,
    encode_numbers,
    encode_rows,
    positions_in,
    positions_of_numbers,
    row_keys,
    take,
    value_keys,
)
from spark_fim.encoding.named_values import as_type
from spark_fim.kernels.jit import Array
from spark_fim.kernels.packing import clean, hash_bytes
from spark_fim.kernels.sets import DROPPED, Sets, keep_items, offsets_of, recode, shrink


class Codebook(NamedTuple):
    """The identity of each code: all that a pass needs to translate a block."""

    group_keys: pa.Array
    item_keys: pa.Array
    groups: Array  # For each code, its position in `group_keys`,
    items: Array  # and in `item_keys`.

    @property
    def nbytes(self) -> int:
        return self.group_keys.nbytes + self.item_keys.nbytes + self.groups.nbytes + self.items.nbytes

    def codes_in(self, other: Codebook) -> Array:
        """Each code's counterpart in `other`, or DROPPED."""
        groups = positions_in(self.group_keys, other.group_keys)[self.groups]
        items = positions_in(self.item_keys, other.item_keys)[self.items]
        width = len(other.item_keys)
        own = np.where((groups < 0) | (items < 0), -1, groups * width + items)
        found = positions_of_numbers(own, other.groups.astype(np.int64) * width + other.items)
        return np.where(found < 0, DROPPED, found).astype(np.uint32)


class Vocabulary(NamedTuple):
    codebook: Codebook
    counts: Array  # For each code, the baskets that hold it.
    item_values: pa.Array  # Beside `codebook.item_keys`.
    group_values: tuple[pa.Array, ...]  # The group columns, beside `codebook.group_keys`.
    group_sizes: Array

    @property
    def size(self) -> int:
        return len(self.counts)

    @property
    def nbytes(self) -> int:
        values = sum(each.nbytes for each in (self.item_values, *self.group_values))
        return self.codebook.nbytes + self.counts.nbytes + values

    @property
    def groups(self) -> Array:
        return self.codebook.groups

    @property
    def values(self) -> pa.Array:
        return self.item_values.take(self.codebook.items)

    def take(self, codes: Array) -> Vocabulary:
        """The chosen codes, renumbered in that order. Every group stays."""
        book = self.codebook
        items, used = encode_numbers(book.items[codes])
        book = Codebook(book.group_keys, book.item_keys.take(used), book.groups[codes], shrink(items))
        return self._replace(codebook=book, counts=self.counts[codes], item_values=self.item_values.take(used))

    def value_order(self) -> Array:
        """The codes, sorted by group and then by their item's value."""
        places = np.empty(len(self.item_values), np.int64)
        places[pc.sort_indices(self.item_values).to_numpy()] = np.arange(len(places))
        return np.argsort(self.groups.astype(np.int64) * len(places) + places[self.codebook.items])

    def by_value(self) -> Vocabulary:
        return self.take(self.value_order())

    def rarest_first(self) -> Vocabulary:
        """Ties go by value, so that the order does not depend on partitioning."""
        order = self.value_order()
        counts = shrink(self.counts[order])  # Narrow keys sort faster.
        return self.take(order[np.lexsort((counts, self.groups[order]))])

    def matches(self, names: Iterable[Any]) -> tuple[Array, list[Any]]:
        """Which codes stand for one of the named items, and the names that matched."""
        is_named, matched = np.zeros(len(self.item_values), np.bool_), []
        typed = [(name, value) for name in names if (value := as_type(name, self.item_values.type)) is not None]
        if typed:
            found = positions_in(value_keys(pa.concat_arrays([value for _, value in typed])), self.codebook.item_keys)
            is_named[found[found >= 0]] = True
            matched = [name for (name, _), position in zip(typed, found, strict=True) if position >= 0]
        return is_named[self.codebook.items], matched

    def groups_of(self, sets: Sets) -> Array:
        """The group of each non-empty set. Ungrouped data skips the look-ups, and gets one value to broadcast."""
        return self.groups[sets.items[sets.offsets[:-1]]] if self.group_values else np.zeros(1, np.int64)

    def group_columns(self, groups: Array) -> list[pa.Array]:
        return [column.take(groups) for column in self.group_values]

    def describe_group(self, group: int) -> str:
        return "(" + ", ".join(repr(column[group].as_py()) for column in self.group_values) + ")"


def merge(parts: Sequence[Vocabulary]) -> Vocabulary:
    """One vocabulary with the summed counts of all the parts."""
    if len(parts) == 1 and len(pc.unique(keys := parts[0].codebook.group_keys)) == len(keys):
        return parts[0]._replace(counts=parts[0].counts.astype(np.int64))
    books = [part.codebook for part in parts]
    group_keys = pa.concat_arrays([book.group_keys for book in books])
    item_keys = pa.concat_arrays([book.item_keys for book in books])
    new_groups, group_rows = encode_rows([group_keys], len(group_keys))
    new_items, item_rows = encode_rows([item_keys], len(item_keys))
    group_starts = offsets_of(np.array([len(book.group_keys) for book in books]))
    item_starts = offsets_of(np.array([len(book.item_keys) for book in books]))
    width = max(len(item_rows), 1)
    cells = [
        new_groups[group_starts[at] :][book.groups].astype(np.int64) * width + new_items[item_starts[at] :][book.items]
        for at, book in enumerate(books)
    ]
    codes, distinct = encode_numbers(np.concatenate(cells))
    return Vocabulary(
        Codebook(group_keys.take(group_rows), item_keys.take(item_rows), *map(shrink, np.divmod(distinct, width))),
        _sum_by(codes, [part.counts for part in parts]),
        pa.concat_arrays([part.item_values for part in parts]).take(item_rows),
        tuple(pa.concat_arrays(c).take(group_rows) for c in zip(*(p.group_values for p in parts), strict=True)),
        _sum_by(new_groups, [part.group_sizes for part in parts]),
    )


def _sum_by(codes: Array, counts: Sequence[Array]) -> Array:
    return np.bincount(codes, np.concatenate(counts)).astype(np.int64)  # Doubles are exact below 2**53.


class Encoded(NamedTuple):
    vocabulary: Vocabulary
    codebook: Codebook  # The vocabulary's, perhaps with further codes that no basket holds.
    baskets: Sets  # Of those codes, in no order.
    hashes: Array  # For each basket, of its group and items.
    lines: Sets | None = None  # If asked for: the baskets with their repeats.

    def recoded(self, codebook: Codebook) -> Sets:
        return recode(self.baskets, self.codebook.codes_in(codebook))


def encode_baskets(lists: Column, group_columns: Sequence[Column], *, with_lines: bool = False) -> Encoded:
    """Lists of items as sets of codes. Null items go, and a null list is empty."""
    values = pc.list_flatten(lists)
    raw = Sets(offsets_of(list_lengths(lists)), np.empty(len(values), np.uint8))
    if values.null_count:
        raw, values = keep_items(raw, np.asarray(values.is_valid())), values.drop_null()
    codes, item_values = encode_loosely(values)
    row_groups, group_rows = encode_rows(group_columns, len(lists))
    group_values = tuple(take(column, group_rows) for column in group_columns)
    width = len(item_values)
    cells = np.arange(width)
    if len(group_rows) > 1:
        codes, cells = encode_numbers(np.repeat(row_groups.astype(np.int64) * width, raw.lengths) + codes)
    book = Codebook(
        row_keys(group_values, len(group_rows)), value_keys(item_values), *map(shrink, np.divmod(cells, max(width, 1)))
    )
    raw = Sets(raw.offsets, np.require(codes.view(np.uint32), requirements="W"))
    lines = Sets(raw.offsets.copy(), raw.items.copy()) if with_lines else None
    cleaned = clean(raw, hash_bytes(book.item_keys)[book.items], hash_bytes(book.group_keys)[row_groups])
    vocabulary = Vocabulary(book, cleaned.item_counts, item_values, group_values, np.bincount(row_groups))
    baskets, used = cleaned.baskets, vocabulary.counts > 0
    if not used.all():
        vocabulary = vocabulary.take(np.flatnonzero(used))
        if 2 * vocabulary.size < len(used):
            book, new_codes = vocabulary.codebook, (np.cumsum(used) - 1).astype(np.uint32)
            baskets = baskets._replace(items=new_codes.take(baskets.items))
            lines = lines and lines._replace(items=new_codes.take(lines.items))
    return Encoded(vocabulary, book, baskets, cleaned.hashes, lines)


def encode_table(table: pa.Table, items_col: str, group_by: Sequence[str]) -> Encoded:
    return encode_baskets(table[items_col], [table[name] for name in group_by])


def to_lists(baskets: Sets, values: pa.Array) -> pa.Array:
    """Sets of codes as Arrow lists of `values[code]`."""
    return list_array(baskets.offsets, pc.take(values, baskets.items, boundscheck=False))


def to_coded_lists(baskets: Sets, values: pa.Array) -> pa.Array:
    """The same for a table, whose strings may stay dictionary-encoded. Parquet then need not hash them."""
    if pa.types.is_primitive(values.type) or pa.types.is_decimal(values.type) or len(values) > len(baskets.items) // 4:
        items = pc.take(values, baskets.items, boundscheck=False)
    else:
        items = pa.DictionaryArray.from_arrays(baskets.items.view(np.int32), values, safe=False)
    return itemset_array(baskets.offsets, items)
