"""Packing: the one time that the input is read. Each few MB of baskets becomes one stored block."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.encoding.batches import cast, gather_batches, list_lengths
from spark_fim.encoding.columns import Columns
from spark_fim.encoding.keys import hash_rows, take
from spark_fim.encoding.vocabulary import Codebook, Encoded, Vocabulary, encode_baskets, encode_table
from spark_fim.engine.amounts import Extent, compact, read_values
from spark_fim.engine.proof import Proof
from spark_fim.kernels.jit import Array
from spark_fim.kernels.packing import mix_in
from spark_fim.kernels.sets import Narrow, count_sizes, narrow, shrink, take_rows
from spark_fim.runners.dealing import even_runs
from spark_fim.runners.task import current_task, leave_out
from spark_fim.settings import Settings

VOCABULARY, BLOCK, SAMPLE, DETAILED = 1, 2, 3, 4  # The stored fields, after the summary.
SAMPLED_SHARE = 0.1  # Kept apart as well, so that a sample need not fetch every block.
_SAMPLED_CODES = 1 << 16  # A larger codebook would outweigh its sample.
TOO_LONG = "baskets over max_basket_size"
IN_HIERARCHY = ("items in the hierarchy",)
ITEM_BYTES = 4  # Budgets are in packed items. Other data counts as one for so many bytes.
_LEAST_SPLIT_BYTES = 1 << 16
_PREVIEWED_TASKS = 8


class Block(NamedTuple):
    proof: Proof
    codebook: Codebook
    baskets: Narrow
    is_sorted: bool = False  # Whether each basket's codes ascend.
    # Only a detailed block has these.
    customers: pa.Array | None = None  # For each basket.
    values: Array | None = None  # For each line, as `amounts.compact` gives them.
    lines: Narrow | None = None  # The baskets with their repeats, if they have any.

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
    vocabulary_bytes: int
    has_sample: bool
    extent: Extent | None
    # Where they are small, these come along, which saves a job to fetch each.
    vocabulary: Vocabulary | None = None
    block: Block | None = None


def pack(
    columns: Columns, max_basket_size: int | None, settings: Settings, source: Iterator[pa.RecordBatch]
) -> Iterator[tuple[Summary, tuple[Proof, Vocabulary], Block, Block | None, Block | None]]:
    items_col, task = columns.items.name, current_task().number
    # A task cannot know the size of the whole, so the first few each get a shrinking share of the driver's room.
    item_room = code_room = settings.small_items // (task + 1) if task < _PREVIEWED_TASKS else 0
    batches = (_without_null_baskets(batch, items_col) for batch in source)
    size = max(settings.block_items // (len(columns.hierarchy.columns) if columns.hierarchy else 1), 1)
    for table in gather_batches(batches, size, items_col):
        for encoded, customers, values in _encode(columns, max_basket_size, settings, table):
            vocabulary, baskets = encoded.vocabulary._replace(counts=shrink(encoded.vocabulary.counts)), encoded.baskets
            block = Block(Proof.of(_hashes(encoded, customers, values)), encoded.codebook, narrow(baskets))

            sample = detailed = extent = None
            if len(block.codebook.items) <= _SAMPLED_CODES and block.codebook.nbytes <= 64 * _SAMPLED_CODES:
                sample = block._replace(baskets=narrow(take_rows(baskets, block.draw_sample(SAMPLED_SHARE, 0))))
            if columns.figures:
                detailed = block._replace(customers=customers)
            if detailed and encoded.lines and values is not None:
                values, extent = compact(values)
                lines = narrow(encoded.lines) if len(values) > len(baskets.items) else None
                detailed = detailed._replace(values=values, lines=lines)

            sizes, has_sample = count_sizes(baskets), sample is not None
            summary = Summary(block.proof, task, sizes, vocabulary.size, vocabulary.nbytes, has_sample, extent)
            item_room -= len(baskets.items) + baskets.rows + 1
            code_room -= vocabulary.nbytes // ITEM_BYTES + 1
            if code_room >= 0:
                summary = summary._replace(vocabulary=vocabulary, block=block if item_room >= 0 else None)
            yield summary, (block.proof, vocabulary), block, sample, detailed


def _encode(
    columns: Columns, max_basket_size: int | None, settings: Settings, table: pa.Table
) -> Iterator[tuple[Encoded, pa.Array | None, Array | None]]:
    """The baskets, their customers and their lines' values. Many long, distinct items make several blocks."""
    items_col, group_by = columns.items.name, columns.group_names
    if max_basket_size is not None and list_lengths(table[items_col]).max(initial=0) > max_basket_size:
        too_long = encode_table(table, items_col, ()).baskets.lengths > max_basket_size
        leave_out(TOO_LONG, int(too_long.sum()))
        table = table.filter(~too_long)
    lists = table[items_col]
    values = columns.values and read_values(table[columns.values.name], lists, columns.values.name)
    if columns.hierarchy:
        lists, copies, known = columns.hierarchy.extend(lists)
        current_task().ledger[IN_HIERARCHY] += known
        values = None if values is None else np.repeat(values, copies)
    elif values is not None and (flat := pc.list_flatten(lists)).null_count:
        values = values[np.asarray(flat.is_valid())]
    encoded = encode_baskets(lists, [table[name] for name in group_by], with_lines=values is not None)

    parts = min(encoded.vocabulary.nbytes // max(settings.block_items * ITEM_BYTES, _LEAST_SPLIT_BYTES) + 1, len(table))
    if parts > 1:
        del encoded
        for rows in even_runs(range(len(table)), parts):
            yield from _encode(columns, None, settings, table.slice(rows[0], len(rows)))
        return
    customer = columns.customer
    yield encoded, customer and cast(take(table[customer.name], np.arange(len(table))), customer), values


def _hashes(encoded: Encoded, customers: pa.Array | None, values: Array | None) -> Array:
    """A basket's proof covers all that was read of it."""
    hashes = encoded.hashes
    if customers is not None:
        hashes = hashes * (hash_rows([customers], len(customers)) | np.uint64(1))
    if values is not None and encoded.lines:
        words = values.view(np.uint64)
        words.flags.writeable = False  # As most are, so that the kernel compiles once.
        mix_in(hashes := hashes.copy(), encoded.lines.offsets, words)
    return hashes


def _without_null_baskets(batch: pa.RecordBatch, items_col: str) -> pa.RecordBatch:
    lists = batch.column(items_col)
    return batch.filter(lists.is_valid()) if lists.null_count else batch
