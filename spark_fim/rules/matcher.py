"""Rules indexed by antecedent, as a task or a `Recommender` holds them to match baskets."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.encoding.batches import cast
from spark_fim.encoding.columns import Columns, find_column, matching_columns
from spark_fim.encoding.keys import Column, decoded
from spark_fim.encoding.vocabulary import Codebook, Encoded, encode_baskets, to_lists
from spark_fim.errors import InputError, check_between
from spark_fim.kernels.jit import Array
from spark_fim.kernels.matching import RuleIndex, best_offers, index_offers
from spark_fim.kernels.sets import Sets, slice_rows, sort_keys, take_rows
from spark_fim.rules.measures import LOWEST_FIRST
from spark_fim.runners.table import Table

DEFAULT_TOP_N = 5
FIGURES = ("confidence", "lift", "freq")
OFFER_ORDER = [
    *((name, "descending") for name in ("rank", "lift", "freq")),
    # Between equal rules for one item, the shortest and then the first antecedent explains it.
    *((name, "ascending") for name in ("item", "length", "antecedent")),
    ("confidence", "descending"),
]


class Matcher(NamedTuple):
    codebook: Codebook
    values: pa.Array  # Of each code.
    group_values: tuple[pa.Array, ...]  # Beside `codebook.group_keys`.
    rule_index: RuleIndex
    rule_of: Array  # For each offer.
    antecedents: Sets
    figures: pa.Table  # Each rule's FIGURES and rank, in one chunk.

    @property
    def size(self) -> int:
        return len(self.figures)

    @property
    def group_keys(self) -> pa.Array:
        return self.codebook.group_keys

    @property
    def item_type(self) -> pa.DataType:
        return self.values.type

    @property
    def telling_items(self) -> pa.Array:
        return self.values

    def offers_for(self, baskets: Encoded, top_n: int) -> Sets:
        return best_offers(self.rule_index, baskets.recoded(self.codebook), len(self.values), top_n)

    def items(self, offers: Array) -> pa.Array:
        return self.values.take(self.rule_index.item_of[offers])

    def explained(self, offers: Array) -> pa.StructArray:
        rules = self.rule_of[offers]
        figures = [column.combine_chunks() for column in self.figures.select(FIGURES).take(rules).columns]
        fields = [self.items(offers), *figures, to_lists(take_rows(self.antecedents, rules), self.values)]
        return pa.StructArray.from_arrays(fields, fields=list(explanation_type(self.item_type)))


def explanation_type(item_type: pa.DataType) -> pa.DataType:
    figures = [("confidence", pa.float64()), ("lift", pa.float64()), ("freq", pa.int64())]
    return pa.struct([("item", item_type), *figures, ("antecedent", pa.list_(item_type))])


def rules_schema(group_types: Sequence[pa.DataType], item_type: pa.DataType) -> pa.Schema:
    """Of the table that `build_matcher` takes. The highest rank is the best."""
    groups = [(f"group{at}", each) for at, each in enumerate(group_types)]
    sides = [(side, pa.list_(item_type)) for side in ("antecedent", "consequent")]
    figures = [(name, pa.float64()) for name in ("confidence", "lift", "rank")]
    return pa.schema([*groups, *sides, *figures, ("freq", pa.int64())])


def usable_rules(
    rules: Table, columns: Columns, group_types: Sequence[pa.DataType], rank_by: str, min_lift: float | None
) -> Table:
    """A user's rules, whose antecedent and groups are `columns`, as the table that `build_matcher` takes."""
    check_between("min_lift", min_lift, 0, optional=True)
    rank = rules.schema.field(find_column(rules.columns, rank_by, "rank_by"))
    if not any(test(rank.type) for test in (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)):
        raise InputError(f"rank_by={rank_by!r} must be a numeric column of the rules, such as confidence or lift.")
    needed = [find_column(rules.columns, name, "the rules' column") for name in ("consequent", "confidence", "lift")]
    chosen = [
        *columns.group_names,
        columns.items.name,
        *needed,
        rank.name,
        *matching_columns(rules.columns, "freq")[:1],
    ]
    schema, sign = rules_schema(group_types, columns.item_type), -1.0 if rank.name.casefold() in LOWEST_FIRST else 1.0
    batches = rules.select(chosen, schema.names[: len(chosen)]).batches()
    return Table.of_stream(batches.map(_usable, schema, sign, min_lift), schema)


def _usable(schema: pa.Schema, sign: float, min_lift: float | None, batch: pa.RecordBatch) -> pa.RecordBatch:
    columns = [*batch.columns, pa.nulls(batch.num_rows)][: len(schema)]  # Rules may lack a count.
    typed = (
        pc.multiply(column.cast(field.type, safe=False), sign) if field.name == "rank" else cast(column, field)
        for column, field in zip(columns, schema, strict=True)
    )
    rules = pa.RecordBatch.from_arrays([*typed], schema=schema)
    if min_lift is None or pc.all(passes := pc.greater_equal(rules.column("lift"), min_lift), skip_nulls=False).as_py():
        return rules
    return rules.filter(passes)


def build_matcher(rules: pa.Table) -> Matcher:
    group_columns = rules.columns[: rules.column_names.index("antecedent")]
    sides = pa.chunked_array(rules["antecedent"].chunks + rules["consequent"].chunks, rules["antecedent"].type)
    encoded = _encode(sides, [pa.chunked_array(each.chunks * 2, each.type) for each in group_columns])
    vocabulary = encoded.vocabulary.by_value()
    both = encoded.recoded(vocabulary.codebook)
    antecedents, consequents = slice_rows(both, 0, len(rules)), slice_rows(both, len(rules), 2 * len(rules))

    figures = rules.select([*FIGURES, "rank"]).combine_chunks()
    rule_of = np.repeat(np.arange(len(rules), dtype=np.int32), consequents.lengths)
    keys = figures.append_column("length", pa.array(antecedents.lengths))
    keys = keys.append_column("antecedent", sort_keys(antecedents))
    keys = keys if (consequents.lengths == 1).all() else keys.take(rule_of)
    order = pc.sort_indices(keys.append_column("item", pa.array(consequents.items)), OFFER_ORDER).to_numpy()
    rule_of = rule_of[order]
    index = index_offers(antecedents, rule_of, consequents.items[order])
    values = vocabulary.values.cast(sides.type.value_type)
    return Matcher(vocabulary.codebook, values, vocabulary.group_values, index, rule_of, antecedents, figures)


def encode_carts(columns: Columns, baskets: pa.Table | pa.RecordBatch) -> Encoded:
    lists = baskets.column(columns.items.name)
    lists = columns.hierarchy.extend(lists)[0] if columns.hierarchy else lists
    return _encode(lists, [baskets.column(name) for name in columns.group_names])


def _encode(lists: Column, groups: Sequence[Column]) -> Encoded:
    """Integers of every width count as one type, since MLlib and files disagree on it."""
    items = lists.type.value_type
    is_integer = pa.types.is_integer(items.value_type if pa.types.is_dictionary(items) else items)
    return encode_baskets(decoded(lists).cast(pa.list_(pa.int64())) if is_integer else lists, groups)
