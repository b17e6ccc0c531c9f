"""The customers and the value of given itemsets, each from one pass."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from spark_fim.engine import counting
from spark_fim.engine.amounts import Scale
from spark_fim.engine.customers import count_customers
from spark_fim.engine.database import Database
from spark_fim.engine.family import Family
from spark_fim.engine.view import Scan
from spark_fim.kernels import weighing
from spark_fim.kernels.entries import Itemsets, join_itemsets
from spark_fim.kernels.jit import Array
from spark_fim.kernels.sets import even_ranges, recode, shrink
from spark_fim.kernels.trie import Trie, from_itemsets
from spark_fim.runners.dealing import tasks_with_work

_SHIPPED_ITEMS = 1 << 19


def measure(db: Database, trie: Trie) -> tuple[Array, ...]:
    """For each node, the figures that the baskets have columns for."""
    columns = db.columns
    customers = [count_customers(db.detailed(), trie)] if columns.customer else []
    return (*customers, *([_sum_values(db.detailed(), trie)] if columns.values else []))


def _sum_values(db: Database, trie: Trie) -> Array:
    totals = np.zeros(trie.nodes)
    for part, per_unit in enumerate(db.scale.per_unit):
        with db.run.step("sum values", trie.nodes) as record:
            sums = counting.sum_arrays(db, record, partial(_tally, trie, db.scale, part), trie.nodes, _unsigned)
            totals += sums.counts.astype(np.int64) / per_unit
    return totals


def _unsigned(sums: Array) -> Array:
    """Refunds make negative sums. They wrap round on the way, and back."""
    return sums.view(np.uint64)


def _tally(trie: Trie, scale: Scale, part: int, scan: Scan) -> Array:
    totals = np.zeros(trie.nodes, np.int64)
    for block, baskets in scan.with_blocks():
        assert block.values is not None
        if (amounts := scale.whole(part, block.values)).any():
            lines, ranks = (block.lines or block.baskets).widen(), block.codebook.codes_in(scan.codebook)
            placed = weighing.place_amounts(lines, amounts, ranks, baskets)
            totals += weighing.sum_values(trie, baskets, placed, scan.item_count)
    return _unsigned(totals)


def with_figures(db: Database, family: Family, min_customers: int) -> Family:
    """The family with its figures, less the itemsets that too few customers bought. The driver holds it, packed."""
    ranks, vocabulary = family.vocabulary.codebook.codes_in(db.vocabulary.codebook), family.vocabulary
    parts, totals = [], np.zeros(len(family.group_totals))
    for itemsets in _slices(family, db.run.settings.slice_candidates):
        trie, node_of = from_itemsets(recode(itemsets.sets, ranks))
        itemsets = itemsets._replace(figures=tuple(each[node_of] for each in measure(db, trie)))
        if min_customers > 1:
            itemsets = itemsets.take(itemsets.figures[0] >= min_customers)
        first_items = itemsets.sets.items[itemsets.sets.offsets[:-1]]
        totals += np.bincount(vocabulary.groups[first_items], minlength=len(totals))
        ranges = even_ranges(itemsets.sets.offsets, _SHIPPED_ITEMS)
        parts += [_small(itemsets.take(np.arange(start, stop))) for start, stop in ranges]
    stream = db.run.runner.deal(parts, tasks_with_work(parts, db.run.slots)).map(Itemsets.widen)
    return replace(family, itemsets=stream, group_totals=totals, figures=db.columns.figures)


def _small(itemsets: Itemsets) -> Itemsets:
    figures = tuple(each if each.dtype.kind == "f" else shrink(each) for each in itemsets.figures)
    return itemsets._replace(figures=figures).narrow()


def _slices(family: Family, items: int) -> Iterator[Itemsets]:
    packed = family.itemsets.map(Itemsets.narrow)
    pending: list[Itemsets] = []
    for itemsets in packed.collect() if family.total * family.longest <= 4 * items else packed.iterate():
        pending.append(itemsets)
        if sum(len(each.sets.items) for each in pending) >= 2 * items:
            yield join_itemsets(pending)
            pending = []
    if pending:
        yield join_itemsets(pending)
