"""Titles, comments and column names above one basket a line."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import dropwhile, takewhile

from spark_fim.errors import InputError
from spark_fim.io.options import ReadOptions
from spark_fim.io.sniffing.rows import MAX_TITLE_ROWS, Row, filled

_HEADER_WORDS = frozenset({"item", "items", "basket", "baskets", "products", "transaction", "transactions"})


def rows_above_baskets(rows: list[Row], options: ReadOptions) -> int:
    """How many rows, not counting blank ones, are a title or header."""
    if options.header is False:
        return 0
    suspect = _suspect_top_rows(rows)
    if options.header:
        return max(suspect, 1)
    if suspect:
        first = " ".join(next(row for row in rows if row))[:80].strip()
        raise InputError(
            f"The first line ({first!r}) may be a title or header, not a basket. Skip it with --header "
            "(header=True), or keep it with --no-header (header=False)."
        )
    return 0


def _suspect_top_rows(with_blanks: list[Row]) -> int:
    rows = [row for row in with_blanks if row]
    comments = _only_at_top(rows, lambda row: row[0].startswith("#"))
    if top := comments or _only_at_top(rows, lambda row: not _is_numbers(row)):
        return top
    unique = _rows_with_their_own_words(rows)
    title = _set_off_phrases(with_blanks, unique)
    return title + (title < unique and _is_column_names(rows, title))


def _is_numbers(row: Row) -> bool:
    return all(cell.isdecimal() for cell in row if cell)


def _only_at_top(rows: list[Row], is_odd: Callable[[Row], bool]) -> int:
    """How many rows are odd, if they are a few and all come first."""
    odd = sum(map(is_odd, rows))
    return odd if odd <= min(MAX_TITLE_ROWS, len(rows) - 2) and all(map(is_odd, rows[:odd])) else 0


def _rows_with_their_own_words(rows: list[Row]) -> int:
    """How many leading rows have no word that another row has."""
    rows_with = Counter(cell for row in rows for cell in set(row) if cell and not cell.isdecimal())
    own = takewhile(lambda row: all(rows_with[cell] <= 1 for cell in row), rows[:-1][:MAX_TITLE_ROWS])
    return len(list(own))


def _set_off_phrases(with_blanks: list[Row], most: int) -> int:
    """How many leading rows stand above the only gap, if they are words and at most `most`."""
    rows = _from_first_filled(with_blanks)
    top = list(takewhile(bool, rows))
    below = _from_first_filled(rows[len(top) :])
    baskets = sum(map(bool, below))
    if not 0 < len(top) <= most or baskets < 2 or not all(below[:baskets]):
        return 0
    is_phrase = not _is_numbers(top[0]) and (len(top[0]) > 1 or " " in top[0][0])
    return len(top) if is_phrase else 0


def _from_first_filled(rows: list[Row]) -> list[Row]:
    return list(dropwhile(lambda row: not row, rows))


def _is_column_names(rows: list[Row], at: int) -> bool:
    """Names such as item1, item2, item3, or the one name "items"."""
    names = [cell.casefold() for cell in rows[at]]
    if filled(names) == 1 and names[0] in _HEADER_WORDS:
        return True
    is_widest = len(names) >= max(2, *map(len, rows))
    return is_widest and _counts_up(names) and not all(map(_is_numbers, rows[at + 1 :]))


def _counts_up(names: Sequence[str]) -> bool:
    stems = {re.sub(r"\d+$", "", name) for name in names}
    numbers = [int(match[0]) if (match := re.search(r"\d+$", name)) else -1 for name in names]
    return len(stems) == 1 and numbers in (list(range(len(names))), list(range(1, len(names) + 1)))
