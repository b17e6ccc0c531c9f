"""The level-wise loop that Apriori, SON's local stage, the PCY family and Toivonen's repair share."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from spark_fim.engine import counting
from spark_fim.engine.database import Database
from spark_fim.errors import BudgetError
from spark_fim.kernels.candidates import join_and_prune
from spark_fim.kernels.jit import Array
from spark_fim.kernels.trie import Counted, Trie, blank, look_up, union, union_counted, with_ancestors

_AHEAD, _FEW_CANDIDATES, _MOST_AHEAD = 3, 20_000, 1_000_000

CountLevel = Callable[[Trie, Trie], Array]
"""Given the last frequent level and its candidates, counts at least the deepest nodes of the candidates."""


def grow(pairs: Counted, count_level: CountLevel, min_count: int, max_length: int, budget: int) -> Counted:
    """From the frequent pairs, every frequent set of up to `max_length` items."""
    family = level = pairs
    for length in range(3, max_length + 1):
        candidates = next_candidates(level.trie, length, budget)
        if candidates.nodes == 0:
            break
        counts = count_level(level.trie, candidates)
        level = Counted(candidates, counts).where((candidates.depths == length) & (counts >= min_count))
        check_budget(family.trie.nodes + deepest(level.trie), budget)
        family = union_counted(family, level)
    return family


def grow_on_cluster(db: Database, pairs: Counted, max_length: int, count_level: CountLevel | None = None) -> Counted:
    """The loop with one pass over the database for each level."""
    count_level = count_level or (lambda _, candidates: count_in_one_pass(db, candidates))
    return grow(pairs, count_level, db.min_count, max_length, db.run.settings.max_candidates)


def counting_ahead(count: Callable[[Trie], Array], max_length: int, budget: int) -> CountLevel:
    """A pass costs more than a few thousand candidates, so each also counts the next levels' while they are few.

    Those are joined from the candidates as if all were frequent (Lin, Lee and Hsueh's dynamic pass combining).
    """
    known = Counted(blank(0), np.empty(0, np.int64))

    def count_level(_level: Trie, candidates: Trie) -> Array:
        nonlocal known
        if candidates.longest > known.trie.longest:
            together, room = candidates, min(max(_AHEAD * candidates.nodes, _FEW_CANDIDATES), budget, _MOST_AHEAD)
            for length in range(candidates.longest + 1, max_length + 1):
                following = join_and_prune(together, length, max(room - together.nodes, 0))
                if following is None or following.nodes == 0:
                    break
                together = union(together, following)[0]
            known = Counted(together, count(together))
        return look_up(known, candidates)

    return count_level


def count_levels_together(db: Database, max_length: int) -> CountLevel:
    def count(trie: Trie) -> Array:
        return counting.count(db, trie, f"count sets of up to {trie.longest}").counts

    return counting_ahead(count, max_length, db.run.settings.max_candidates)


def count_in_one_pass(db: Database, candidates: Trie, verb: str = "count") -> Array:
    return counting.count(db, candidates, f"{verb} {candidates.longest}-sets", deepest(candidates)).counts


def count_chosen(db: Database, candidates: Trie, chosen: Array, counts: Array, verb: str = "count") -> Array:
    """Fill in `counts` for the chosen candidates, with a pass only if there are any."""
    if chosen.any():
        needed = with_ancestors(candidates, chosen)
        counts[needed] = count_in_one_pass(db, candidates.take(needed), verb)
    return counts


def deepest(trie: Trie) -> int:
    return int(np.count_nonzero(trie.depths == trie.longest))


def next_candidates(family: Trie, length: int, budget: int) -> Trie:
    candidates = join_and_prune(family, length, budget)
    if candidates is None:
        raise over_budget(budget)
    return candidates


def with_negative_border(family: Trie, shortest: int, max_length: int, budget: int) -> Trie:
    """The family, and each set of `shortest` to `max_length` items whose subsets are all in it."""
    joined = blank(0)
    for length in range(shortest, min(family.longest + 1, max_length) + 1):
        joined = union(joined, next_candidates(family, length, budget))[0]
        check_budget(joined.nodes, budget)
    return union(joined, family)[0]


def check_budget(itemsets: float, budget: int) -> None:
    if itemsets > budget:
        raise over_budget(budget)


def over_budget(budget: int) -> BudgetError:
    return BudgetError(
        f"This algorithm would have to hold more than {budget:,} itemsets in one process "
        "(Settings.max_candidates). algorithm='eclat' holds none."
    )
