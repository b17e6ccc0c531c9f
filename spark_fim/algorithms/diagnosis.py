"""Why an answer is too large or empty, and what to ask for instead."""

from __future__ import annotations

import warnings
from contextlib import suppress
from dataclasses import replace

import numpy as np

from spark_fim.algorithms.planner import Auto
from spark_fim.algorithms.query import Query
from spark_fim.algorithms.top_k import mine_top_k
from spark_fim.engine.database import Database
from spark_fim.engine.packed import PackedBaskets
from spark_fim.errors import FimWarning, LimitError, TooManyItemsetsError
from spark_fim.report import Report


def too_many_itemsets(db: Database, query: Query, group: int) -> TooManyItemsetsError:
    message = f"There are more than max_itemsets={query.max_itemsets:,} itemsets."
    if query.group_by:
        vocabulary, count = db.vocabulary, db.min_counts[group]
        message += (
            f" Group {vocabulary.describe_group(group)} has {vocabulary.group_sizes[group]:,} baskets and a minimum "
            f"count of {count:,}."
        )
        if alike := [other for other in np.flatnonzero(db.min_counts <= count)[:6] if other != group]:
            message += f" Counts are as low in {', '.join(map(vocabulary.describe_group, alike[:5]))}."
        message += " min_count sets a floor for every group."
    return TooManyItemsetsError(f"{message} {causes_and_ways_out(db, query)}")


def causes_and_ways_out(db: Database, query: Query) -> str:
    longest = db.run.report.longest_basket
    kinds = {"all": " ask for kind='closed' or 'maximal',", "closed": " ask for kind='maximal',"}.get(query.kind, "")
    return (
        f"Long baskets that share many items cause this: the longest has {longest:,} items, and k shared items make "
        f"2^k itemsets. Raise min_support or min_count, set max_length,{kinds} or drop long baskets with "
        "max_basket_size. If you want them all, raise the limit."
    )


def why_empty(packed: PackedBaskets, query: Query) -> str:
    """Say what threshold would have found something, by looking for the one best itemset."""
    if packed.proof.baskets == 0:
        return "No itemsets: there are no baskets."
    run, report = packed.run, packed.run.report
    best = replace(query, min_support=None, min_count=None, top_k=1, kind="all", max_length=query.min_length)
    run.report = Report()  # These passes are no part of the answer.
    try:
        with suppress(LimitError), warnings.catch_warnings():
            warnings.simplefilter("ignore", FimWarning)
            family = mine_top_k(Auto(), packed.database(best.item_filter), best)
            if family.total == 0:
                return "No itemsets, at any support: no basket has items that fit these options."
            supports = family.min_counts / family.vocabulary.group_sizes * (family.group_totals > 0)
            group = supports.argmax()
            if family.min_counts[group] >= query.item_filter.min_counts(family.vocabulary.group_sizes)[group]:
                return f"No itemsets: none of the frequent ones within the length limits is {query.kind}."
            return (
                f"No itemset reaches the threshold. The top support is {_rounded_down(supports[group])} "
                f"(count {family.min_counts[group]:,})."
            )
        return "No itemset reaches the threshold. fim.profile shows what lower ones would give."
    finally:
        run.report = report


def _rounded_down(support: float) -> str:
    """Short, and low enough to find the itemset if it is typed back."""
    digits = 3 - int(np.floor(np.log10(support)))
    shown = round(support, digits)
    return np.format_float_positional(shown if shown <= support else round(shown - 10**-digits, digits), trim="-")
