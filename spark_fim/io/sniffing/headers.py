"""Where a table begins, and whether its first row names the columns."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from spark_fim.io.lists import is_list
from spark_fim.io.questions import AmbiguousInputError, Reading
from spark_fim.io.sniffing.rows import (
    MAX_TITLE_ROWS,
    Row,
    below_title,
    column,
    filled,
    is_even,
    lower_rows,
    numbered,
    shape,
)
from spark_fim.io.values import has_digit, is_flag, lacks_value, number

_JUDGED_COLUMNS = 50


def find_header(rows: Sequence[Row], names: Sequence[str]) -> int | None:
    """The first row near the top that has all these names."""
    wanted = {name.strip().casefold() for name in names}
    top = rows[: MAX_TITLE_ROWS + 1]
    return next((at for at, row in enumerate(top) if wanted <= {cell.casefold() for cell in row}), None)


def header_position(rows: Sequence[Row]) -> int:
    """Where a header would be, below any title. Blank rows must already be gone."""
    top = rows[: MAX_TITLE_ROWS + 1]
    if listed := [at for at, row in enumerate(top) if any(map(is_list, row))]:
        return _above_lists(top[: listed[0]], top[listed[0]])
    if not is_even(lower_rows(rows)):
        return len(rows) - len(below_title(rows))
    widths = [*map(filled, rows)]
    width = Counter([each for each in widths if each > 1] or widths).most_common(1)[0][0]
    for at, row in enumerate(top):
        if sum(map(bool, row)) >= min(max(width - 1, 2), width) and filled(row) >= width:
            # If this row reads like the data, the one above is a header that lacks names at its end.
            is_data = any(cell in column(rows[at + 1 :], place) for place, cell in enumerate(row[:_JUDGED_COLUMNS]))
            return at - 1 if at and is_data and filled(rows[at - 1]) > 1 and len(rows[at - 1]) >= width else at
    return 0


def _above_lists(above: Sequence[Row], listed: Row) -> int:
    """The first baskets may have no list, so the header is the nearest row that could name that column."""
    place = [*map(is_list, listed)].index(True)

    def is_named(row: Row) -> bool:
        is_data = any(has_digit(one) and shape(one) == shape(other) for one, other in zip(row, listed, strict=False))
        return place < len(row) and not lacks_value(row[place]) and not is_data

    return next((at for at in reversed(range(len(above))) if is_named(above[at])), max(len(above) - 1, 0))


def title_above_data(rows: Sequence[Row]) -> int:
    """With no header, "1001," is a row that lacks its item, but "Sales in May," is a title."""
    title = len(rows) - len(below_title(rows))
    keys = column(rows[title:], 0)
    if not title or max(map(filled, rows)) == 1 or shape(max(rows[0])) in {shape(k) for k in keys if has_digit(k)}:
        return 0
    if all(has_digit(key) or is_flag(key) or is_list(key) for key in keys):
        return title
    readings = [Reading("it is a title", {"skip_rows": title}), Reading("it is data", {"skip_rows": 0})]
    raise AmbiguousInputError(f"The first row ({max(rows[0])!r:.80}) may be a title.", readings)


def is_header(first: Row, body: Sequence[Row]) -> bool | None:
    """None if the rows do not show it."""
    body = [row for row in body if row != first] or body  # Files joined end to end repeat it.
    if not all(first[: filled(first)]) and len(first) > 2 and first[1:] == [*map(str, range(len(first) - 1))]:
        return True  # As pandas writes columns that have no names.
    if [*map(str, range(len(first)))] == first and len(first) > 1:
        return (len(first) > 2 and all(is_flag(cell) for row in body for cell in row)) or None
    places = [at for at in range(min(len(first), _JUDGED_COLUMNS)) if not lacks_value(first[at])]
    votes = {_is_name(first[at], [c for c in column(body, at) if not lacks_value(c)]) for at in places} - {None}
    if True in votes and all(is_flag(cell) for row in body for cell in row[1:]) and not all(map(is_flag, first[1:])):
        return True
    if len(votes) == 1:
        return votes.pop()
    recurs = not set(filter(None, first)).isdisjoint(cell for row in body for cell in row)
    return True if not votes and not recurs and numbered(first) else None


def _is_name(cell: str, below: list[str]) -> bool | None:
    distinct = Counter(below)
    if not distinct:
        return None
    if all(map(is_list, distinct)):
        return not is_list(cell)
    if cell in distinct:
        return False
    are_numbers = all(number(each) is not None for each in distinct)
    if all(map(is_flag, distinct)):
        if number(cell) is None:
            return are_numbers or not is_flag(cell) or None
        return False if are_numbers and is_flag(cell) else (len(below) >= 10 and float(number(cell) or 0) > 20) or None
    if are_numbers:
        return number(cell) is None and (not re.search(r"\d{3}", cell) or None)  # C536379 is an invoice.
    if all(map(has_digit, distinct)):
        return False if shape(cell) in map(shape, distinct) else not has_digit(cell) or None
    return (len(below) >= 20 and min(distinct.values()) > 2 and len(distinct) < len(below) / 10) or None


def header_question(first: Row) -> AmbiguousInputError:
    readings = [Reading("it names the columns", {"header": True}), Reading("it is data", {"header": False})]
    return AmbiguousInputError(f"The first row ({', '.join(first)[:200]}) may or may not be a header.", readings)


def may_be_units(first: Row, body: Sequence[Row]) -> bool:
    """Whether the row under a header has words wherever the others have numbers, or is all in brackets."""
    counted = [at for at in range(len(first)) if (own := column(body[:50], at)) and all(map(has_digit, own))]
    words = [first[at] for at in counted if not lacks_value(first[at])]
    if words and not any(map(has_digit, words)):
        return True
    places = [at for at, cell in enumerate(first) if cell]
    return (
        bool(body)
        and all(map(_is_bracketed, filter(None, first)))
        and not all(any(map(_is_bracketed, column(body, at))) for at in places)
    )


def _is_bracketed(cell: str) -> bool:
    return cell[0] in "([" and cell[-1] in ")]"
