"""Families of itemsets in packed form, and their expansion into plain lists."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from spark_fim.kernels.jit import Array, inner, insert_lanes, kernel
from spark_fim.kernels.sets import Sets, concatenate, narrow, shrink, sort, take_rows

_LANES = 16  # Rows are made so many items at a time, so they have that much room past their end.
_LONG_PATH = 256
_MOST_DOUBLED = 9
_LAST, _ONE = np.uint32(2**32 - 1), np.uint64(1)


class Entries(NamedTuple):
    """A tree in preorder. An entry with a count lists the sets on the path from its root to it.

    Each such set has every required item of the path and any subset of its optional ones (the perfect
    extensions), all with that count. An entry with count 0 only leads to others.
    """

    items: Array
    optional: Array  # bool
    depths: Array  # A root has depth 1.
    counts: Array

    @property
    def roots(self) -> Array:
        """The first item on each entry's path."""
        is_root = self.depths == 1
        return self.items[is_root][np.cumsum(is_root) - 1]

    def narrow(self) -> Entries:
        return Entries(shrink(self.items), self.optional.copy(), shrink(self.depths), shrink(self.counts))

    def under(self, prefix: Sequence[int]) -> Entries:
        """The same sets, each with the items of `prefix` added."""
        length = len(prefix)
        return Entries(
            np.concatenate([np.array(prefix, np.uint32), self.items]),
            np.concatenate([np.zeros(length, np.bool_), self.optional]),
            np.concatenate([np.arange(1, length + 1), self.depths.astype(np.int64) + length]),
            np.concatenate([np.zeros(length, np.int64), self.counts.astype(np.int64)]),
        )


class Found(NamedTuple):
    entries: Entries
    sizes: Array  # float64: how many itemsets each entry lists


class Itemsets(NamedTuple):
    sets: Any  # Sets with sorted rows, or Narrow after `narrow`
    counts: Array  # int64
    figures: tuple[Array, ...] = ()  # Further columns, such as customers.

    def take(self, rows: Array) -> Itemsets:
        return Itemsets(take_rows(self.sets, rows), self.counts[rows], tuple(each[rows] for each in self.figures))

    def narrow(self) -> Itemsets:
        return Itemsets(narrow(self.sets), shrink(self.counts), self.figures)

    def widen(self) -> Itemsets:
        return join_itemsets([self])


def join_figures(parts: Iterable[tuple[Array, ...]]) -> tuple[Array, ...]:
    """Concatenate, with counts as int64."""
    joined = map(np.concatenate, zip(*parts, strict=True))
    return tuple(each.astype(np.promote_types(each.dtype, np.int64), copy=False) for each in joined)


def join_itemsets(parts: Sequence[Itemsets]) -> Itemsets:
    """Concatenate, and undo `narrow`."""
    counts = np.concatenate([np.empty(0, np.uint8), *(part.counts for part in parts)])
    sets = concatenate([part.sets for part in parts])
    return Itemsets(sets, counts.astype(np.int64), join_figures(part.figures for part in parts))


class _Walk(NamedTuple):
    path: Array  # Entries from the root to the current one.
    members: Array  # Row k is a 0, then the required items and the first k chosen options, sorted.
    options: Array  # The optional items on the path.
    chosen: Array  # Indexes of the options that are in the current set.
    state: Array  # The scalars of `_expand`, kept between calls.


def expand(entries: Entries, min_length: int, max_length: int, batch_items: int = 1 << 19) -> Iterator[Itemsets]:
    """List the sets whose length is within the bounds, about `batch_items` items at a time."""
    wide = Entries(
        entries.items.astype(np.uint32),
        entries.optional.astype(np.bool_),
        entries.depths.astype(np.int32),
        entries.counts.astype(np.int64),
    )
    longest = int(wide.depths.max(initial=0))
    walk = _Walk(
        path=np.empty(longest, np.int64),
        members=np.zeros((min(int(wide.optional.sum()), longest, max_length) + 1, longest + 2 + _LANES), np.uint32),
        options=np.empty(longest, np.uint32),
        chosen=np.empty(longest, np.int64),
        state=np.zeros(7, np.int64),
    )
    while True:
        most_rows = batch_items // 4 + 1  # NumPy gives larger arrays huge pages, which are cleared whole.
        offsets, counts = np.empty(most_rows + 1, np.int64), np.empty(most_rows, np.int64)
        items = np.empty(batch_items + longest + _LANES, np.uint32)
        rows = _expand(wide, min_length, max_length, walk, Itemsets(Sets(offsets, items), counts))
        if rows == 0:
            return
        yield Itemsets(Sets(offsets[: rows + 1], items[: offsets[rows]]), counts[:rows])


@inner
def _insert(members: Array, size: int, item: int) -> None:
    carried = np.uint32(item)
    for at in range(size):
        members[at], carried = min(members[at], carried), max(members[at], carried)
    members[size] = carried


@inner
def _remove(members: Array, size: int, item: int) -> None:
    kept = np.uint64(0)
    for at in range(size):
        member = members[at]
        members[kept] = member
        kept += np.uint64(member != item)


@inner
def _double(options: Array, rows: int, out: Itemsets) -> int:
    """List the last row, which is not the first, with each choice of options. This has no branch to mispredict."""
    (offsets, items), first = out.sets, np.uint64(rows - 1)
    filled, count, end = np.uint64(offsets[rows]), out.counts[first], np.uint64(rows)
    for option in options:
        for row in range(first, end):
            start, stop = np.uint64(offsets[row]), np.uint64(offsets[row + _ONE])
            insert_lanes(items, np.int64(start) - 1, option, items, np.int64(filled))
            for lane in range(_LANES, np.int64(stop - start), _LANES):
                insert_lanes(items, np.int64(start) + lane - 1, option, items, np.int64(filled) + lane)
            items[filled] = min(items[start], option)  # The lanes at both ends saw the neighbouring rows.
            filled += stop - start
            items[filled] = max(items[stop - _ONE], option)
            filled += _ONE
            out.counts[end], offsets[end + _ONE] = count, filled
            end += _ONE
    return np.int64(end)


@kernel
def _expand(entries: Entries, min_length: int, max_length: int, walk: _Walk, out: Itemsets) -> int:
    path, stack, options, chosen, state = walk
    members, cells, width = stack[0, 1:], stack.reshape(-1), stack.shape[1]
    position, depth, size, option_count, chosen_count, next_option, count = state
    rows = filled = out.sets.offsets[0] = 0
    sorts_last = len(stack) == 1 and len(path) > _LONG_PATH  # Keeping so many members in order would be quadratic.
    while rows < len(out.counts) and filled + len(path) + _LANES < len(out.sets.items):
        options_left = option_count - next_option
        if count and options_left and size < max_length and size + options_left >= min_length:
            row = chosen_count * width
            cells[row + size + 1] = _LAST
            for start in range(row, row + size + 1, _LANES):
                insert_lanes(cells, start, options[next_option], cells, start + width + 1)
            chosen[chosen_count] = next_option
            size, chosen_count, next_option = size + 1, chosen_count + 1, next_option + 1
        elif chosen_count:
            last = chosen[chosen_count - 1]
            size, chosen_count, next_option = size - 1, chosen_count - 1, last + 1
            continue
        elif position < len(entries.items):
            while depth >= entries.depths[position]:
                depth -= 1
                if entries.optional[path[depth]]:
                    option_count -= 1
                else:
                    _remove(members, 0 if sorts_last else size, entries.items[path[depth]])
                    size -= 1
            if entries.optional[position]:
                options[option_count] = entries.items[position]
                option_count += 1
            else:
                in_order = 0 if sorts_last else size
                _insert(members[size - in_order :], in_order, entries.items[position])
                size += 1
            path[depth] = position
            count = entries.counts[position]
            position, depth, next_option = position + 1, depth + 1, 0
        else:
            break
        if count and min_length <= size <= max_length:
            if sorts_last:
                for at in range(size):
                    out.sets.items[filled + at] = members[at]
                sort(out.sets.items[filled : filled + size])
            for start in range(0, 0 if sorts_last else size, _LANES):
                insert_lanes(cells, chosen_count * width + start, _LAST, out.sets.items, filled + start)  # A copy.
            filled += size
            out.counts[rows] = count
            rows += 1
            out.sets.offsets[rows] = filled
            left = option_count - next_option
            if 0 < left <= min(_MOST_DOUBLED, max_length - size) and rows > 1 and size:
                room = len(out.sets.items) - filled - len(path) - _LANES
                if rows + (1 << left) <= len(out.counts) and (size + left) << left < room:
                    rows = _double(options[next_option:option_count], rows, out)
                    filled, next_option = out.sets.offsets[rows], option_count
    for at, value in enumerate((position, depth, size, option_count, chosen_count, next_option, count)):
        state[at] = value
    return rows
