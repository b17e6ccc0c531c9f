"""Each item's best partners so far, among pairs that go by a few at a time."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spark_fim.kernels.jit import Array
from spark_fim.kernels.partners import Links, best_of_each
from spark_fim.rules.measures import LOWEST_FIRST, MEASURES, Counts

_FEWEST_TO_SORT, _MOST_TO_WAIT = 1 << 16, 1 << 21


class Ranking(NamedTuple):
    """Which links may be listed, and in what order. Codes follow the items' values."""

    top_n: int
    rank_by: str
    min_lift: float | None
    min_customers: int | None
    item_counts: Array
    groups: Array  # Of each code.
    group_sizes: Array

    def counts(self, links: Links) -> Counts:
        totals = self.group_sizes[self.groups[links.items]] if len(self.group_sizes) > 1 else self.group_sizes
        own = links.counts, self.item_counts.take(links.items), self.item_counts.take(links.partners), totals
        return Counts(*(counts.astype(np.float64) for counts in own))

    def column(self, name: str, links: Links, counts: Counts) -> Array:
        if name == self.rank_by == "llr" and len(links.scores):  # It is costly, and the same in both directions.
            return links.scores
        if name in MEASURES:
            return MEASURES[name](counts)
        return (links.counts if name == "freq" else links.customers).astype(np.int64)

    def both_ways(self, pairs: Links) -> Iterator[Links]:
        """The pairs that may be listed, scored as links from each of their items."""
        if self.min_customers:
            pairs = pairs.where(pairs.customers >= self.min_customers)
        counts = self.counts(pairs)
        if self.min_lift and not (passes := MEASURES["lift"](counts) >= self.min_lift).all():
            counts = self.counts(pairs := pairs.where(passes))
        yield (pairs := self._scored(pairs, counts))
        turned = pairs._replace(items=pairs.partners, partners=pairs.items)
        yield self._scored(turned, counts._replace(x=counts.y, y=counts.x))

    def _scored(self, links: Links, counts: Counts) -> Links:
        """Higher is better, and an undefined measure is worst."""
        values = self.column(self.rank_by, links, counts).astype(np.float64, copy=False)
        return links._replace(scores=np.fmax(-values if self.rank_by in LOWEST_FIRST else values, -np.inf))


class Shortlists:
    def __init__(self, top_n: int, item_count: int) -> None:
        self._top_n, self._bars = top_n, np.full(item_count, -np.inf)  # What a link must score to have a chance.
        self._links: list[Links] = []
        self._waiting = self.size = 0

    def add(self, links: Links) -> None:
        if self._waiting > max(2 * self.size, min(self._top_n * len(self._bars), _MOST_TO_WAIT), _FEWEST_TO_SORT):
            self._cut(in_order=False)
        self._links.append(links.where(links.scores >= self._bars.take(links.items)) if self.size else links)
        self._waiting += len(self._links[-1].items)

    def _cut(self, *, in_order: bool) -> None:
        links, self._links = Links(*map(np.concatenate, zip(*self._links, strict=True))), []
        self._links.append(best_of_each(links, self._top_n, self._bars, in_order=in_order))
        self._waiting, self.size = 0, len(self._links[0].items)

    def drain(self, *, in_order: bool) -> list[Links]:
        """Hand over the lists, by item. Later links must still beat them to be kept."""
        if self._links:
            self._cut(in_order=in_order)
        lists, self._links, self.size = self._links if self.size else [], [], 0
        return lists
