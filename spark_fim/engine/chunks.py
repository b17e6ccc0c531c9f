"""Splitting the rows: baskets dealt evenly and at random to chunks, each held by one task."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from spark_fim.engine.database import Database
from spark_fim.engine.view import Scan
from spark_fim.kernels.sets import Narrow, Sets, concatenate, narrow, rows_by_part, take_rows


def map_chunks(db: Database, chunks: int, mine: Callable[[Sets, int], Any]) -> list[Any]:
    """Run `mine(baskets, number dealt)` on each chunk. Baskets that hold no pair are counted but not sent.

    File order is too skewed to serve: it can multiply SON's candidates by 500.
    """
    return db.collect(db.exchange(partial(_deal, chunks), chunks, partial(_mine_chunk, mine)))[0]


def _deal(chunks: int, scan: Scan) -> Iterator[tuple[int, tuple[Narrow, int]]]:
    for block, baskets in scan.with_blocks():
        holds_a_pair = baskets.lengths > 1
        for chunk, rows in enumerate(rows_by_part(block.deal_rows(chunks), chunks)):
            if len(rows):
                yield chunk, (narrow(take_rows(baskets, rows[holds_a_pair[rows]])), len(rows))


def _mine_chunk(mine: Callable[[Sets, int], Any], _chunk: int, pieces: list[tuple[Narrow, int]]) -> Iterator[Any]:
    baskets, dealt = concatenate([piece for piece, _ in pieces]), sum(rows for _, rows in pieces)
    pieces.clear()
    yield mine(baskets, dealt)
