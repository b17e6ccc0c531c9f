"""Distinct customers. Each customer's baskets go to one task, so the tasks' counts add up."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.encoding.keys import encode, hash_rows, value_keys
from spark_fim.engine import counting
from spark_fim.engine.database import Database
from spark_fim.engine.view import Scan
from spark_fim.kernels import weighing
from spark_fim.kernels.counter import count_trie, tile_size
from spark_fim.kernels.jit import Array
from spark_fim.kernels.packing import rows_by_hash
from spark_fim.kernels.sets import ROW_WEIGHT, Sets, concatenate, group_rows, narrow, take_rows
from spark_fim.kernels.trie import Trie

_COPIES = 8  # A task's baskets stand about this many times in memory while it sorts them.


class _Piece(NamedTuple):
    baskets: Any  # Sets or Narrow
    customers: pa.Array | None  # With none, each basket is its own.


def count_customers(db: Database, trie: Trie) -> Array:
    """For each node. The database must be a detailed one."""
    budget = max(db.run.settings.task_items // _COPIES, 1)
    tasks = db.run.tasks_for(db.load, least=db.load / budget)
    with db.run.step("count customers", trie.nodes) as record:
        record.shuffled = True
        tally = partial(_tally, trie, db.item_count, budget)
        tallies = db.exchange_lazily(partial(_send, tasks), tasks, tally)
        return counting.sum_stream(db, tallies, trie.nodes * tasks).astype(np.int64)


def _send(tasks: int, scan: Scan) -> Iterator[tuple[int, _Piece]]:
    for block, baskets in scan.with_blocks():
        assert block.customers is not None
        is_useful, is_nameless = baskets.lengths > 0, np.asarray(block.customers.is_null())
        if (is_useful & is_nameless).any():
            yield block.proof.checksum % tasks, _Piece(narrow(take_rows(baskets, is_useful & is_nameless)), None)
        named = np.flatnonzero(is_useful & ~is_nameless)
        for task, rows in rows_by_hash(hash_rows([block.customers], baskets.rows)[named], tasks):
            yield task, _Piece(narrow(take_rows(baskets, named[rows])), block.customers.take(named[rows]))


def _tally(trie: Trie, item_count: int, budget: int, _task: int, pieces: Iterator[_Piece]) -> Iterator[Array]:
    """A customer with very many baskets is counted as they arrive, and only a bit for each itemset is kept."""
    totals, held, load, room = np.zeros(trie.nodes, np.int64), [], 0, 2 * budget
    bought: dict[bytes, Array] = {}
    largest = min(tile_size(trie, item_count), budget)
    for piece in pieces:
        if piece.customers is None:
            totals += count_trie(trie, piece.baskets.widen(), item_count)
            continue
        held.append(piece)
        if (load := load + _load(piece)) > room:
            held = [_Piece(*_set_aside(trie, item_count, largest, bought, held)[:2])]
            room = max(room, 2 * (load := _load(held[0])))
    if held:
        baskets, _, codes = _set_aside(trie, item_count, largest, bought, held)
        totals += weighing.count_customers(trie, baskets, codes, item_count)
    for bits in bought.values():
        totals += np.unpackbits(bits, count=trie.nodes)
    yield totals


def _load(piece: _Piece) -> int:
    return len(piece.baskets.items) + ROW_WEIGHT * len(piece.customers or ())


def _set_aside(
    trie: Trie, item_count: int, largest: int, bought: dict[bytes, Array], held: list[_Piece]
) -> tuple[Sets, pa.Array, Array]:
    """Note what the large customers bought. Returns the others' baskets by customer, with their names and codes."""
    baskets = concatenate([piece.baskets for piece in held])
    codes, names = encode(pa.chunked_array([piece.customers for piece in held]))
    held.clear()
    keys, (starts, order) = value_keys(names), group_rows(codes, len(names))
    is_large = np.bincount(codes, baskets.lengths, len(names)) > largest
    if bought:
        is_large |= np.asarray(pc.is_in(keys, pa.array(list(bought), keys.type)))
    for code in np.flatnonzero(is_large).tolist():
        own = take_rows(baskets, order[starts[code] : starts[code + 1]])
        key = keys[code].as_py()
        bought[key] = np.packbits(count_trie(trie, own, item_count) > 0) | bought.get(key, np.uint8(0))
    order = order[~is_large[codes[order]]]
    return take_rows(baskets, order), names.take(codes[order]), codes[order]
