"""Applying rules to baskets."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.algorithms.query import as_tuple
from spark_fim.encoding.batches import cast, join_batches, list_array
from spark_fim.encoding.columns import Columns, find_column, matching_columns
from spark_fim.encoding.types import describe
from spark_fim.errors import InputError, LimitError, check_between, check_whole, warn
from spark_fim.io.reading import open_baskets
from spark_fim.rules.groups import rule_groups, why_no_group_matches
from spark_fim.rules.matcher import Matcher, build_matcher, rules_schema
from spark_fim.runners.protocol import Runner
from spark_fim.runners.table import Table

MAX_RULES = 5_000_000


def recommend(
    runner: Runner,
    rules: Any,
    baskets: Any,
    top_n: int = 5,
    *,
    rank_by: str = "confidence",
    min_lift: float | None = 1.0,
    items_col: str = "items",
    group_by: str | Sequence[str] | None = None,
    **reading: Any,
) -> Table:
    """Add `recommendations`: the best items that each basket lacks, each with the rule behind it.

    Ties on `rank_by` go to lift, then count, then item. `group_by` defaults to the rules' group columns. Other
    keywords are the options of `read_baskets`.
    """
    check_whole("top_n", top_n)
    table, columns, matcher = open_both(runner, rules, baskets, rank_by, min_lift, items_col, group_by, reading)
    if message := unmatched_groups(table, columns, matcher):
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
    reading: dict[str, Any],
) -> tuple[Table, Columns, Matcher]:
    """The baskets, their columns that matching reads, and the rules indexed for them."""
    check_between("min_lift", min_lift, 0, optional=True)
    table, items_col = open_baskets(runner, baskets, items_col, as_tuple(group_by), reading)
    rules = runner.table_in(rules)
    groups = rule_groups(rules, table, group_by, rank_by)
    columns = Columns.of(table.schema, items_col, groups)
    return table, columns, read_rules(rules, groups, columns, rank_by, min_lift)


def unmatched_groups(baskets: Table, columns: Columns, matcher: Matcher) -> str | None:
    if not columns.groups or not matcher.size:
        return None
    return why_no_group_matches(baskets.select(columns.group_names), matcher.codebook.group_keys)


def read_rules(rules: Table, groups: list[str], columns: Columns, rank_by: str, min_lift: float | None) -> Matcher:
    item_type = Columns.of(rules.schema, "antecedent", groups, "the rules' column").item_type
    if not _are_comparable(item_type, columns.item_type):
        raise InputError(
            f"The rules' items are {describe(item_type)} but the baskets' are {describe(columns.item_type)}. "
            f"Cast the baskets to array<{describe(item_type)}>."
        )
    rank = rules.schema.field(find_column(rules.columns, rank_by, "rank_by"))
    if not any(test(rank.type) for test in (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)):
        raise InputError(f"rank_by={rank_by!r} must be a numeric column of the rules, such as confidence or lift.")
    needed = ["antecedent", "consequent", "confidence", "lift"]
    needed = [find_column(rules.columns, name, "the rules' column") for name in needed]
    chosen = [*groups, *needed, rank.name, *matching_columns(rules.columns, "freq")[:1]]
    schema = rules_schema([field.type for field in columns.groups], item_type)
    batches = rules.select(chosen, schema.names[: len(chosen)]).batches().map(_usable_rules, schema, min_lift)
    if rules.count() > MAX_RULES and (count := sum(batches.map(len).collect())) > MAX_RULES:
        raise LimitError(
            f"{count:,} rules are more than the {MAX_RULES:,} that each task can hold. Keep fewer, with a higher "
            "min_confidence or min_lift, or with drop_redundant=True."
        )
    return build_matcher(join_batches(schema, batches.collect()))


def _are_comparable(one: pa.DataType, other: pa.DataType) -> bool:
    if pa.types.is_timestamp(one) and pa.types.is_timestamp(other):
        return bool(one.tz) == bool(other.tz)
    return one == other or (pa.types.is_integer(one) and pa.types.is_integer(other))


def _usable_rules(schema: pa.Schema, min_lift: float | None, batch: pa.RecordBatch) -> pa.RecordBatch:
    columns = [*batch.columns, pa.nulls(batch.num_rows)][: len(schema)]  # Rules may lack a count.
    typed = (
        c.cast(f.type, safe=False) if f.name == "rank" else cast(c, f) for c, f in zip(columns, schema, strict=True)
    )
    rules = pa.RecordBatch.from_arrays([*typed], schema=schema)
    return rules if min_lift is None else rules.filter(pc.greater_equal(rules.column("lift"), min_lift))


def add_offers(baskets: Table, columns: Columns, matcher: Matcher, name: str, top_n: int, *, explain: bool) -> Table:
    """Add the recommended items, with `explain` as structs that name their rules."""
    if name in baskets.columns:
        raise InputError(f"The baskets already have a column {name!r}. Drop or rename it.")
    added = pa.field(name, pa.list_(matcher.explanation_type if explain else matcher.values.type))
    return baskets.map(baskets.schema.append(added), _with_offers, matcher, columns.names, int(top_n), explain)


def _with_offers(matcher: Matcher, names: list[str], top_n: int, explain: bool, batch: pa.RecordBatch) -> list[Any]:
    lists, *groups = map(batch.column, names)
    offsets, offers = matcher.offers_for(lists, groups, top_n)
    return [*batch.columns, list_array(offsets, matcher.explained(offers) if explain else matcher.items(offers))]
