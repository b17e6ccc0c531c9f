"""What each column of a table of rules or itemsets is, and how to tell a reader."""

from __future__ import annotations

from collections.abc import Sequence

import pyarrow as pa

from spark_fim.rules.measures import MEASURES

LISTS = ("antecedent", "consequent", "items")
STRENGTH = "spark_fim_strength"
COUNTS = frozenset({"freq", "customers", "rank", "baskets", "min_count", "baseline_freq"})
SHARES = frozenset({"confidence", "support"})

MEANINGS = {
    "antecedent": "The items that a basket already holds.",
    "consequent": "The items that the rule then expects in it.",
    "freq": "The baskets that hold all the row's items.",
    "support": "The share of baskets that hold all the row's items.",
    "confidence": "Of the baskets with the antecedent, the share that also hold the consequent.",
    "lift": "How many times as likely the antecedent makes the consequent. 1 is no link.",
    "interest": "Confidence, less the share of all baskets that hold the consequent.",
    "customers": "The different customers whose baskets hold all the row's items.",
    "value": "The summed value of the row's items, in the baskets that hold them all.",
    "llr": "The evidence that the two sides are linked (Dunning's log-likelihood ratio).",
    "rank": "The consequent's place among the antecedent's partners.",
    STRENGTH: "Customers, or else freq, times the logarithm of lift: high for a rule that is both strong and common.",
}


def heading(name: str) -> str:
    return "strength" if name == STRENGTH else name


def is_number(data_type: pa.DataType) -> bool:
    return pa.types.is_integer(data_type) or pa.types.is_floating(data_type) or pa.types.is_decimal(data_type)


def group_columns(schema: pa.Schema, known: Sequence[str] = ()) -> list[str]:
    """Those of the known ones that the table has, and any other plain column before the items that is no measure."""
    first = min(at for at, field in enumerate(schema) if field.name in LISTS)

    def is_group(field: pa.Field) -> bool:
        is_measure = is_number(field.type) and (field.name in MEASURES or field.name in MEANINGS)
        return not is_measure and not pa.types.is_nested(field.type)

    return [field.name for at, field in enumerate(schema) if field.name in known or (at < first and is_group(field))]
