"""Counting given itemsets in given groups, with no threshold."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_fim.encoding.keys import positions_in, positions_of_numbers, value_keys
from spark_fim.engine import counting, figures
from spark_fim.engine.census import ItemFilter
from spark_fim.engine.packed import PackedBaskets
from spark_fim.kernels.jit import Array
from spark_fim.kernels.sets import Sets, recode, sum_rows, take_rows
from spark_fim.kernels.trie import from_itemsets


class Tallies(NamedTuple):
    counts: Array
    figures: tuple[Array, ...]


class Asking:
    """The baskets, cut down to some items. Sets are given as positions in those."""

    def __init__(self, packed: PackedBaskets, items: pa.Array) -> None:
        keys = value_keys(items)
        self.db = packed.database(ItemFilter(only=keys))
        self.vocabulary = self.db.vocabulary
        self._places = positions_in(keys, self.vocabulary.codebook.item_keys)

    def tally(self, sets: Sets, groups: Array) -> Tallies:
        """Each set in the group beside it, where -1 is a group with no baskets."""
        book, width = self.vocabulary.codebook, len(self.vocabulary.item_values)
        places, own_groups = self._places[sets.items], np.repeat(groups.astype(np.int64), sets.lengths)
        cells = np.where((places < 0) | (own_groups < 0), -1, own_groups * width + places)
        ranks = positions_of_numbers(cells, book.groups.astype(np.int64) * width + book.items)
        may_occur = sum_rows(sets, ranks < 0) == 0
        del places, own_groups, cells

        kinds = [np.int64, *(np.int64 if name == "customers" else np.float64 for name in self.db.columns.figures)]
        columns = [np.zeros(sets.rows, kind) for kind in kinds]
        if may_occur.any():
            present = take_rows(Sets(sets.offsets, ranks.astype(np.uint32)), may_occur)
            trie, node_of = from_itemsets(recode(present, np.arange(self.vocabulary.size)))
            counts = counting.count(self.db, trie, "count itemsets", present.rows).counts
            for column, found in zip(columns, (counts, *figures.measure(self.db, trie)), strict=True):
                column[may_occur] = found[node_of]
        return Tallies(columns[0], tuple(columns[1:]))
