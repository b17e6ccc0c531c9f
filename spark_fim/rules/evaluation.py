"""How well rules predict held-out baskets."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F  # noqa: N812

from spark_fim.engine.columns import Columns, quote
from spark_fim.errors import InputError, check_whole
from spark_fim.rules.recommendation import recommend, rule_groups


@dataclass(frozen=True)
class Evaluation:
    baskets: int
    """Held-out baskets with at least two items. Each had one hidden."""
    top_n: int
    hit_rate: float
    """The share of baskets whose hidden item was recommended."""
    coverage: float
    """The share of baskets that got any recommendation."""
    baseline_hit_rate: float
    """The same two for recommending the bestsellers that each basket lacks."""
    baseline_coverage: float

    def to_dict(self) -> dict[str, float]:
        return asdict(self)

    def __str__(self) -> str:
        return (
            f"Top {self.top_n} for {self.baskets:,} baskets: rules hit {self.hit_rate:.1%} and cover "
            f"{self.coverage:.1%}; bestsellers hit {self.baseline_hit_rate:.1%} and cover {self.baseline_coverage:.1%}"
        )


def evaluate(
    rules: DataFrame,
    held_out: DataFrame,
    top_n: int = 5,
    *,
    rank_by: str = "confidence",
    min_lift: float | None = 1.0,
    items_col: str = "items",
    group_by: str | Sequence[str] | None = None,
    seed: int = 0,
) -> Evaluation:
    """Hide an item of each basket, and see whether the rest leads the rules, or the bestsellers, to it."""
    check_whole("top_n", top_n)
    check_whole("seed", seed, 0)
    columns = Columns.of(held_out, items_col, rule_groups(rules, held_out, group_by))
    groups = columns.group_names
    trials = _hide_one(held_out, columns, seed)
    baskets, longest = trials.selectExpr("count(*)", "max(size(items))").first() or (0, 0)
    if baskets == 0:
        raise InputError("No held-out basket has two or more items, so there is none to hide an item from.")
    by_rules = recommend(rules, trials, top_n, rank_by=rank_by, min_lift=min_lift, group_by=groups)
    by_sales = recommend(_bestsellers(trials, groups, top_n + longest), trials, top_n, group_by=groups)
    return Evaluation(baskets, top_n, *_score(by_rules), *_score(by_sales))


def _hide_one(baskets: DataFrame, columns: Columns, seed: int) -> DataFrame:
    """The choice hangs on a basket's content, so it is the same however the rows are partitioned."""
    groups = [quote(name) for name in columns.group_names]
    as_set = f"array_sort(array_distinct(filter({quote(columns.items.name)}, item -> item IS NOT NULL)))"
    return (
        baskets.selectExpr(*groups, f"{as_set} AS items")
        .where("size(items) > 1")
        .selectExpr("*", f"items[CAST(pmod(xxhash64(items, {int(seed)}), size(items)) AS INT)] AS _hidden")
        .selectExpr(*groups, "array_remove(items, _hidden) AS items", "_hidden")
    )


def _bestsellers(trials: DataFrame, group_by: list[str], enough: int) -> DataFrame:
    """Rules with empty antecedents, from the visible items only, so that no hidden item leaks."""
    groups = [quote(name) for name in group_by]
    sales = (
        trials.selectExpr(*groups, "explode(items) AS _item").groupBy(*groups, "_item").agg(F.expr("count(*) AS freq"))
    )
    order = F.desc("freq"), "_item"
    if groups:
        sales = sales.withColumn("_place", F.row_number().over(Window.partitionBy(*groups).orderBy(*order)))
    top = sales.where(F.col("_place") <= enough) if groups else sales.orderBy(*order).limit(enough)
    sides = "slice(array(_item), 1, 0) AS antecedent", "array(_item) AS consequent"
    return top.selectExpr(*groups, *sides, "freq AS confidence", "1 AS lift", "freq")


def _score(recommended: DataFrame) -> tuple[float, float]:
    hit, covered = "array_contains(recommendations.item, _hidden)", "size(recommendations) > 0"
    (row,) = recommended.selectExpr(*(f"avg(CAST({flag} AS INT))" for flag in (hit, covered))).collect()
    return row[0], row[1]
