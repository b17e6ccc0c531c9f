"""The first lines as rows of cells."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import TypeVar

from spark_fim.io.cells import parse, strip

Row = list[str]
Line = TypeVar("Line", str, Row)

MAX_TITLE_ROWS = 10


def split_rows(lines: list[str], sep: str) -> list[Row]:
    """Trimmed cells. Blank rows stay, as empty lists."""
    rows = [[strip(cell) for cell in record] for record in parse(lines, sep)[0]]
    if sep == " ":
        return [[cell for cell in row if cell] for row in rows]
    return [row if any(row) else [] for row in rows]


def filled(row: Row) -> int:
    """The row's width without the padding at its end."""
    return next((at + 1 for at in reversed(range(len(row))) if row[at]), 0)


def column(rows: Sequence[Row], at: int) -> list[str]:
    """The column's cells that are not blank."""
    return [row[at] for row in rows if at < len(row) and row[at]]


def shape(cell: str) -> str:
    return re.sub(r"\d+", "9", cell)


def is_even(rows: Sequence[Row]) -> bool:
    """Whether they have one width, but for a title or footer."""
    width, rows_that_wide = Counter(map(len, rows)).most_common(1)[0]
    odd = [at for at, row in enumerate(rows) if len(row) != width]
    has_footer = odd == [len(rows) - 1] and len(rows) > 4 and len(rows[-1]) == 1
    return width > 1 and (has_footer or rows_that_wide >= (0.9 if len(rows) >= 10 else 1) * len(rows))


def lower_rows(rows: Sequence[Line]) -> Sequence[Line]:
    """Those that are surely below any title."""
    return rows[min(len(rows) // 2, MAX_TITLE_ROWS) :]


def below_title(rows: Sequence[Row]) -> Sequence[Row]:
    """Without the leading rows that are one cell each, and occur nowhere else."""
    title = 0
    for row in rows[: min(MAX_TITLE_ROWS, len(rows) - 1)]:
        cells = [cell for cell in row if cell]
        if len(cells) != 1 or sum(cells[0] in other for other in rows) > 1:
            break
        title += 1
    return rows[title:]


def numbered(names: Sequence[str]) -> list[int]:
    """The positions of names that count up, such as Item 1, Item 2, Item 3."""
    common = Counter(shape(name.casefold()) for name in names if re.search(r"\d", name)).most_common(1)
    alike = [at for at, name in enumerate(names) if common and shape(name.casefold()) == common[0][0]]
    numbers = [int(re.findall(r"\d+", names[at])[-1]) for at in alike]
    return alike if len(alike) > 1 and numbers in ([*range(len(alike))], [*range(1, len(alike) + 1)]) else []
