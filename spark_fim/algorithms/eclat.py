"""The split search: each task mines, depth first, the itemsets that start with its items.

Every task works at the global threshold on all the baskets that matter to it, so nothing is counted twice
and results never pass the driver.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from spark_fim.algorithms import sizing
from spark_fim.algorithms.base import Algorithm
from spark_fim.algorithms.chunk_miners import to_trie
from spark_fim.algorithms.levelwise import over_budget
from spark_fim.algorithms.query import KINDS, Query
from spark_fim.engine import counting
from spark_fim.engine.database import Database
from spark_fim.engine.family import Family, Sealed, sealed, store_family
from spark_fim.engine.projections import Assignment, map_copies, map_projections
from spark_fim.errors import BudgetError, LimitError
from spark_fim.kernels.entries import Entries, Found
from spark_fim.kernels.jit import Array
from spark_fim.kernels.merging import merge_if_dense
from spark_fim.kernels.search import search
from spark_fim.kernels.search_state import ALL, CLOSED, Goal
from spark_fim.kernels.sets import Sets, keep_items
from spark_fim.kernels.trie import Counted, single_items
from spark_fim.report import Pass
from spark_fim.runners.stream import Stream

_ENTRIES_UNSIZED = 1 << 20  # A search that has made fewer is not worth sizing.
_ITEMS_PER_ENTRY, _BASKETS_PER_ITEM = 8, 2000  # An entry's cost in items read: its own, and its bitmaps'.


class ExplosionError(LimitError):
    """A task found more than `max_itemsets`. The one argument is the group that it was mining."""


@dataclass(frozen=True)
class Eclat(Algorithm):
    name = "eclat"
    raises_its_own_threshold = True

    def run(self, db: Database, query: Query) -> Family:
        db.run.report.algorithm, db.run.report.details = self.name, {}
        with db.run.step("search", db.item_count) as record:
            return store_family(db, _Search(query, record).plan(db), query.selection)


def collect_trie(db: Database, max_length: int, name: str) -> tuple[Counted, int]:
    """Every frequent set of `db`, on the driver, and the number of baskets that `db` holds."""
    budget = db.run.settings.max_candidates
    with db.run.step(name, db.item_count) as record:
        # The driver must hold the answer anyway, and mines a small sample sooner than a shuffle ends.
        if db.share < 1 and not db.is_dense and db.items <= 1.5 * db.run.settings.small_items:
            db = db.on_the_driver()
        search_all = _Search(Query(min_count=1, max_length=max_length, max_itemsets=budget), record)
        try:
            batches, baskets = db.collect(search_all.plan(db))
        except ExplosionError:
            raise over_budget(budget) from None
    return to_trie([found for found, _ in batches], max_length, budget), baskets


@dataclass
class _Search:
    query: Query
    record: Pass
    splits: int = 0

    def plan(self, db: Database) -> Stream[Sealed]:
        query, groups = self.query, db.vocabulary.groups.astype(np.int64)
        wanted = db.view.wanted if query.containing else None
        goal = Goal(
            db.min_counts[groups],
            groups,
            np.zeros(db.item_count, np.bool_) if wanted is None else wanted,
            wanted is not None,
            KINDS.index(query.kind),
            int(query.min_length),
            query.longest,
            int(query.top_k or 0),
            bitmap_words=db.run.settings.bitmap_bytes // 8,
            kin=db.kin,
        )
        return db.run.runner.union(self._streams(db, goal, np.arange(db.item_count), db.vocabulary.counts))

    def _streams(self, db: Database, goal: Goal, roots: Array, counts: Array) -> list[Stream[Sealed]]:
        """Search under the roots. A projection too large for a task is split again by its next item."""
        miner = partial(_mine, self.query, goal, db.view.given)
        projected = map_projections(
            db, roots, miner, partial(_search_size, db, goal, roots), whole_rows=goal.kind != ALL
        )
        self.record.shuffled |= projected.shuffled
        self.splits += len(projected.oversized)
        if self.splits > db.run.settings.max_splits:
            raise BudgetError(
                f"More than {db.run.settings.max_splits} projections are too large for a task "
                "(Settings.max_splits, Settings.task_items). algorithm='pcy' streams the baskets instead."
            )
        streams = [projected.stream]
        for item in projected.oversized.tolist():
            inside = db.given(item)
            partners, support = counting.count(inside, single_items(counts).trie, "split a projection")
            if support < goal.min_counts[item]:
                continue
            partners *= ~_kin_of(goal, (*db.view.given, item))
            if _is_listed(goal, item, support, partners):
                alone = Entries(np.array([item]), np.zeros(1, np.bool_), np.ones(1, np.int64), np.array([support]))
                found = Found(alone.under(db.view.given), np.append(np.zeros(len(db.view.given)), 1))
                streams.append(db.run.runner.deal(list(sealed(b"alone", [found])), 1))
            later = np.flatnonzero((partners >= goal.min_counts[item]) & (np.arange(db.item_count) > item))
            if goal.max_length > 1 and len(later):
                streams += self._streams(inside, _goal_under(goal, item), later, partners)
        return streams


def _search_size(db: Database, goal: Goal, roots: Array) -> float:
    with db.run.step("size the search"):
        (entries,), _ = db.collect(map_copies(db, _count_entries, [(goal, roots)]))
    return min(entries, 2.0**60) * (_ITEMS_PER_ENTRY + db.baskets * db.share / _BASKETS_PER_ITEM)


def _count_entries(baskets: Sets, job: tuple[Goal, Array]) -> Iterator[float]:
    goal, roots = job
    yield sizing.count_entries(merge_if_dense(baskets, len(goal.groups)), goal, roots)


def _kin_of(goal: Goal, prefix: tuple[int, ...]) -> Array:
    items = np.arange(len(goal.groups))
    return np.any([goal.kin.holds(items, np.array(item)) for item in prefix], axis=0)


def _is_listed(goal: Goal, item: int, support: int, partners: Array) -> bool:
    """Whether the set that ends with `item` is part of the answer, given the counts of its extensions."""
    fits_kind = goal.kind == ALL or partners.max() < (support if goal.kind == CLOSED else goal.min_counts[item])
    return fits_kind and goal.min_length <= 1 and (goal.wanted[item] or not goal.needs_wanted)


def _goal_under(goal: Goal, item: int) -> Goal:
    return goal._replace(
        needs_wanted=bool(goal.needs_wanted and not goal.wanted[item]),
        min_length=max(goal.min_length - 1, 1),
        max_length=goal.max_length - 1,
    )


def _mine(query: Query, goal: Goal, prefix: tuple[int, ...], baskets: Sets, assignment: Assignment) -> Iterator[Sealed]:
    name = repr((prefix, assignment.roots[:1].tolist(), assignment.share)).encode()
    return sealed(name, _search(query, goal, prefix, baskets, assignment))


def _search(
    query: Query, goal: Goal, prefix: tuple[int, ...], baskets: Sets, assignment: Assignment
) -> Iterator[Found]:
    if prefix and len(goal.kin.has_any):
        baskets = keep_items(baskets, ~_kin_of(goal, prefix)[baskets.items])
    data, roots = merge_if_dense(baskets, len(goal.groups)), assignment.roots
    own_goal = goal._replace(share=assignment.share, shares=assignment.shares)
    total, work, next_sizing = 0.0, 0, max(_ENTRIES_UNSIZED, len(data.baskets.items) // 2)
    for entries, sizes in search(data, own_goal, roots):
        # Under top-k a large family may yet be dropped as the bar rises, so only the work is limited here.
        total += np.count_nonzero(sizes) if query.top_k else sizes.sum()
        is_over = total > query.max_itemsets or query.proves_explosion(int(entries.depths.max()) + len(prefix))
        if (work := work + len(sizes)) >= next_sizing and not (is_over or query.top_k):
            next_sizing *= 4
            is_over = sizing.surely_exceeds(data, goal, roots, int(entries.roots[-1]), query.max_itemsets)
        if is_over:
            culprit = entries.roots[np.argmax(np.where(sizes > 0, entries.depths + np.log2(sizes + 1), 0))]
            raise ExplosionError(int(goal.groups[culprit]))
        if prefix:
            entries, sizes = entries.under(prefix).narrow(), np.append(np.zeros(len(prefix)), sizes)
        yield Found(entries, sizes)
