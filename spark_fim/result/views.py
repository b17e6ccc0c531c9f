"""The top rows of a result's tables, for display."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from spark_fim.display.columns import STRENGTH, group_columns
from spark_fim.display.grids import Grid, Shown
from spark_fim.encoding.batches import list_lengths
from spark_fim.errors import InputError, check_whole
from spark_fim.result.best_rows import best_rows, evidence
from spark_fim.rules.labels import commonest_names, label_rows
from spark_fim.runners.protocol import Runner
from spark_fim.runners.summaries import top_rows
from spark_fim.runners.table import Table

SHOWN_ROWS = 20


def as_grid(title: str, rows: pa.Table, names: pa.Table | None) -> Grid:
    columns = (column.to_pylist() for column in label_rows(rows, names).columns)
    return Grid(title, rows.column_names, list(zip(*columns, strict=True)))


def top_itemsets(itemsets: Table, names: pa.Table | None, limit: int) -> Grid:
    """Itemsets of two or more items, since single items say little. Failing those, single items."""
    longer = best_rows(itemsets.derive(itemsets.batches().map(_without_singles), itemsets.schema), limit).rows
    if len(longer):
        return as_grid("Top itemsets of two or more items", longer, names)
    return as_grid("Top items", best_rows(itemsets, limit).rows, names)


def _without_singles(batch: pa.RecordBatch) -> pa.RecordBatch:
    return batch.filter(list_lengths(batch.column("items")) > 1)


def check_rules(rules: Table, needs: Sequence[str] = ()) -> Table:
    for name in ("antecedent", "consequent", "confidence", "lift", *needs):
        if rules.columns.count(name) != 1:
            raise InputError(f"The rules need one column {name!r}. This table has {', '.join(rules.columns)}.")
    return rules


def top_rules(rules: Table, names: pa.Table | None, limit: int, group_by: Sequence[str] = ()) -> Grid:
    """The rules that are both strong and well supported."""
    groups = group_columns(check_rules(rules).schema, group_by)
    weight = evidence(rules.schema, groups)
    title = f"Top rules by strength ({f'{weight} times ' if weight else ''}log lift)"
    return as_grid(title, best_rows(rules, limit, groups).rows.drop([STRENGTH]), names)


def show(runner: Runner, table: Any, *, names: Any = None, limit: int = SHOWN_ROWS) -> Shown:
    """The strongest rules, top itemsets, clearest changes or any other table's first rows, to print or for a notebook.

    `names` gives names for codes, as for `label`.
    """
    check_whole("limit", limit)
    rows, names = runner.table_in(table), None if names is None else commonest_names(runner, names)
    if "antecedent" in rows.columns:
        noun, grid = "rules", top_rules(rows, names, limit)
    elif {"items", "growth", "p_value"} <= set(rows.columns):
        noun, grid = "itemsets", as_grid("Clearest changes", top_rows(rows, [("p_value", "ascending")], limit), names)
    elif {"items", "freq"} <= set(rows.columns):
        noun, grid = "itemsets", as_grid("Top itemsets by freq", best_rows(rows, limit).rows, names)
    else:
        noun, grid = "rows", as_grid("First rows", rows.head(limit), names)
    total = len(grid.rows) if len(grid.rows) < limit else rows.count()
    return Shown(f"{f'{limit:,} of ' * (total > limit)}{total:,} {noun}", grid)
