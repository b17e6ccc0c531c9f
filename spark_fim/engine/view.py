"""How a task reads stored blocks: translated to ranks, sampled and filtered, with a proof of what went by."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from spark_fim.encoding.vocabulary import Codebook
from spark_fim.engine.blocks import Block
from spark_fim.engine.proof import Proof
from spark_fim.kernels.jit import Array
from spark_fim.kernels.sets import Sets, keep_items, recode, sum_rows, take_rows
from spark_fim.runners.task import current_task


class View(NamedTuple):
    """How a task turns a block into baskets of ranked items."""

    codebook: Codebook
    wanted: Array | None = None  # A basket with none of these items is emptied.
    given: tuple[int, ...] = ()  # Only baskets with all these items, which are then left out.
    sample: tuple[float, int] | None = None  # Only this share of the baskets, drawn under a seed.
    segment: tuple[int, int] | None = None  # Only this one of so many random parts.

    def read(self, block: Block) -> Sets:
        rows = None if self.sample is None else block.draw_sample(*self.sample)
        if self.segment:
            own = np.flatnonzero(block.deal_rows(self.segment[1]) == self.segment[0])
            rows = own if rows is None else np.intersect1d(rows, own)
        baskets = block.baskets.widen() if rows is None else block.baskets.widen_rows(rows)
        ranks = block.codebook.codes_in(self.codebook)
        if not (block.is_sorted and np.array_equal(ranks, np.arange(len(ranks)))):
            baskets = recode(baskets, ranks)
        if self.wanted is not None:
            baskets = keep_items(baskets, np.repeat(sum_rows(baskets, self.wanted[baskets.items]) > 0, baskets.lengths))
        for item in self.given:
            baskets = take_rows(baskets, sum_rows(baskets, baskets.items == item) > 0)
            baskets = keep_items(baskets, baskets.items != item)
        return baskets


class Scan:
    """One task's baskets, a block at a time."""

    def __init__(self, view: View, blocks: Iterable[Block]) -> None:
        self.codebook, self.item_count = view.codebook, len(view.codebook.items)
        self.proof = Proof()
        self.rows = 0
        self._view, self._blocks = view, iter(blocks)

    def with_blocks(self) -> Iterator[tuple[Block, Sets]]:
        for block in self._blocks:
            baskets = self._view.read(block)
            self.proof += block.proof
            self.rows += baskets.rows
            yield block, baskets

    def note(self) -> None:
        """Put what went by in the task's ledger."""
        self.proof.note(self._view.given)
        current_task().ledger["rows", self._view.given] += self.rows

    def __iter__(self) -> Iterator[Sets]:
        return (baskets for _, baskets in self.with_blocks())
