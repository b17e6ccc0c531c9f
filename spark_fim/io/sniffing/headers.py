"""Where a table begins, and whether its first row names the columns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from spark_fim.errors import InputError
from spark_fim.io.options import ReadOptions
from spark_fim.io.sniffing.rows import MAX_TITLE_ROWS, NUMBER, Row, column, filled, has_digit


def find_header(rows: Sequence[Row], names: Sequence[str]) -> int | None:
    """The first row near the top that has all these names."""
    wanted = {name.strip().casefold() for name in names}
    top = rows[: MAX_TITLE_ROWS + 1]
    return next((at for at, row in enumerate(top) if wanted <= {cell.casefold() for cell in row}), None)


def table_start(rows: Sequence[Row], *, has_header: bool) -> int:
    """Where a table begins below any title. Blank rows must already be gone."""
    width = Counter(map(filled, rows)).most_common(1)[0][0]
    for at, row in enumerate(rows[: MAX_TITLE_ROWS + 1]):
        cells = sum(map(bool, row))
        if has_header and cells >= min(max(width - 1, 2), width) and filled(row) >= width:
            # If this row reads like the data, the one above is a header whose last column has no name.
            above_lacks_last = at > 0 and filled(rows[at - 1]) == width - 1 and len(rows[at - 1]) >= width
            return at - 1 if above_lacks_last and _recurs(row, rows[at + 1 :]) else at
        # Without a header, "1001," is a row that lacks its item, but "Sales in May," is a title.
        if not has_header and (cells > 1 or width == 1 or (len(row) > 1 and " " not in max(row))):
            return at
    return 0


def _recurs(row: Row, below: Sequence[Row]) -> bool:
    return any(cell in column(below, at) for at, cell in enumerate(row))


def starts_with_header(rows: list[Row], options: ReadOptions) -> bool:
    """Names imply a header. With positions alone, the first row must show which it is."""
    if options.header is not None:
        return options.header
    if options.column_names or options.layout == "onehot":
        return True
    first, *body = rows[table_start(rows, has_header=True) :]
    columns = [(cell, below) for at, cell in enumerate(first) if cell and (below := column(body, at))]
    if any(cell in below or NUMBER.fullmatch(cell) for cell, below in columns):
        return False
    for cell, below in columns:
        if all(map(has_digit, below)):
            return not has_digit(cell)
    raise InputError(
        f"The first row ({', '.join(first)[:200]}) may or may not be a header. Give --header (header=True) or "
        "--no-header (header=False)."
    )
