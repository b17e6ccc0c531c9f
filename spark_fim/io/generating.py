"""Synthetic baskets, made by the tasks."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from spark_fim.encoding.batches import list_array
from spark_fim.errors import InputError, check_between, check_whole
from spark_fim.kernels import quest
from spark_fim.runners.protocol import Runner
from spark_fim.runners.table import Table

_ITEMS_PER_SEED = 500_000
_SEEDS_PER_TASK = 50


def generate(
    runner: Runner,
    baskets: int,
    *,
    items: int = 1000,
    patterns: int = 2000,
    basket_length: float = 10,
    pattern_length: float = 4,
    skew: float = 0,
    seed: int = 0,
) -> Table:
    """The table [items: array<int>] of correlated baskets in the style of IBM Quest. The defaults are T10.I4.

    The same arguments give the same baskets on any cluster.

    Args:
        baskets: How many to make.
        items: The size of the vocabulary.
        patterns: How many hidden itemsets the baskets are made from.
        basket_length: The mean length of a basket.
        pattern_length: The mean length of a pattern.
        skew: If above 0, items follow a Zipf distribution with this exponent.
        seed: Chooses the patterns and the baskets.
    """
    check_whole("baskets", baskets, 0)
    check_whole("items", items)
    check_whole("patterns", patterns)
    check_whole("seed", seed, 0)
    check_between("basket_length", basket_length, 1, 10_000)
    check_between("pattern_length", pattern_length, 1, 10_000)
    check_between("skew", skew, 0, 10)
    if items > 100_000_000 or patterns > 10_000_000:
        raise InputError("The generator takes at most 100,000,000 items and 10,000,000 patterns.")
    rows_per_seed = math.ceil(_ITEMS_PER_SEED / max(basket_length, pattern_length))
    seeds = math.ceil(baskets / rows_per_seed)
    tasks = max(min(runner.slots(), seeds), math.ceil(seeds / _SEEDS_PER_TASK), 1)
    hidden = quest.make_patterns(items, patterns, pattern_length, skew, seed)
    batches = runner.deal(range(seeds), tasks).then(_make, hidden, baskets, rows_per_seed, basket_length, seed)
    return Table.of_stream(batches, pa.schema([("items", pa.list_(pa.int32()))]), rows=baskets)


def _make(
    patterns: quest.Patterns, total: int, rows_per_seed: int, length: float, seed: int, parts: Iterator[int]
) -> Iterator[pa.RecordBatch]:
    for part in parts:
        rows = min(rows_per_seed, total - part * rows_per_seed)
        offsets, items = quest.make_baskets(patterns, rows, length, (seed, part))
        yield pa.RecordBatch.from_arrays([list_array(offsets, items.view(np.int32))], ["items"])
