"""Refusing too many rules before they are made, from a random sample of those that the itemsets could form."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator

import numpy as np

from spark_fim.engine.family import Family
from spark_fim.kernels.entries import Itemsets
from spark_fim.kernels.jit import Array
from spark_fim.kernels.row_index import RowIndex, index_rows
from spark_fim.kernels.rules import Rules, Sides, consequent_choices, join_rules
from spark_fim.kernels.sets import Sets, concatenate, keep_items, sum_rows, take_rows
from spark_fim.runners.stream import Stream
from spark_fim.runners.task import current_task

_DRAWS, _LARGEST_DRAW_ITEMS = 50_000, 2_000_000
_CERTAINTY = 64 * math.log(2)


def surely_too_many(
    family: Family, table: Stream[Itemsets], sides: Sides, passing: Callable[[Rules], Rules], limit: int
) -> bool:
    """Whether over `limit` rules pass. If they do not, it says so but for a chance of 2**-64."""
    if family.total * _choices(family.longest, sides).sum() <= limit:
        return False
    candidates = sum(sets * _choices(length, sides).sum() for length, sets in family.count_lengths().items())
    if candidates <= limit:
        return False
    rate = min(_DRAWS, _LARGEST_DRAW_ITEMS / family.longest) / candidates
    if not (parts := family.itemsets.then(_draw, sides, rate).collect()):
        return False
    rules = join_rules(parts)
    index, firsts = index_rows(concatenate([rules.antecedents, rules.consequents]))
    counts = np.zeros(len(firsts), np.int64)
    for rows, found in table.map(_look_up, index).collect():
        counts[rows] = found
    left, right = np.split(counts[firsts], 2)
    hits = len(passing(rules._replace(antecedent_counts=left, consequent_counts=right)).counts)
    expected = rate * limit  # The hits are a Poisson draw, and this is Chernoff's bound on its tail.
    return hits > expected and hits * math.log(hits / expected) - hits + expected > _CERTAINTY


def _choices(length: int, sides: Sides) -> Array:
    """Capped, which only lowers the estimate."""
    return np.array([min(n, 1e200) for n in consequent_choices(length, min(sides.max_consequent, 256))], np.float64)


def _draw(sides: Sides, rate: float, stream: Iterator[Itemsets]) -> Iterator[Rules]:
    random = np.random.default_rng(current_task().number)
    for sets, counts, _ in stream:
        lengths = sets.lengths
        for length in np.flatnonzero(np.bincount(lengths)).tolist():
            own = np.flatnonzero(lengths == length)
            draws = random.poisson(rate * len(own) * _choices(length, sides))  # For each size of consequent.
            if draws.any():
                rows, sizes = random.choice(own, draws.sum()), np.repeat(np.arange(len(draws)) + 1, draws)
                moved = (random.random((len(rows), length)).argsort() < sizes[:, None]).ravel()
                yield _allowed(take_rows(sets, rows), moved, counts[rows], sides)


def _allowed(sets: Sets, moved: Array, counts: Array, sides: Sides) -> Rules:
    is_misplaced = ~np.where(moved, sides.in_consequent[sets.items], sides.in_antecedent[sets.items])
    rules = Rules(keep_items(sets, ~moved), keep_items(sets, moved), counts, counts, counts)
    return rules.take(sum_rows(sets, is_misplaced) == 0)


def _look_up(index: RowIndex, itemsets: Itemsets) -> tuple[Array, Array]:
    rows = index.find(itemsets.sets)
    return rows[rows >= 0], itemsets.counts[rows >= 0]
