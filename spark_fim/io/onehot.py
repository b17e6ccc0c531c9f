"""Which columns of a one-hot table are its keys."""

from __future__ import annotations

from typing import Any

import pyarrow as pa

from spark_fim.errors import InputError
from spark_fim.io.grids import Grid
from spark_fim.io.options import ReadOptions, option
from spark_fim.io.questions import AmbiguousInputError, Reading
from spark_fim.io.sniffing.keys import counts_rows, is_key_name
from spark_fim.io.sniffing.layouts import label_places, open_places, reference, texts
from spark_fim.io.values import amount, is_flag, lacks_value
from spark_fim.io.wide import no_flag

_ENOUGH_ROWS = 10  # So many different numbers are no quantities.
_LARGE = 100


def onehot_keys(grid: Grid, keys: list[str], options: ReadOptions) -> list[str]:
    names, places = grid.schema.names, open_places(grid, keys)
    labels = label_places(grid, places)
    unsure = [at for at in places if at in labels or (not options.quantities and _may_be_key(grid, at))]
    first = unsure[:1] == [0] and _is_index(grid, is_label=0 in labels)
    if len(places) == first:
        raise InputError(f"The one-hot table has no item columns, only {', '.join(names)}. Check {option('sep')}.")
    if not unsure[first:]:
        if not options.quantities:
            _check_for_sums(grid, places[first:])
        return list(dict.fromkeys([*names[:first], *keys, *grid.own_keys]))
    for at in labels:
        cells = [cell for cell in texts(grid, at) if cell]
        if len(unsure) == len(places) or sum(map(is_flag, cells)) > len(cells) / 2:
            raise no_flag(names[at], next(cell for cell in cells if amount(cell) is None))

    def keyed(own: list[int]) -> dict[str, Any]:
        return {"basket_col": [*(options.basket_col or ()), *(reference(grid, at) for at in own)]} if own else {}

    readings = [Reading("they are keys", keyed(unsure))]
    named = [at for at in unsure if at in labels or is_key_name(names[at]) or at < first]
    for own in [named] * (labels != named != unsure) + [sorted({*labels, *unsure[:first]})] * (labels != unsure):
        readings.append(Reading("the other numbers are quantities", keyed(own) | {"quantities": True}))
    shown = ", ".join(names[at] for at in unsure[:20])
    raise AmbiguousInputError(f"Some columns of the one-hot table do not read like items ({shown}).", readings)


def _check_for_sums(grid: Grid, places: list[int]) -> None:
    """A spreadsheet's last row may add up the others, with no label."""
    if any(pa.types.is_boolean(grid.schema[at].type) for at in places):
        return
    columns = [[amount(cell) or 0 for cell in grid.sample(at)] for at in places[:20]]
    if all(len(own) > 2 and own[-1] == sum(own[:-1]) for own in columns) and any(own[-1] > 1 for own in columns):
        cause = "The last row is the sum of the others. If it is a row of totals, take it out."
        raise AmbiguousInputError(cause, [Reading("it is a basket", {"quantities": True})])


def _may_be_key(grid: Grid, at: int) -> bool:
    """An item's quantity is 0 in some baskets."""
    field = grid.schema[at]
    if pa.types.is_boolean(field.type):
        return False
    cells = texts(grid, at)
    if all(map(is_flag, distinct := set(cells))):
        return cells == ["0", "1"] and field.name.lower() in ("id", "tid", "index")
    amounts = [amount(cell) or 0 for cell in distinct]
    is_varied = len(distinct) == len(cells) and (len(cells) >= _ENOUGH_ROWS or max(amounts) >= _LARGE)
    return is_key_name(field.name) or counts_rows(cells) or is_varied or all(amounts)


def _is_index(grid: Grid, *, is_label: bool) -> bool:
    cells = texts(grid, 0)
    if is_key_name(grid.schema[0].name):
        known = [cell for cell in cells if not lacks_value(cell)]
        is_never_zero = all(map(amount, known)) and len(known) > len(cells) / 2
        return not all(map(is_flag, cells)) and (is_label or counts_rows(cells) or is_never_zero)
    is_distinct = len(set(cells)) == len(cells)
    return is_distinct and (is_label or len(cells) >= _ENOUGH_ROWS) and sum(map(is_flag, cells)) <= len(cells) / 2
