"""Packing: the one time that the input is read. Each few MB of baskets becomes one stored block."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_fim.encoding.batches import gather_batches
from spark_fim.encoding.columns import Columns
from spark_fim.encoding.vocabulary import Codebook, Vocabulary, encode_table
from spark_fim.engine.proof import Proof
from spark_fim.kernels.jit import Array
from spark_fim.kernels.sets import Narrow, count_sizes, narrow, shrink, take_rows
from spark_fim.runners.task import current_task, leave_out
from spark_fim.settings import Settings

VOCABULARY, BLOCK, SAMPLE = 1, 2, 3  # The stored fields, after the summary.
SAMPLED_SHARE = 0.1  # Kept apart as well, so that a sample need not fetch every block.
_SAMPLED_CODES = 1 << 16  # A larger codebook would outweigh its sample.
TOO_LONG = "baskets over max_basket_size"
_PREVIEWED_TASKS = 8
# In a vocabulary, a code and the value of an item or group take the bytes of about this many packed items.
_ITEMS_PER_CODE, _ITEMS_PER_VALUE = 3, 9


class Block(NamedTuple):
    proof: Proof
    codebook: Codebook
    baskets: Narrow
    is_sorted: bool = False  # Whether each basket's codes ascend.

    def draw_sample(self, fraction: float, seed: int) -> Array:
        random, rows = self._random(1, seed), len(self.baskets.lengths)
        size = min(int(rows * fraction + random.random()), rows)
        return np.sort(random.choice(rows, size, replace=False, shuffle=False))

    def deal_rows(self, parts: int) -> Array:
        """A part for each basket, evenly and at random."""
        random = self._random(0)
        return (random.permutation(len(self.baskets.lengths)) + random.integers(parts)) % parts

    def _random(self, *seed: int) -> np.random.Generator:
        """Draws hang on a basket's place, not on its content (equal baskets would cluster) or the block's number."""
        return np.random.default_rng([*seed, len(self.baskets.lengths), self.proof.layout])


class Summary(NamedTuple):
    """The little that the driver learns of a block."""

    proof: Proof
    task: int
    sizes: Counter[int]  # How many baskets have each size.
    codes: int
    has_sample: bool
    # Where they are small, these come along, which saves a job to fetch each.
    vocabulary: Vocabulary | None = None
    block: Block | None = None


def pack(
    columns: Columns, max_basket_size: int | None, settings: Settings, source: Iterator[pa.RecordBatch]
) -> Iterator[tuple[Summary, tuple[Proof, Vocabulary], Block, Block | None]]:
    items_col, group_by, task = columns.items.name, columns.group_names, current_task().number
    # A task cannot know the size of the whole, so the first few each get a shrinking share of the driver's room.
    item_room = code_room = settings.small_items // (task + 1) if task < _PREVIEWED_TASKS else 0
    batches = (_without_null_baskets(batch, items_col) for batch in source)
    for table in gather_batches(batches, settings.block_items, items_col):
        encoded = encode_table(table, items_col, group_by)
        if max_basket_size is not None and (too_long := encoded.baskets.lengths > max_basket_size).any():
            leave_out(TOO_LONG, too_long.sum())
            encoded = encode_table(table.filter(~too_long), items_col, group_by)
        vocabulary, codebook, baskets, hashes = encoded
        vocabulary = vocabulary._replace(counts=shrink(vocabulary.counts))
        block = Block(Proof.of(hashes), codebook, narrow(baskets))

        sample = None
        if len(codebook.items) <= _SAMPLED_CODES:
            sample = block._replace(baskets=narrow(take_rows(baskets, block.draw_sample(SAMPLED_SHARE, 0))))

        summary = Summary(block.proof, task, count_sizes(baskets), vocabulary.size, sample is not None)
        item_room -= len(baskets.items) + baskets.rows + 1
        values = len(vocabulary.item_values) + len(vocabulary.group_sizes)
        code_room -= _ITEMS_PER_CODE * vocabulary.size + _ITEMS_PER_VALUE * values
        if code_room >= 0:
            summary = summary._replace(vocabulary=vocabulary, block=block if item_room >= 0 else None)
        yield summary, (block.proof, vocabulary), block, sample


def _without_null_baskets(batch: pa.RecordBatch, items_col: str) -> pa.RecordBatch:
    lists = batch.column(items_col)
    return batch.filter(lists.is_valid()) if lists.null_count else batch
