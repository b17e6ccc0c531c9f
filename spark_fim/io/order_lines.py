"""A grid with one item a row."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.encoding.columns import check_plain
from spark_fim.encoding.keys import decoded
from spark_fim.errors import InputError
from spark_fim.io.amounts import Amounts
from spark_fim.io.grids import Grid, Roles, sample_of, with_changed
from spark_fim.io.grouping import group_into_baskets
from spark_fim.io.options import ReadOptions, option
from spark_fim.io.questions import AmbiguousInputError, Reading
from spark_fim.io.runs import LineColumns, Shared
from spark_fim.io.values import as_text, each_distinct, without
from spark_fim.runners.table import Table

_FOLDER = "spark_fim_folder"


def read_order_lines(
    grid: Grid, roles: Roles, item: str, labels: list[str], options: ReadOptions
) -> tuple[Table, Table]:
    """The baskets, and the rows that they are made of."""
    keys, value = roles.keys, roles.value
    if item in keys:
        raise InputError(f"Column {item!r} cannot be both the basket key and the item.")
    roles.check_apart(item)
    for name in (*keys, item):
        check_plain(grid.schema.field(name))
    if not grid.folders:
        options.refuse(["span_folders"], "an input with no key=value folders")
    folders = [name for name in grid.folders if name not in (*keys, item) and not options.span_folders]
    amounts = Amounts.of(value, grid.schema.field(value).type, sample_of(grid, value), options) if value else None
    columns = LineColumns(keys, item, [Shared(name, partial(_two_customers, name)) for name in roles.beside], amounts)
    lines = rows = grid.rows([*columns.names, *labels, *folders], options)
    if folders:
        lines = lines.select(list(dict.fromkeys([*columns.names, *folders])))
        lines = lines.map(lines.schema.append(pa.field(_FOLDER, pa.string())), _with_folder, folders)
        columns = columns._replace(shared=[Shared(_FOLDER, partial(_two_folders, folders, keys)), *columns.shared])
    lines = lines.select(columns.names)
    if options.missing:
        lines = with_changed(lines, pa.field(item, pa.string()), partial(_without_missing, options.missing))
    baskets = group_into_baskets(lines, columns)
    return baskets.select([name for name in baskets.columns if name != _FOLDER]) if folders else baskets, rows


def _without_missing(missing: Sequence[str], items: pa.Array) -> pa.Array:
    return without(each_distinct(items, as_text, pa.string()), missing)


def _with_folder(folders: list[str], batch: pa.RecordBatch) -> list[pa.Array]:
    parts = [part for name in folders for part in (f"/{name}=", _as_strings(batch.column(name)))]
    return [*batch.columns, pc.binary_join_element_wise(*parts, "")]


def _as_strings(column: pa.Array) -> pa.Array:
    return decoded(column).cast(pa.string()).fill_null("")


def _two_folders(folders: list[str], keys: list[str], basket: str, one: object, other: object) -> InputError:
    """Order 1 of two days may be two orders, and order 1 of two departments one."""
    readings = [
        Reading("each folder has its own baskets", {"basket_col": [*folders, *keys]}),
        Reading("a basket's rows may lie in several folders", {"span_folders": True}),
    ]
    return AmbiguousInputError(f"The basket {basket} is in several folders ({one} and {other}).", readings)


def _two_customers(name: str, basket: str, one: object, other: object) -> InputError:
    return InputError(
        f"The basket {basket} has two customers in column {name!r}: {one!r:.80} and {other!r:.80}. If each has a "
        f"basket of their own, add {name!r} to {option('basket_col')}."
    )
