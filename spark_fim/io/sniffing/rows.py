"""The first lines as rows of cells."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from spark_fim.io.cells import parse, strip

Row = list[str]

MAX_TITLE_ROWS = 10
NUMBER = re.compile(r"[-+]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][-+]?\d+)?")


def split_rows(lines: list[str], sep: str) -> list[Row]:
    """Trimmed cells. Blank rows stay, as empty lists."""
    rows = [[strip(cell) for cell in record] for record in parse(lines, sep)[0]]
    if sep == " ":
        return [[cell for cell in row if cell] for row in rows]
    return [row if any(row) else [] for row in rows]


def filled(row: Row) -> int:
    """The row's width without the padding at its end."""
    return max((at + 1 for at, cell in enumerate(row) if cell), default=0)


def column(rows: Sequence[Row], at: int) -> list[str]:
    """The column's cells that are not blank."""
    return [row[at] for row in rows if at < len(row) and row[at]]


def has_digit(cell: str) -> bool:
    return re.search(r"\d", cell) is not None


def below_title(rows: Sequence[Row]) -> Sequence[Row]:
    """Without the leading rows that are one cell each, and occur nowhere else."""
    occurrences = Counter(cell for row in rows for cell in row)
    title = 0
    for row in rows[: min(MAX_TITLE_ROWS, len(rows) - 1)]:
        cells = [cell for cell in row if cell]
        if len(cells) != 1 or occurrences[cells[0]] > 1:
            break
        title += 1
    return rows[title:]
