"""Toivonen's algorithm (1996): mine a sample, then prove in one full pass that nothing was missed."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from spark_fim.algorithms.base import CountingAlgorithm
from spark_fim.algorithms.eclat import collect_trie
from spark_fim.algorithms.levelwise import count_chosen, grow_on_cluster, with_negative_border
from spark_fim.engine import counting
from spark_fim.engine.database import Database
from spark_fim.errors import check_between, check_whole
from spark_fim.kernels.jit import Array
from spark_fim.kernels.pairs import triangle_size
from spark_fim.kernels.trie import Counted, Trie, look_up, with_ancestors
from spark_fim.settings import setting

_FEWEST_HITS, _MOST_HITS = 200, 400
_SMALLEST_SAMPLE = 100_000


@dataclass(frozen=True)
class Toivonen(CountingAlgorithm):
    name = "toivonen"

    sample_size: int | None = setting(
        None, "Baskets to sample. By default, enough for a barely frequent set to show 200 to 400 times."
    )
    miss_probability: float = setting(
        1e-5, "The chance that the sample misses a given frequent set. A miss costs passes, never exactness."
    )
    seed: int = setting(0, "Chooses the sample.")

    def frequent(self, db: Database, max_length: int) -> Counted:
        # Mine a sample at a lowered threshold.
        fraction = self.fraction(db)
        lowered = lowered_threshold(db.min_count, fraction, self.miss_probability)
        guess, drawn = collect_trie(db.sample(fraction, self.seed, np.array([lowered])), max_length, "mine sample")

        # Count that family and its negative border in one pass. All pairs are counted, so none is listed.
        candidates = with_negative_border(guess.trie, 3, max_length, self.largest_border(db))
        candidates = candidates.take(with_ancestors(candidates, candidates.depths > 2))
        pairs, counts = counting.count_with_pairs(db, candidates, "count family and border")
        known, passes = Counted(candidates, counts), len(db.run.report.passes)

        # The answer is complete if the border of the confirmed sets has been counted. Where it has not, repair.
        def count_unknown(_level: Trie, needed: Trie) -> Array:
            found = look_up(known, needed)
            return count_chosen(db, needed, (found < 0) & (needed.depths == needed.longest), found, "repair")

        family = grow_on_cluster(db, pairs, max_length, count_unknown)

        in_border = (look_up(guess, candidates) < 0) & (candidates.depths > 2)
        missed_pairs = (look_up(guess, pairs.trie) < 0) & (pairs.trie.depths == 2)
        db.run.report.details |= {
            "sample_size": drawn,
            "lowered_count": lowered,
            "border_size": int(in_border.sum() + triangle_size(db.item_count) - (guess.trie.depths == 2).sum()),
            "misses": int((in_border & (counts >= db.min_count)).sum() + missed_pairs.sum()),
            "repair_passes": len(db.run.report.passes) - passes,
        }
        return family

    def fraction(self, db: Database) -> float:
        hits = min(max(db.min_count / 10, _FEWEST_HITS), _MOST_HITS)
        size = self.sample_size or max(hits * db.baskets / db.min_count, _SMALLEST_SAMPLE)
        return min(size / db.baskets, 1.0)

    def largest_border(self, db: Database) -> int:
        return db.run.settings.max_candidates

    def describe(self) -> dict[str, object]:
        return {"sample_size": 0, "border_size": 0, "misses": 0, "repair_passes": 0}

    def __post_init__(self) -> None:
        check_whole("sample_size", self.sample_size, optional=True)
        check_between("miss_probability", self.miss_probability, 0, 1, above=True)
        check_whole("seed", self.seed, 0)


def lowered_threshold(min_count: int, fraction: float, miss_probability: float) -> int:
    """The sample count that a barely frequent set falls below only with `miss_probability`.

    This is the relative Chernoff bound. The textbook's absolute bound goes negative at real supports.

    >>> lowered_threshold(1_000_000, 0.001, 1e-7)
    820
    """
    if fraction >= 1:
        return min_count
    expected = min_count * fraction
    bound = expected - math.sqrt(2 * expected * math.log(1 / miss_probability))
    # In a tiny sample the bound nears 0, where every subset of a basket is frequent. Repairs cost less than that.
    return max(math.floor(bound), math.ceil(expected / 2), min(min_count, 2))
