"""Data and helpers that several test files use."""

import json
import random
from pathlib import Path

import pytest
from hypothesis import strategies as st
from pyspark.sql import functions as F  # noqa: N812

import spark_fim as fim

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
    return fim.Settings(**TINY | changes)


def frame(spark, baskets, partitions=None, item_type="string"):
    """Baskets as a DataFrame. In a string, each word is a basket and each letter an item."""
    rows = [list(word) for word in baskets.split()] if isinstance(baskets, str) else baskets
    text = json.dumps([{"items": row} for row in rows])
    # A literal, unlike createDataFrame on a list, needs no Python task to read.
    parsed = F.from_json(F.lit(text), f"array<struct<items: array<{item_type}>>>")
    table = spark.range(0, 1, 1, 1).select(F.inline(parsed))
    return table.repartition(partitions) if partitions else table


def found(result):
    """{tuple of items: count}, checking that no itemset is listed twice. Frees the result."""
    with result:
        rows = result.itemsets.collect()
    counts = {tuple(row["items"]): row["freq"] for row in rows}
    assert len(counts) == len(rows) == result.report.itemsets
    return counts


def words(result):
    return {"".join(items): count for items, count in found(result).items()}


def rule_figures(rules):
    rows = rules.collect()
    figures = {(tuple(r.antecedent), tuple(r.consequent)): (r.freq, r.confidence, r.lift) for r in rows}
    assert len(figures) == len(rows)
    return figures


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


def read_shared(spark, line):
    return fim.read_baskets(spark, SHARED_DATA / line["file"], **line["read"])


def totals(result):
    with result:
        sums = result.itemsets.selectExpr(
            "count(*) AS itemsets", "sum(freq) AS sum_freq", "sum(size(items)) AS sum_length"
        )
        return {"baskets": result.report.baskets, **sums.first().asDict()}


def expected_totals(line):
    return {name: line[name] for name in ("baskets", "itemsets", "sum_freq", "sum_length")}
