"""Each item's best one-to-one rules.

A pair is counted once, in the projection of its rarer item, and at once offered to both items' shortlists. Only the
shortlists are shuffled, to be merged. The commonest items' projections would be the largest, so on large data their
pairs are added up in place, in rows of a triangle.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain

import numpy as np
import pyarrow as pa

from spark_fim.encoding.batches import list_array
from spark_fim.encoding.columns import Columns
from spark_fim.encoding.vocabulary import Vocabulary
from spark_fim.engine.counting import sum_arrays
from spark_fim.engine.database import Database
from spark_fim.engine.projections import Assignment, map_projections
from spark_fim.engine.view import Scan
from spark_fim.kernels.jit import Array
from spark_fim.kernels.partners import Links, add_to_rows, count_links
from spark_fim.kernels.sets import Sets, even_ranges, offsets_of, shrink
from spark_fim.rules.measures import MEASURES
from spark_fim.rules.shortlists import Ranking, Shortlists
from spark_fim.runners.stream import Inbox
from spark_fim.runners.table import Table

_LINK_WEIGHT = 64  # A link on a shortlist takes the memory of about this many items while the lists are cut.
_ROWS_AT_ONCE = 1 << 18


def partners_table(db: Database, columns: Columns, order: Array, ranking: Ranking, figures: list[str]) -> Table:
    """`order` has the rank of each of the ranking's codes."""
    run, code_of = db.run, np.empty(len(order), np.uint32)
    code_of[order] = np.arange(len(order))
    most = max(run.settings.task_items // _LINK_WEIGHT, 1)
    edges = _merge_ranges(db, ranking, most)
    shortlisted = partial(_shortlisted, ranking, code_of, most, edges)

    common = _commonest(db)
    others = np.delete(np.arange(db.item_count), common)
    sent = None
    if len(others):
        count = partial(_count_projections, shortlisted, db.item_count, db.min_count)
        sent, oversized, _ = map_projections(db, others, count, lambda: db.pairs, whole_rows=False)
        common = np.union1d(common, oversized)
    summed = run.runner.deal(list(shortlisted(_sum_rows(db, common))), 1)
    with run.step("find partners", db.item_count) as record:
        inboxes = (sent or summed).shuffle(len(edges) - 1, after=summed if sent and len(common) else None)
        stored, record.shuffled = run.results.keep(inboxes.then(_merge, ranking.top_n, db.item_count), 2), True
    if sent:
        db.verify(stored.ledger)

    numbers = [pa.field(name, pa.float64() if name in MEASURES else pa.int64(), False) for name in [*figures, "rank"]]
    schema = pa.schema([*columns.groups, columns.list_field("antecedent"), columns.list_field("consequent"), *numbers])
    values, keys = db.vocabulary.values.take(order), db.vocabulary.group_values
    expand = partial(_to_batches, ranking, values, keys, figures, schema.names)
    return Table.of_stream(stored.field(1).then(expand), schema, rows=sum(stored.notes))


def _later_items(vocabulary: Vocabulary) -> Array:
    """For each rank, how many come after it in its group."""
    return np.cumsum(np.bincount(vocabulary.groups))[vocabulary.groups] - np.arange(vocabulary.size) - 1


def _merge_ranges(db: Database, ranking: Ranking, most: int) -> Array:
    """The edges of the ranges of codes whose lists each task merges."""
    reach = ranking.item_counts.astype(np.int64) * db.run.report.longest_basket // db.min_count
    lengths = np.minimum(np.minimum(reach, np.bincount(ranking.groups)[ranking.groups]), ranking.top_n)
    total = int(lengths.sum())
    tasks = db.run.tasks_for(total * _LINK_WEIGHT // 8, least=total / most)
    return np.array(
        [0, *(stop for _, stop in even_ranges(offsets_of(lengths), total // tasks + 1))] if total else [0, 0]
    )


def _commonest(db: Database) -> Array:
    """The items that are in more baskets than their row has cells, as far as one pass can hold their rows."""
    if db.small_blocks:
        return np.empty(0, np.int64)
    widths = _later_items(db.vocabulary)
    ranks = np.flatnonzero(db.vocabulary.counts > widths)
    ranks = ranks[np.argsort(widths[ranks] / db.vocabulary.counts[ranks], kind="stable")]
    return np.sort(ranks[np.cumsum(widths[ranks]) <= db.run.settings.slice_candidates])


def _sum_rows(db: Database, roots: Array) -> Iterator[Links]:
    widths = _later_items(db.vocabulary)[roots]
    for first, last in even_ranges(offsets_of(widths), db.run.settings.slice_candidates) if widths.any() else ():
        own, starts = roots[first:last], offsets_of(widths[first:last])
        if starts[-1] == 0:
            continue
        with db.run.step("count the commonest items' pairs", starts[-1]) as record:
            cells = sum_arrays(db, record, partial(_tally_rows, own, starts), int(starts[-1])).counts
        for start in range(0, len(cells), _ROWS_AT_ONCE):
            places = start + np.flatnonzero(cells[start : start + _ROWS_AT_ONCE] >= db.min_count)
            rows = np.searchsorted(starts, places, "right") - 1
            yield Links(own[rows], own[rows] + places - starts[rows] + 1, cells[places].astype(np.int64))


def _tally_rows(roots: Array, starts: Array, scan: Scan) -> Array:
    row_starts, cells = np.full(scan.item_count, -1, np.int64), np.zeros(starts[-1], np.int64)
    row_starts[roots] = starts[:-1]
    for baskets in scan:
        add_to_rows(baskets, row_starts, cells)
    return cells


def _count_projections(
    shortlisted: partial[Iterator[tuple[int, Links]]], item_count: int, min_count: int, baskets: Sets, own: Assignment
) -> Iterator[tuple[int, Links]]:
    return shortlisted(count_links(baskets, item_count, own.roots[own.share :: own.shares], min_count))


def _shortlisted(
    ranking: Ranking, code_of: Array, most: int, edges: Array, counted: Iterable[Links]
) -> Iterator[tuple[int, Links]]:
    """The best links among these pairs of ranks, each addressed to the task that merges its item's lists."""
    lists = Shortlists(ranking.top_n, len(code_of))
    for pairs in counted:
        coded = pairs._replace(items=code_of.take(pairs.items), partners=code_of.take(pairs.partners))
        for links in ranking.both_ways(coded):
            lists.add(links)
        if lists.size > most:
            yield from _addressed(edges, lists)
    yield from _addressed(edges, lists)


def _addressed(edges: Array, lists: Shortlists) -> Iterator[tuple[int, Links]]:
    for links in lists.drain(in_order=False):
        cuts = np.searchsorted(links.items, edges.astype(np.uint32))
        for task in np.flatnonzero(np.diff(cuts)).tolist():
            *whole_numbers, scores = links.slice(cuts[task], cuts[task + 1])
            yield task, Links._make([*map(shrink, whole_numbers), scores])


def _merge(top_n: int, item_count: int, inboxes: Iterator[Inbox[Links]]) -> Iterator[tuple[int, Links]]:
    for inbox in inboxes:
        lists = Shortlists(top_n, item_count)
        for links in chain(inbox.first, inbox.pieces):
            lists.add(links)
        yield from ((len(links.items), links) for links in lists.drain(in_order=True))


def _to_batches(
    ranking: Ranking,
    values: pa.Array,
    group_values: tuple[pa.Array, ...],
    figures: list[str],
    names: list[str],
    stream: Iterator[Links],
) -> Iterator[pa.RecordBatch]:
    for whole in stream:
        lengths = np.bincount(whole.items)
        ranks = np.arange(1, len(whole.items) + 1) - np.repeat(offsets_of(lengths)[:-1], lengths)
        for start in range(0, len(ranks), _ROWS_AT_ONCE):
            counts = ranking.counts(links := whole.slice(start, start + _ROWS_AT_ONCE))
            groups = [column.take(ranking.groups[links.items]) for column in group_values]
            sides = [list_array(np.arange(len(codes) + 1), values.take(codes)) for codes in links[:2]]
            numbers = [*(ranking.column(name, links, counts) for name in figures), ranks[start : start + _ROWS_AT_ONCE]]
            yield pa.RecordBatch.from_arrays([*groups, *sides, *map(pa.array, numbers)], names)
