"""`partners`: check the request, pack the baskets, and find each item's best one-to-one rules."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any

from spark_fim import provenance
from spark_fim.algorithms.query import as_tuple
from spark_fim.display.progress import notebook_progress
from spark_fim.encoding.columns import Columns
from spark_fim.engine.census import ItemFilter
from spark_fim.engine.packed import PackedBaskets
from spark_fim.engine.run import Progress, Run, with_retries
from spark_fim.errors import InputError, check_between, check_choice, check_whole, warn
from spark_fim.io.inputs import check_group_names, open_input
from spark_fim.io.options import option
from spark_fim.kernels.search_state import NO_LIMIT
from spark_fim.kernels.sets import shrink
from spark_fim.report import describe_left_out
from spark_fim.result.result import Result
from spark_fim.result.rules_only import without_itemsets
from spark_fim.rules.groups import RULE_COLUMNS
from spark_fim.rules.measures import MEASURES, STANDARD_COLUMNS
from spark_fim.rules.partners import partners_table
from spark_fim.rules.shortlists import Ranking
from spark_fim.runners.protocol import Runner
from spark_fim.runners.table import Table
from spark_fim.settings import Settings, use_python_numbers

RANKINGS = ("freq", "customers", *MEASURES)


@dataclass(frozen=True)
class Wanted:
    """Which partners are wanted."""

    top_n: int = 10
    min_count: int = 2
    rank_by: str = "llr"
    min_lift: float | None = 1.0
    group_by: tuple[str, ...] = ()
    measures: tuple[str, ...] = ()
    exclude: tuple[Any, ...] = ()
    max_basket_size: int | None = None
    min_customers: int | None = None

    def __post_init__(self) -> None:
        use_python_numbers(self)
        for name in ("group_by", "measures", "exclude"):
            object.__setattr__(self, name, as_tuple(getattr(self, name)))
        check_whole("top_n", self.top_n)
        check_whole("min_count", self.min_count)
        for name in ("max_basket_size", "min_customers"):
            check_whole(name, getattr(self, name), optional=True)
        check_between("min_lift", self.min_lift, 0, optional=True)
        check_choice("rank_by", self.rank_by, RANKINGS)
        for measure in self.measures:
            check_choice("measures", measure, [*MEASURES, "all"])

    def check_customers(self, customer_col: str | int | None) -> None:
        if customer_col is None and (self.min_customers or self.rank_by == "customers"):
            asking = option("min_customers") if self.min_customers else "Ranking by customers"
            raise InputError(f"{asking} needs {option('customer_col')}, the column that names them.")

    def figures(self, columns: Columns) -> list[str]:
        measures = MEASURES if "all" in self.measures else self.measures
        return list(dict.fromkeys([*STANDARD_COLUMNS, *columns.figures, self.rank_by, *measures]))


def partners(
    runner: Runner,
    baskets: Any,
    top_n: int = Wanted.top_n,
    min_count: int = Wanted.min_count,
    rank_by: str = Wanted.rank_by,
    min_lift: float | None = Wanted.min_lift,
    group_by: str | Sequence[str] | None = None,
    *,
    customer_col: str | int | None = None,
    min_customers: int | None = None,
    measures: str | Iterable[str] = (),
    exclude: Iterable[Any] | None = None,
    max_basket_size: int | None = None,
    items_col: str = "items",
    settings: Settings | None = None,
    progress: Progress | None = None,
    **reading: Any,
) -> Table:
    """What is bought together with each item: a table of one-to-one rules, with each one's `rank` from 1.

    Args:
        baskets: A table with an array column, a list of lists, or anything that `read_baskets` reads.
        top_n: The most partners for an item.
        min_count: The least number of baskets that hold both items.
        rank_by: "freq", "customers" or a rule measure. Ties go to count, then item.
        min_lift: The least lift. None allows any.
        group_by: Columns whose groups each get their own partners.
        customer_col: Adds `customers`, the distinct ones among the baskets that hold both items.
        min_customers: The least number of them.
        measures: Further columns, by name, or "all".
        exclude: Items to ignore. A basket that this empties still counts.
        max_basket_size: Leave out larger baskets altogether.
        items_col: The array column.
        settings: Memory budgets.
        progress: Called with the name of each pass as it starts.
        reading: The options of `read_baskets`, such as `basket_col` and `item_col`.
    """
    given = locals()
    wanted = Wanted(**{name: given[name] for name in Wanted.__dataclass_fields__})
    wanted.check_customers(customer_col)
    reading |= {} if customer_col is None else {"customer_col": customer_col}
    return find_partners(*open_input(runner, baskets, items_col, wanted.group_by, reading), wanted, settings, progress)[
        1
    ]


def find_partners(
    baskets: Table, columns: Columns, wanted: Wanted, settings: Settings | None, progress: Progress | None
) -> tuple[Result, Table]:
    """The partners, after a result that has their report and can save them."""
    if columns.values:
        warn(f"Partners have no value, so {option('value_col')} is not used. `score` measures it for any rules.")
        columns = replace(columns, values=None)
    check_group_names(columns, [*RULE_COLUMNS, *columns.figures, "rank"])
    with notebook_progress() as shown:
        template = Run(baskets.runner, settings or Settings(), progress or shown)
        return with_retries(template, lambda run: _find_once(run, baskets, columns, wanted))


def _find_once(run: Run, baskets: Table, columns: Columns, wanted: Wanted) -> tuple[Result, Table]:
    start, report = time.perf_counter(), run.report
    packed = PackedBaskets(run, baskets, columns, wanted.max_basket_size)
    db = packed.database(ItemFilter(min_count=max(wanted.min_count, wanted.min_customers or 1), exclude=wanted.exclude))
    items = db.vocabulary.take(order := db.vocabulary.value_order())
    figures = shrink(items.counts), items.groups, items.group_sizes
    ranking = Ranking(min(wanted.top_n, NO_LIMIT), wanted.rank_by, wanted.min_lift, wanted.min_customers, *figures)
    found = partners_table(db, order, ranking, wanted.figures(columns))
    run.scratch.free()

    report.algorithm, report.min_count = "partners", wanted.min_count
    report.seconds = round(time.perf_counter() - start, 3)
    report.details |= {"top_n": wanted.top_n, "rank_by": wanted.rank_by, "min_lift": wanted.min_lift}
    provenance.record(report, baskets, {}, wanted, SimpleNamespace(name=report.algorithm))
    report.notes += describe_left_out(report.left_out)
    packed.warn_of_left_out()
    if found.count() == 0:
        report.notes.append(_why_none(report.baskets, wanted))
        warn(report.notes[-1])
    return without_itemsets(run, found, columns, items, sources=[baskets]), found


def _why_none(baskets: int, wanted: Wanted) -> str:
    if baskets == 0:
        return "No partners: there are no baskets."
    lift = f" with a lift of at least {wanted.min_lift:g}" if wanted.min_lift else ""
    buyers = f" from {wanted.min_customers:,} customers" if wanted.min_customers else ""
    return (
        f"No partners: no two items are together in {wanted.min_count:,} of the {baskets:,} baskets{buyers}{lift}. "
        "Lower these thresholds, or check that the baskets were read as you meant."
    )
