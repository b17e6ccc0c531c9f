"""A mined family of itemsets. It stays packed on the executors until an action expands it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.types import DoubleType, LongType, StructField, StructType

from spark_fim.engine.columns import Columns
from spark_fim.engine.database import Database
from spark_fim.engine.stage import Stage
from spark_fim.engine.vocabulary import Vocabulary, to_lists
from spark_fim.kernels.baskets import count_sizes, shrink
from spark_fim.kernels.entries import Entries, Found, Itemsets, expand
from spark_fim.kernels.jit import Array


@dataclass(frozen=True)
class Family:
    itemsets: Stage  # Yields `Itemsets` in the vocabulary's codes.
    vocabulary: Vocabulary  # Sorted by value within each group, so sorted codes are sorted items.
    min_counts: Array  # For each group, after top-k.
    group_totals: Array  # How many itemsets each group has, as floats: an explosion may pass 2**63.
    longest: int  # No itemset is longer.

    @property
    def total(self) -> float:
        return float(self.group_totals.sum())

    def count_lengths(self) -> Counter[int]:
        """How many itemsets have each length. Runs a job."""
        return sum(self.itemsets.then(_count_lengths).collect(), Counter())


def _count_lengths(stream: Iterator[Itemsets]) -> Iterator[Counter[int]]:
    yield sum((count_sizes(each.sets) for each in stream), Counter())


def itemsets_frame(itemsets: Stage, vocabulary: Vocabulary, columns: Columns) -> DataFrame:
    own = [
        columns.list_field("items"),
        StructField("freq", LongType(), nullable=False),
        StructField("support", DoubleType(), nullable=False),
    ]
    schema = StructType([*columns.groups, *own])
    return itemsets.then(_to_batches, vocabulary, schema.names).to_frame(schema)


def _to_batches(vocabulary: Vocabulary, names: list[str], stream: Iterator[Itemsets]) -> Iterator[pa.RecordBatch]:
    values = vocabulary.values
    for sets, counts in stream:
        groups = vocabulary.groups_of(sets)
        own = [to_lists(sets, values), pa.array(counts), pa.array(counts / vocabulary.group_sizes[groups])]
        yield pa.RecordBatch.from_arrays([*vocabulary.group_columns(groups), *own], names)


class Histogram(NamedTuple):
    """How many itemsets a batch has in each group and, for top-k, at each count."""

    groups: Array
    counts: Array
    totals: Array
    longest: int


def histogram(found: Found, group_of_item: Array, *, by_count: bool) -> Histogram:
    entries = found.entries
    longest = int(entries.depths.max(initial=0))
    if not by_count and not group_of_item.any():
        return Histogram(np.zeros(1, np.int64), np.zeros(1, np.int64), found.sizes.sum(keepdims=True), longest)
    counts = entries.counts.astype(np.int64) * by_count
    width = int(counts.max(initial=0)) + 1
    cells, codes = np.unique(group_of_item[entries.roots].astype(np.int64) * width + counts, return_inverse=True)
    return Histogram(*np.divmod(cells, width), np.bincount(codes, found.sizes), longest)


class Selection(NamedTuple):
    """Which sets of the packed entries are listed."""

    min_length: int
    max_length: int
    top_k: int | None


def store_family(db: Database, found: Stage, selection: Selection) -> Family:
    """Run a stage that yields `Found`, and keep its entries on the executors."""
    summarised = found.then(_summarise, db.vocabulary.groups, selection.top_k is not None)
    stored = summarised.store(db.run.results, ["histogram", "entries"])
    return _family(db, stored.read("entries"), stored.collect("histogram"), selection)


def ship_family(db: Database, found: Sequence[Found], selection: Selection) -> Family:
    """A family that the driver holds. It travels with the plan, so nothing is stored."""
    histograms = [histogram(each, db.vocabulary.groups, by_count=selection.top_k is not None) for each in found]
    tasks = max(min(len(found), db.run.workers), 1)
    return _family(db, Stage.of(db.run.spark, [each.entries for each in found], tasks), histograms, selection)


def _summarise(group_of_item: Array, by_count: bool, objects: Iterator[Any]) -> Iterator[tuple[Histogram, Entries]]:
    for found in objects:
        if isinstance(found, Found):
            yield histogram(found, group_of_item, by_count=by_count), found.entries


def _family(db: Database, entries: Stage, histograms: Sequence[Histogram], selection: Selection) -> Family:
    groups, counts, totals = (np.concatenate([np.empty(0, np.int64), *(h[at] for h in histograms)]) for at in range(3))
    min_counts = db.min_counts.copy()
    if selection.top_k is not None:
        order = np.lexsort((-counts, groups))
        groups, counts, totals = groups[order], counts[order], totals[order]
        running = np.cumsum(np.minimum(totals, selection.top_k))  # Capped, so that the sums stay exact.
        before_group = np.append(0, running)[np.searchsorted(groups, groups)]
        is_enough = running - before_group >= selection.top_k
        np.maximum.at(min_counts, groups[is_enough], counts[is_enough])
        totals = np.where(counts >= min_counts[groups], totals, 0)

    order = db.vocabulary.value_order()
    bars = shrink(min_counts[db.vocabulary.groups]) if selection.top_k is not None else None
    return Family(
        entries.then(_expand, shrink(np.argsort(order)), bars, selection),
        db.vocabulary.take(order),
        min_counts,
        np.bincount(groups, totals, len(min_counts)),
        min(max((h.longest for h in histograms), default=0), selection.max_length),
    )


def _expand(
    code_of_rank: Array, bars: Array | None, selection: Selection, stream: Iterator[Entries]
) -> Iterator[Itemsets]:
    for entries in stream:
        counts = entries.counts if bars is None else entries.counts * (entries.counts >= bars[entries.roots])
        coded = entries._replace(items=code_of_rank[entries.items], counts=counts)
        yield from expand(coded, selection.min_length, selection.max_length)
