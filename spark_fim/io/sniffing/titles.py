"""Titles, comments and column names above one basket a line."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from itertools import dropwhile, takewhile

from spark_fim.errors import InputError
from spark_fim.io.options import option
from spark_fim.io.questions import AmbiguousInputError, Reading
from spark_fim.io.sniffing.rows import MAX_TITLE_ROWS, Row, filled, numbered, shape
from spark_fim.io.values import has_digit

_HEADER_WORD = re.compile(r"(?i)(\w*[ _]?)?(item|basket|product|transaction)(s|\(s\))?[ _]?(list|names?|set)?")
_RARE = 0.02  # Of baskets that share no item with any other. Above it, such a first row may be one more.
_ENOUGH_ROWS = 20  # To show that no item has a capital.


def rows_above_baskets(with_blanks: list[Row], header: bool | None) -> int:
    """How many rows, not counting blank ones, are a title or header."""
    rows = [row for row in with_blanks if row]
    if header is False or not rows:
        return 0
    is_own = _are_own(rows)
    own = _leading(is_own)
    if marked := _marked_top_rows(with_blanks, own):
        counts = [marked]
    elif len(rows) - own >= 2 and _are_rare(is_own, own):
        counts = [*range(own, 0, -1)][:6]
    else:  # Only codes like the other items are then plainly items.
        shapes = {shape(cell) for row in rows[own:] for cell in row if has_digit(cell)}
        is_unlike = [not shapes.issuperset(map(shape, filter(None, row))) for row in rows[:own]]
        counts = [*range(1, _leading([*is_unlike, False]) + 1)][:3] if len(rows) - own >= 2 else []
    if header and len(counts) <= 1:
        return max(counts, default=1)
    if not counts:
        return 0
    readings = [
        Reading(f"skip {count} such line{'s' * (count > 1)}", {"skip_rows": count} if counts[1:] else {"header": True})
        for count in counts
    ]
    readings += [] if header else [Reading("it is a basket", {"header": False})]
    first = " ".join(rows[0])[:80].strip()
    raise AmbiguousInputError(f"The first line ({first!r}) may be a title or header, not a basket.", readings)


def check_further_file(name: str, with_blanks: list[Row], others: list[Row], *, is_strict: bool) -> None:
    """The other files' baskets show which words are items. Among many files, some begin with a rare one."""
    rows = [row for row in (*with_blanks, *others) if row]
    own = _leading(is_own := _are_own(rows))
    stands_out = is_strict and own and len(rows) - own >= 2 and _are_rare(is_own, own)
    if any(with_blanks) and (stands_out or _marked_top_rows([*with_blanks, *filter(None, others)], own)):
        raise InputError(
            f"{name} begins unlike the other files, with {' '.join(rows[0])[:80].strip()!r}. If that is a title or "
            f"header, take it out; if not, give header=False (--no-header). {option('header')} would skip a line of "
            "every file."
        )


def _are_own(rows: list[Row]) -> list[bool]:
    """For each row, whether it has words, and no other row has any of them."""
    rows_with = Counter(cell for row in rows for cell in set(row) if cell and not cell.isdecimal())
    return [not _is_numbers(row) and all(rows_with[cell] <= 1 for cell in row) for row in rows]


def _leading(flags: list[bool]) -> int:
    return len(list(takewhile(bool, flags[:-1][:MAX_TITLE_ROWS])))


def _are_rare(is_own: list[bool], own: int) -> bool:
    return sum(is_own[own:]) <= _RARE * len(is_own)


def _marked_top_rows(with_blanks: list[Row], own: int) -> int:
    """`own` leading rows have no word that another row has."""
    rows = [row for row in with_blanks if row]
    comments = _only_at_top(rows, lambda row: row[0].startswith("#"))
    title = comments or _only_at_top(rows, lambda row: not _is_numbers(row)) or _set_off_phrases(with_blanks, own)
    if names := [at for at in range(title, max(own, 1)) if is_column_names(rows, at)]:
        return names[-1] + 1
    if not title and len(rows) >= _ENOUGH_ROWS:  # A title's words may be items too.
        title = _only_at_top(rows, lambda row: any(cell[:1].isupper() for cell in row))
        return title if title >= own else 0
    return title


def _is_numbers(row: Row) -> bool:
    return all(cell.isdecimal() for cell in row if cell)


def _only_at_top(rows: list[Row], is_odd: Callable[[Row], bool]) -> int:
    """How many rows are odd, if they are a few and all come first."""
    odd = sum(map(is_odd, rows))
    return odd if odd <= min(MAX_TITLE_ROWS, len(rows) - 2) and all(map(is_odd, rows[:odd])) else 0


def _set_off_phrases(with_blanks: list[Row], most: int) -> int:
    """How many leading rows stand above the only gap, if they are words and at most `most`."""
    rows = _from_first_filled(with_blanks)
    top = list(takewhile(bool, rows))
    below = _from_first_filled(rows[len(top) :])
    baskets = sum(map(bool, below))
    if not 0 < len(top) <= most or baskets < 2 or not all(below[:baskets]):
        return 0
    return len(top) if len(top[0]) > 1 or " " in top[0][0] else 0


def _from_first_filled(rows: list[Row]) -> list[Row]:
    return list(dropwhile(lambda row: not row, rows))


def is_column_names(rows: list[Row], at: int) -> bool:
    """Names such as item1, item2, item3, or the one name "items"."""
    names, below = rows[at], [row for row in rows[at + 1 :] if row != rows[at]]  # Files joined end to end repeat it.
    recurs = any(cell and not cell.isdecimal() and cell in row for row in below for cell in names[:3])
    if recurs or not below:
        return False
    if filled(names) <= 2 and _HEADER_WORD.fullmatch(names[filled(names) - 1]):
        return True
    is_widest = len(names) >= max(map(filled, rows))
    return is_widest and len(numbered(names)) > filled(names) // 2 and not all(map(_is_numbers, below))
