"""The top rows of a result's DataFrames, as plain tables for display."""

from __future__ import annotations

from pyspark.sql import DataFrame
from pyspark.sql import functions as F  # noqa: N812

from spark_fim.display.tables import Table
from spark_fim.rules.labels import label


def first_rows(title: str, frame: DataFrame, names: DataFrame | None, limit: int) -> Table:
    top = frame.limit(limit)
    rows = (top if names is None else label(top, names)).collect()
    return Table(title, frame.columns, [tuple(row.asDict(recursive=True).values()) for row in rows])


def top_itemsets(itemsets: DataFrame, names: DataFrame | None, limit: int) -> Table:
    """Itemsets of two or more items, since single items say little. Failing those, single items."""
    ranked = itemsets.orderBy(F.desc("freq"), "items")
    table = first_rows("Top itemsets of two or more items", ranked.where("size(items) > 1"), names, limit)
    return table if table.rows else first_rows("Top items", ranked, names, limit)


def top_rules(rules: DataFrame, names: DataFrame | None, limit: int) -> Table:
    ranked = rules.orderBy(F.desc("lift"), F.desc("confidence"), F.desc("freq"), "antecedent", "consequent")
    return first_rows("Top rules by lift", ranked, names, limit)
