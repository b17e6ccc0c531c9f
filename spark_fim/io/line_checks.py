"""Whether text that was given no columns really has one basket on each line."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain

from spark_fim.io.delimited import Delimited
from spark_fim.io.item_cells import key_question
from spark_fim.io.lists import hold_lists
from spark_fim.io.options import ReadOptions
from spark_fim.io.questions import AmbiguousInputError, Reading
from spark_fim.io.sniffing import layouts
from spark_fim.io.sniffing.headers import header_position
from spark_fim.io.sniffing.keys import comes_in_runs, is_key_name, leading_keys
from spark_fim.io.sniffing.rows import MAX_TITLE_ROWS, Row, below_title, column, filled, is_even, lower_rows, numbered
from spark_fim.io.values import is_flag


def has_list_column(rows: list[Row], item_sep: str | None, sep: str) -> bool:
    body = lower_rows(rows)
    if item_sep and any(filled(row) > 1 for row in body):
        return item_sep.strip() != sep.strip() or any(item_sep in cell for row in rows for cell in row)
    columns = (column(body, at) for at in range(min(max(map(len, body), default=0), 20)))
    return any(len(cells) > len(body) / 2 and hold_lists(cells) for cells in columns)


def forms_a_table(source: Delimited) -> bool:
    heads = [
        [row for row in source.rows_of(head) if row]
        for head in source.text.heads.values()
        if head is not source.text.head
    ]
    rows = [*below_title(source.rows), *(row for head in heads for row in head[1:])]
    if max(map(filled, rows), default=0) < 2:
        return False
    table = rows[header_position(rows) :]
    if not is_even(table):
        return False
    if source.sep == " ":  # Dense benchmark data has one width too.
        are_flags = len(table) > 1 and all(is_flag(cell) for row in table[1:] for cell in row[1:])
        has_repeats = any(len(set(row)) < len(row) for row in table)
        keys = column(table, 0)
        is_long = len(table[0]) <= 3 and comes_in_runs(keys)
        is_long = is_long and (len(keys) > 8 or set(keys).isdisjoint(column(table, 1)))
        return (are_flags and has_repeats) or is_long or _leading_keys(table, may_repeat=len(table[0]) == 2) > 0
    # A spreadsheet pads short baskets at their end, never in the middle.
    is_padded = len(set(map(filled, table))) > 1 and all(all(row[: filled(row)]) for row in table)
    marks = {cell for row in table[1:] for cell in row[1:]}
    return (
        not is_padded
        or bool(_leading_keys(table, may_repeat=True))
        or _has_named_columns(table)
        or all(map(is_flag, marks))
    )


def _has_named_columns(table: Sequence[Row]) -> bool:
    """A full first row of words that are no items, above columns that share no values."""
    first, *body = table
    is_own = set(first).isdisjoint(chain.from_iterable(body)) and filled(first) == max(map(filled, table))
    return is_own and not numbered(first) and set(column(body, 0)).isdisjoint(column(body, 1))


def _leading_keys(rows: Sequence[Row], *, may_repeat: bool) -> int:
    """The first row may be a header."""
    first = rows[0] if rows else []
    is_own = len(rows) > 1 and set(filter(None, first)).isdisjoint(chain.from_iterable(rows[1:]))
    if is_own and filled(first) > 1 and (items := numbered(first)) and len(items) > filled(first) / 2:
        return items[0] if not first[items[0]].isdecimal() or not first[0] else 0
    is_named = is_own and filled(first) > 1 and (is_key_name(first[0]) or not first[0])
    below = leading_keys(rows[1:], may_repeat=may_repeat) if is_own else 0
    return max(int(is_named), below, leading_keys(rows, may_repeat=may_repeat))


def check_for_keys(source: Delimited, options: ReadOptions) -> None:
    rows, may_repeat = source.rows, options.layout is None and source.sep != " "
    keys = _leading_keys(below_title(rows), may_repeat=may_repeat)
    if not keys and len(rows) > 3 * MAX_TITLE_ROWS:  # Below any title, and above any footer.
        keys = _leading_keys(lower_rows(rows)[:-2], may_repeat=may_repeat)
    if keys:
        raise key_question(list(range(keys)), layout="basket")
    if options.layout is None:
        _check_last_cells(rows, has_words=source.sep != " ")


def _check_last_cells(rows: list[Row], *, has_words: bool) -> None:
    lasts, as_items = [row[filled(row) - 1] for row in rows], Reading("it is an item", {"layout": "basket"})
    if len(rows) > 3 and lasts[1:] in ([str(n + at) for n in range(len(rows) - 1)] for at in (1, 2)):
        raise AmbiguousInputError(
            "Each line ends with its own number. If that is a key, move it to the front.", [as_items]
        )
    words = sorted(set(lasts))
    others = (cell for row in rows for cell in row[: filled(row) - 1])
    if has_words and len(rows) >= 10 and words[1:] and min(map(filled, rows)) > 1 and set(words).isdisjoint(others):
        as_remark = Reading("it is a remark", {"layout": "basket", "missing": words})
        raise AmbiguousInputError(
            f"Each line ends with a cell ({', '.join(words[:4])[:200]}) that is found nowhere else. If that is a key, "
            "move it to the front.",
            [as_remark, as_items] if len(words) <= min(len(rows) / 3, 12) else [as_items],
        )


def check_single_cells(rows: Sequence[Row]) -> None:
    """A spreadsheet with a whole basket in each cell saves them in quotes."""
    if all(filled(row) == 1 for row in rows) and (seps := layouts.inner_separators(column(rows, 0))):
        readings = [Reading(f"{sep!r} is between the items", {"item_sep": sep}) for sep in seps]
        raise AmbiguousInputError("Each row is one cell.", [*readings, Reading("it is one item", {"layout": "basket"})])
