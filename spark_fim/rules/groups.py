"""Which columns say whose rules a basket gets."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import pyarrow as pa

from spark_fim.algorithms.query import as_tuple
from spark_fim.encoding.batches import conformed, join_batches
from spark_fim.encoding.columns import find_column, matching_columns
from spark_fim.encoding.keys import encode_rows, positions_in, row_keys
from spark_fim.errors import InputError
from spark_fim.rules.measures import MEASURES
from spark_fim.runners.table import Table

RULE_COLUMNS = frozenset({"antecedent", "consequent", "freq", *MEASURES})
_FURTHER_FIGURES = {"customers": pa.types.is_integer, "value": pa.types.is_floating}
_FIRST_ROWS = 1000


def _extra_columns(rules: Table, rank_by: str) -> tuple[list[str], list[str]]:
    """The columns that may be groups: those before `antecedent`, and those after it."""
    first = rules.columns.index(find_column(rules.columns, "antecedent", "the rules' column"))
    extra = [(at, field) for at, field in enumerate(rules.schema) if not _is_figure(field, rank_by, at > first)]
    leading = [field.name for at, field in extra if at < first and not pa.types.is_nested(field.type)]
    return leading, [field.name for at, field in extra if at > first and _may_be_key(field.type)]


def _is_figure(field: pa.Field, rank_by: str, is_trailing: bool) -> bool:
    name = field.name.casefold()
    if name in RULE_COLUMNS or name == rank_by.casefold():
        return True
    if name == "rank":  # A customer's rank may be a group, and would then stand first.
        return is_trailing and pa.types.is_integer(field.type)
    return name in _FURTHER_FIGURES and _FURTHER_FIGURES[name](field.type)


def own_groups(rules: Table, group_by: str | Sequence[str] | None, rank_by: str = "confidence") -> list[str]:
    """The rules' group columns, where there are no baskets to compare them with."""
    if group_by is not None:
        return [find_column(rules.columns, name, "group_by") for name in as_tuple(group_by)]
    leading, trailing = _extra_columns(rules, rank_by)
    for name in trailing:
        if len(_distinct_values(rules.select([name]))) > 1:
            raise InputError(
                f"The rules have a column {name!r}, which may or may not be a group. Pass "
                f"group_by={[*leading, name]} if it is, and group_by={leading} if not."
            )
    return leading


def rule_groups(rules: Table, baskets: Table, group_by: str | Sequence[str] | None, rank_by: str) -> list[str]:
    """The rules' group columns. Wherever they stand, they are applied, or the caller is asked."""
    if group_by is not None:
        return own_groups(rules, group_by)
    leading, trailing = _extra_columns(rules, rank_by)
    groups = [name for name in leading + trailing if matching_columns(baskets.columns, name)]
    for name in leading + trailing:
        if name in groups and name in leading:
            continue
        distinct = len(_distinct_values(rules.select([name])))
        if name not in groups and distinct > 1:
            raise InputError(
                f"The rules have a column {name!r}, which the baskets lack. If the rules are grouped by it, add it to "
                f"the baskets, or keep one group's rules. If every rule is meant to apply, pass group_by={groups}."
            )
        if name in groups and distinct > 1 and distinct == rules.count():
            raise InputError(
                f"The rules and the baskets both have a column {name!r}, which may or may not be a group. Pass "
                f"group_by={groups} if it is, and group_by={[other for other in groups if other != name]} if not."
            )
    return groups


def _may_be_key(data_type: pa.DataType) -> bool:
    return not (pa.types.is_nested(data_type) or pa.types.is_floating(data_type) or pa.types.is_null(data_type))


def _distinct_values(table: Table) -> pa.Table:
    parts = table.batches().map(conformed, table.schema).map(_distinct_rows).collect()
    return _distinct_rows(join_batches(table.schema, parts))


def _distinct_rows(rows: pa.Table) -> pa.Table:
    return rows.take(encode_rows(rows.columns, len(rows))[1])


def why_no_group_matches(keys: Table, group_keys: pa.Array) -> str | None:
    """A message if there are baskets, and none is in a group that has rules."""
    first = keys.head(_FIRST_ROWS)
    if len(first) == 0 or any(_matches(group_keys, iter(first.to_batches()))):
        return None
    if len(first) == _FIRST_ROWS and any(keys.batches().then(_matches, group_keys).collect()):
        return None
    example = ", ".join(f"{name}={value!r}" for name, value in first.slice(0, 1).to_pylist()[0].items())
    return f"No basket is in a group that has rules: the first has {example}. Check how both tables spell the groups."


def _matches(group_keys: pa.Array, batches: Iterator[pa.RecordBatch]) -> list[bool]:
    return [any((positions_in(row_keys(b.columns, b.num_rows), group_keys) >= 0).any() for b in batches)]
