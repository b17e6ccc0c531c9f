"""What the first lines of a text file show of its separator, title, header and layout.

Where they do not settle a question, the answer is an error that names the option, never a guess.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import dropwhile

from spark_fim.errors import InputError
from spark_fim.io.cells import parse, strip
from spark_fim.io.options import LAYOUT_HELP, SEPARATOR_NAMES, ReadOptions

Row = list[str]

DELIMITERS = ",;\t|"
EXCEL_HINT = re.compile(r'"?sep=(.)"?', re.IGNORECASE)
NUMBER = re.compile(r"[-+]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][-+]?\d+)?")
_MAX_TITLE_ROWS = 10
_SPMF_TAG = re.compile(r"@(CONVERTED_FROM_|ITEM=|RELATION_NAME=|ATTRIBUTE=)")
_NUMBERS = re.compile(r"[\d\s]*")


def is_spmf(lines: Sequence[str]) -> bool:
    """SPMF's tags, or numbers under comment lines. Baskets of #tags or @handles are neither."""
    data = [line for line in lines if not line.startswith(("#", "%", "@"))]
    has_comments = len(data) < len(lines) and any(map(str.strip, data)) and all(map(_NUMBERS.fullmatch, data))
    return has_comments or any(map(_SPMF_TAG.match, lines))


def split_rows(lines: list[str], sep: str) -> list[Row]:
    """Trimmed cells. Blank rows stay, as empty lists."""
    rows = [[strip(cell) for cell in record] for record in parse(lines, sep)[0]]
    return [([cell for cell in row if cell] if sep == " " else row) if any(row) else [] for row in rows]


def filled(row: Row) -> int:
    """The row's width without the padding at its end."""
    return max((at + 1 for at, cell in enumerate(row) if cell), default=0)


def choose_separator(lines: list[str], names: Sequence[str], extension: str) -> str:
    if lines and (hint := EXCEL_HINT.fullmatch(lines[0].rstrip(" "))):
        return hint[1]
    top = [line for line in lines if line.strip()][: _MAX_TITLE_ROWS + 1]
    named = [
        s
        for s in DELIMITERS + " "
        if find_header([row for line in top for row in split_rows([line], s)], names) is not None
    ]
    if names and len(named) == 1:
        return named[0]
    lines = [line.rstrip() if "\t" not in line.strip() else line for line in lines]  # A last tab is only a space.
    parsed: dict[str, list[Row]] = {}
    for sep in DELIMITERS + " ":
        with suppress(InputError):  # Quotes that are malformed under this separator rule it out.
            parsed[sep] = [row for row in split_rows(lines, sep) if row]

    # A title may hold any punctuation, so judge by the rows below it where there are enough.
    bodies = {sep: rows[min(len(rows) // 4, _MAX_TITLE_ROWS) :] for sep, rows in parsed.items()}
    shares = {sep: sum(len(row) > 1 for row in rows) / max(len(rows), 1) for sep, rows in bodies.items()}
    spaces = shares.pop(" ", 0)
    present = sorted((sep for sep in shares if shares[sep]), key=lambda sep: -shares[sep])
    default = {"csv": ",", "tsv": "\t"}.get(extension)
    if not present:
        words = [cell for row in bodies.get(" ", []) for cell in row]
        if default is None or (spaces and all(map(str.isdecimal, words))):
            return " "
        if not spaces or not _words_mix_freely(bodies[" "]):
            return default
        present = [default, " "]
    elif (
        len(even := [s for s in present if len({len(row) for row in parsed[s][_title_length(parsed[s]) :]}) == 1]) == 1
    ):
        return even[0]
    elif len(present) == 1 or shares[present[1]] < shares[present[0]] / 3:
        if present[0] == default or shares[present[0]] > spaces / 3:
            return present[0]
        present = [present[0], " "]
    choices = " or ".join(f"--sep {SEPARATOR_NAMES[sep]}" for sep in present)
    raise InputError(f"The separator is ambiguous. Give {choices} (sep=).")


def _words_mix_freely(rows: list[Row]) -> bool:
    """True of space-separated baskets, and not of one name of several words on each line."""
    return len({tuple(row) for row in rows}) > len(rows) / 2


def find_header(rows: Sequence[Row], names: Sequence[str]) -> int | None:
    wanted = {name.strip().casefold() for name in names}
    heads = rows[: _MAX_TITLE_ROWS + 1]
    return next((at for at, row in enumerate(heads) if wanted <= {cell.casefold() for cell in row}), None)


def _title_length(rows: Sequence[Row]) -> int:
    """How many leading rows are one cell each, and occur nowhere else."""
    cells = Counter(cell for row in rows for cell in row)
    is_title = (
        sum(map(bool, row)) == 1 and cells[max(row)] == 1 for row in rows[: min(_MAX_TITLE_ROWS, len(rows) - 1)]
    )
    return next((at for at, flag in enumerate([*is_title, False]) if not flag), 0)


def table_start(rows: Sequence[Row], *, has_header: bool) -> int:
    """Where a table begins below any title. Blank rows must already be gone."""
    width = Counter(map(filled, rows)).most_common(1)[0][0]
    for at, row in enumerate(rows[: _MAX_TITLE_ROWS + 1]):
        cells = sum(map(bool, row))
        if has_header and cells >= min(max(width - 1, 2), width) and filled(row) >= width:
            # If this row reads like the data, the one above is a header whose last column has no name.
            recurs = any(cell and cell in below[n : n + 1] for n, cell in enumerate(row) for below in rows[at + 1 :])
            return at - (recurs and at > 0 and filled(rows[at - 1]) == width - 1 and len(rows[at - 1]) >= width)
        # Without a header, "1001," is a row that lacks its item, but "Sales in May," is a title.
        if not has_header and (cells > 1 or width == 1 or (len(row) > 1 and " " not in max(row))):
            return at
    return 0


def starts_with_header(rows: list[Row], options: ReadOptions, names: list[str]) -> bool:
    """Names imply a header. With positions alone, the first row must show which it is."""
    if names or options.layout == "onehot":
        return True
    first, *body = rows[table_start(rows, has_header=True) :]
    for at, cell in enumerate(first):
        below = [row[at] for row in body if at < len(row) and row[at]]
        if cell and below and (cell in below or NUMBER.fullmatch(cell)):
            return False
    for at, cell in enumerate(first):
        below = [row[at] for row in body if at < len(row) and row[at]]
        if cell and below and all(re.search(r"\d", each) for each in below):
            return not re.search(r"\d", cell)
    raise InputError(
        f"The first row ({', '.join(first)[:200]}) may or may not be a header. Give --header (header=True) or "
        "--no-header (header=False)."
    )


def check_rows_are_baskets(rows: list[Row]) -> None:
    """Refuse delimited text that may be order lines or a one-hot table."""
    rows = [row for row in rows if row]
    body = rows[_title_length(rows) :]
    if not body or max(map(len, body)) == 1:
        return
    (width, usual), *_ = Counter(map(len, body)).most_common(1)
    is_even = width > 1 and (usual == len(body) or (len(body) >= 10 and usual >= 0.9 * len(body)))
    is_padded = len(set(map(filled, body))) > 1 and not any("" in row[: filled(row)] for row in body)
    if (is_even and not is_padded) or _has_key_column(
        body[table_start(body, has_header=True) :] if is_even else body, is_even
    ):
        first = ", ".join(body[0][:8]) + (", ..." if len(body[0]) > 8 else "")
        raise InputError(f"The layout is ambiguous: the rows form a table ({first[:200]}). {LAYOUT_HELP}")


def _has_key_column(rows: list[Row], is_even: bool) -> bool:
    """Whether the first column reads like order numbers or flags, not like the items beside it."""
    head, body = rows[0], [row for row in rows[1:] if filled(row) > 1]
    if not body:
        return False
    keys, others = [row[0] for row in body], {cell for row in body for cell in row[1:]}
    has_digits = all(re.search(r"\d", key) for key in keys if key)
    stands_apart = len(set(keys)) < len(keys) and not (set(keys) - {""}) & others
    has_header = filled(head) == max(map(filled, rows)) and not set(head) & {*keys, *others} - {""}
    if has_header and not any(re.search(r"\d", cell) for cell in head[:1]):
        return has_digits or (stands_apart and is_even)
    return is_even and stands_apart and (has_digits or len(body) >= 20)


def rows_above_baskets(rows: list[Row], options: ReadOptions) -> int:
    """How many rows, not counting blank ones, are a title or header above one basket a row."""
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


def _suspect_top_rows(rows: list[Row]) -> int:
    rows = list(dropwhile(lambda row: not row, rows))
    solid = [row for row in rows if row]
    cells = Counter(cell for row in solid for cell in set(row))
    unique = next(
        (at for at, row in enumerate(solid) if any(cells[c] > 1 for c in row if c and not c.isdecimal())), len(solid)
    )
    unique = min(unique, _MAX_TITLE_ROWS, len(solid) - 1)

    def is_numbers(row: Row) -> bool:
        return all(cell.isdecimal() for cell in row if cell)

    comments = sum(row[0].startswith("#") for row in solid)
    if 0 < comments <= min(_MAX_TITLE_ROWS, len(solid) - 2) and all(row[0].startswith("#") for row in solid[:comments]):
        return comments
    # Words above numbers.
    words = next((at for at, row in enumerate(solid) if is_numbers(row)), len(solid))
    if 0 < words <= min(_MAX_TITLE_ROWS, len(solid) - 2) and all(map(is_numbers, solid[words:])):
        return words
    # Phrases of their own, set off by the only blank rows.
    gap = next((at for at, row in enumerate(rows) if not row), 0)
    below = list(dropwhile(lambda row: not row, rows[gap:]))
    is_set_off = 0 < gap <= unique and len(solid) - gap > 1 and all(below[: len(solid) - gap])
    title = gap if is_set_off and not is_numbers(solid[0]) and (len(solid[0]) > 1 or " " in solid[0][0]) else 0
    # Column names such as item1, item2, item3, or the one name "items".
    if title < unique:
        names = [cell.casefold() for cell in solid[title]]
        stems = {re.sub(r"\d+$", "", name) for name in names}
        is_numbered = (
            len(stems) == 1 and len(names) >= max(2, *map(len, solid)) and not all(map(is_numbers, solid[title + 1 :]))
        )
        if (is_numbered and _counts_up(names)) or (filled(names) == 1 and names[0] in _HEADER_WORDS):
            return title + 1
    return title


_HEADER_WORDS = frozenset({"item", "items", "basket", "baskets", "products", "transaction", "transactions"})


def _counts_up(names: Sequence[str]) -> bool:
    numbers = [int(match[0]) if (match := re.search(r"\d+$", name)) else -1 for name in names]
    return numbers in (list(range(len(names))), list(range(1, len(names) + 1)))
