"""The packed database: what algorithms see of the baskets. Every pass over it proves what it read."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from spark_fim.encoding.columns import Columns
from spark_fim.encoding.vocabulary import Vocabulary
from spark_fim.engine.amounts import Scale
from spark_fim.engine.blocks import SAMPLED_SHARE, Block
from spark_fim.engine.proof import Proof
from spark_fim.engine.run import Run
from spark_fim.engine.view import Scan, View
from spark_fim.errors import SourceChangedError
from spark_fim.kernels import counter
from spark_fim.kernels.jit import Array
from spark_fim.kernels.merging import is_dense
from spark_fim.kernels.search_state import Kin
from spark_fim.kernels.sets import ROW_WEIGHT, Sets, narrow, shrink
from spark_fim.kernels.trie import Trie
from spark_fim.runners.stream import Inbox, Stream
from spark_fim.runners.task import Ledger, current_task
from spark_fim.runners.threads import ThreadRunner

Output = TypeVar("Output")
Receive = Callable[[int, list[Any]], Iterable[Output]]
"""Given a task's number and its pieces, in no particular order."""

_SENT, _RECEIVED = ("marks sent",), ("marks received",)
_ITEMS_LEFT = ("items left",)
_FETCHED_WHOLE = 3  # Times `Settings.small_items`.


@dataclass(frozen=True)
class Database:
    run: Run
    columns: Columns
    blocks: Callable[[], Stream[Block]]
    small_blocks: Callable[[], list[Block]] | None  # Only where the driver may hold them.
    proof: Proof
    vocabulary: Vocabulary  # Frequent items, by group and then rarest first. Their codes are called ranks.
    min_counts: Array  # For each group.
    view: View
    pairs: float  # An upper bound on the pairs in all baskets together.
    stored_load: tuple[int, int]  # Of all blocks, in items: their baskets with rare items too, and their names.
    fixed_layout: bool = False  # Whether passes must also agree on each basket's place.
    sampled_blocks: Callable[[], Stream[Block]] | None = None  # A share of each block, drawn while packing.
    stored_share: float = 1.0  # Of all the baskets, in `blocks`.
    detailed_blocks: Callable[[], Stream[Block]] | None = None  # With customers and values.
    scale: Scale = Scale(())  # noqa: RUF009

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
        return math.ceil(int(self.vocabulary.counts.sum()) * self.share)

    @property
    def load(self) -> int:
        """The size in items if one task held it all, for comparing with `Settings.task_items`."""
        return self.items + ROW_WEIGHT * min(math.ceil(self.baskets * self.share), self.items)

    @property
    def share(self) -> float:
        """Of all the baskets, after sampling."""
        return self.stored_share * (self.view.sample or (1.0, 0))[0] / (self.view.segment or (0, 1))[1]

    @property
    def is_dense(self) -> bool:
        return is_dense(int(self.vocabulary.counts.sum()), self.baskets, self.item_count)

    @property
    def kin(self) -> Kin:
        return self.columns.hierarchy.kin(self.vocabulary) if self.columns.hierarchy else Kin.none()

    def unfiltered(self) -> Database:
        """Also the baskets that have none of the `containing` items."""
        return replace(self, view=self.view._replace(wanted=None))

    def detailed(self) -> Database:
        """Whose blocks have the customers and the values."""
        assert self.detailed_blocks is not None
        blocks = self.detailed_blocks()
        settings = replace(self.run.settings, parallelism=None) if self.small_blocks else self.run.settings
        run = replace(self.run, runner=blocks.runner, settings=settings)
        return replace(self, run=run, blocks=lambda: blocks, small_blocks=None, sampled_blocks=None)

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
        if self.sampled_blocks and fraction <= SAMPLED_SHARE and seed == 0 and not self.small_blocks:
            fewer = replace(self, blocks=self.sampled_blocks, sampled_blocks=None, stored_share=SAMPLED_SHARE)
            return fewer.sample(fraction / SAMPLED_SHARE, seed, min_counts)
        view = self.view if fraction >= 1 else self.view._replace(sample=(fraction, seed))
        return replace(self, view=view, min_counts=min_counts)

    def on_the_driver(self) -> Database:
        """These baskets, fetched in one pass, for the driver's own threads. For a sample, which is small."""
        run = replace(self.run, runner=ThreadRunner(), settings=replace(self.run.settings, parallelism=None))
        source, (baskets_load, names_load) = self, self.stored_load
        if baskets_load * self.stored_share + names_load <= _FETCHED_WHOLE * run.settings.small_items:
            stored = self.blocks().collect()  # As they are, which starts no Python task.
            source = replace(self, blocks=partial(run.runner.deal, stored))
        blocks = self.collect(source.scan(_ranked_blocks))[0]
        return replace(self._holding(partial(run.runner.deal, blocks, 1)), run=run, small_blocks=lambda: blocks)

    def _holding(self, blocks: Callable[[], Stream[Block]]) -> Database:
        """With other blocks, to which any sample or condition has been applied."""
        view = View(self.view.codebook, self.view.wanted)
        return replace(self, blocks=blocks, small_blocks=None, sampled_blocks=None, view=view, stored_share=self.share)

    def segment(self, index: int, segments: int) -> Database:
        """One of several random parts. Read in any passes, they hold each basket exactly once."""
        return replace(self, view=self.view._replace(segment=(index, segments)), fixed_layout=True)

    def given(self, item: int) -> Database:
        return replace(self, view=self.view._replace(given=(*self.view.given, item)))

    def trimmed(self, level: Trie, least_sets: int, tally: Callable[[Scan], Array] | None = None) -> Trimmed:
        """Only the items that are in so many of a basket's deepest sets of `level`. It runs a pass."""
        stored = self.run.scratch.keep(self.blocks().then(_trim, self.view, level, least_sets, tally), 2)
        self.verify(stored.ledger)
        self.run.report.details.setdefault("items_left", []).append(stored.ledger[_ITEMS_LEFT])
        return Trimmed(self._holding(partial(stored.field, 1)), [note for note in stored.notes if note is not None])

    def scan(self, task: Callable[[Scan], Iterable[Output]]) -> Stream[Output]:
        """Plan to run `task` on each part of the baskets."""
        return self.blocks().then(_scan, self.view, task)

    def exchange(
        self, send: Callable[[Scan], Iterable[tuple[int, Any]]], tasks: int, receive: Receive[Output]
    ) -> Stream[Output]:
        """Plan to shuffle the `(task, piece)` pairs from `send`, and to run `receive` in each task."""
        return self.exchange_lazily(send, tasks, partial(_receive_whole, receive))

    def exchange_lazily(
        self, send: Callable[[Scan], Iterable[tuple[int, Any]]], tasks: int, receive: Callable[..., Iterable[Output]]
    ) -> Stream[Output]:
        """The same, but `receive` gets an iterator of the pieces, and must read it all."""
        return self.scan(partial(_send, send)).shuffle(tasks).then(_receive, receive)

    def broadcast(self, tasks: int, receive: Receive[Output]) -> Stream[Output]:
        """Like `exchange`, for small data: every task gets all the baskets, by way of the driver."""
        assert self.small_blocks is not None
        runner, blocks = self.run.runner, self.small_blocks()
        numbers = runner.deal(range(tasks), tasks)
        if not runner.shares_memory:
            return numbers.then(_read_all, self.view, blocks, receive)
        read_once = runner.deal(blocks).then(_scan, self.view, iter).collect_with_ledger()
        return numbers.then(_share_all, *read_once, receive)

    def collect(self, planned: Stream[Output]) -> tuple[list[Output], int]:
        """Run a plan over these baskets. Returns all that it yields, and the number of baskets that it read."""
        outputs, ledger = planned.collect_with_ledger()
        self.verify(ledger)
        return outputs, ledger["rows", self.view.given]

    def verify(self, ledger: Ledger) -> None:
        """Check that each scan of a job read all the baskets, and that every task got pieces of that very scan."""
        for given in {self.view.given, *(key[1] for key in ledger if key[0] == "rows")}:
            Proof.noted(ledger, given).check(self.proof, same_layout=self.fixed_layout)
        if ledger[_SENT] != ledger[_RECEIVED]:
            raise SourceChangedError.reread()


class Trimmed(NamedTuple):
    db: Database
    tallies: list[Array]  # Each task's, of what is left.


def _scan(view: View, task: Callable[[Scan], Iterable[Output]], blocks: Iterator[Block]) -> Iterator[Output]:
    scan = Scan(view, blocks)
    yield from task(scan)
    scan.note()


def _send(send: Callable[[Scan], Iterable[tuple[int, Any]]], scan: Scan) -> Iterator[tuple[int, tuple[int, Any]]]:
    """A piece's mark stands for all that its sender had read. A sender that ran again on other rows marks otherwise."""
    for task, piece in send(scan):
        current_task().ledger[_SENT] += (mark := scan.proof.layout + 1)
        yield task, (mark, piece)


def _receive(receive: Callable[..., Iterable[Output]], inboxes: Iterator[Inbox[tuple[int, Any]]]) -> Iterator[Output]:
    for inbox in inboxes:
        yield from receive(inbox.task, itertools.starmap(_unmarked, inbox.pieces))


def _unmarked(mark: int, piece: Any) -> Any:
    current_task().ledger[_RECEIVED] += mark
    return piece


def _receive_whole(receive: Receive[Output], task: int, pieces: Iterator[Any]) -> Iterable[Output]:
    return receive(task, list(pieces))


def _read_all(view: View, blocks: list[Block], receive: Receive[Output], tasks: Iterator[int]) -> Iterator[Output]:
    for task in tasks:
        scan = Scan(view, blocks)
        yield from receive(task, list(scan))
        if task == 0:
            scan.note()


def _share_all(pieces: list[Sets], ledger: Ledger, receive: Receive[Output], tasks: Iterator[int]) -> Iterator[Output]:
    for task in tasks:
        yield from receive(task, pieces.copy())
        if task == 0:
            current_task().ledger.update(ledger)


def _ranked_blocks(scan: Scan) -> Iterator[Block]:
    for block, baskets in scan.with_blocks():
        yield Block(block.proof, scan.codebook, narrow(baskets), is_sorted=True)


def _trim(
    view: View, level: Trie, least_sets: int, tally: Callable[[Scan], Array] | None, blocks: Iterator[Block]
) -> Iterator[tuple[Array | None, Block | None]]:
    scan, total = Scan(view, blocks), None
    for block, baskets in scan.with_blocks():
        kept = counter.trim(level, baskets, scan.item_count, least_sets)
        current_task().ledger[_ITEMS_LEFT] += len(kept.items)
        # The block keeps the proof of the one it came from, so passes still add up to the census.
        trimmed = Block(block.proof, view.codebook, narrow(kept), is_sorted=True)
        if tally:
            total = tally(Scan(View(view.codebook), [trimmed])) + (0 if total is None else total)
        yield None, trimmed
    scan.note()
    yield None if total is None else shrink(total), None
