"""What to mine, kept apart from how to mine it."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from spark_fim.encoding.hierarchy import Hierarchy
from spark_fim.engine.census import ItemFilter
from spark_fim.engine.family import Selection
from spark_fim.errors import InputError, check_between, check_choice, check_whole
from spark_fim.kernels.search_state import NO_LIMIT
from spark_fim.settings import use_python_numbers

KINDS = ("all", "closed", "maximal")
DEFAULT_MAX_ITEMSETS = 100_000_000


def as_tuple(values: Any) -> tuple[Any, ...]:
    """None, one value or several, as a tuple. A string is one value."""
    if values is None:
        return ()
    return tuple(values) if isinstance(values, Iterable) and not isinstance(values, str | bytes) else (values,)


@dataclass(frozen=True)
class Query:
    min_support: float | None = None
    min_count: int | None = None
    top_k: int | None = None
    min_length: int = 1
    max_length: int | None = None
    kind: str = "all"
    containing: tuple[Any, ...] = ()
    exclude: tuple[Any, ...] = ()
    max_basket_size: int | None = None
    group_by: tuple[str, ...] = ()
    max_itemsets: int = DEFAULT_MAX_ITEMSETS
    min_customers: int | None = None
    hierarchy: tuple[str, ...] = ()  # Its columns.

    def __post_init__(self) -> None:
        use_python_numbers(self)
        if (self.min_support, self.min_count, self.top_k, self.min_customers) == (None,) * 4:
            raise InputError("Give min_support, min_count or top_k. fim.profile(baskets) suggests a support.")
        check_between("min_support", self.min_support, 0, 1, optional=True)
        for name in ("min_count", "top_k", "max_basket_size", "min_customers"):
            check_whole(name, getattr(self, name), optional=True)
        check_whole("min_length", self.min_length)
        check_whole("max_length", self.max_length, self.min_length, optional=True)
        check_whole("max_itemsets", self.max_itemsets)
        check_choice("kind", self.kind, KINDS)
        if self.top_k is not None and self.top_k > self.max_itemsets:
            raise InputError(f"top_k={self.top_k:,} is above max_itemsets={self.max_itemsets:,}. Raise that too.")
        if self.hierarchy and self.kind != "all":
            raise InputError(
                f"kind={self.kind!r} does not go with a hierarchy: its search adds every item that comes with a set, "
                "and an item's ancestors always do. Mine all the itemsets, and thin the rules with drop_redundant."
            )
        if both := [item for item in self.containing if item in self.exclude]:
            raise InputError(f"{both[0]!r} is in both containing and exclude. Take it out of one.")

    def under(self, hierarchy: Hierarchy | None) -> Query:
        if hierarchy is None:
            return self
        containing, exclude = map(hierarchy.as_items, (self.containing, self.exclude))
        return replace(self, containing=containing, exclude=exclude, hierarchy=hierarchy.columns)

    @property
    def longest(self) -> int:
        return min(int(self.max_length or NO_LIMIT), NO_LIMIT)

    @property
    def item_filter(self) -> ItemFilter:
        least = max(self.min_count or 1, self.min_customers or 1)  # Each customer has a basket.
        return ItemFilter(float(self.min_support or 0), int(least), self.exclude, self.containing)

    @property
    def selection(self) -> Selection:
        return Selection(int(self.min_length), self.longest, self.top_k)

    @property
    def lists_all_subsets(self) -> bool:
        return self.kind == "all" and self.min_length == 1 and not self.containing

    def proves_explosion(self, length: int) -> bool:
        """Whether the subsets of one frequent set of this length are already too many."""
        if self.kind != "all" or self.top_k is not None:
            return False
        fixed, subsets = int(bool(self.containing)), 0
        for size in range(self.min_length, min(length, self.longest) + 1):
            subsets += math.comb(length - fixed, size - fixed)
            if subsets > self.max_itemsets:
                return True
        return False
