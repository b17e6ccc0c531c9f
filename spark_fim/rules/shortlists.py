"""Each item's best partners so far, among pairs that go by a few at a time."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spark_fim.kernels.jit import Array
from spark_fim.kernels.partners import Links, best_of_each
from spark_fim.rules.measures import LOWEST_FIRST, MEASURES, Counts

_CODE_BITS = 24  # Settings.max_frequent_items keeps codes below this.
_FEWEST_TO_SORT = 1 << 16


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

    def allowed(self, links: Links) -> Links:
        if self.min_customers:
            links = links.take(np.flatnonzero(links.customers >= self.min_customers))
        if self.min_lift:
            links = links.take(np.flatnonzero(MEASURES["lift"](self.counts(links)) >= self.min_lift))
        return links

    def column(self, name: str, links: Links) -> Array:
        if name in MEASURES:
            return MEASURES[name](self.counts(links))
        return (links.counts if name == "freq" else links.customers).astype(np.int64)

    def scores(self, links: Links) -> Array:
        """Higher is better, and an undefined measure is worst."""
        values = self.column(self.rank_by, links).astype(np.float64, copy=False)
        return np.fmax(-values if self.rank_by in LOWEST_FIRST else values, -np.inf)


class Shortlists:
    def __init__(self, ranking: Ranking) -> None:
        self._ranking = ranking
        self._bars = np.full(len(ranking.item_counts), -np.inf)  # What a link must score to have a chance.
        self._links: list[Links] = []
        self._scores: list[Array] = []
        self._waiting = self.size = 0

    def add_pairs(self, pairs: Links) -> None:
        """Offer each of a pair's items to the other."""
        forward = self._ranking.allowed(pairs)
        backward = forward._replace(items=forward.partners, partners=forward.items)
        scores = self._ranking.scores(forward)
        self.add(forward, scores)
        self.add(backward, scores if self._ranking.rank_by == "llr" else None)  # It is costly, and symmetric.

    def add(self, links: Links, scores: Array | None = None) -> None:
        scores = self._ranking.scores(links) if scores is None else scores
        hopeful = np.flatnonzero(scores >= self._bars.take(links.items))
        self._links.append(links.take(hopeful))
        self._scores.append(scores.take(hopeful))
        self._waiting += len(hopeful)
        if self._waiting > max(2 * self.size, len(self._bars), _FEWEST_TO_SORT):
            self._cut()

    def _cut(self) -> None:
        links, scores = Links(*map(np.concatenate, zip(*self._links, strict=True))), np.concatenate(self._scores)
        tie_breaks = (links.counts.astype(np.int64) << _CODE_BITS) - links.partners
        kept = best_of_each(links.items, scores, tie_breaks, self._ranking.top_n, self._bars)
        self._links, self._scores = [links.take(kept)], [scores.take(kept)]
        self._waiting, self.size = 0, len(kept)

    def drain(self) -> Iterator[Links]:
        """Hand over the lists, by item and then best first. Later links must still beat them to be kept."""
        if self._waiting:
            self._cut()
        lists, self._links, self._scores = self._links[:1] if self.size else [], [], []
        self.size = 0
        return iter(lists)
