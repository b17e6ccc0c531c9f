"""Rules indexed by antecedent, as each task holds them to match baskets."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.encoding.keys import decoded
from spark_fim.encoding.vocabulary import Codebook, encode_baskets, to_lists
from spark_fim.kernels.jit import Array
from spark_fim.kernels.matching import RuleIndex, best_offers, index_offers
from spark_fim.kernels.sets import Sets, slice_rows, sort_keys, take_rows


class Matcher(NamedTuple):
    codebook: Codebook
    values: pa.Array  # Of each code.
    rule_index: RuleIndex
    rule_of: Array  # For each offer.
    antecedents: Sets
    figures: pa.Table  # Each rule's confidence, lift and freq.

    @property
    def size(self) -> int:
        return len(self.figures)

    @property
    def explanation_type(self) -> pa.DataType:
        return pa.struct([("item", self.values.type), *self.figures.schema, ("antecedent", pa.list_(self.values.type))])

    def codes_of(self, lists: pa.Array, groups: Sequence[pa.Array]) -> Sets:
        """Baskets as sorted codes, without the items that no rule of their group has."""
        return encode_baskets(_comparable(decoded(lists)), groups).recoded(self.codebook)

    def offers_for(self, lists: pa.Array, groups: Sequence[pa.Array], top_n: int) -> Sets:
        return best_offers(self.rule_index, self.codes_of(lists, groups), len(self.values), top_n)

    def items(self, offers: Array) -> pa.Array:
        return self.values.take(self.rule_index.item_of[offers])

    def explained(self, offers: Array) -> pa.Array:
        rules = self.rule_of[offers]
        figures = [column.combine_chunks() for column in self.figures.take(rules).columns]
        fields = [self.items(offers), *figures, to_lists(take_rows(self.antecedents, rules), self.values)]
        return pa.StructArray.from_arrays(fields, ["item", *self.figures.column_names, "antecedent"])


def rules_schema(group_types: Sequence[pa.DataType], item_type: pa.DataType) -> pa.Schema:
    """Of the table that `build_matcher` takes."""
    groups = [(f"group{at}", each) for at, each in enumerate(group_types)]
    sides = [(side, pa.list_(item_type)) for side in ("antecedent", "consequent")]
    figures = [(name, pa.float64()) for name in ("confidence", "lift", "rank")]
    return pa.schema([*groups, *sides, *figures, ("freq", pa.int64())])


def build_matcher(rules: pa.Table) -> Matcher:
    group_columns = rules.columns[: rules.column_names.index("antecedent")]
    sides = pa.chunked_array(rules["antecedent"].chunks + rules["consequent"].chunks, rules["antecedent"].type)
    groups = [pa.chunked_array(column.chunks * 2, column.type) for column in group_columns]
    encoded = encode_baskets(_comparable(sides), groups)
    vocabulary = encoded.vocabulary.by_value()
    both = encoded.recoded(vocabulary.codebook)
    antecedents, consequents = slice_rows(both, 0, len(rules)), slice_rows(both, len(rules), 2 * len(rules))

    rule_of = np.repeat(np.arange(len(rules), dtype=np.int32), consequents.lengths)
    keys = rules.select(["rank", "lift", "freq"]).take(rule_of)
    keys = keys.append_column("item", pa.array(consequents.items))
    # Between equal rules for one item, the shortest and then the first antecedent explains it.
    keys = keys.append_column("length", pa.array(antecedents.lengths[rule_of]))
    keys = keys.append_column("antecedent", sort_keys(antecedents).take(rule_of))
    directions = [(name, "descending" if at < 3 else "ascending") for at, name in enumerate(keys.column_names)]
    order = pc.sort_indices(keys, directions).to_numpy()
    return Matcher(
        vocabulary.codebook,
        vocabulary.values.cast(sides.type.value_type),
        index_offers(antecedents, rule_of[order], consequents.items[order]),
        rule_of[order],
        antecedents,
        rules.select(["confidence", "lift", "freq"]).combine_chunks(),
    )


def _comparable(lists: pa.Array) -> pa.Array:
    """Integers of every width as one type, since MLlib and files disagree on it."""
    return lists.cast(pa.list_(pa.int64())) if pa.types.is_integer(lists.type.value_type) else lists
