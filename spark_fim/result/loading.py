"""Reading a saved result of any format version."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence
from dataclasses import fields, replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from spark_fim.encoding.batches import gather_batches
from spark_fim.encoding.columns import FIGURES, Columns
from spark_fim.encoding.hierarchy import Hierarchy
from spark_fim.encoding.keys import encode, row_keys, value_keys
from spark_fim.encoding.types import from_spark
from spark_fim.encoding.vocabulary import Codebook, Vocabulary, encode_table
from spark_fim.engine.family import Family
from spark_fim.kernels.entries import Itemsets
from spark_fim.kernels.search_state import NO_LIMIT
from spark_fim.report import Report
from spark_fim.result.opening import Saved, damaged
from spark_fim.result.saving import Contents, SubsetCounts
from spark_fim.rules.generation import CountTable
from spark_fim.runners.parquet import DataFile
from spark_fim.runners.stream import Stream
from spark_fim.runners.table import Table

_BATCH_ITEMS = 1 << 21
_OWN_KEYS = "format format_version written_by saved write files checksums staged texts checksum".split()
_ADDED_SINCE_VERSION_1 = {"state": "state", "lengths_asked": (1, NO_LIMIT), "hierarchy": None}
_NOT_IN_VERSION_1 = {"engine", "reading", "details"}


def read_contents(saved: Saved) -> Contents:
    manifest = saved.manifest
    about = _ADDED_SINCE_VERSION_1 | manifest["saved"]
    if missing := [f.name for f in fields(Report) if f.name not in manifest and f.name not in _NOT_IN_VERSION_1]:
        raise damaged(saved.target, f"its report lacks {missing[0]!r}")
    report = Report.from_dict({name: value for name, value in manifest.items() if name not in _OWN_KEYS})
    groups, items = (_state_file(saved, name).read(use_threads=False) for name in ("groups", "items"))
    vocabulary = _vocabulary(groups, items, len(about["group_by"]))
    tables = read_tables(saved, about["tables"])
    columns = Columns.of(tables["itemsets"].schema, "items", about["group_by"])
    if about["hierarchy"]:
        levels = _state_file(saved, "hierarchy").read(use_threads=False)
        columns = replace(columns, hierarchy=Hierarchy.from_table(about["hierarchy"], levels))
    figures = tuple(name for name in FIGURES if name in tables["itemsets"].columns[len(columns.groups) :])

    def packed(name: str, more: Sequence[str] = ()) -> Stream[Itemsets]:
        batches = tables[name].batches([*columns.names, "freq", *more])
        return batches.then(_encode, vocabulary.codebook, columns.group_names, more)

    totals, min_counts = groups["itemsets"].to_numpy().astype(np.float64), groups["min_count"].to_numpy()
    shortest, longest = about["lengths_asked"]
    family = Family(
        packed("itemsets", figures),
        vocabulary,
        min_counts,
        totals,
        about["longest_itemset"],
        (shortest, longest),
        figures,
    )
    if (vocabulary.group_sizes.sum(), family.total, vocabulary.size) != (
        report.baskets,
        report.itemsets,
        report.frequent_items,
    ):
        raise damaged(saved.target, "its state and its report disagree")  # Version 1 has no checksums to tell.
    counted = about["subset_counts"]
    subsets = counted and SubsetCounts(CountTable(packed("subsets"), counted["items"]), counted["max_consequent"])
    itemsets = replace(tables["itemsets"], rows=report.itemsets)
    return Contents(
        family, columns, report, about["lists_all_subsets"], itemsets, subsets, *map(tables.get, ("rules", "names"))
    )


def read_tables(saved: Saved, wanted: Container[str]) -> dict[str, Table]:
    """Those of these tables that were saved, with their files checked."""
    tables = saved.manifest["saved"]["tables"]
    state = [field.type for name in ("items", "groups") for field in _state_file(saved, name).schema_arrow]
    zone = next((each.tz for each in state if getattr(each, "tz", None)), "UTC")
    return {n: _table(saved, t["folder"], from_spark(t["schema"], zone)) for n, t in tables.items() if n in wanted}


def _state_file(saved: Saved, name: str) -> pq.ParquetFile:
    folder = (_ADDED_SINCE_VERSION_1 | saved.manifest["saved"])["state"]
    return pq.ParquetFile(pa.BufferReader(saved.read(f"{folder}/{name}.parquet")))


def _table(saved: Saved, folder: str, schema: pa.Schema) -> Table:
    """Only the listed files, whose names are new with each write, so that Spark's cache cannot serve an old table."""
    runner, files = saved.target.runner, [DataFile(*file) for file in saved.verified(saved.names_in(folder))]
    return runner.read_parquet(files, schema) if files else Table.of_arrow(runner, schema.empty_table())


def _vocabulary(groups: pa.Table, items: pa.Table, key_count: int) -> Vocabulary:
    keys = tuple(column.combine_chunks() for column in groups.columns[:key_count])
    codes, values = encode(items["item"])
    codebook = Codebook(row_keys(keys, len(groups)), value_keys(values), items["group"].to_numpy(), codes)
    return Vocabulary(codebook, items["freq"].to_numpy(), values, keys, groups["baskets"].to_numpy())


def _encode(
    codebook: Codebook, group_by: list[str], figures: Sequence[str], batches: Iterator[pa.RecordBatch]
) -> Iterator[Itemsets]:
    for table in gather_batches(batches, _BATCH_ITEMS, "items"):
        sets = encode_table(table, "items", group_by).recoded(codebook)
        yield Itemsets(sets, table["freq"].to_numpy().copy(), tuple(table[name].to_numpy() for name in figures))
