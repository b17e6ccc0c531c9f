"""The top rows of a result's tables, for display."""

from __future__ import annotations

import pyarrow as pa

from spark_fim.display.grids import Grid
from spark_fim.encoding.batches import list_lengths
from spark_fim.rules.labels import label_rows
from spark_fim.runners.summaries import top_rows
from spark_fim.runners.table import Table

BY_COUNT = [("freq", "descending"), ("items", "ascending")]
_BY_LIFT = [
    *((name, "descending") for name in ("lift", "confidence", "freq")),
    *((name, "ascending") for name in ("antecedent", "consequent")),
]


def as_grid(title: str, rows: pa.Table, names: pa.Table | None) -> Grid:
    columns = (column.to_pylist() for column in label_rows(rows, names).columns)
    return Grid(title, rows.column_names, list(zip(*columns, strict=True)))


def top_itemsets(itemsets: Table, names: pa.Table | None, limit: int) -> Grid:
    """Itemsets of two or more items, since single items say little. Failing those, single items."""
    longer = top_rows(itemsets.derive(itemsets.batches().map(_without_singles), itemsets.schema), BY_COUNT, limit)
    if len(longer):
        return as_grid("Top itemsets of two or more items", longer, names)
    return as_grid("Top items", top_rows(itemsets, BY_COUNT, limit), names)


def _without_singles(batch: pa.RecordBatch) -> pa.RecordBatch:
    return batch.filter(list_lengths(batch.column("items")) > 1)


def top_rules(rules: Table, names: pa.Table | None, limit: int) -> Grid:
    order = [(name, direction) for name, direction in _BY_LIFT if name in rules.columns]
    return as_grid("Top rules by lift", top_rows(rules, order, limit), names)
