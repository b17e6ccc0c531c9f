"""A basket on each row, with an item in each cell after its keys."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from spark_fim.errors import InputError
from spark_fim.io.attributes import missing_question
from spark_fim.io.grids import Grid, TableGrid
from spark_fim.io.options import ReadOptions, option
from spark_fim.io.questions import AmbiguousInputError, Reading
from spark_fim.io.sniffing import layouts
from spark_fim.io.sniffing.formats import refuse_footer
from spark_fim.io.sniffing.rows import Row, filled, numbered
from spark_fim.io.values import NO_VALUE
from spark_fim.runners.table import Table


def key_question(keys: list[str | int], **implied: Any) -> AmbiguousInputError:
    choices = {"it is a key": keys, "only the first is a key": keys[:1], "it holds items": []}
    readings = [Reading(meaning, implied | {"basket_col": own}) for meaning, own in choices.items()]
    return AmbiguousInputError(f"Column {' and '.join(map(str, keys))} does not read like items.", readings)


def check_for_padding(rows: Sequence[Row], options: ReadOptions) -> None:
    """R and pandas may fill short rows with a word, and not with blanks."""
    ends = {row[filled(row) - 1] for row in rows} & NO_VALUE if len(set(map(filled, rows))) == 1 else ()
    padding = [w for w in ends if all(set(row[row.index(w) : filled(row)]) == {w} for row in rows if w in row)]
    if padding and options.missing is None:
        raise missing_question(sorted(padding))


def read_item_cells(grid: Grid, keys: list[str], options: ReadOptions) -> tuple[Table, list[str]]:
    """The baskets, and all their keys."""
    # A header may leave the later item columns without names.
    keys = list(dict.fromkeys([*keys, *(k for k in grid.own_keys if k == "_c0" or not k.startswith("_c"))]))
    places = [at for at, name in enumerate(grid.schema.names) if name not in keys]
    if not places:
        raise InputError(f"Every column is a key ({', '.join(keys)}), so none holds items. Check {option('sep')}.")
    if options.basket_col is None and (suspects := layouts.key_places(grid, places)):
        raise key_question([layouts.reference(grid, at) for at in suspects])
    if options.basket_col and (suspects := layouts.beside_numbered(grid, places)):
        further = [layouts.reference(grid, at) for at in suspects]
        reading = Reading("it is a key too", {"basket_col": [*options.basket_col, *further]})
        raise AmbiguousInputError(f"Column {further[0]!r} is not named like the item columns.", [reading])
    names, rows = [grid.schema[at].name for at in places], layouts.as_rows(grid, places)
    recurring = set(names) & {cell for row in rows for cell in row}
    if isinstance(grid, TableGrid) and len(recurring) > len(names) / 2 and not (numbered(names) and "0" in names):
        raise InputError(
            f"The column names ({', '.join(names[:8])}) are also items, so the first basket may have been taken for a "
            "header. Read the file with header=None in pandas, or else rename the columns."
        )
    check_for_padding([row for row in rows if any(row)], options)
    refuse_footer(layouts.as_rows(grid, [0, *places[: 3 * (places[0] > 0)]]))
    return grid.cells(keys, options), keys
