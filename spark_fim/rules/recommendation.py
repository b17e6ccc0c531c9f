"""Applying rules to baskets."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.algorithms.query import as_tuple
from spark_fim.encoding.batches import list_array
from spark_fim.encoding.columns import Columns
from spark_fim.encoding.types import describe
from spark_fim.errors import InputError, check_whole, warn
from spark_fim.io.bins import check_same_bins
from spark_fim.io.inputs import open_hierarchy
from spark_fim.io.reading import open_baskets
from spark_fim.rules import shards
from spark_fim.rules.groups import rule_groups, why_no_group_matches
from spark_fim.rules.matcher import (
    DEFAULT_TOP_N,
    Matcher,
    build_matcher,
    encode_carts,
    explanation_type,
    usable_rules,
)
from spark_fim.rules.shards import Shards
from spark_fim.runners.protocol import Runner
from spark_fim.runners.table import Table

_LARGE_RULE_BYTES, _FIRST_BASKETS = 512, 1000
NEEDS_HIERARCHY = (
    "The rules' items read column=value, and these do not, so no rule can match. Give the hierarchy that the rules "
    "were mined with, or read the baskets with the same layout."
)


def recommend(
    runner: Runner,
    rules: Any,
    baskets: Any,
    top_n: int = DEFAULT_TOP_N,
    *,
    rank_by: str = "confidence",
    min_lift: float | None = 1.0,
    items_col: str = "items",
    group_by: str | Sequence[str] | None = None,
    hierarchy: Any = None,
    **reading: Any,
) -> Table:
    """Add `recommendations`: the best items that each basket lacks, each with the rule behind it.

    Ties on `rank_by` go to lift, then count, then item. `group_by` defaults to the rules' group columns. Rules
    that were mined with a `hierarchy` need it here too. Other keywords are the options of `read_baskets`.
    """
    check_whole("top_n", top_n)
    table, columns, matcher = open_both(
        runner, rules, baskets, rank_by, min_lift, items_col, group_by, hierarchy, reading
    )
    if message := why_none_match(table, columns, matcher):
        warn(message)
    return add_offers(table, columns, matcher, "recommendations", top_n, explain=True)


def open_both(
    runner: Runner,
    rules: Any,
    baskets: Any,
    rank_by: str,
    min_lift: float | None,
    items_col: str,
    group_by: str | Sequence[str] | None,
    hierarchy: Any,
    reading: dict[str, Any],
) -> tuple[Table, Columns, Matcher | Shards]:
    """The baskets, their columns that matching reads, and the rules indexed for them."""
    table, items_col = open_baskets(runner, baskets, items_col, as_tuple(group_by), reading)
    rules = runner.table_in(rules)
    groups = rule_groups(rules, table, group_by, rank_by)
    columns = replace(Columns.of(table.schema, items_col, groups), hierarchy=open_hierarchy(runner, hierarchy))
    return table, columns, read_rules(rules, groups, table, columns, rank_by, min_lift)


def why_none_match(baskets: Table, columns: Columns, matcher: Matcher | Shards) -> str | None:
    if not matcher.size:
        return None
    if not columns.hierarchy and name_their_columns(matcher.telling_items):
        items = pc.list_flatten(baskets.select([columns.items.name]).head(_FIRST_BASKETS).column(0)).drop_null()
        if len(items) and not pc.any(pc.match_substring(items, "=")).as_py():
            return NEEDS_HIERARCHY
    return why_no_group_matches(baskets.select(columns.group_names), matcher.group_keys) if columns.groups else None


def name_their_columns(items: pa.Array) -> bool:
    return pa.types.is_string(items.type) and bool(pc.all(pc.match_substring(items, "=")).as_py())


def read_rules(
    rules: Table, groups: list[str], baskets: Table, columns: Columns, rank_by: str, min_lift: float | None
) -> Matcher | Shards:
    """The rules indexed for these baskets or, if no task could hold that, left to go in shards."""
    own = Columns.of(rules.schema, "antecedent", groups, "the rules' column")
    if not _are_comparable(own.item_type, columns.item_type):
        raise InputError(
            f"The rules' items are {describe(own.item_type)} but the baskets' are {describe(columns.item_type)}. "
            f"Cast the baskets to array<{describe(own.item_type)}>, or give the hierarchy if the rules have one."
        )
    usable = usable_rules(rules, own, [field.type for field in columns.groups], rank_by, min_lift)
    may_be_many = not rules.runner.shares_memory and rules.count() * _LARGE_RULE_BYTES > shards.HELD_BYTES
    is_large = may_be_many and (sharded := Shards.of(usable)).bytes > shards.HELD_BYTES
    matcher = sharded if is_large else build_matcher(usable.collect())
    check_same_bins(matcher.telling_items, baskets, columns.items.name)
    return matcher


def _are_comparable(one: pa.DataType, other: pa.DataType) -> bool:
    if pa.types.is_timestamp(one) and pa.types.is_timestamp(other):
        return bool(one.tz) == bool(other.tz)
    return one == other or (pa.types.is_integer(one) and pa.types.is_integer(other))


def add_offers(
    baskets: Table, columns: Columns, matcher: Matcher | Shards, name: str, top_n: int, *, explain: bool
) -> Table:
    """Add the recommended items, with `explain` as structs that name their rules."""
    if name in baskets.columns:
        raise InputError(f"The baskets already have a column {name!r}. Drop or rename it.")
    offer = explanation_type(matcher.item_type) if explain else matcher.item_type
    schema = baskets.schema.append(pa.field(name, pa.list_(offer)))
    if isinstance(matcher, Shards):
        offered = matcher.offered_to(baskets, columns, name, int(top_n), explain)
        return replace(baskets.derive(offered, schema), rows=baskets.rows)
    return baskets.map(schema, _with_offers, matcher, columns, int(top_n), explain)


def _with_offers(matcher: Matcher, columns: Columns, top_n: int, explain: bool, batch: pa.RecordBatch) -> list[Any]:
    offsets, offers = matcher.offers_for(encode_carts(columns, batch), top_n)
    return [*batch.columns, list_array(offsets, matcher.explained(offers) if explain else matcher.items(offers))]
