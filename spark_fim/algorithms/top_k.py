"""The k most frequent itemsets, with any algorithm: guess the threshold from a sample, mine, and check."""

from __future__ import annotations

import numpy as np

from spark_fim.algorithms.base import Algorithm
from spark_fim.algorithms.eclat import Eclat
from spark_fim.algorithms.query import Query
from spark_fim.engine.database import Database
from spark_fim.engine.family import Family
from spark_fim.kernels.jit import Array

_SIGMAS = 3


def run_query(algorithm: Algorithm, db: Database, query: Query) -> Family:
    # Which sets are maximal depends on the threshold, so it cannot be raised for them.
    if query.top_k is None or query.kind == "maximal" or (db.small_blocks and algorithm.raises_its_own_threshold):
        return algorithm.run(db, query)
    guesses = _guess_thresholds(db, query)
    while True:
        family = algorithm.run(db.at(np.maximum(guesses, db.min_counts)), query)
        fell_short = (family.group_totals < query.top_k) & (guesses > db.min_counts)
        if not fell_short.any():
            return family
        guesses = np.where(fell_short, guesses // 2, family.min_counts)


def _guess_thresholds(db: Database, query: Query) -> Array:
    """For each group, a count that the k-th itemset very likely reaches."""
    fraction = db.fraction_holding(db.run.settings.small_items / 4)
    # A sample's count of 1 says nothing, and would list every subset of its baskets.
    floors = db.min_counts if fraction == 1 else np.maximum(db.min_counts * fraction, 2).astype(np.int64)
    counts = Eclat().run(db.sample(fraction, 0, floors), query).min_counts
    db.run.report.passes[-1].name = "guess the top-k threshold"
    return ((counts - _SIGMAS * np.sqrt(counts * (1 - fraction))) / fraction).astype(np.int64)
