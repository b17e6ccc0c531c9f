"""Splitting itemsets into rules, a consequent item at a time (ap-genrules: Agrawal and Srikant 1994)."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from spark_fim.kernels.entries import Itemsets, join_figures
from spark_fim.kernels.jit import Array, kernel
from spark_fim.kernels.sets import (
    Sets,
    concatenate,
    even_ranges,
    narrow,
    offsets_of,
    shrink,
    slice_rows,
    take_rows,
)


class Rules(NamedTuple):
    antecedents: Any  # Sets, or Narrow after `narrow`
    consequents: Any
    counts: Array  # Of both sides together.
    antecedent_counts: Array
    consequent_counts: Array
    figures: tuple[Array, ...] = ()  # Of both sides together, as in `Itemsets`.

    @property
    def all_counts(self) -> tuple[Array, Array, Array]:
        return self.counts, self.antecedent_counts, self.consequent_counts

    def take(self, rows: Array) -> Rules:
        if rows.dtype == np.bool_ and rows.all():
            return self
        return self._changed(lambda side: take_rows(side, rows), lambda column: column[rows])

    def slice(self, start: int, stop: int) -> Rules:
        return self._changed(lambda side: slice_rows(side, start, stop), lambda column: column[start:stop])

    def narrow(self) -> Rules:
        return self._replace(figures=())._changed(narrow, shrink)._replace(figures=self.figures)

    def _changed(self, side: Callable[[Sets], Any], column: Callable[[Array], Array]) -> Rules:
        both, left, right, *figures = map(column, (*self.all_counts, *self.figures))
        return Rules(side(self.antecedents), side(self.consequents), both, left, right, tuple(figures))


def join_rules(parts: Sequence[Rules]) -> Rules:
    """Concatenate, and undo `narrow`."""
    antecedents, consequents, *counts, figures = zip(*parts, strict=True)
    both, left, right = (np.concatenate(each).astype(np.int64) for each in counts)
    return Rules(concatenate(antecedents), concatenate(consequents), both, left, right, join_figures(figures))


def consequent_choices(length: int, max_consequent: int) -> Iterator[int]:
    """For each size of consequent, how many rules an itemset of this length forms."""
    return (math.comb(length, size) for size in range(1, min(max_consequent, length - 1) + 1))


def unsplit(itemsets: Itemsets) -> Rules:
    """Each itemset as a rule with nothing in its consequent yet."""
    nothing = Sets(np.zeros_like(itemsets.sets.offsets), np.empty(0, np.uint32))
    return Rules(itemsets.sets, nothing, itemsets.counts, itemsets.counts, itemsets.counts, itemsets.figures)


class Sides(NamedTuple):
    """Where each item may stand, and how long a consequent may be."""

    in_antecedent: Array  # bool[items]
    in_consequent: Array
    max_consequent: int


def split_further(rules: Rules, sides: Sides, batch_items: int) -> Iterator[Rules]:
    """Every way to move one more item to the consequent that can still end in an allowed rule.

    Items move in ascending order, so each rule is made once. Only `counts` is filled in.
    """
    lengths = rules.antecedents.lengths
    item_bounds = offsets_of(lengths * lengths)
    consequent_bounds = offsets_of(lengths * (rules.consequents.lengths + 1))
    for start, stop in even_ranges(item_bounds + consequent_bounds, batch_items):
        most = int(lengths[start:stop].sum())
        antecedents = Sets(np.zeros(most + 1, np.int64), np.empty(item_bounds[stop] - item_bounds[start], np.uint32))
        consequents = Sets(
            np.zeros(most + 1, np.int64), np.empty(consequent_bounds[stop] - consequent_bounds[start], np.uint32)
        )
        sources = np.empty(most, np.int64)
        if made := _split(
            (rules.antecedents, rules.consequents), start, stop, sides, antecedents, consequents, sources
        ):
            left, right = (Sets(o[: made + 1], items[: o[made]]) for o, items in (antecedents, consequents))
            counts, *figures = (column[sources[:made]] for column in (rules.counts, *rules.figures))
            yield Rules(left, right, counts, counts, counts, tuple(figures))


@kernel
def _split(old: tuple[Sets, Sets], start: int, stop: int, sides: Sides, left: Sets, right: Sets, sources: Array) -> int:
    antecedents, consequents = old
    made = 0
    for row in range(start, stop):
        antecedent = antecedents.items[antecedents.offsets[row] : antecedents.offsets[row + 1]]
        consequent = consequents.items[consequents.offsets[row] : consequents.offsets[row + 1]]
        must_move = 0
        for item in antecedent:
            must_move += not sides.in_antecedent[item]
        for moved, item in enumerate(antecedent if len(antecedent) > 1 else antecedent[:0]):
            shortest = len(consequent) + must_move + sides.in_antecedent[item]
            in_order = len(consequent) == 0 or item > consequent[-1]
            if in_order and sides.in_consequent[item] and shortest <= sides.max_consequent:
                new_left, new_right = left.items[left.offsets[made] :], right.items[right.offsets[made] :]
                for at in range(len(antecedent) - 1):
                    new_left[at] = antecedent[np.uint64(at + (at >= moved))]
                for at in range(len(consequent)):
                    new_right[at] = consequent[at]
                new_right[len(consequent)] = item
                left.offsets[made + 1] = left.offsets[made] + len(antecedent) - 1
                right.offsets[made + 1] = right.offsets[made] + len(consequent) + 1
                sources[made] = row
                made += 1
            if not sides.in_antecedent[item]:
                break  # Moving a later item would strand this one.
    return made
