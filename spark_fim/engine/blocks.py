"""Packing: the one time that rows cross from the JVM. Each few MB of baskets becomes one stored block."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark import TaskContext

from spark_fim.engine.settings import Settings
from spark_fim.engine.vocabulary import Codebook, Vocabulary, encode_baskets
from spark_fim.errors import SourceChangedError
from spark_fim.kernels.baskets import Narrow, count_sizes, narrow, shrink

COLUMNS = ("summary", "vocabulary", "block")
TOO_LONG = "baskets over max_basket_size"
_PREVIEWED_PARTITIONS = 8


@dataclass(frozen=True)
class Proof:
    """What was read. Proofs add up over blocks, however the baskets were split among them."""

    baskets: int = 0
    checksum: int = 0  # The wrapping sum of each basket's hash.
    layout: int = field(default=0, compare=False)  # The same, but sensitive to each basket's place in its block.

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
    preview: tuple[Vocabulary, Block] | None  # For small data, which saves a second job to fetch them.


def gather_batches(batches: Iterable[pa.RecordBatch], items_col: str, size: int) -> Iterator[pa.Table]:
    """Tables of about `size` items and rows together."""
    pending, filled = [], 0
    for batch in batches:
        weights = np.asarray(pc.list_value_length(batch.column(items_col)).fill_null(0)) + 1
        while len(weights):
            totals = np.cumsum(weights)
            rows = min(int(np.searchsorted(totals, size - filled)) + 1, len(weights))
            pending.append(batch.slice(0, rows))
            filled, batch, weights = filled + int(totals[rows - 1]), batch.slice(rows), weights[rows:]
            if filled >= size:
                yield pa.Table.from_batches(pending)
                pending, filled = [], 0
    if pending:
        yield pa.Table.from_batches(pending)


def pack(
    items_col: str, group_by: Sequence[str], max_basket_size: int | None, settings: Settings, source: Iterator[Any]
) -> Iterator[tuple[Summary, tuple[Proof, Vocabulary] | None, Block | None]]:
    """The source yields record batches and, from a reader, counts of what it left out."""
    partition = TaskContext.get().partitionId()  # type: ignore[union-attr]
    left_out: Counter[str] = Counter()

    def batches() -> Iterator[pa.RecordBatch]:
        for each in source:
            if isinstance(each, Counter):
                left_out.update(each)
            else:
                lists = each.column(items_col)
                yield each.filter(lists.is_valid()) if lists.null_count else each

    preview_room = settings.small_items // (partition + 1) if partition < _PREVIEWED_PARTITIONS else 0
    for table in gather_batches(batches(), items_col, settings.block_items):
        encoded = encode_baskets(table[items_col], [table[name] for name in group_by])
        if max_basket_size is not None and (too_long := encoded.baskets.lengths > max_basket_size).any():
            left_out[TOO_LONG] += int(too_long.sum())
            table = table.filter(~too_long)
            encoded = encode_baskets(table[items_col], [table[name] for name in group_by])
        vocabulary, baskets, hashes = encoded
        vocabulary = vocabulary._replace(counts=shrink(vocabulary.counts))
        places = np.arange(1, 2 * len(hashes), 2, dtype=np.uint64)
        proof = Proof(baskets.rows, int(hashes.sum()), int((hashes * places).sum()))
        block = Block(proof, vocabulary.codebook, narrow(baskets))
        preview_room -= len(baskets.items) + baskets.rows + 1
        preview = (vocabulary, block) if preview_room >= 0 else None
        yield (
            Summary(proof, partition, count_sizes(baskets), vocabulary.size, Counter(), preview),
            (proof, vocabulary),
            block,
        )
    if left_out:
        yield Summary(Proof(), partition, Counter(), 0, left_out, None), None, None
