"""Whether the lines are baskets, or something that needs another reader."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from spark_fim.errors import InputError
from spark_fim.io.options import LAYOUT_HELP
from spark_fim.io.sniffing.headers import table_start
from spark_fim.io.sniffing.rows import Row, below_title, filled, has_digit

_SPMF_TAG = re.compile(r"@(CONVERTED_FROM_|ITEM=|RELATION_NAME=|ATTRIBUTE=)")
_NUMBERS = re.compile(r"[\d\s]*")


def is_spmf(lines: Sequence[str]) -> bool:
    """SPMF's tags, or numbers under comment lines. Baskets of #tags or @handles are neither."""
    data = [line for line in lines if not line.startswith(("#", "%", "@"))]
    has_comments = len(data) < len(lines) and any(map(str.strip, data)) and all(map(_NUMBERS.fullmatch, data))
    return has_comments or any(map(_SPMF_TAG.match, lines))


def check_rows_are_baskets(rows: list[Row]) -> None:
    """Refuse delimited text that may be order lines or a one-hot table."""
    body = below_title([row for row in rows if row])
    if body and max(map(len, body)) > 1 and _forms_a_table(body):
        first = ", ".join(body[0][:8]) + (", ..." if len(body[0]) > 8 else "")
        raise InputError(f"The layout is ambiguous: the rows form a table ({first[:200]}). {LAYOUT_HELP}")


def _forms_a_table(rows: Sequence[Row]) -> bool:
    width, rows_that_wide = Counter(map(len, rows)).most_common(1)[0]
    is_even = width > 1 and rows_that_wide >= (0.9 if len(rows) >= 10 else 1) * len(rows)
    if not is_even:
        return _has_key_column(rows, is_even=False)
    # A spreadsheet pads short baskets at their end, never in the middle.
    is_padded = len(set(map(filled, rows))) > 1 and all(all(row[: filled(row)]) for row in rows)
    return not is_padded or _has_key_column(rows[table_start(rows, has_header=True) :], is_even=True)


def _has_key_column(rows: Sequence[Row], *, is_even: bool) -> bool:
    """Whether the first column reads like order numbers or flags, not like the items beside it."""
    head, body = rows[0], [row for row in rows[1:] if filled(row) > 1]
    if not body:
        return False
    keys = {row[0] for row in body}
    others = {cell for row in body for cell in row[1:] if cell}
    has_digits = all(has_digit(key) for key in keys if key)
    stands_apart = is_even and len(keys) < len(body) and keys.isdisjoint(others)
    head_is_new = (keys | others).isdisjoint(filter(None, head))
    if head_is_new and filled(head) == max(map(filled, rows)) and not has_digit(head[0]):  # Column names.
        return has_digits or stands_apart
    return stands_apart and (has_digits or len(body) >= 20)
