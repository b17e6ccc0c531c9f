"""Data and helpers that several test files use."""

import json
import random
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hypothesis import strategies as st

import spark_fim

ROOT = Path(__file__).resolve().parent.parent
SHARED_DATA = ROOT.parent / "shared" / "data"

D = "abc abc ab ac a bd d cd"
D_AT_2 = {"a": 5, "b": 4, "c": 4, "d": 3, "ab": 3, "ac": 3, "bc": 2, "abc": 2}

EXACT = ["auto", "eclat", "son", "pcy", "multistage", "multihash", "dhp", "apriori", "apriori-tid", "dic", "toivonen"]

# Budgets so low that a few dozen baskets take the paths of billions.
TINY = {
    "block_items": 40,
    "small_items": 1,
    "driver_counts": 1,
    "slice_candidates": 40,
    "target_local_count": 1,
    "min_local_count": 1,
}


def tiny(**changes):
    return spark_fim.Settings(**TINY | changes)


class Row(dict):
    def __getattribute__(self, name):
        return self[name] if dict.__contains__(self, name) else dict.__getattribute__(self, name)


def _as_row(value):
    if isinstance(value, dict):
        return Row({name: _as_row(value[name]) for name in value})
    return [_as_row(each) for each in value] if isinstance(value, list) else value


def as_arrow(frame):
    return pa.table([pa.array(column, from_pandas=False) for _, column in frame.items()], list(frame.columns))


def rows(table):
    """Of a Spark or pandas frame, with columns as keys and as attributes."""
    if hasattr(type(table), "mapInArrow"):
        return [_as_row(row.asDict(recursive=True)) for row in table.collect()]
    return [_as_row(row) for row in as_arrow(table).to_pylist()]


def found(result):
    """{tuple of items: count}, checking that no itemset is listed twice. Frees the result."""
    with result:
        listed = rows(result.itemsets)
    counts = {tuple(row.items): row.freq for row in listed}
    assert len(counts) == len(listed) == result.report.itemsets
    return counts


def words(result):
    return {"".join(items): count for items, count in found(result).items()}


def rule_figures(rules):
    listed = rows(rules)
    figures = {(tuple(r.antecedent), tuple(r.consequent)): (r.freq, r.confidence, r.lift) for r in listed}
    assert len(figures) == len(listed)
    return figures


def size(table):
    return table.count() if hasattr(type(table), "mapInArrow") else len(table)


def contents(baskets):
    return sorted(sorted(row.items) for row in rows(baskets))


def examples(fim, local, spark):
    """Seeds for a property test. A run on Spark takes a hundred times as long."""
    return range(local if fim.name == "local" else spark)


def random_baskets(seed, rows=60, items=9, longest=7):
    """Copies of a few patterns with noise, so that there are long itemsets, ties and equal baskets."""
    draw = random.Random(seed)
    patterns = [draw.sample(range(items), draw.randint(1, min(longest, items))) for _ in range(4)]
    noise = draw.choice([0, 0.1, 0.4])
    return [
        sorted(
            {item for item in draw.choice(patterns) if draw.random() >= noise}
            | set(draw.sample(range(items), draw.randint(0, 2)))
        )
        for _ in range(rows)
    ]


seeds = st.integers(0, 2**32)


def answers(*, where=lambda line: True):
    """The lines of answers.jsonl as test parameters."""
    path = SHARED_DATA / "answers.jsonl"
    lines = [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else [None]
    return [
        pytest.param(
            line,
            id=f"{Path(line['file']).stem}-{line['min_count']}" if line else "absent",
            marks=pytest.mark.shared_data,
        )
        for line in lines
        if line is None or where(line)
    ]


def read_shared(fim, line):
    return fim.read_baskets(SHARED_DATA / line["file"], **line["read"])


def totals(result):
    with result:
        table = result.itemsets
        if hasattr(type(table), "mapInArrow"):
            sums = table.selectExpr("count(*)", "sum(freq)", "sum(size(items))").first()
        else:
            sums = len(table), table["freq"].sum(), len(pc.list_flatten(pa.array(table["items"])))
    return {"baskets": result.report.baskets, **dict(zip(("itemsets", "sum_freq", "sum_length"), sums, strict=True))}


def expected_totals(line):
    return {name: line[name] for name in ("baskets", "itemsets", "sum_freq", "sum_length")}
