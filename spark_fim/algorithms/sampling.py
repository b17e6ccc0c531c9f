"""Mining a uniform sample (Toivonen 1996, section 3). The only approximate algorithm."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from spark_fim.algorithms.base import CountingAlgorithm
from spark_fim.algorithms.eclat import collect_trie
from spark_fim.algorithms.query import Query
from spark_fim.algorithms.toivonen import lowered_threshold
from spark_fim.engine import counting
from spark_fim.engine.database import Database
from spark_fim.errors import InputError, check_between, check_whole
from spark_fim.kernels.trie import Counted
from spark_fim.settings import setting


def sample_size(epsilon: float, delta: float) -> int:
    """Baskets to sample so that an itemset's support is off by over `epsilon` with probability under `delta`.

    This is Hoeffding's bound, ln(2 / delta) / (2 epsilon^2).

    >>> sample_size(0.01, 0.01)
    26492
    """
    check_between("epsilon", epsilon, 0, 1, above=True)
    check_between("delta", delta, 0, 1, above=True)
    return math.ceil(math.log(2 / delta) / (2 * epsilon**2))


@dataclass(frozen=True)
class Sampling(CountingAlgorithm):
    name = "sampling"

    epsilon: float = setting(0.005, "The error allowed in an itemset's support.")
    delta: float = setting(0.01, "The chance, for each itemset, of a larger error.")
    verify: bool = setting(
        True, "Count the sample's itemsets in one full pass. Counts are then exact, but sets may still be missing."
    )
    seed: int = setting(0, "Chooses the sample.")

    def family(self, db: Database, max_length: int) -> Counted:
        db.run.report.exact = False
        # Estimates must all come from one sample, or a set could seem more frequent than its own items.
        return super().family(db, max_length) if self.verify or not db.item_count else self.frequent(db, max_length)

    def frequent(self, db: Database, max_length: int) -> Counted:
        fraction = min(sample_size(self.epsilon, self.delta) / db.baskets, 1.0)
        scaled = np.ceil(db.min_counts * fraction).astype(np.int64)
        if self.verify:  # The full pass removes what a lower threshold lets in, but cannot add what was missed.
            scaled = np.minimum(scaled, lowered_threshold(db.min_count, fraction, self.delta))
        (trie, counts), drawn = collect_trie(db.sample(fraction, self.seed, scaled), max_length, "mine sample")
        db.run.report.details["sample_size"] = drawn
        if self.verify:
            counts = counting.count(db, trie, "verify").counts
        else:
            counts = np.rint(counts * (db.baskets / max(drawn, 1))).astype(np.int64)
        return Counted(trie, counts).frequent(db.min_count)

    def describe(self) -> dict[str, object]:
        return {"sample_size": 0, "epsilon": self.epsilon, "delta": self.delta, "verified": self.verify}

    def check(self, query: Query) -> None:
        super().check(query)
        if query.kind != "all":
            raise InputError(f"A sample cannot tell which sets are {query.kind}. Use an exact algorithm.")
        if not self.verify and not query.lists_all_subsets:
            raise InputError(
                "With min_length or containing, rules would mix estimated and exact counts. Use verify=True."
            )

    def __post_init__(self) -> None:
        sample_size(self.epsilon, self.delta)
        check_whole("seed", self.seed, 0)
