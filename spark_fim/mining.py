"""`mine`: check the request, pack the baskets, run an algorithm, and wrap its answer."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Sequence
from typing import Any

from spark_fim import provenance
from spark_fim.algorithms import Sampling, by_customers, resolve
from spark_fim.algorithms.base import Algorithm
from spark_fim.algorithms.diagnosis import causes_and_ways_out, too_many_itemsets, why_empty
from spark_fim.algorithms.eclat import ExplosionError
from spark_fim.algorithms.query import DEFAULT_MAX_ITEMSETS, Query, as_tuple
from spark_fim.algorithms.top_k import run_query
from spark_fim.display.progress import notebook_progress
from spark_fim.encoding.columns import Columns
from spark_fim.engine.database import Database
from spark_fim.engine.family import Family, itemsets_table
from spark_fim.engine.figures import with_figures
from spark_fim.engine.packed import PackedBaskets
from spark_fim.engine.run import Progress, Run, with_retries
from spark_fim.errors import BudgetError, InputError, warn
from spark_fim.io.grouping import notes_on_keys
from spark_fim.io.inputs import check_group_names, open_hierarchy, open_input
from spark_fim.io.options import CARRIED, option
from spark_fim.report import describe_left_out
from spark_fim.result.result import Result
from spark_fim.result.saving import Contents
from spark_fim.rules.measures import MEASURES
from spark_fim.runners.protocol import Runner
from spark_fim.runners.table import Table
from spark_fim.settings import Settings

_RESERVED_NAMES = frozenset({"items", "freq", "antecedent", "consequent", *MEASURES})


def mine(
    runner: Runner,
    baskets: Any,
    min_support: float | None = None,
    *,
    min_count: int | None = None,
    top_k: int | None = None,
    items_col: str = "items",
    algorithm: str | Algorithm = "auto",
    min_length: int = 1,
    max_length: int | None = None,
    kind: str = "all",
    containing: Iterable[Any] | None = None,
    exclude: Iterable[Any] | None = None,
    max_basket_size: int | None = None,
    group_by: str | Sequence[str] | None = None,
    customer_col: str | int | None = None,
    min_customers: int | None = None,
    value_col: str | int | None = None,
    hierarchy: Any = None,
    max_itemsets: int = DEFAULT_MAX_ITEMSETS,
    settings: Settings | None = None,
    progress: Progress | None = None,
    **reading: Any,
) -> Result:
    """Find the frequent itemsets. The work is done now, and later actions on the result reuse it.

    Args:
        baskets: A table with an array column, a list of lists, or anything that `read_baskets` reads.
        min_support: The least share of baskets that hold an itemset.
        min_count: The least number of them.
        top_k: Only the k most frequent itemsets, and their ties. Of these three bars, the highest holds.
        items_col: The array column.
        algorithm: A name, or an object with its own settings, such as `SON(chunks=8)`.
        min_length: The fewest items in a listed itemset.
        max_length: The most.
        kind: "all", "closed" (no superset is as frequent) or "maximal" (no superset is frequent).
        containing: Only itemsets with at least one of these items.
        exclude: Items to ignore. A basket that this empties still counts.
        max_basket_size: Leave out larger baskets altogether.
        group_by: Columns whose groups are each mined by themselves, with their own number of baskets.
        customer_col: Adds `customers`, the distinct ones among an itemset's baskets.
        min_customers: The least number of them.
        value_col: Adds `value`, the sum of an itemset's own lines in its baskets.
        hierarchy: A table of the item and then its ancestors, from narrow to broad. Items become "column=value".
        max_itemsets: More itemsets than this are an error, never a shortened answer.
        settings: Memory budgets.
        progress: Called with the name of each pass as it starts.
        reading: The options of `read_baskets`, such as `basket_col` and `item_col`.
    """
    query = Query(
        min_support,
        min_count,
        top_k,
        min_length,
        max_length,
        kind,
        as_tuple(containing),
        as_tuple(exclude),
        max_basket_size,
        as_tuple(group_by),
        max_itemsets,
        min_customers,
    )
    if containing is not None and not query.containing:
        raise InputError("containing is empty, so no itemset could match. Name some items, or leave it out.")
    if min_customers is not None and customer_col is None:
        raise InputError(f"{option('min_customers')} needs {option('customer_col')}, the column that names them.")
    method, levels = resolve(algorithm), open_hierarchy(runner, hierarchy)
    query = query.under(levels)
    method.check(query)
    by_customers.check(method, query)
    carried = {
        name: column for name, column in zip(CARRIED, (customer_col, value_col), strict=True) if column is not None
    }
    if carried and isinstance(method, Sampling):
        raise InputError(
            f"A sample's counts would stand beside exact ones of {', '.join(carried)}. Use an exact algorithm."
        )
    reading |= carried
    table, columns = open_input(runner, baskets, items_col, query.group_by, reading, levels)
    check_group_names(columns, [*_RESERVED_NAMES, *columns.figures])
    with notebook_progress() as shown:
        template = Run(runner, settings or Settings(), progress or shown)
        result = with_retries(template, lambda run: _mine_once(run, table, columns, method, query))
    named: dict[str, Any] = {} if items_col == "items" else {"items_col": items_col}
    named |= {"hierarchy": hierarchy} if isinstance(hierarchy, str | os.PathLike) else {}
    provenance.record(result.report, baskets, reading | named, query, method)
    return result


def _mine_once(run: Run, table: Table, columns: Columns, algorithm: Algorithm, query: Query) -> Result:
    start, report = time.perf_counter(), run.report
    run.scratch.is_brief = query.lists_all_subsets
    packed = PackedBaskets(run, table, columns, query.max_basket_size)
    db = packed.database(query.item_filter)
    family = _find(algorithm, db, query)
    report.itemsets, report.frequent_items = int(family.total), family.vocabulary.size
    report.min_count = int(min(family.min_counts, default=query.min_count or 1))
    report.kind, report.seconds = query.kind, round(time.perf_counter() - start, 3)
    if report.attempts > 1:
        report.notes.append("The input changed while it was read, so the run started again. This is the last reading.")
    report.notes += describe_left_out(report.left_out)
    packed.warn_of_left_out()
    for note in notes_on_keys(packed.ledger):
        report.notes.append(note)
        warn(note)
    if family.total == 0:
        report.notes.append(why_empty(packed, db, query))
        warn(report.notes[-1])

    itemsets = itemsets_table(family.itemsets, family.vocabulary, columns, report.itemsets, family.figures)
    contents = Contents(family, columns, report, query.lists_all_subsets, itemsets)
    if run.scratch.is_brief:
        run.scratch.free()
        return Result(run, contents, sources=[table])
    return Result(run, contents, baskets=db, sources=[table])  # Rules will have to count what is not listed.


def _find(algorithm: Algorithm, db: Database, query: Query) -> Family:
    least_customers = query.min_customers or 1
    try:
        family = (by_customers.candidates if least_customers > 1 else run_query)(algorithm, db, query)
    except ExplosionError as error:
        raise too_many_itemsets(db, query, error.args[0]) from None
    except BudgetError as error:
        raise BudgetError(f"{error} {causes_and_ways_out(db, query)}") from None
    if db.columns.figures and family.total <= max(query.max_itemsets, DEFAULT_MAX_ITEMSETS * (least_customers > 1)):
        family = with_figures(db.unfiltered(), family, least_customers)
    if family.total > query.max_itemsets:
        raise too_many_itemsets(db, query, int(family.group_totals.argmax()))
    return family
