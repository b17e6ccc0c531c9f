"""Each item's best one-to-one rules.

A task offers each pair that it counts to both items' shortlists. Only the shortlists are shuffled, to be merged.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np
import pyarrow as pa

from spark_fim.encoding.batches import list_array
from spark_fim.engine.database import Database
from spark_fim.kernels.jit import Array
from spark_fim.kernels.partners import Links
from spark_fim.kernels.sets import offsets_of, shrink
from spark_fim.rules.measures import MEASURES
from spark_fim.rules.pair_counts import map_pairs
from spark_fim.rules.shortlists import Ranking, Shortlists
from spark_fim.runners.stream import Inbox
from spark_fim.runners.table import Table
from spark_fim.runners.threads import ThreadRunner

_LINK_WEIGHT = 64  # A link on a shortlist takes the memory of about this many items while the lists are cut.
_ROWS_AT_ONCE, _ROWS_PER_TASK = 1 << 18, 1 << 16
_FEW_PAIRS, _FEW_LINKS = 1 << 27, 1 << 21  # The driver's threads are through these before Spark's jobs would be.


def partners_table(db: Database, order: Array, ranking: Ranking, figures: list[str]) -> Table:
    """`order` has the rank of each of the ranking's codes."""
    columns, runner = db.columns, db.run.runner
    most = max(db.run.settings.task_items // _LINK_WEIGHT, 1)
    lengths = _longest_lists(db, ranking)
    if columns.customer:
        db = db.detailed()
    elif db.small_blocks and not runner.shares_memory and db.pairs <= _FEW_PAIRS and lengths.sum() <= _FEW_LINKS:
        settings = replace(db.run.settings, parallelism=None)
        db = replace(db, run=replace(db.run, runner=ThreadRunner(), settings=settings))
    tasks = db.run.tasks_for(lengths.sum() * _LINK_WEIGHT // 8, least=lengths.sum() / most)
    edges = np.searchsorted(offsets_of(lengths), np.linspace(0, lengths.sum(), tasks + 1))
    edges[-1], code_of = len(order), np.empty(len(order), np.uint32)
    code_of[order] = np.arange(len(order))

    planned, summed = map_pairs(db, partial(_shortlisted, ranking, code_of, most, edges))
    dealt = db.run.runner.deal(summed, 1)
    inboxes = planned.shuffle(tasks, after=dealt if summed else None) if planned else dealt.shuffle(tasks)
    with db.run.step("find partners", db.item_count) as record:
        stored = db.run.results.keep(inboxes.then(_merge, ranking.top_n, db.item_count), 2)
        record.shuffled = True
    if planned:
        db.verify(stored.ledger)
    lists = stored.field(1)
    if lists.runner is not runner:
        lists = runner.deal(lists.collect(), max(min(len(stored.notes), sum(stored.notes) // _ROWS_PER_TASK), 1))

    numbers = [pa.field(name, pa.float64() if name in MEASURES else pa.int64(), False) for name in [*figures, "rank"]]
    schema = pa.schema([*columns.groups, columns.list_field("antecedent"), columns.list_field("consequent"), *numbers])
    values, keys = db.vocabulary.values.take(order), db.vocabulary.group_values
    batches = lists.then(_to_batches, ranking, values, keys, figures, schema.names)
    return Table.of_stream(batches, schema, rows=sum(stored.notes))


def _longest_lists(db: Database, ranking: Ranking) -> Array:
    """For each code, a bound on the partners that it gets."""
    reach = ranking.item_counts.astype(np.int64) * db.run.report.longest_basket // db.min_count
    return np.minimum(np.minimum(reach, np.bincount(ranking.groups)[ranking.groups]), ranking.top_n)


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
