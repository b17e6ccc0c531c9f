"""Why an answer is too large or empty, and what to ask for instead."""

from __future__ import annotations

import numpy as np

from spark_fim.algorithms.query import Query
from spark_fim.engine.database import Database
from spark_fim.engine.packed import PackedBaskets
from spark_fim.errors import TooManyItemsetsError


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
    by_customers = " With min_customers, algorithm='auto' prunes as it goes." * bool(query.min_customers)
    kinds = {"all": " ask for kind='closed' or 'maximal',", "closed": " ask for kind='maximal',"}.get(query.kind, "")
    return (
        f"Long baskets that share many items cause this: the longest has {longest:,} items, and k shared items make "
        f"2^k itemsets. Raise min_support or min_count, set max_length,{kinds} or drop long baskets with "
        f"max_basket_size.{by_customers} If you want them all, raise the limit."
    )


def why_empty(packed: PackedBaskets, db: Database, query: Query) -> str:
    """From the census alone, so that it costs nothing."""
    (support, count), longest = packed.top_item, db.run.report.longest_basket
    if db.baskets == 0:
        return "No itemsets: there are no baskets."
    if count == 0 or longest < query.min_length:
        return "No itemsets, at any support: no basket has items that fit these options."
    if not (db.item_count if db.view.wanted is None else db.view.wanted.any()):
        top = f"{_rounded_down(support)} (count {count:,})"
        single = " for a single item" * (query.min_length > 1)
        return f"No itemset reaches the threshold. The top support is {top}{single}."
    options = {"min_length": query.min_length > 1, "kind": query.kind != "all", "min_customers": query.min_customers}
    asked = " and ".join(f"{name}={getattr(query, name)!r}" for name, is_set in options.items() if is_set)
    return f"No itemsets: {db.item_count:,} items are frequent, but no frequent set fits {asked or 'these options'}."


def _rounded_down(support: float) -> str:
    """Short, and low enough to find the itemset if it is typed back."""
    digits = 3 - int(np.floor(np.log10(support)))
    shown = round(support, digits)
    return np.format_float_positional(shown if shown <= support else round(shown - 10**-digits, digits), trim="-")
