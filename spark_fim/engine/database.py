"""The packed database: what algorithms see of Spark. Every pass over it proves what it read."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from spark_fim.engine.blocks import Block, Proof
from spark_fim.engine.run import Run
from spark_fim.engine.stage import Stage
from spark_fim.engine.view import Reading, View
from spark_fim.engine.vocabulary import Vocabulary
from spark_fim.kernels import counter
from spark_fim.kernels.baskets import ROW_WEIGHT, narrow
from spark_fim.kernels.jit import Array
from spark_fim.kernels.merging import is_dense
from spark_fim.kernels.trie import Trie


class Receipt(NamedTuple):
    proof: Proof
    rows: int
    task: int | None = None


@dataclass(frozen=True)
class Database:
    run: Run
    blocks: Callable[[], Stage]
    small_blocks: Callable[[], list[Block]] | None  # Only where the driver may hold them.
    proof: Proof
    vocabulary: Vocabulary  # Frequent items, by group and then rarest first. Their codes are called ranks.
    min_counts: Array  # For each group.
    view: View
    pairs: float  # An upper bound on the pairs in all baskets together.
    fixed_layout: bool = False  # Whether passes must also agree on each basket's place.

    @property
    def baskets(self) -> int:
        return self.proof.baskets

    @property
    def item_count(self) -> int:
        return self.vocabulary.size

    @property
    def min_count(self) -> int:
        return int(self.min_counts.min()) if len(self.min_counts) else 1

    @property
    def items(self) -> int:
        """About how many frequent items all baskets together hold."""
        return math.ceil(int(self.vocabulary.counts.sum()) * self._share)

    @property
    def load(self) -> int:
        """The size in items if one task held it all, for comparing with `Settings.task_items`."""
        return self.items + ROW_WEIGHT * min(math.ceil(self.baskets * self._share), self.items)

    @property
    def _share(self) -> float:
        low, high, _ = self.view.lots or (0, 1, 0)
        return high - low

    @property
    def is_dense(self) -> bool:
        return is_dense(int(self.vocabulary.counts.sum()), self.baskets, self.item_count)

    def at(self, min_counts: Array) -> Database:
        """The same baskets at higher thresholds."""
        kept = np.flatnonzero(self.vocabulary.counts >= min_counts[self.vocabulary.groups])
        vocabulary = self.vocabulary.take(kept)
        view = View(vocabulary.codebook, None if self.view.wanted is None else self.view.wanted[kept])
        return replace(self, vocabulary=vocabulary, min_counts=min_counts, view=view)

    def fraction_holding(self, items: float) -> float:
        """The share of the baskets that holds about this many items. Small data is taken whole."""
        return 1.0 if self.small_blocks else min(items / max(self.items, 1), 1.0)

    def sample(self, fraction: float, seed: int, min_counts: Array) -> Database:
        """A uniform sample with the same ranks, to be mined at its own thresholds."""
        view = self.view if fraction >= 1 else self.view._replace(lots=(0.0, fraction, seed))
        return replace(self, view=view, min_counts=min_counts)

    def segment(self, index: int, segments: int) -> Database:
        """One of several random parts. Read in any passes, they hold each basket exactly once."""
        lots = (index / segments, (index + 1) / segments, 0)
        return replace(self, view=self.view._replace(lots=lots), fixed_layout=True)

    def given(self, item: int) -> Database:
        return replace(self, view=self.view._replace(given=(*self.view.given, item)))

    def trimmed(self, level: Trie) -> Database:
        """Only what can help to count supersets of the deepest sets in `level`. The next pass builds it."""
        stored = self.blocks().then(_trim, self.view, level).store(self.run.scratch, ["block"])
        return replace(self, blocks=lambda: stored.read("block"), small_blocks=None)

    def gather(self, task: Callable[[Reading], Iterable[Any]]) -> tuple[list[Any], int]:
        """Run `task` on each partition. Returns all that it yields, and the number of baskets read."""
        outputs, receipts = split_receipts(self.blocks().then(_scan, self.view, task).collect())
        Proof.total(receipt.proof for receipt in receipts).check(self.proof, same_layout=self.fixed_layout)
        return outputs, sum(receipt.rows for receipt in receipts)

    def exchange(
        self,
        send: Callable[[Reading], Iterable[tuple[int, Any]]],
        tasks: int,
        receive: Callable[[int, list[Any]], Iterable[Any]],
    ) -> Stage:
        """Shuffle the `(task, piece)` pairs from `send`, and run `receive(task, pieces)` in each task.

        Each task checks that its pieces come from one whole reading, so this also holds when Spark recomputes
        it later. The stage ends each task with a `Receipt`.
        """
        sent = self.blocks().then(_send, self.view, send, tasks)
        return sent.shuffle(tasks).then(_receive, self.proof, self.fixed_layout, receive)

    def broadcast(self, tasks: int, receive: Callable[[int, list[Any]], Iterable[Any]]) -> Stage:
        """Like `exchange`, for small data: every task gets all the baskets, by way of the driver."""
        assert self.small_blocks is not None
        return Stage.of(self.run.spark, range(tasks), tasks).then(_read_all, self.view, self.small_blocks(), receive)


def split_receipts(objects: Iterable[Any]) -> tuple[list[Any], list[Receipt]]:
    outputs: list[Any] = []
    receipts: list[Receipt] = []
    for each in objects:
        (receipts if isinstance(each, Receipt) else outputs).append(each)
    return outputs, receipts


def collect_exchange(stage: Stage) -> tuple[list[Any], int]:
    """The outputs of an exchange and the baskets that it read, checking that all its tasks saw one reading."""
    outputs, receipts = split_receipts(stage.collect())
    for receipt in receipts:
        receipt.proof.check(receipts[0].proof, same_layout=True)
    return outputs, receipts[0].rows


def _scan(view: View, task: Callable[[Reading], Iterable[Any]], blocks: Iterator[Block]) -> Iterator[Any]:
    reading = Reading(view, blocks)
    yield from task(reading)
    yield Receipt(reading.proof, reading.rows)


def _send(view: View, send: Callable[[Reading], Iterable[Any]], tasks: int, blocks: Iterator[Block]) -> Iterator[Any]:
    reading = Reading(view, blocks)
    yield from send(reading)
    yield from ((task, Receipt(reading.proof, reading.rows, task)) for task in range(tasks))


def _receive(
    expected: Proof, same_layout: bool, receive: Callable[[int, list[Any]], Iterable[Any]], messages: Iterator[Any]
) -> Iterator[Any]:
    pieces, receipts = split_receipts(messages)
    proof = Proof.total(receipt.proof for receipt in receipts)
    proof.check(expected, same_layout=same_layout)
    (task,) = {receipt.task for receipt in receipts}
    assert task is not None
    yield from receive(task, pieces)
    yield Receipt(proof, sum(receipt.rows for receipt in receipts))


def _read_all(
    view: View, blocks: list[Block], receive: Callable[[int, list[Any]], Iterable[Any]], tasks: Iterator[int]
) -> Iterator[Any]:
    for task in tasks:
        reading = Reading(view, blocks)
        yield from receive(task, list(reading))
        yield Receipt(reading.proof, reading.rows)


def _trim(view: View, level: Trie, blocks: Iterator[Block]) -> Iterator[tuple[Block]]:
    reading = Reading(view, blocks)
    for block, baskets in reading.with_blocks():
        # The block keeps the proof of the one it came from, so passes still add up to the census.
        yield (Block(block.proof, None, narrow(counter.trim(level, baskets, reading.item_count))),)
