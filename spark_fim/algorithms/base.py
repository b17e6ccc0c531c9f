"""What every algorithm offers, and the part that the counting algorithms share."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from spark_fim.algorithms.query import Query
from spark_fim.engine.database import Database
from spark_fim.engine.family import Family, ship_family
from spark_fim.errors import InputError
from spark_fim.kernels.candidates import best_superset_counts, sum_along_paths
from spark_fim.kernels.entries import Entries, Found
from spark_fim.kernels.trie import Counted, single_items, slices, union_counted

_SHIPPED_SLICE = 250_000


class Algorithm(ABC):
    """Subclasses are frozen dataclasses whose fields are the algorithm's own settings."""

    name: ClassVar[str]
    raises_its_own_threshold: ClassVar[bool] = False
    """Whether it can find the top k of small data without being given a threshold."""

    def check(self, query: Query) -> None:  # noqa: B027
        """Refuse, before any work, what this algorithm cannot do."""

    @abstractmethod
    def run(self, db: Database, query: Query) -> Family: ...


class CountingAlgorithm(Algorithm):
    """Finds the whole frequent family by counting candidates, which the driver holds."""

    @abstractmethod
    def frequent(self, db: Database, max_length: int) -> Counted:
        """Every frequent set of two to `max_length` items, for a `max_length` of at least 2."""

    def describe(self) -> dict[str, object]:
        """The report's details as they stand if there is no pair to count."""
        return {}

    def check(self, query: Query) -> None:
        if query.group_by:
            raise InputError(f"{self.name} counts at one threshold, so it cannot do group_by. Use eclat or auto.")
        if query.hierarchy:
            raise InputError(
                f"{self.name} would count every item with its own ancestors. For a hierarchy, use eclat or auto."
            )

    def run(self, db: Database, query: Query) -> Family:
        db.run.report.algorithm, db.run.report.details = self.name, self.describe()
        family = self.family(db, query.longest + (query.kind != "all"))  # One more item shows what is closed.
        trie, counts = family
        listed = (trie.depths >= query.min_length) & (trie.depths <= query.longest)
        if query.kind != "all":
            listed &= best_superset_counts(family) < (counts if query.kind == "closed" else 1)
        if db.view.wanted is not None:
            listed &= sum_along_paths(trie, np.broadcast_to(db.view.wanted, (trie.longest, db.item_count))) > 0

        kept = Counted(trie, counts * listed).where(listed)
        size = min(_SHIPPED_SLICE, max(math.ceil(kept.trie.nodes / db.run.slots), _SHIPPED_SLICE // 10))
        found = []
        for index, (part, repeated) in enumerate(slices(kept.trie, size)):
            own = np.append(np.zeros(repeated, np.int64), kept.counts[index * size : (index + 1) * size])
            entries = Entries(part.items, np.zeros(part.nodes, np.bool_), part.depths, own)
            found.append(Found(entries.narrow(), sizes=1.0 * (own > 0)))
        return ship_family(db, found, query.selection)

    def family(self, db: Database, max_length: int) -> Counted:
        """The census has counted the single items, which is all that there is to do for some jobs."""
        items = single_items(db.vocabulary.counts)
        if max_length == 1 or db.item_count < 2:
            return items
        return union_counted(items, self.frequent(db, max_length))
