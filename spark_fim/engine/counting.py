"""Counting over the whole database: candidate tries, pairs, and any array of counts."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from spark_fim.engine.database import Database
from spark_fim.engine.view import Scan
from spark_fim.kernels import pairs
from spark_fim.kernels.buckets import Sieve, open_sieve
from spark_fim.kernels.counter import count_trie, count_trie_and_pairs
from spark_fim.kernels.jit import Array
from spark_fim.kernels.pairs import Pairs
from spark_fim.kernels.sets import ROW_WEIGHT, Sets, concatenate, shrink
from spark_fim.kernels.trie import Counted, Trie, blank, slices
from spark_fim.report import Pass
from spark_fim.runners.stream import Inbox, Stream

_COUNTS_PER_ITEM = 4  # Adding this many counts is about the work of one item in a pass.

Tally = Callable[[Scan], Array]
"""Reads a task's baskets and returns its array of counts."""


class Sum(NamedTuple):
    counts: Array
    baskets: int  # How many were read.


def _combine(
    db: Database,
    record: Pass,
    partial_counts: float,
    send: Callable[[int, Scan], Iterable[tuple[int, Any]]],
    receive: Callable[[int, list[Any]], Iterable[Any]],
) -> tuple[list[Any], int]:
    """Add up what tasks send: on the driver if it is little, and otherwise by key range on the executors."""
    settings = db.run.settings
    if partial_counts <= settings.driver_counts:
        sent, baskets = db.collect(db.scan(partial(send, 1)))
        return list(receive(0, [piece for _, piece in sent])), baskets
    record.shuffled = True
    tasks = db.run.tasks_for(partial_counts / _COUNTS_PER_ITEM, least=partial_counts / settings.reducer_counts)
    return db.collect(db.exchange(partial(send, tasks), tasks, receive))


def sum_arrays(db: Database, record: Pass, tally: Tally, length: int, finish: Callable[[Array], Array] = shrink) -> Sum:
    """Add up each task's array. `finish` shrinks each range of the total before it goes to the driver."""
    partial_counts = length * db.run.scan_tasks
    ranges, baskets = _combine(db, record, partial_counts, partial(_send_ranges, tally), partial(_add_ranges, finish))
    return Sum(np.concatenate([total for _, total in sorted(ranges, key=lambda each: each[0])]), baskets)


def sum_stream(db: Database, arrays: Stream[Array], partial_counts: int) -> Array:
    """Add up arrays that a plan over the baskets gives."""
    settings, arrays = db.run.settings, arrays.map(shrink)
    if partial_counts <= settings.driver_counts:
        return next(_add_ranges(shrink, 0, db.collect(arrays)[0]))[1]
    tasks = db.run.tasks_for(partial_counts / _COUNTS_PER_ITEM, least=partial_counts / settings.reducer_counts)
    ranges = db.collect(arrays.then(_all_ranges, tasks).shuffle(tasks).map(_add_inbox))[0]
    return np.concatenate([total for _, total in sorted(ranges, key=lambda each: each[0])])


def _all_ranges(tasks: int, arrays: Iterator[Array]) -> Iterator[tuple[int, Array]]:
    return (each for counts in arrays for each in _ranges(counts, tasks))


def _add_inbox(inbox: Inbox[Array]) -> tuple[int, Array]:
    return next(_add_ranges(shrink, inbox.task, list(inbox.pieces)))


def trim_and_sum(
    db: Database, record: Pass, level: Trie, least_sets: int, tally: Tally, length: int
) -> tuple[Database, Array]:
    """Trim, and add up `tally` over what is left: in the same job, if the driver can take every task's array."""
    if length * db.run.scan_tasks > db.run.settings.driver_counts:
        remaining = db.trimmed(level, least_sets).db
        return remaining, sum_arrays(remaining, record, tally, length).counts.astype(np.int64)
    remaining, tallies = db.trimmed(level, least_sets, tally)
    return remaining, sum(tallies, np.zeros(length, np.int64))


def _send_ranges(tally: Tally, tasks: int, scan: Scan) -> Iterator[tuple[int, Array]]:
    return _ranges(tally(scan), tasks)


def _ranges(counts: Array, tasks: int) -> Iterator[tuple[int, Array]]:
    width = 8 * math.ceil(len(counts) / tasks / 8)  # Whole bytes, for a `finish` that packs bits.
    for task in range(tasks):
        yield task, shrink(counts[task * width : (task + 1) * width])


def _add_ranges(finish: Callable[[Array], Array], task: int, pieces: list[Array]) -> Iterator[tuple[int, Array]]:
    total = pieces.pop().astype(np.int64)
    for piece in pieces:
        np.add(total, piece, out=total, dtype=np.int64, casting="unsafe")
    yield task, finish(total)


def count(db: Database, trie: Trie, name: str, candidates: int | None = None) -> Sum:
    """Count every node of the trie, in slices if it is past the budget."""
    with db.run.step(name, trie.nodes if candidates is None else candidates) as record:
        return _count_slices(db, record, trie, with_triangle=False)


def _count_slices(db: Database, record: Pass, trie: Trie, *, with_triangle: bool) -> Sum:
    """With `with_triangle`, the counts of all pairs come before those of the nodes."""
    parts, baskets = [], 0
    for index, (part, repeated) in enumerate(
        slices(trie, db.run.settings.slice_candidates) if trie.nodes else [(trie, 0)]
    ):
        triangle = pairs.triangle_size(db.item_count) if with_triangle and index == 0 else 0
        tally = trie_tally(part, triangle)
        counts, baskets = sum_arrays(db, record, tally, triangle + part.nodes)
        parts.append(counts[repeated:].astype(np.int64))
    record.slices = len(parts)
    return Sum(np.concatenate(parts), baskets)


def trie_tally(trie: Trie, triangle: int = 0) -> Tally:
    return partial(_tally_trie, Trie(shrink(trie.items), shrink(trie.depths)), triangle)


def _tally_trie(narrow_trie: Trie, triangle: int, scan: Scan) -> Array:
    trie = Trie(narrow_trie.items.astype(np.uint32), narrow_trie.depths.astype(np.int32))
    counts = np.zeros(triangle + trie.nodes, np.int64)
    for baskets in scan:
        if triangle:
            node_counts, pair_counts = count_trie_and_pairs(trie, baskets, scan.item_count)
            counts[:triangle] += pair_counts
        else:
            node_counts = count_trie(trie, baskets, scan.item_count)
        counts[triangle:] += node_counts
    return counts


def frequent_pairs(db: Database) -> Counted:
    return count_with_pairs(db, blank(0), "count pairs")[0]


def count_with_pairs(db: Database, trie: Trie, name: str) -> tuple[Counted, Array]:
    """The frequent pairs, and the counts of the trie's nodes. One pass does both while a triangle fits."""
    if db.item_count > db.run.settings.triangle_items:
        frequent = sieve_pairs(db, open_sieve()).frequent
        return frequent, count(db, trie, name).counts if trie.nodes else np.empty(0, np.int64)
    triangle = pairs.triangle_size(db.item_count)
    with db.run.step(name, triangle + int((trie.depths > 2).sum())) as record:
        counts = _count_slices(db, record, trie, with_triangle=True).counts
    found = pairs.pairs_in_triangle(counts[:triangle], db.item_count, db.min_count)
    return pairs.as_trie([found], db.vocabulary.counts), counts[triangle:]


class Beside(NamedTuple):
    """A table of counts that a pass fills beside its own work."""

    size: int = 0
    add: Callable[[Sets, Array], None] | None = None


class SievedPairs(NamedTuple):
    frequent: Counted
    occurrences: int  # Of pairs of frequent items, in all baskets.
    counted: int  # Those that passed the sieve.
    beside: Array


class _PairSums(NamedTuple):
    """A sender's or a reducer's part of the figures above."""

    pairs: Pairs
    occurrences: int = 0
    beside: Array | None = None


def sieve_pairs(db: Database, sieve: Sieve, beside: Beside = Beside()) -> SievedPairs:  # noqa: B008
    """Count the pairs that pass the sieve, in sparse tables."""
    batch_items = max(db.run.settings.task_items // 4, 1)
    batches = db.run.scan_tasks + db.load // batch_items
    partial_counts = min(db.pairs, batches * pairs.triangle_size(db.item_count)) + beside.size * db.run.scan_tasks
    with db.run.step("count pairs") as record:
        send = partial(_send_pairs, sieve, beside, batch_items)
        totals, _ = _combine(db, record, partial_counts, send, partial(_add_pairs, db.item_count, db.min_count))
        _, sums, counted, distinct = zip(*sorted(totals, key=lambda total: total[0]), strict=True)
        record.candidates = sum(distinct)
    found, occurrences, tables = zip(*sums, strict=True)
    return SievedPairs(
        pairs.as_trie(found, db.vocabulary.counts), sum(occurrences), sum(counted), np.concatenate(tables)
    )


def _batches(scan: Scan, size: int) -> Iterator[Sets]:
    pending: list[Sets] = []
    for baskets in scan:
        pending.append(baskets)
        if sum(len(part.items) + ROW_WEIGHT * part.rows for part in pending) >= size:
            batch, pending = concatenate(pending), []
            yield batch
    if pending:
        batch, pending = concatenate(pending), []
        yield batch


def _send_pairs(
    sieve: Sieve, beside: Beside, batch_items: int, tasks: int, scan: Scan
) -> Iterator[tuple[int, _PairSums]]:
    table, occurrences = np.zeros(beside.size, np.uint32), 0
    for baskets in _batches(scan, batch_items):
        occurrences += int((baskets.lengths * (baskets.lengths - 1)).sum()) // 2
        for task, part in pairs.count_pairs(baskets, scan.item_count, 1, sieve, tasks):
            yield task, _PairSums(part)
        if beside.add:
            beside.add(baskets, table)
    for task, own in _ranges(table, tasks if beside.size else 1):
        yield task, _PairSums(pairs.no_pairs(), occurrences * (task == 0), own)


def _add_pairs(item_count: int, min_count: int, task: int, pieces: list[_PairSums]) -> Iterator[Any]:
    parts, tables = [piece.pairs for piece in pieces], [piece.beside for piece in pieces if piece.beside is not None]
    found, distinct = pairs.sum_pairs(parts, item_count, min_count)
    ((_, table),) = _add_ranges(shrink, task, tables or [np.empty(0, np.uint8)])
    sums = _PairSums(found, sum(piece.occurrences for piece in pieces), table)
    yield task, sums, sum(int(part.counts.sum()) for part in parts), distinct
