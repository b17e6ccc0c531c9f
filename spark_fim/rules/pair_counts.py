"""Every pair of items that shares enough baskets, a few at a time and never all at once.

A pair is counted in the projection of its rarer item. The commonest items' projections would be the largest, so on
large data their pairs are added up in place, in rows of a triangle.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from spark_fim.encoding.keys import encode
from spark_fim.encoding.vocabulary import Vocabulary
from spark_fim.engine.counting import sum_arrays
from spark_fim.engine.customers import count_customers
from spark_fim.engine.database import Database
from spark_fim.engine.projections import Assignment, map_projections
from spark_fim.engine.view import Scan
from spark_fim.kernels.jit import Array
from spark_fim.kernels.partners import Links, add_to_rows, count_links
from spark_fim.kernels.projection import count_items, projection_sizes, route
from spark_fim.kernels.sets import (
    Narrow,
    Sets,
    concatenate,
    even_ranges,
    from_lengths,
    group_rows,
    narrow,
    offsets_of,
    shrink,
    take_rows,
)
from spark_fim.kernels.trie import from_itemsets
from spark_fim.runners.stream import Stream

_LINKS_AT_ONCE = 1 << 18
_COPIES = 3  # A task's baskets stand about this many times in memory while it sorts them by customer.

Use = Callable[[Iterable[Links]], Iterable[Any]]
"""Gets one task's pairs, as ranks."""


def map_pairs(db: Database, use: Use) -> tuple[Stream[Any] | None, list[Any]]:
    """What `use` makes of the pairs: a plan for those that tasks count, and the outcome for those summed now."""
    planned, roots = (_with_customers if db.columns.customer else _without_customers)(db, use)
    return planned, list(use(_summed_rows(db, roots)))


def _without_customers(db: Database, use: Use) -> tuple[Stream[Any] | None, Array]:
    commonest = _commonest(db)
    if len(others := np.delete(np.arange(db.item_count), commonest)) == 0:
        return None, commonest
    count = partial(_count_projections, use, db.item_count, db.min_count)
    planned, oversized, _ = map_projections(db, others, count, lambda: db.pairs, whole_rows=False)
    return planned, np.union1d(commonest, oversized)


def _count_projections(use: Use, item_count: int, min_count: int, baskets: Sets, own: Assignment) -> Iterable[Any]:
    return use(count_links(baskets, item_count, own.roots[own.share :: own.shares], min_count))


def _row_widths(vocabulary: Vocabulary) -> Array:
    """For each rank, how many come after it in its group."""
    return np.cumsum(np.bincount(vocabulary.groups))[vocabulary.groups] - np.arange(vocabulary.size) - 1


def _commonest(db: Database) -> Array:
    """The items that are in more baskets than their row has cells, as far as one pass can hold their rows."""
    if db.small_blocks:
        return np.empty(0, np.int64)
    widths, counts = _row_widths(db.vocabulary), db.vocabulary.counts
    ranks = np.flatnonzero(counts > widths)
    ranks = ranks[np.argsort(widths[ranks] / counts[ranks], kind="stable")]
    return np.sort(ranks[np.cumsum(widths[ranks]) <= db.run.settings.slice_candidates])


def _summed_rows(db: Database, roots: Array) -> Iterator[Links]:
    widths = _row_widths(db.vocabulary)[roots]
    roots, widths = roots[widths > 0], widths[widths > 0]
    for first, last in even_ranges(offsets_of(widths), db.run.settings.slice_candidates):
        own, starts = roots[first:last], offsets_of(widths[first:last])
        with db.run.step("count the commonest items' pairs", starts[-1]) as record:
            cells = sum_arrays(db, record, partial(_tally_rows, own, starts), int(starts[-1])).counts
        places = np.flatnonzero(cells >= db.min_count)
        rows = np.searchsorted(starts, places, "right") - 1
        links = Links(own[rows], own[rows] + places - starts[rows] + 1, cells[places].astype(np.int64))
        if db.columns.customer and len(places):
            trie, node_of = from_itemsets(from_lengths(np.full(len(places), 2), np.column_stack(links[:2]).ravel()))
            links = links._replace(customers=count_customers(db, trie)[node_of])
        yield from (links.slice(at, at + _LINKS_AT_ONCE) for at in range(0, len(places), _LINKS_AT_ONCE))


def _tally_rows(roots: Array, starts: Array, scan: Scan) -> Array:
    row_starts, cells = np.full(scan.item_count, -1, np.int64), np.zeros(starts[-1], np.int64)
    row_starts[roots] = starts[:-1]
    for baskets in scan:
        add_to_rows(baskets, row_starts, cells)
    return cells


def _with_customers(db: Database, use: Use) -> tuple[Stream[Any] | None, Array]:
    """Projections whose rows bring their customers along, and the roots for which no task could hold them."""
    if db.item_count == 0:
        return None, np.empty(0, np.int64)
    with db.run.step("measure projections", db.item_count) as record:
        sizes = sum_arrays(db, record, _tally_sizes, db.item_count).counts.astype(np.int64)
    budget = max(db.run.settings.task_items // _COPIES, 1)
    is_oversized = (sizes > budget) & (db.load > budget // _COPIES)
    sizes[is_oversized] = 0
    total = int(sizes.sum())
    tasks = db.run.tasks_for(total, least=total / budget if db.load > budget // _COPIES else 1)
    # Neighbouring ranks go together, so a task gets at most its share and one more projection.
    task_of_item = shrink(np.where(is_oversized, tasks, offsets_of(sizes)[:-1] // (total // tasks + 1)))
    receive = partial(_count_by_customer, use, task_of_item, db.min_count)
    return db.exchange(partial(_send, task_of_item, tasks), tasks, receive), np.flatnonzero(is_oversized)


def _tally_sizes(scan: Scan) -> Array:
    sizes = np.zeros(scan.item_count, np.int64)
    for block, baskets in scan.with_blocks():
        assert block.customers is not None
        key_items = block.customers.nbytes // baskets.items.itemsize // max(baskets.rows, 1)
        sizes += key_items * count_items(baskets, scan.item_count)
        sizes += projection_sizes(baskets, scan.item_count, whole_rows=False)
    return sizes


def _send(task_of_item: Array, tasks: int, scan: Scan) -> Iterator[tuple[int, tuple[Narrow, pa.Array]]]:
    for block, baskets in scan.with_blocks():
        assert block.customers is not None
        # Each row ends with its own number, as a further item, so that it can be told after routing.
        rows = np.arange(baskets.rows + 1)
        numbered = Sets(
            baskets.offsets + rows, np.insert(baskets.items, baskets.offsets[1:], rows[:-1] + scan.item_count)
        )
        routed = route(numbered, np.append(task_of_item, np.full(baskets.rows, tasks)), tasks, whole_rows=False)
        for task, piece in enumerate(routed):
            ends = piece.offsets[1:] - 1
            own = Sets(piece.offsets - rows[: piece.rows + 1], np.delete(piece.items, ends))
            if len(useful := np.flatnonzero(own.lengths > 1)):
                customers = block.customers.take(piece.items[ends[useful]] - scan.item_count)
                yield task, (narrow(take_rows(own, useful)), customers)


def _count_by_customer(
    use: Use, task_of_item: Array, min_count: int, task: int, pieces: list[tuple[Narrow, pa.Array]]
) -> Iterable[Any]:
    if not pieces:
        return ()
    baskets, customers = concatenate([own for own, _ in pieces]), pa.chunked_array([own for _, own in pieces])
    pieces.clear()
    codes, names = encode(customers)
    if customers.null_count:  # A basket with no customer is its own.
        codes[np.asarray(customers.is_null())] = len(names) + np.arange(customers.null_count)
    starts, order = group_rows(codes, len(names) + customers.null_count)
    baskets, roots = take_rows(baskets, order), np.flatnonzero(task_of_item == task)
    return use(count_links(baskets, len(task_of_item), roots, min_count, baskets.offsets[starts]))
