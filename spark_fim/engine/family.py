"""A mined family of itemsets. It stays packed, where it was found, until an action expands it."""

from __future__ import annotations

import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_fim.encoding.batches import in_pool, pool_room
from spark_fim.encoding.columns import Columns
from spark_fim.encoding.vocabulary import Vocabulary, to_coded_lists
from spark_fim.engine.database import Database
from spark_fim.errors import SourceChangedError
from spark_fim.kernels.entries import Entries, Found, Itemsets, expand
from spark_fim.kernels.jit import Array
from spark_fim.kernels.sets import count_sizes, shrink
from spark_fim.runners.dealing import tasks_with_work
from spark_fim.runners.stream import Stream
from spark_fim.runners.table import Table


@dataclass(frozen=True)
class Family:
    itemsets: Stream[Itemsets]  # In the vocabulary's codes.
    vocabulary: Vocabulary  # Sorted by value within each group, so sorted codes are sorted items.
    min_counts: Array  # For each group, after top-k.
    group_totals: Array  # How many itemsets each group has, as floats: an explosion may pass 2**63.
    longest: int  # No itemset is longer.
    lengths_asked: tuple[int, int]  # The least and the most.
    figures: tuple[str, ...] = ()  # The names of the itemsets' further columns.

    @property
    def total(self) -> float:
        return float(self.group_totals.sum())

    def count_lengths(self) -> Counter[int]:
        """How many itemsets have each length. Runs a job."""
        return sum(self.itemsets.then(_count_lengths).collect(), Counter())


def _count_lengths(stream: Iterator[Itemsets]) -> Iterator[Counter[int]]:
    yield sum((count_sizes(each.sets) for each in stream), Counter())


def figure_fields(names: Iterable[str]) -> list[pa.Field]:
    """Counts are whole numbers, and all else doubles."""
    return [pa.field(name, pa.int64() if name in ("freq", "customers") else pa.float64(), False) for name in names]


def itemsets_table(
    itemsets: Stream[Itemsets], vocabulary: Vocabulary, columns: Columns, rows: int | None, figures: Sequence[str] = ()
) -> Table:
    schema = pa.schema([*columns.groups, columns.list_field("items"), *figure_fields(["freq", "support", *figures])])
    return Table.of_stream(itemsets.then(_to_batches, vocabulary, schema.names), schema, rows=rows)


def _to_batches(vocabulary: Vocabulary, names: list[str], stream: Iterator[Itemsets]) -> Iterator[pa.RecordBatch]:
    values = vocabulary.values
    for sets, counts, figures in stream:
        groups = vocabulary.groups_of(sets)
        supports = np.divide(counts, vocabulary.group_sizes[groups], out=pool_room(len(counts), np.float64))
        own = [to_coded_lists(sets, values), in_pool(counts), supports, *map(in_pool, figures)]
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


class Sealed(NamedTuple):
    """What a task found, with a checksum of it and all before. A task that is run again must find the same."""

    found: Found
    seal: int


def sealed(task_name: bytes, batches: Iterable[Found]) -> Iterator[Sealed]:
    """An empty last batch shows that none is missing."""
    seal = zlib.crc32(task_name)
    for found in batches:
        for array in found.entries:
            seal = zlib.crc32(array.data, seal)
        yield Sealed(found, seal)
    none = np.empty(0, np.uint8)
    yield Sealed(Found(Entries(none, none.astype(np.bool_), none, none), np.empty(0)), zlib.crc32(b"end", seal))


def store_family(db: Database, found: Stream[Sealed], selection: Selection) -> Family:
    """Run the search, and keep its entries where they were found."""
    stored = db.run.results.keep(found.map(_summarise, db.vocabulary.groups, selection.top_k is not None), 2)
    db.verify(stored.ledger)
    # An even search can leave an uneven number of itemsets to list.
    entries = db.run.runner.spread(stored.field(1).then(_unsealed, frozenset(seal for _, seal in stored.notes)))
    return _family(db, entries, [summary for summary, _ in stored.notes], selection)


def ship_family(db: Database, found: Sequence[Found], selection: Selection) -> Family:
    """A family that the driver holds. It travels with the plan, so nothing is stored."""
    histograms = [histogram(each, db.vocabulary.groups, by_count=selection.top_k is not None) for each in found]
    tasks = tasks_with_work(found, db.run.slots)
    return _family(db, db.run.runner.deal([each.entries for each in found], tasks), histograms, selection)


def _summarise(
    group_of_item: Array, by_count: bool, batch: Sealed
) -> tuple[tuple[Histogram, int], tuple[Entries, int]]:
    found, seal = batch
    return (histogram(found, group_of_item, by_count=by_count), seal), (found.entries, seal)


def _unsealed(seals: frozenset[int], stream: Iterator[tuple[Entries, int]]) -> Iterator[Entries]:
    for entries, seal in stream:
        if seal not in seals:
            raise SourceChangedError.reread()
        if len(entries.items):
            yield entries


def _family(db: Database, entries: Stream[Entries], histograms: Sequence[Histogram], selection: Selection) -> Family:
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
        np.bincount(groups, totals, len(min_counts))[: len(min_counts)],  # With no baskets there is no group.
        min(max((h.longest for h in histograms), default=0), selection.max_length),
        (selection.min_length, selection.max_length),
    )


def _expand(
    code_of_rank: Array, bars: Array | None, selection: Selection, stream: Iterator[Entries]
) -> Iterator[Itemsets]:
    for entries in stream:
        counts = entries.counts if bars is None else entries.counts * (entries.counts >= bars[entries.roots])
        coded = entries._replace(items=code_of_rank[entries.items], counts=counts)
        yield from expand(coded, selection.min_length, selection.max_length)
