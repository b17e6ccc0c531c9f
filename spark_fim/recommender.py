"""`Recommender`: rules held in this process, to answer a cart in microseconds."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import repeat
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from spark_fim.encoding.columns import Columns, matching_columns
from spark_fim.encoding.hierarchy import Hierarchy
from spark_fim.encoding.lookup import Ancestry, Lookup, as_cart
from spark_fim.errors import InputError, check_whole, warn
from spark_fim.io.inputs import open_hierarchy
from spark_fim.result.loading import read_tables
from spark_fim.result.opening import Saved, open_saved
from spark_fim.result.saving import RESULT
from spark_fim.result.target import Target
from spark_fim.rules.carts import CartMatcher, Recommendation
from spark_fim.rules.groups import own_groups
from spark_fim.rules.labels import commonest_names, label_rows
from spark_fim.rules.matcher import DEFAULT_TOP_N, build_matcher, usable_rules
from spark_fim.rules.recommendation import NEEDS_HIERARCHY, name_their_columns
from spark_fim.runners.choice import session_of, spark_runner
from spark_fim.runners.protocol import Runner
from spark_fim.runners.table import Table
from spark_fim.runners.threads import ThreadRunner


class Recommender:
    """Gives the answers of `recommend`, with no Spark. It never changes, so any number of threads may share one.

    Args:
        rules: Partners, or any table of rules.
        rank_by: A numeric column of the rules. Ties go to lift, then count, then item.
        min_lift: The least lift of a rule that is used.
        group_by: The rules' group columns. By default, those before `antecedent`.
        names: Codes and their names, as for `label`.
        hierarchy: The one that the rules were mined with, if any.
    """

    def __init__(
        self,
        rules: Any,
        *,
        rank_by: str = "confidence",
        min_lift: float | None = 1.0,
        group_by: str | Sequence[str] | None = None,
        names: Any = None,
        hierarchy: Any = None,
    ) -> None:
        table = _as_table(rules)
        columns = Columns.of(table.schema, "antecedent", own_groups(table, group_by, rank_by), "the rules' column")
        group_types = [field.type for field in columns.groups]
        matcher = build_matcher(usable_rules(table, columns, group_types, rank_by, min_lift).collect())
        self.group_by = columns.group_names
        """The columns whose values `recommend` needs as its `group`."""
        self._size, self._lookup = matcher.size, Lookup(matcher.codebook, matcher.values, matcher.group_values)
        self._carts = CartMatcher(matcher, self._lookup.values)
        self._carts.best([], 1)  # So that the first cart does not wait for the kernel.
        self._items, self.item_type = matcher.values, matcher.item_type
        levels = open_hierarchy(_runner_of(hierarchy), hierarchy)
        self._ancestry = levels and Ancestry(levels)
        self._may_lack_hierarchy = not levels and name_their_columns(matcher.values)
        self.name_table = None if names is None else commonest_names(_runner_of(names), names)
        self.name_table = levels.keying(self.name_table) if levels else self.name_table

    @cached_property
    def names(self) -> dict[Any, str]:
        """Each item of the rules as `label` shows it. Empty if there are no names."""
        if self.name_table is None:
            return {}
        labels = label_rows(pa.table({"item": self._items}), self.name_table)["item"]
        return dict(zip(self._lookup.values, labels.to_numpy(), strict=True))

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        rank_by: str = "confidence",
        min_lift: float | None = 1.0,
        group_by: str | Sequence[str] | None = None,
    ) -> Recommender:
        """From a saved result's rules, names and hierarchy. They are read whole, even while a job replaces them."""
        tables, about = open_saved(Target.at(ThreadRunner(), path, RESULT), _read_whole)
        if "rules" not in tables:
            raise InputError(f"{os.fspath(path)} was saved without rules. Pass them to save, or give --min-confidence.")
        if group_by is None:  # One group's rules may have been saved without its column.
            group_by = [name for name in about["group_by"] if matching_columns(tables["rules"].column_names, name)]
        levels = Hierarchy.from_table(about["hierarchy"], tables["hierarchy"]) if "hierarchy" in tables else None
        loaded = cls(tables["rules"], rank_by=rank_by, min_lift=min_lift, group_by=group_by, hierarchy=levels)
        loaded.name_table = tables.get("names")
        return loaded

    def recommend(
        self, cart: Iterable[Any], top_n: int = DEFAULT_TOP_N, *, group: Any = None, label: bool = False
    ) -> list[Recommendation]:
        """The best items that the cart lacks, best first. Items and groups that no rule has are ignored.

        Args:
            group: The cart's value of the group column. For several columns, a tuple or a dict.
            label: Show items by their names, as `label` does.
        """
        if type(top_n) is not int or top_n < 1:
            check_whole("top_n", top_n)
        key = None if group is None and self._lookup.group_count < 2 else self._group_key(group)
        cart = cart if type(cart) is list else as_cart(cart)
        codes = self._lookup.codes(self._ancestry.extend(cart) if self._ancestry else cart, key)
        if self._may_lack_hierarchy and any(cart) and not any("=" in str(item) for item in cart):
            warn(NEEDS_HIERARCHY)
        answer = self._carts.best(codes, top_n)
        return [*map(self._labelled, answer)] if label else answer

    def recommend_many(
        self,
        carts: Iterable[Iterable[Any]],
        top_n: int = DEFAULT_TOP_N,
        *,
        groups: Iterable[Any] | None = None,
        label: bool = False,
    ) -> list[list[Recommendation]]:
        """`recommend` for each cart. `groups` has each one's group."""
        carts = list(carts)
        groups = list(repeat(None, len(carts)) if groups is None else groups)
        if len(groups) != len(carts):
            raise InputError(f"There are {len(carts):,} carts but {len(groups):,} groups. Give one for each cart.")
        return [self.recommend(c, top_n, group=g, label=label) for c, g in zip(carts, groups, strict=True)]

    def _group_key(self, group: Any) -> tuple[Any, ...]:
        if group is None:
            raise InputError(
                f"The rules are grouped by {', '.join(self.group_by)}. Pass the cart's group=, which for a null "
                "group is (None,)."
            )
        if isinstance(group, Mapping):
            key = tuple(group[own] for name in self.group_by for own in matching_columns(list(group), name)[:1])
        else:
            key = tuple(group) if isinstance(group, tuple | list) else (group,)
        if len(key) != len(self.group_by) or not key:
            wanted = f"Give a value for each of {', '.join(self.group_by)}." if self.group_by else "They have none."
            raise InputError(f"group={group!r} does not fit the rules' groups. {wanted}")
        return key

    def _labelled(self, each: Recommendation) -> Recommendation:
        item, *because = (self.names.get(code, code) for code in (each.item, *each.antecedent))
        return each._replace(item=item, antecedent=because)

    def __repr__(self) -> str:
        groups = f" in {self._lookup.group_count:,} groups" if self.group_by else ""
        return f"<spark_fim.Recommender: {self._size:,} rules{groups}>"


def _read_whole(saved: Saved) -> tuple[dict[str, pa.Table], dict[str, Any]]:
    about = saved.manifest["saved"]
    tables = {name: table.collect() for name, table in read_tables(saved, ("rules", "names")).items()}
    if about.get("hierarchy"):
        tables["hierarchy"] = pq.ParquetFile(pa.BufferReader(saved.read(f"{about['state']}/hierarchy.parquet"))).read()
    return tables, about


def _runner_of(data: Any) -> Runner:
    if isinstance(data, Table):
        return data.runner
    return spark_runner(session) if (session := session_of([data])) else ThreadRunner()


def _as_table(rules: Any) -> Table:
    if isinstance(rules, str | os.PathLike):
        raise InputError(f"To open a saved result, use Recommender.load({os.fspath(rules)!r}).")
    return _runner_of(rules).table_in(rules)
