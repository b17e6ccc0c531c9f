"""Applying rules to baskets."""

from __future__ import annotations

import warnings
from collections.abc import Sequence

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F  # noqa: N812
from pyspark.sql.types import ArrayType, DoubleType, IntegralType, LongType, NumericType, StructField, StructType

from spark_fim.algorithms.query import as_tuple
from spark_fim.engine.batches import list_array
from spark_fim.engine.columns import Columns, find_column, quote
from spark_fim.engine.stage import Stage, map_batches
from spark_fim.errors import FimWarning, InputError, LimitError, check_between, check_whole
from spark_fim.rules.recommender import Recommender, build_recommender

MAX_RULES = 5_000_000


def recommend(
    rules: DataFrame,
    baskets: DataFrame,
    top_n: int = 5,
    *,
    rank_by: str = "confidence",
    min_lift: float | None = 1.0,
    items_col: str = "items",
    group_by: str | Sequence[str] | None = None,
) -> DataFrame:
    """Add `recommendations`: the best items that each basket lacks, each with the rule behind it.

    Ties on `rank_by` go to lift, then count, then item. `group_by` defaults to the rules' group columns.
    """
    check_whole("top_n", top_n)
    check_between("min_lift", min_lift, 0, optional=True)
    if min_lift is not None:
        rules = rules.where(F.col(quote(find_column(rules.columns, "lift", "the rules' column"))) >= min_lift)
    groups = rule_groups(rules, baskets, group_by)
    return apply_rules(rules, baskets, "recommendations", items_col, groups, top_n, rank_by, explain=True)


def rule_groups(rules: DataFrame, baskets: DataFrame, group_by: str | Sequence[str] | None) -> list[str]:
    if group_by is not None:
        return list(as_tuple(group_by))
    leading = rules.columns[: rules.columns.index(find_column(rules.columns, "antecedent", "the rules' column"))]
    leading = [name for name in leading if name not in ("consequent", "confidence", "lift", "support", "freq")]
    if missing := [name for name in leading if name not in baskets.columns]:
        message = f"The rules look grouped by {missing}, which the baskets lack, so every group's rules apply."
        warnings.warn(f"{message} If that is meant, pass group_by=[].", FimWarning, stacklevel=3)
    return [name for name in leading if name in baskets.columns]


def apply_rules(
    rules: DataFrame,
    baskets: DataFrame,
    output_col: str,
    items_col: str,
    group_by: Sequence[str],
    top_n: int,
    rank_by: str,
    *,
    explain: bool,
) -> DataFrame:
    """Add the recommended items, with `explain` as structs that name their rules."""
    columns = Columns.of(baskets, items_col, group_by)
    rule_columns = Columns.of(rules, "antecedent", group_by, "the rules' column")
    item_type = rule_columns.item_type
    if item_type != columns.item_type and not all(isinstance(t, IntegralType) for t in (item_type, columns.item_type)):
        raise InputError(
            f"The rules' items are {item_type.simpleString()} but the baskets' are "
            f"{columns.item_type.simpleString()}. Cast the baskets to array<{item_type.simpleString()}>."
        )
    if output_col in baskets.columns:
        raise InputError(f"The baskets already have a column {output_col!r}. Drop or rename it.")
    table = _collect_rules(rules, rule_columns, columns, rank_by)
    recommender = build_recommender(table, len(columns.groups)) if table else None

    figures = [
        StructField("confidence", DoubleType()),
        StructField("lift", DoubleType()),
        StructField("freq", LongType()),
    ]
    explained = StructType([StructField("item", item_type), *figures, StructField("antecedent", ArrayType(item_type))])
    added = StructField(output_col, ArrayType(explained if explain else item_type))
    if recommender is None:
        return baskets.withColumn(output_col, F.array().cast(added.dataType))
    arguments = recommender, columns.items.name, columns.group_names, top_n, explain, output_col
    return map_batches(baskets, StructType([*baskets.schema, added]), _add_column, *arguments)


def _collect_rules(rules: DataFrame, own: Columns, columns: Columns, rank_by: str) -> pa.Table | None:
    def column(name: str, option: str = "the rules' column") -> F.Column:
        return F.col(quote(find_column(rules.columns, name, option)))

    if not isinstance(rules.schema[find_column(rules.columns, rank_by, "rank_by")].dataType, NumericType):
        raise InputError(f"rank_by={rank_by!r} must be a numeric column of the rules, such as confidence or lift.")
    if (count := rules.count()) > MAX_RULES:
        raise LimitError(
            f"{count:,} rules are more than the {MAX_RULES:,} that each task can hold. Keep fewer, with a higher "
            "min_confidence or min_lift, or with drop_redundant=True."
        )
    groups = [column(mine.name).cast(theirs.dataType) for mine, theirs in zip(own.groups, columns.groups, strict=True)]
    selected = rules.select(
        *(group.alias(f"group{at}") for at, group in enumerate(groups)),
        *(column(side).cast(ArrayType(own.item_type)).alias(side) for side in ("antecedent", "consequent")),
        *(column(name).cast("double").alias(name) for name in ("confidence", "lift")),
        (column("freq") if "freq" in rules.columns else F.lit(None)).cast("long").alias("freq"),
        column(rank_by).cast("double").alias("rank"),
    )
    return pa.Table.from_batches(Stage(selected).collect()) if count else None


def _add_column(
    recommender: Recommender,
    items_col: str,
    group_by: list[str],
    top_n: int,
    explain: bool,
    name: str,
    batch: pa.RecordBatch,
) -> pa.RecordBatch:
    offsets, offers = recommender.offers_for(batch.column(items_col), [batch.column(g) for g in group_by], top_n)
    offered = recommender.explained(offers) if explain else recommender.items(offers)
    added = list_array(offsets, offered)
    return pa.RecordBatch.from_arrays([*batch.columns, added], [*batch.schema.names, name])
