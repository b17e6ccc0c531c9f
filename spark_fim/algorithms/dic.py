"""Dynamic Itemset Counting (Brin, Motwani, Ullman and Tsur 1997): start a count as soon as it looks useful."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import count as forever

import numpy as np

from spark_fim.algorithms.base import CountingAlgorithm
from spark_fim.algorithms.levelwise import with_negative_border
from spark_fim.engine import counting
from spark_fim.engine.database import Database
from spark_fim.errors import check_between, check_whole
from spark_fim.kernels.trie import Counted, single_items, union, with_ancestors
from spark_fim.settings import setting


@dataclass(frozen=True)
class DIC(CountingAlgorithm):
    name = "dic"

    segments: int = setting(
        3, "Random parts of the data, read in a ring. Each stop between two is a checkpoint, and a pass."
    )
    optimism: float = setting(0.95, "A set that is still being counted looks frequent at this share of the threshold.")

    def frequent(self, db: Database, max_length: int) -> Counted:
        trie, counts = single_items(db.vocabulary.counts)
        segments_seen, baskets_seen = np.full(trie.nodes, self.segments), np.full(trie.nodes, db.baskets)
        for checkpoint in forever():
            # Start counting each set whose subsets are all frequent, or look it so far.
            expected = np.maximum(self.optimism * db.min_count * baskets_seen / db.baskets, 1)
            promising = counts >= np.where(segments_seen == self.segments, db.min_count, expected)
            family = trie.take(with_ancestors(trie, promising))
            trie, kept_at, _ = union(trie, with_negative_border(family, 2, max_length, db.run.settings.max_candidates))
            state = np.zeros((3, trie.nodes), np.int64)
            state[:, kept_at] = counts, segments_seen, baskets_seen
            counts, segments_seen, baskets_seen = state

            # A set is done when it has seen each segment once.
            active = segments_seen < self.segments
            if not active.any():
                break
            needed, index = with_ancestors(trie, active), checkpoint % self.segments
            name = f"count segment {index + 1} of {self.segments}"
            seen = counting.count(db.segment(index, self.segments), trie.take(needed), name, int(active.sum()))
            counts[active] += seen.counts[active[needed]]
            segments_seen[active] += 1
            baskets_seen[active] += seen.baskets
        db.run.report.details |= {"checkpoints": checkpoint, "rounds": round(checkpoint / self.segments, 2)}
        return Counted(trie, counts).frequent(db.min_count)

    def __post_init__(self) -> None:
        check_whole("segments", self.segments)
        check_between("optimism", self.optimism, 0, 1, above=True)
