"""Splitting the rows: baskets dealt evenly and at random to chunks, each held by one task."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from spark_fim.engine.database import Database, Reading, collect_exchange, draw_lots
from spark_fim.kernels.baskets import Baskets, Narrow, concatenate, narrow, rows_by_part, take_rows


def map_chunks(db: Database, chunks: int, mine: Callable[[Baskets], Any]) -> list[Any]:
    """Run `mine` on each chunk. File order is too skewed to serve: it can multiply SON's candidates by 500."""
    return collect_exchange(db.exchange(partial(_deal, chunks), chunks, partial(_mine_chunk, mine)))[0]


def _deal(chunks: int, reading: Reading) -> Iterator[tuple[int, Narrow]]:
    for block, baskets in reading.with_blocks():
        for chunk, rows in enumerate(rows_by_part(draw_lots(block, seed=0) * chunks, chunks)):
            if len(rows):
                yield chunk, narrow(take_rows(baskets, rows))


def _mine_chunk(mine: Callable[[Baskets], Any], _chunk: int, pieces: list[Narrow]) -> Iterator[Any]:
    baskets = concatenate(pieces)
    pieces.clear()
    yield mine(baskets)
