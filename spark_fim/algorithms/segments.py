"""The itemsets that are frequent in a segment of the baskets, or in all but one segment."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_fim.algorithms.diagnosis import too_many_itemsets
from spark_fim.algorithms.eclat import Eclat, ExplosionError
from spark_fim.algorithms.query import Query
from spark_fim.encoding.keys import encode, encode_rows, positions_in, value_keys
from spark_fim.engine.census import least_counts
from spark_fim.engine.database import Database
from spark_fim.engine.family import Family
from spark_fim.engine.packed import PackedBaskets
from spark_fim.kernels.entries import Itemsets, join_itemsets
from spark_fim.kernels.jit import Array
from spark_fim.kernels.row_index import distinct_rows
from spark_fim.kernels.sets import Sets, concatenate, group_rows, take_rows

_SMALL_SHARE = 1 / 16  # The rest of a smaller segment is nearly the whole, so one search serves all such.


class Segments(NamedTuple):
    """The groups of the packed baskets. Their last key names a segment, and the others say within what."""

    keys: pa.Array
    values: tuple[pa.Array, ...]
    sizes: Array
    parents: Array

    @classmethod
    def of(cls, db: Database) -> Segments:
        values, sizes = db.vocabulary.group_values, db.vocabulary.group_sizes
        return cls(
            db.vocabulary.codebook.group_keys, values, sizes, encode_rows(values[:-1], len(sizes))[0].astype(int)
        )

    @property
    def parent_sizes(self) -> Array:
        return np.bincount(self.parents, self.sizes).astype(np.int64)[self.parents]


class Candidates(NamedTuple):
    items: pa.Array
    sets: Sets  # Positions in `items`, by rising value.
    parents: Array


def find_candidates(packed: PackedBaskets, db: Database, query: Query, *, in_rests: bool) -> Candidates:
    """Each once for its parent, and perhaps a few more."""
    segments = Segments.of(db)
    found = [(_mine(db, query), segments.keys, segments.parents)]
    for pools, own_query in _rests(segments, query) if in_rests else ():
        pooled = packed.regrouped(segments.keys, pools).database(own_query.item_filter, warns=False)
        found.append((_mine(pooled, own_query), value_keys(pa.array(pools)), segments.parents))

    codes, items = encode(pa.concat_arrays([family.vocabulary.item_values for family, _, _ in found]))
    parts, parents = [], []
    for family, keys, own_parents in found:
        book, sets = family.vocabulary.codebook, join_itemsets(family.itemsets.map(Itemsets.narrow).collect()).sets
        own_codes, codes = np.split(codes, [len(book.item_keys)])
        parts.append(Sets(sets.offsets, own_codes[book.items].astype(np.uint32)[sets.items]))
        parents.append(own_parents[positions_in(book.group_keys, keys)][book.groups[sets.items[sets.offsets[:-1]]]])
    sets, parent = concatenate(parts), np.concatenate(parents)
    firsts = distinct_rows(
        Sets(sets.offsets + np.arange(sets.rows + 1), np.insert(sets.items, sets.offsets[:-1], parent))
    )[0]
    return Candidates(items, take_rows(sets, firsts), parent[firsts])


def _mine(db: Database, query: Query) -> Family:
    try:
        family = Eclat().run(db, query)
    except ExplosionError as error:
        raise too_many_itemsets(db, query, error.args[0]) from None
    if family.total > query.max_itemsets:
        raise too_many_itemsets(db, query, int(family.group_totals.argmax()))
    return family


def _rests(segments: Segments, query: Query) -> Iterator[tuple[Array, Query]]:
    """Ways to pool the segments, so that whatever is frequent in some segment's rest is frequent in a pool.

    A set that has the support in a rest has it in one of its segments, so only `min_count` makes this needed.
    """
    sizes, parents, support = segments.sizes, segments.parents, query.min_support or 0
    if np.bincount(parents).max() <= 2 or (least_counts(support, sizes) >= (query.min_count or 1)).all():
        return
    order, places = np.lexsort((-sizes, parents)), np.empty(len(sizes), np.int64)
    places[order] = np.arange(len(sizes)) - group_rows(parents, parents.max() + 1)[0][parents[order]]
    shares, query = sizes / segments.parent_sizes, replace(query, group_by=())
    large = int(places[shares > _SMALL_SHARE].max(initial=-1)) + 1
    for place in range(large):
        yield 2 * parents + (places == place), query
    if (places >= large).any():
        yield parents, replace(query, min_support=support * (1 - shares[places >= large].max()) * (1 - 1e-9))
