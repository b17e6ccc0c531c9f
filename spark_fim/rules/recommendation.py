"""Applying rules to baskets."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F  # noqa: N812
from pyspark.sql.types import ArrayType, DoubleType, IntegralType, LongType, NumericType, StructField, StructType

from spark_fim.algorithms.query import as_tuple
from spark_fim.engine.keys import plain_lists
from spark_fim.engine.packed import Columns
from spark_fim.engine.session import find_column, quote
from spark_fim.engine.stage import Stage, map_batches
from spark_fim.engine.vocabulary import Codebook, encode_baskets, to_lists
from spark_fim.errors import FimWarning, InputError, LimitError, check_between, check_whole
from spark_fim.kernels.baskets import Baskets, as_bytes, slice_rows, take_rows
from spark_fim.kernels.jit import Array
from spark_fim.kernels.matching import RuleIndex, best_offers, index_offers

MAX_RULES = 5_000_000


class _Recommender(NamedTuple):
    codebook: Codebook
    values: pa.Array  # Of each code.
    rule_index: RuleIndex
    rule_of: Array  # For each offer.
    antecedents: Baskets
    figures: pa.Table  # Each rule's confidence, lift and freq.

    def offers_for(self, lists: pa.Array, groups: Sequence[pa.Array], top_n: int) -> Baskets:
        baskets = encode_baskets(_comparable(plain_lists(lists)), groups).recoded(self.codebook)
        return best_offers(self.rule_index, baskets, len(self.values), top_n)

    def items(self, offers: Array) -> pa.Array:
        return self.values.take(self.rule_index.item_of[offers])

    def explained(self, offers: Array) -> pa.Array:
        rules = self.rule_of[offers]
        figures = [column.combine_chunks() for column in self.figures.take(rules).columns]
        fields = [self.items(offers), *figures, to_lists(take_rows(self.antecedents, rules), self.values)]
        return pa.StructArray.from_arrays(fields, ["item", *self.figures.column_names, "antecedent"])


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
    recommender = _build(table, len(columns.groups)) if table else None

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


def _comparable(lists: pa.Array) -> pa.Array:
    """Integers of every width as one type, since MLlib and files disagree on it."""
    return lists.cast(pa.list_(pa.int64())) if pa.types.is_integer(lists.type.value_type) else lists


def _build(rules: pa.Table, group_count: int) -> _Recommender:
    sides = pa.chunked_array(rules["antecedent"].chunks + rules["consequent"].cast(rules["antecedent"].type).chunks)
    groups = [pa.chunked_array(column.chunks * 2) for column in rules.columns[:group_count]]
    encoded = encode_baskets(_comparable(sides), groups)
    vocabulary = encoded.vocabulary.take(encoded.vocabulary.value_order())
    both = encoded.recoded(vocabulary.codebook)
    antecedents, consequents = slice_rows(both, 0, len(rules)), slice_rows(both, len(rules), 2 * len(rules))

    rule_of = np.repeat(np.arange(len(rules), dtype=np.int32), consequents.lengths)
    keys = rules.select(["rank", "lift", "freq"]).take(rule_of)
    keys = keys.append_column("item", pa.array(consequents.items))
    # Between equal rules for one item, the shortest and then the first antecedent explains it.
    keys = keys.append_column("length", pa.array(antecedents.lengths[rule_of]))
    keys = keys.append_column(
        "antecedent", as_bytes(antecedents._replace(items=antecedents.items.byteswap())).take(rule_of)
    )
    directions = [(name, "descending" if at < 3 else "ascending") for at, name in enumerate(keys.column_names)]
    order = pc.sort_indices(keys, directions).to_numpy()
    return _Recommender(
        vocabulary.codebook,
        vocabulary.values.cast(sides.type.value_type),
        index_offers(antecedents, rule_of[order], consequents.items[order]),
        rule_of[order],
        antecedents,
        rules.select(["confidence", "lift", "freq"]).combine_chunks(),
    )


def _add_column(
    recommender: _Recommender,
    items_col: str,
    group_by: list[str],
    top_n: int,
    explain: bool,
    name: str,
    batch: pa.RecordBatch,
) -> pa.RecordBatch:
    offsets, offers = recommender.offers_for(batch.column(items_col), [batch.column(g) for g in group_by], top_n)
    offered = recommender.explained(offers) if explain else recommender.items(offers)
    added = pa.ListArray.from_arrays(offsets.astype(np.int32), offered)
    return pa.RecordBatch.from_arrays([*batch.columns, added], [*batch.schema.names, name])
