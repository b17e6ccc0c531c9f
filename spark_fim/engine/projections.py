"""Splitting the search: each task gets some first items, and the baskets that hold them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from spark_fim.engine.counting import sum_arrays
from spark_fim.engine.database import Database
from spark_fim.engine.view import Scan
from spark_fim.kernels.jit import Array
from spark_fim.kernels.projection import projection_sizes, route
from spark_fim.kernels.sets import ROW_WEIGHT, Narrow, Sets, concatenate, from_lengths, narrow, shrink
from spark_fim.runners.dealing import FEW_TASKS
from spark_fim.runners.stream import Stream

_FEW_ROOTS = 200  # With more, repeating every projection in every task costs more than the balance gains.
_COPIED_ITEMS = 1 << 32  # Summed over the tasks that each get all the baskets, if they are over `_MAX_COPIES`.
_MAX_COPIES = 64
_PROJECTED_WEIGHT = 4  # A projected item takes about this many times as long to search as to read.


class Assignment(NamedTuple):
    roots: Array
    share: int = 0  # Where tasks have the same roots, each takes a share of their subtrees.
    shares: int = 1


Miner = Callable[[Sets, Assignment], Iterable[Any]]


class Projected(NamedTuple):
    stream: Stream[Any]
    oversized: Array  # Roots left out because their projection does not fit a task.
    shuffled: bool


def map_projections(
    db: Database, roots: Array, mine: Miner, search_size: Callable[[], float], *, whole_rows: bool
) -> Projected:
    """Plan to run `mine` on every root. Without `whole_rows`, rows may lack their earlier items.

    `search_size` measures a dense search, in items to read, since the size of its data says nothing of it.
    """
    budget, fits = db.run.settings.task_items, db.load <= db.run.settings.task_items
    # Among a few dense items the first have nearly all the work, so it is split below them.
    if (fits or db.small_blocks) and db.is_dense and len(roots) <= _FEW_ROOTS:
        tasks = db.run.tasks_for(search_size() if db.run.slots > FEW_TASKS else 0)
        tasks = min(tasks, max(_COPIED_ITEMS // max(db.load, 1), _MAX_COPIES)) if len(roots) > 1 else 1
        assignments = [Assignment(shrink(roots), task, tasks) for task in range(tasks)]
        return Projected(map_copies(db, mine, assignments), roots[:0], shuffled=not db.small_blocks)

    estimates = _estimate_sizes(db, whole_rows)
    tasks = max(min(db.run.tasks_for(estimates[roots].sum() * db.share * _PROJECTED_WEIGHT), len(roots)), 1)
    if db.small_blocks:
        tasks = min(tasks, _MAX_COPIES)
        assignments = _assignments(_balance(db, roots, estimates, tasks), tasks)
        return Projected(map_copies(db, mine, assignments), roots[:0], shuffled=False)

    sizes = estimates if fits else _measure_sizes(db, whole_rows)
    is_oversized = (sizes[roots] > budget // 2) & (not fits)
    roots, oversized = roots[~is_oversized], roots[is_oversized]
    if not fits and len(roots):
        # A task gets at most the mean load and one more projection.
        total = _unit_sizes(db, roots, sizes, tasks)[1].sum()
        tasks = max(tasks, math.ceil(total / (budget - min(sizes[roots].max(), budget // 2))))
    task_of_item = _balance(db, roots, sizes, tasks)
    send = partial(_send_projections, shrink(task_of_item), tasks, whole_rows)
    receive = partial(_mine_pieces, mine, _assignments(task_of_item, tasks))
    return Projected(db.exchange(send, tasks, receive), oversized, shuffled=True)


def map_copies(db: Database, work: Callable[[Sets, Any], Iterable[Any]], jobs: list[Any]) -> Stream[Any]:
    """Plan a task for each job, and give every task all the baskets."""
    receive = partial(_mine_pieces, work, jobs)
    if db.small_blocks:
        return db.broadcast(len(jobs), receive)
    return db.exchange(partial(_send_everywhere, len(jobs)), len(jobs), receive)


def _estimate_sizes(db: Database, whole_rows: bool) -> Array:
    """Projection sizes if items were independent. Good enough to balance, but not to bound memory."""
    counts, groups = db.vocabulary.counts, db.vocabulary.groups
    group_items = np.bincount(groups, counts)
    partners = group_items[groups] if whole_rows else np.cumsum(group_items)[groups] - np.cumsum(counts)
    return counts * (1 + partners / db.vocabulary.group_sizes[groups])


def _measure_sizes(db: Database, whole_rows: bool) -> Array:
    with db.run.step("measure projections", db.item_count) as record:
        return sum_arrays(db, record, partial(_tally_sizes, whole_rows), db.item_count).counts.astype(np.int64)


def _tally_sizes(whole_rows: bool, scan: Scan) -> Array:
    sizes = np.zeros(scan.item_count, np.int64)
    for baskets in scan:
        sizes += projection_sizes(baskets, scan.item_count, whole_rows=whole_rows)
    return sizes


def _unit_sizes(db: Database, roots: Array, sizes: Array, tasks: int) -> tuple[Array, Array]:
    """Each root's unit of work, and each unit's size. A small group is one unit, so its baskets move once."""
    groups = db.vocabulary.groups[roots].astype(np.int64)
    group_items = np.bincount(db.vocabulary.groups, db.vocabulary.counts, len(db.min_counts))
    group_items += ROW_WEIGHT * np.minimum(db.vocabulary.group_sizes, group_items)
    is_small = group_items[groups] <= min(db.run.settings.task_items, group_items.sum() / tasks) / 4
    units = np.where(is_small, groups, len(group_items) + np.arange(len(roots)))
    unit_sizes = np.zeros(len(group_items) + len(roots))
    unit_sizes[units] = np.where(is_small, group_items[groups], sizes[roots])
    return units, unit_sizes


def _balance(db: Database, roots: Array, sizes: Array, tasks: int) -> Array:
    """Each item's task, or `tasks` for none. Units go out largest first, back and forth over the tasks."""
    units, unit_sizes = _unit_sizes(db, roots, sizes, tasks)
    turn = np.argsort(np.argsort(-unit_sizes, kind="stable")) % (2 * tasks)
    task_of_item = np.full(db.item_count, tasks)
    task_of_item[roots] = np.minimum(turn, 2 * tasks - 1 - turn)[units]
    return task_of_item


def _assignments(task_of_item: Array, tasks: int) -> list[Assignment]:
    return [Assignment(shrink(np.flatnonzero(task_of_item == task))) for task in range(tasks)]


def _send_everywhere(tasks: int, scan: Scan) -> Iterator[tuple[int, Narrow]]:
    for baskets in scan:
        piece = narrow(from_lengths(baskets.lengths[baskets.lengths > 0], baskets.items))
        yield from ((task, piece) for task in range(tasks))


def _send_projections(task_of_item: Array, tasks: int, whole_rows: bool, scan: Scan) -> Iterator[Any]:
    for baskets in scan:
        for task, piece in enumerate(route(baskets, task_of_item, tasks, whole_rows=whole_rows)):
            if piece.rows:
                yield task, narrow(piece)


def _mine_pieces(mine: Miner, assignments: list[Assignment], task: int, pieces: list[Any]) -> Iterator[Any]:
    baskets = concatenate(pieces)
    pieces.clear()
    yield from mine(baskets, assignments[task])
