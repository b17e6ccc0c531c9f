"""Columns that label their rows, and so hold no items."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import groupby, pairwise

from spark_fim.io.sniffing.rows import Row, filled, shape
from spark_fim.io.values import has_digit

_KEY_WORDS = (
    r"t?id|index|key|row|no|nr|num|number|#|transactions?|trans|txn|order|invoice|receipt|ticket|bill|basket|cart"
    r"|session|visit|customer|member|user|respondent"
)
_KEY_NAME = re.compile(rf"(?i:(.*[ _.-])?({_KEY_WORDS})[ _.-]?(id|no|nr|num|number)?\.?)|.*[a-z](ID|Id|No)")


def is_key_name(name: str) -> bool:
    return _KEY_NAME.fullmatch(name) is not None


def counts_rows(cells: Sequence[str]) -> bool:
    if len(cells) < 3 or not all(cell.isdecimal() for cell in cells):
        return False
    steps = {after - before for before, after in pairwise(map(int, cells))}
    return steps == {1} or (min(steps) > 0 and len(cells) >= 8)


def comes_in_runs(keys: Sequence[str]) -> bool:
    """Some repeat, and equal ones are adjacent."""
    return 1 < len(set(keys)) == len([*groupby(keys)]) < len(keys)


def leading_keys(rows: Sequence[Row], *, may_repeat: bool = False) -> int:
    """How many of the first columns read like numbers of rows, sizes, ids or dates."""
    keys = 0
    while keys < 3 and _starts_with_key([row[keys:] for row in rows if any(row[keys:])], may_repeat and not keys):
        keys += 1
    return keys


def _starts_with_key(rows: Sequence[Row], may_repeat: bool) -> bool:
    if not any(filled(row) > 1 for row in rows):
        return False
    firsts, others = [row[0] for row in rows], [cell for row in rows for cell in row[1:] if cell]
    is_size = len(set(firsts)) > 1 and all(row[0] == str(sum(map(bool, row[1:]))) for row in rows)
    if counts_rows(firsts) or is_size:
        return True
    if len(rows) < 2 or not set(firsts).isdisjoint(others):
        return False
    shapes = set(map(shape, firsts))
    if all(has_digit(cell) for cell in firsts if cell) and sum(shape(c) in shapes for c in others) < len(others) / 2:
        return True
    if len(set(firsts)) == len(firsts):
        return len(rows) >= 3 and len(set(others)) < 0.8 * len(others)
    return may_repeat and len(rows) >= 20 and len(set(firsts)) > 1
