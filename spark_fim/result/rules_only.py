"""Partners, or any other rules, as a result that lists no itemsets. It is saved and loaded like any other."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spark_fim.encoding.columns import Columns, find_column
from spark_fim.encoding.vocabulary import Vocabulary
from spark_fim.engine.family import Family, itemsets_table
from spark_fim.engine.run import Run
from spark_fim.io.inputs import open_hierarchy
from spark_fim.kernels.entries import Itemsets
from spark_fim.report import Report
from spark_fim.result.result import Result
from spark_fim.result.saving import RULES_ONLY, Contents
from spark_fim.rules.groups import own_groups
from spark_fim.runners.protocol import Runner
from spark_fim.runners.table import Table
from spark_fim.settings import Settings


def without_itemsets(
    run: Run, rules: Table, columns: Columns, vocabulary: Vocabulary, *, sources: Sequence[Table] = ()
) -> Result:
    report, groups = run.report, len(vocabulary.group_sizes)
    report.kind, report.frequent_items, report.details["rules"] = RULES_ONLY, vocabulary.size, rules.count()
    none: list[Itemsets] = []
    family = Family(
        run.runner.deal(none, 1), vocabulary, np.full(groups, report.min_count), np.zeros(groups), 0, (0, 0)
    )
    itemsets = itemsets_table(family.itemsets, vocabulary, columns, 0)
    return Result(run, Contents(family, columns, report, False, itemsets), sources=sources)


def save_rules(
    runner: Runner,
    rules: Any,
    path: str | os.PathLike[str],
    *,
    overwrite: bool = False,
    format: str = "parquet",
    names: Any = None,
    group_by: str | Sequence[str] | None = None,
    hierarchy: Any = None,
) -> None:
    """Save partners, or any table of rules, for `Recommender.load` and `load`. It is as safe as `Result.save`.

    Args:
        overwrite: Replace an earlier result. Nothing else is ever replaced.
        format: parquet, csv or jsonl.
        names: Codes and their names, as for `label`.
        group_by: The rules' group columns. By default, those before `antecedent`.
        hierarchy: The one that the rules were mined with, if any.
    """
    table = runner.table_in(rules)
    for name in ("consequent", "confidence", "lift"):
        find_column(table.columns, name, "the rules' column")
    columns = Columns.of(table.schema, "antecedent", own_groups(table, group_by), "the rules' column")
    columns = replace(columns, hierarchy=open_hierarchy(runner, hierarchy))
    run = Run(runner, Settings(), report=Report(engine=runner.name))
    result = without_itemsets(run, table, columns, columns.empty_vocabulary())
    result.save(path, table, overwrite=overwrite, format=format, names=names)
