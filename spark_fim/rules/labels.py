"""Mine by code, show by name."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.encoding.batches import join_batches, with_values
from spark_fim.encoding.columns import find_column
from spark_fim.encoding.keys import decoded, encode
from spark_fim.errors import InputError
from spark_fim.kernels.jit import Array
from spark_fim.runners.protocol import Runner
from spark_fim.runners.summaries import COUNT, count_rows, first_in_each
from spark_fim.runners.table import Table

ITEM_COLUMNS = ("items", "antecedent", "consequent", "recommendations", "prediction", "item")
_CODE_COLUMN = b"code column"


class _Lookup(NamedTuple):
    codes: pa.Array
    labels: pa.Array
    looks: pa.Array  # The labels' appearance.
    prefix: str  # A hierarchy or the attributes layout spells a code as "column=code".


def commonest_names(runner: Runner, names: Any, code_col: str | int = 0, name_col: str | int = 1) -> pa.Table:
    """The table [item, name]: each code's commonest name that is not blank. Ties go to the first in order."""
    if isinstance(names, Mapping):
        codes = pa.array(list(names), None if names else pa.string())
        texts = pa.array([None if name is None else str(name) for name in names.values()], pa.string())
        return pa.Table.from_batches([_named_rows(pa.RecordBatch.from_arrays([codes, texts], ["item", "name"]))])
    if isinstance(names, list) and names and not isinstance(names[0], Mapping):  # Rows of code and name.
        names = [{str(at): cell for at, cell in enumerate(row)} for row in names]
    rows = runner.table_in(names)
    chosen = [find_column(rows.columns, *each) for each in ((code_col, "code_col"), (name_col, "name_col"))]
    rows = rows.select(chosen, ["item", "name"])
    schema = pa.schema([("item", rows.schema[0].type), ("name", pa.string())])
    best = count_rows(rows.derive(rows.batches().map(_named_rows), schema), together_by=1).map(_commonest).collect()
    table = join_batches(schema, [batch for part in best for batch in part.to_batches()]).sort_by("item")
    return table.replace_schema_metadata({_CODE_COLUMN: chosen[0]})


def _named_rows(batch: pa.RecordBatch) -> pa.RecordBatch:
    codes, names = batch.column(0), pc.utf8_trim(decoded(batch.column(1)).cast(pa.string()), " ")
    is_named = pc.and_(codes.is_valid(), pc.not_equal(names, ""))
    return pa.RecordBatch.from_arrays([codes, names], ["item", "name"]).filter(is_named)


def _commonest(counted: pa.Table) -> pa.Table:
    return first_in_each(counted, ["item"], [(COUNT, "descending"), ("name", "ascending")], 1).select(["item", "name"])


def label(runner: Runner, table: Any, names: Any, *, code_col: str | int = 0, name_col: str | int = 1) -> Table:
    """Itemsets, rules or recommendations with names for codes. A code with no name shows as itself.

    `names` is a dict, or any table with codes in its first column and names in its second. Codes that share a name
    show as "name (code)".
    """
    rows = runner.table_in(table)
    if not any(name in ITEM_COLUMNS for name in rows.columns):
        raise InputError(f"There is nothing to label: the table has none of the columns {', '.join(ITEM_COLUMNS)}.")
    lookup = _lookup(commonest_names(runner, names, code_col, name_col))
    return rows.map(pa.schema(map(_named_field, rows.schema)), _named_columns, lookup)


def label_rows(rows: pa.Table, names: pa.Table | None) -> pa.Table:
    """The same for a few rows that the driver holds."""
    if names is None:
        return rows
    batches = [_named_columns(_lookup(names), batch) for batch in rows.to_batches()]
    schema = pa.schema(map(_named_field, rows.schema))
    return join_batches(schema, [pa.RecordBatch.from_arrays(columns, schema.names) for columns in batches])


def with_names(table: Table, names: pa.Table | None) -> Table:
    """The table with a column of names after it for each column of codes, for people to read."""
    added = [_named_field(f).with_name(f"{f.name}_names") for f in table.schema if f.name in ITEM_COLUMNS]
    if names is None or not added:
        return table
    return table.map(pa.schema([*table.schema, *added]), _with_name_columns, _lookup(names))


def appearance(texts: pa.Array) -> pa.Array:
    """Equal for texts that a reader cannot tell apart: those that differ in spacing, or in how Unicode spells them."""
    visible = pc.replace_substring_regex(pc.utf8_normalize(texts, "NFD"), r"\p{Cf}", "")
    return pc.utf8_trim(pc.replace_substring_regex(visible, r"[\pZ\s]+", " "), " ")


def has_twin(texts: pa.Array) -> Array:
    codes = encode(appearance(texts))[0]
    return np.bincount(codes)[codes] > 1


def _lookup(names: pa.Table) -> _Lookup:
    """Each code's label: its name, with the code too if another label looks the same."""
    codes, plain = names["item"].cast(pa.string()).combine_chunks(), names["name"].combine_chunks()
    labels, shows_code = plain, np.zeros(len(plain), np.bool_)
    while (twins := has_twin(labels) & ~shows_code).any():  # Again, since a name may itself read "tea (7)".
        shows_code |= twins
        labels = pc.if_else(shows_code, pc.binary_join_element_wise(plain, " (", codes, ")", ""), plain)
    column = (names.schema.metadata or {}).get(_CODE_COLUMN)
    return _Lookup(codes, labels, appearance(labels), f"{column.decode()}=" if column else "")


def _named_field(field: pa.Field) -> pa.Field:
    return pa.field(field.name, _named_type(field.type), field.nullable) if field.name in ITEM_COLUMNS else field


def _named_type(data_type: pa.DataType) -> pa.DataType:
    if pa.types.is_list(data_type):
        return pa.list_(data_type.value_field.with_type(_named_type(data_type.value_type)))
    return pa.struct(map(_named_field, data_type)) if pa.types.is_struct(data_type) else pa.string()


def _named(lookup: _Lookup, values: pa.Array) -> pa.Array:
    if pa.types.is_list(values.type):
        return with_values(values, _named(lookup, values.flatten()))
    if pa.types.is_struct(values.type):
        fields = pa.RecordBatch.from_arrays(values.flatten(), [field.name for field in values.type])
        return pa.StructArray.from_arrays(_named_columns(lookup, fields), fields.schema.names)
    places, distinct = encode(values)
    codes = distinct.cast(pa.string())
    bare = pc.if_else(
        pc.starts_with(codes, lookup.prefix), pc.utf8_slice_codeunits(codes, len(lookup.prefix), 1 << 30), codes
    )
    labels = lookup.labels.take(pc.coalesce(*(pc.index_in(each, value_set=lookup.codes) for each in (codes, bare))))
    if labels.null_count:  # A code with no name must not pass for the item that has it as a name.
        is_taken = pc.is_in(appearance(codes), value_set=lookup.looks)
        labels = pc.coalesce(labels, pc.if_else(is_taken, pc.binary_join_element_wise(codes, " (no name)", ""), codes))
    return labels.take(places)


def _named_columns(lookup: _Lookup, batch: pa.RecordBatch) -> list[pa.Array]:
    columns = zip(batch.schema.names, batch.columns, strict=True)
    return [_named(lookup, column) if name in ITEM_COLUMNS else column for name, column in columns]


def _with_name_columns(lookup: _Lookup, batch: pa.RecordBatch) -> list[pa.Array]:
    columns = zip(batch.schema.names, batch.columns, strict=True)
    return [*batch.columns, *(_named(lookup, column) for name, column in columns if name in ITEM_COLUMNS)]
