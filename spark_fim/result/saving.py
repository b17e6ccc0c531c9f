"""A result's saved form. docs/saved-format.md describes it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from spark_fim.encoding.columns import Columns
from spark_fim.encoding.types import to_spark
from spark_fim.engine.family import Family, itemsets_table
from spark_fim.errors import check_choice
from spark_fim.io.export import FORMATS
from spark_fim.report import Report
from spark_fim.result.commit import Draft
from spark_fim.result.target import Kind, Target
from spark_fim.rules.generation import CountTable
from spark_fim.rules.labels import with_names
from spark_fim.runners.protocol import Runner
from spark_fim.runners.table import Table
from spark_fim.version import __version__

RESULT = Kind(
    "spark_fim result",
    2,
    "report.json",
    frozenset({"itemsets", "rules", "names", "state"}),
    "overwrite=True (--overwrite)",
)
RULES_ONLY = "rules"
"""The `Report.kind` of a result that was saved with partners or other rules, and lists no itemsets."""


class SubsetCounts(NamedTuple):
    table: CountTable
    max_consequent: int


@dataclass
class Contents:
    family: Family
    columns: Columns
    report: Report
    lists_all_subsets: bool
    itemsets: Table
    subsets: SubsetCounts | None = None
    # Only a loaded result has these.
    rules: Table | None = None
    names: Table | None = None


def check_target(
    runner: Runner, path: str | os.PathLike[str], *, overwrite: bool, format: str, inputs: Sequence[Table]
) -> Target:
    """Refuse what must not be replaced. A job asks before it mines."""
    check_choice("format", format, FORMATS)
    target = Target.at(runner, path, RESULT)
    target.check_outside(inputs)
    target.check(overwrite=overwrite)
    return target


def fill(
    draft: Draft, contents: Contents, rules: Table | None, names: pa.Table | None, format: str, inside: str = ""
) -> dict[str, Any]:
    """Write a result's files, in a folder of the draft or at its top. Returns what its manifest must say."""
    family, subsets = contents.family, contents.subsets
    public = {"itemsets": contents.itemsets} | ({} if rules is None else {"rules": rules})
    private = {}
    if names is not None:
        public["names"] = Table.of_arrow(draft.target.runner, names)
    if subsets is not None:
        private["subsets"] = itemsets_table(subsets.table.itemsets, family.vocabulary, contents.columns, None)
    if format != "parquet":  # Text loses types, so `load` reads Parquet copies.
        private |= public
    folders = {name: name for name in public} | {name: f"{draft.own_folder}/{name}" for name in private}
    tables = {name: {"folder": folders[name], "schema": to_spark(t.schema)} for name, t in (public | private).items()}

    for name, table in public.items():
        is_for_people = format != "parquet" and name != "names"
        draft.add_table(inside + name, with_names(table, names) if is_for_people else table, format)
    for name, table in private.items():
        draft.add_table(inside + folders[name], table, "parquet")
    hierarchy = contents.columns.hierarchy
    small_tables = _vocabulary_tables(family) | ({"hierarchy": hierarchy.to_table()} if hierarchy else {})
    for name, small_table in small_tables.items():
        pq.write_table(small_table, buffer := pa.BufferOutputStream())
        draft.add_file(f"{inside}{draft.own_folder}/{name}.parquet", buffer.getvalue().to_pybytes())
    return {
        "written_by": __version__,
        **contents.report.to_dict(),
        "saved": {
            "table_format": format,
            "tables": tables,
            "state": draft.own_folder,
            "group_by": contents.columns.group_names,
            "hierarchy": hierarchy and hierarchy.columns,
            "longest_itemset": family.longest,
            "lengths_asked": family.lengths_asked,
            "lists_all_subsets": contents.lists_all_subsets,
            "subset_counts": subsets and {"max_consequent": subsets.max_consequent, "items": subsets.table.items},
        },
    }


def _vocabulary_tables(family: Family) -> dict[str, pa.Table]:
    vocabulary = family.vocabulary
    keys = {f"key_{at}": column for at, column in enumerate(vocabulary.group_values)}
    figures = {"baskets": vocabulary.group_sizes, "min_count": family.min_counts, "itemsets": family.group_totals}
    items = {"group": vocabulary.groups.astype(np.int64), "item": vocabulary.values, "freq": vocabulary.counts}
    return {"groups": pa.table(keys | {n: f.astype(np.int64) for n, f in figures.items()}), "items": pa.table(items)}
