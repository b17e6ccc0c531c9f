"""The saved format. docs/saved-format.md describes it."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType

from spark_fim.engine.batches import gather_batches
from spark_fim.engine.columns import Columns
from spark_fim.engine.family import Family, itemsets_frame
from spark_fim.engine.keys import encode, row_keys, value_keys
from spark_fim.engine.report import Report
from spark_fim.engine.stage import Stage
from spark_fim.engine.vocabulary import Codebook, Vocabulary, encode_table
from spark_fim.errors import InputError, check_choice
from spark_fim.io.export import FORMATS, escape_glob, write_table
from spark_fim.kernels.entries import Itemsets
from spark_fim.result.commit import Kind, Target
from spark_fim.rules.generation import CountTable
from spark_fim.rules.labels import commonest_names, with_names
from spark_fim.version import __version__

FORMAT_VERSION = 1
RESULT = Kind(
    "spark_fim result",
    "report.json",
    frozenset({"itemsets", "rules", "names", "state"}),
    "overwrite=True (--overwrite)",
)
_BATCH_ITEMS = 1 << 21


class SubsetCounts(NamedTuple):
    table: CountTable
    max_consequent: int


@dataclass
class Contents:
    family: Family
    columns: Columns
    report: Report
    lists_all_subsets: bool
    subsets: SubsetCounts | None = None
    # Only a loaded result has these.
    itemsets: DataFrame | None = None
    rules: DataFrame | None = None
    names: DataFrame | None = None


def check_target(
    spark: SparkSession, path: str | os.PathLike[str], *, overwrite: bool, format: str, inputs: Sequence[DataFrame]
) -> Target:
    """Everything that can be known to stop a save, so that a job can ask before it mines."""
    check_choice("format", format, FORMATS)
    target = Target.at(spark, os.fspath(path), RESULT)
    target.check_outside(inputs)
    target.check(overwrite=overwrite)
    target.check_writable()
    return target


def save(
    target: Target,
    contents: Contents,
    itemsets: DataFrame,
    rules: DataFrame | None,
    names: DataFrame | None,
    format: str,
) -> None:
    family, subsets = contents.family, contents.subsets
    tables = {"itemsets": itemsets} | ({} if rules is None else {"rules": rules})
    state = {}
    if names is not None:
        tables["names"] = names = commonest_names(names)
    if subsets is not None:
        state["subsets"] = itemsets_frame(subsets.table.itemsets, family.vocabulary, contents.columns)
    if format != "parquet":  # Text loses types, so `load` reads Parquet copies.
        state |= tables
    folders = {name: name for name in tables} | {name: f"state/{name}" for name in state}
    manifest = {
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        **contents.report.to_dict(),
        "saved": {
            "table_format": format,
            "tables": {n: {"folder": folders[n], "schema": t.schema.jsonValue()} for n, t in (tables | state).items()},
            "group_by": contents.columns.group_names,
            "longest_itemset": family.longest,
            "lists_all_subsets": contents.lists_all_subsets,
            "subset_counts": subsets and {"max_consequent": subsets.max_consequent, "items": subsets.table.items},
        },
    }
    with target.replacing(manifest) as folder:
        for name, table in tables.items():
            readable = format != "parquet" and names is not None and name != "names"
            write_table(with_names(table, names) if readable else table, f"{folder}/{name}", format)
        target.files.make_folder(f"{folder}/state")
        for name, table in state.items():
            write_table(table, f"{folder}/state/{name}", "parquet")
        _check_written(target, f"{folder}/{folders['itemsets']}", itemsets.schema, contents.report.itemsets)
        for name, small_table in _vocabulary_tables(family).items():
            buffer = pa.BufferOutputStream()
            pq.write_table(small_table, buffer)
            target.files.write(f"{folder}/state/{name}.parquet", buffer.getvalue().to_pybytes())


def _check_written(target: Target, folder: str, schema: StructType, expected: int) -> None:
    """On a cluster, Spark writes a local path on each machine's own disk and reports success."""
    is_there = target.files.exists(folder)
    if not is_there or target.spark.read.schema(schema).parquet(escape_glob(folder)).count() != expected:
        raise InputError(
            f"Not every itemset arrived in {target.shown}, so nothing was saved or replaced. The path must be "
            "the same storage for the executors and for this process, such as HDFS, S3 or a shared mount."
        )


def _vocabulary_tables(family: Family) -> dict[str, pa.Table]:
    vocabulary = family.vocabulary
    keys = {f"key_{at}": column for at, column in enumerate(vocabulary.group_values)}
    figures = {"baskets": vocabulary.group_sizes, "min_count": family.min_counts, "itemsets": family.group_totals}
    items = {"group": vocabulary.groups.astype(np.int64), "item": vocabulary.values, "freq": vocabulary.counts}
    return {"groups": pa.table(keys | {n: f.astype(np.int64) for n, f in figures.items()}), "items": pa.table(items)}


def load(spark: SparkSession, path: str | os.PathLike[str]) -> Contents:
    target = Target.at(spark, os.fspath(path), RESULT)
    folder, manifest = target.open(FORMAT_VERSION)
    saved = manifest["saved"]
    tables = {
        name: spark.read.schema(StructType.fromJson(table["schema"])).parquet(
            escape_glob(f"{folder}/{table['folder']}")
        )
        for name, table in saved["tables"].items()
    }
    columns = Columns.of(tables["itemsets"], "items", saved["group_by"])
    groups, items = (
        pq.ParquetFile(pa.BufferReader(target.files.read(f"{folder}/state/{name}.parquet"))).read()
        for name in ("groups", "items")
    )
    vocabulary = _vocabulary(groups, items, len(columns.groups))

    def packed(name: str) -> Stage:
        return Stage(tables[name]).then(_encode, vocabulary.codebook, columns.group_names)

    totals = groups["itemsets"].to_numpy().astype(np.float64)
    family = Family(packed("itemsets"), vocabulary, groups["min_count"].to_numpy(), totals, saved["longest_itemset"])
    counted = saved["subset_counts"]
    subsets = counted and SubsetCounts(CountTable(packed("subsets"), counted["items"]), counted["max_consequent"])
    own_keys = ("format", "format_version", "written_by", "saved", "files")
    report = Report.from_dict({name: value for name, value in manifest.items() if name not in own_keys})
    loaded = (tables.get(name) for name in ("itemsets", "rules", "names"))
    return Contents(family, columns, report, saved["lists_all_subsets"], subsets, *loaded)


def _vocabulary(groups: pa.Table, items: pa.Table, key_count: int) -> Vocabulary:
    keys = tuple(column.combine_chunks() for column in groups.columns[:key_count])
    codes, values = encode(items["item"])
    codebook = Codebook(row_keys(keys, len(groups)), value_keys(values), items["group"].to_numpy(), codes)
    return Vocabulary(codebook, items["freq"].to_numpy(), values, keys, groups["baskets"].to_numpy())


def _encode(codebook: Codebook, group_by: list[str], batches: Iterator[pa.RecordBatch]) -> Iterator[Itemsets]:
    for table in gather_batches(batches, _BATCH_ITEMS, "items"):
        sets = encode_table(table, "items", group_by).recoded(codebook)
        yield Itemsets(sets, table["freq"].to_numpy().copy())
