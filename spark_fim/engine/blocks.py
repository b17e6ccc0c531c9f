"""Packing: the one time that rows cross from the JVM. Each few MB of baskets becomes one stored block."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyspark import TaskContext

from spark_fim.engine.batches import gather_batches, only_batches
from spark_fim.engine.settings import Settings
from spark_fim.engine.vocabulary import Codebook, Vocabulary, encode_table
from spark_fim.errors import SourceChangedError
from spark_fim.kernels.baskets import Narrow, count_sizes, narrow, shrink
from spark_fim.kernels.jit import Array

COLUMNS = ("summary", "vocabulary", "block")
TOO_LONG = "baskets over max_basket_size"
_PREVIEWED_PARTITIONS = 8
# In a vocabulary, a code and the value of an item or group take the bytes of about this many packed items.
_ITEMS_PER_CODE, _ITEMS_PER_VALUE = 3, 9


@dataclass(frozen=True)
class Proof:
    """What was read. Proofs add up over blocks, however the baskets were split among them."""

    baskets: int = 0
    checksum: int = 0  # The wrapping sum of each basket's hash.
    layout: int = field(default=0, compare=False)  # The same, but sensitive to each basket's place in its block.

    @classmethod
    def of(cls, basket_hashes: Array) -> Proof:
        places = np.arange(1, 2 * len(basket_hashes), 2, dtype=np.uint64)
        return cls(len(basket_hashes), int(basket_hashes.sum()), int((basket_hashes * places).sum()))

    @classmethod
    def total(cls, proofs: Iterable[Proof]) -> Proof:
        return sum(proofs, cls())

    def __add__(self, other: Proof) -> Proof:
        checksum, layout = (self.checksum + other.checksum) % 2**64, (self.layout + other.layout) % 2**64
        return Proof(self.baskets + other.baskets, checksum, layout)

    def check(self, expected: Proof, *, same_layout: bool = False) -> None:
        if self != expected or (same_layout and self.layout != expected.layout):
            raise SourceChangedError(
                "Spark lost the packed baskets and read the input again, but got other rows. The input changes "
                "while it is read, or is not deterministic (rand, sample, limit). Write it to a table first."
            )


class Block(NamedTuple):
    proof: Proof
    codebook: Codebook | None  # None when the codes are already the database's own.
    baskets: Narrow


class Summary(NamedTuple):
    """The little that the driver learns of a block."""

    proof: Proof
    partition: int
    sizes: Counter[int]  # How many baskets have each size.
    codes: int
    left_out: Counter[str]
    # Where they are small, these come along, which saves a job to fetch each.
    vocabulary: Vocabulary | None = None
    block: Block | None = None


def pack(
    items_col: str, group_by: Sequence[str], max_basket_size: int | None, settings: Settings, source: Iterator[Any]
) -> Iterator[tuple[Summary, tuple[Proof, Vocabulary] | None, Block | None]]:
    """The source yields record batches and, from a reader, counts of what it left out."""
    partition = TaskContext.get().partitionId()  # type: ignore[union-attr]
    # A task cannot know the size of the whole, so the first few each get a shrinking share of the driver's room.
    item_room = code_room = settings.small_items // (partition + 1) if partition < _PREVIEWED_PARTITIONS else 0
    left_out: Counter[str] = Counter()
    batches = (_without_null_baskets(batch, items_col) for batch in only_batches(source, left_out))
    for table in gather_batches(batches, settings.block_items, items_col):
        encoded = encode_table(table, items_col, group_by)
        if max_basket_size is not None and (too_long := encoded.baskets.lengths > max_basket_size).any():
            left_out[TOO_LONG] += int(too_long.sum())
            encoded = encode_table(table.filter(~too_long), items_col, group_by)
        vocabulary, baskets, hashes = encoded
        vocabulary = vocabulary._replace(counts=shrink(vocabulary.counts))
        block = Block(Proof.of(hashes), vocabulary.codebook, narrow(baskets))

        summary = Summary(block.proof, partition, count_sizes(baskets), vocabulary.size, Counter())
        item_room -= len(baskets.items) + baskets.rows + 1
        values = len(vocabulary.item_values) + len(vocabulary.group_sizes)
        code_room -= _ITEMS_PER_CODE * vocabulary.size + _ITEMS_PER_VALUE * values
        if code_room >= 0:
            summary = summary._replace(vocabulary=vocabulary, block=block if item_room >= 0 else None)
        yield summary, (block.proof, vocabulary), block
    if left_out:
        yield Summary(Proof(), partition, Counter(), 0, left_out), None, None


def _without_null_baskets(batch: pa.RecordBatch, items_col: str) -> pa.RecordBatch:
    lists = batch.column(items_col)
    return batch.filter(lists.is_valid()) if lists.null_count else batch
