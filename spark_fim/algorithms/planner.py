"""`auto`: picks the fastest exact plan from the census."""

from __future__ import annotations

from dataclasses import dataclass

from spark_fim.algorithms.base import Algorithm
from spark_fim.algorithms.eclat import Eclat
from spark_fim.algorithms.pcy import PCY
from spark_fim.algorithms.query import Query
from spark_fim.algorithms.toivonen import Toivonen
from spark_fim.engine.database import Database
from spark_fim.engine.family import Family
from spark_fim.errors import BudgetError

_LARGEST_USEFUL_SAMPLE = 0.25
_LARGEST_USEFUL_BORDER = 4_000_000  # Counting more takes longer than the split search.


class _ToivonenWhileCheap(Toivonen):
    """Gives way when its border is large, unless the data is too large to shuffle cheaply."""

    def largest_border(self, db: Database) -> int:
        budget, fits = super().largest_border(db), db.load <= db.run.slots * db.run.settings.task_items
        return min(budget, _LARGEST_USEFUL_BORDER) if fits else budget


@dataclass(frozen=True)
class Auto(Algorithm):
    name = "auto"
    raises_its_own_threshold = True

    def run(self, db: Database, query: Query) -> Family:
        plan, db.run.report.reason = choose(db, query)
        # The split search holds no candidates, and PCY holds no baskets.
        fallbacks = [] if query.group_by or query.hierarchy else [each for each in (Eclat(), PCY()) if each != plan]
        for fallback in fallbacks:
            try:
                return plan.run(db, query)
            except BudgetError:
                db.run.report.reason = f"{plan.name} passed its budget, so {fallback.name} took over."
                plan = fallback
        return plan.run(db, query)


def choose(db: Database, query: Query) -> tuple[Algorithm, str]:
    settings = db.run.settings
    if db.small_blocks:
        return Eclat(), "The data is small enough to send whole to every task, which needs no shuffle."
    if query.group_by:
        return Eclat(), "Each group has its own threshold, which the split search handles in one run."
    if query.hierarchy:
        return Eclat(), "The split search never joins an item with its ancestor."
    if query.longest == 1 and query.kind == "all":
        return Toivonen(), "The census has already counted the single items."
    if db.is_dense and db.load <= settings.task_items:
        return Eclat(), "The data is dense and fits a task, where equal baskets merge and deep searches are cheap."
    if query.kind != "all" and not db.is_dense:
        return Eclat(), f"The split search finds {query.kind} sets without listing the others."
    if db.item_count > settings.triangle_items:
        return Eclat(), f"With {db.item_count:,} frequent items, shuffling baskets costs less than summing pairs."
    if (fraction := Toivonen().fraction(db)) > _LARGEST_USEFUL_SAMPLE:
        return Eclat(), f"A minimum count of {db.min_count:,} is too low for a sample or chunks to predict."
    reason = f"The count is high enough for a {fraction:.1%} sample to predict, and one pass to prove."
    return _ToivonenWhileCheap(), reason
