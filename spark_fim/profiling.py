"""`profile`: the shape of the data, and how many itemsets each support would give."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from spark_fim.algorithms.estimation import Estimate, estimate_itemsets, suggest_support
from spark_fim.algorithms.query import as_tuple
from spark_fim.display.grids import Grid, as_html, as_text
from spark_fim.display.progress import notebook_progress
from spark_fim.encoding.columns import Columns
from spark_fim.engine.census import ItemFilter
from spark_fim.engine.database import Database
from spark_fim.engine.packed import PackedBaskets
from spark_fim.engine.run import Progress, Run, with_retries
from spark_fim.errors import check_between, check_whole
from spark_fim.io.reading import open_baskets
from spark_fim.report import describe_left_out
from spark_fim.runners.protocol import Runner
from spark_fim.settings import Settings

_LADDER = (0.99, 0.95, *(n / 10 for n in range(9, 0, -1)), *(n / 10**e for e in range(2, 6) for n in (5, 2, 1)))


@dataclass(frozen=True)
class Profile:
    baskets: int
    distinct_items: int
    sizes: dict[str, float]
    """Items in a basket: min, median, mean, p99 and max."""
    top_items: list[tuple[Any, int]]
    outlier_size: int
    """A basket with more items than this is an outlier. It serves as a `max_basket_size`."""
    outliers: int
    estimates: list[Estimate]
    """From the highest support down, ending where mining would explode."""
    sampled: bool
    suggested_support: float
    left_out: dict[str, int]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"estimates": [estimate._asdict() for estimate in self.estimates]}

    def headline(self) -> str:
        return f"{self.baskets:,} baskets, {self.distinct_items:,} distinct items"

    def notes(self) -> list[str]:
        notes = describe_left_out(self.left_out)
        notes.append("Basket sizes: " + ", ".join(f"{name} {size:g}" for name, size in self.sizes.items()))
        if self.outliers:
            notes.append(
                f"{self.outliers:,} outlier baskets have over {self.outlier_size:,} items. "
                f"max_basket_size={self.outlier_size} leaves them out."
            )
        return [*notes, f"Suggested support: {self.suggested_support:g}"]

    def tables(self) -> list[Grid]:
        items = [(item, count, count / self.baskets) for item, count in self.top_items]
        about = "about " if self.sampled else ""
        expected = [
            (support, count, f"{'over ' if is_bound else about}{itemsets:{',' if itemsets < 10**15 else '.1e'}}")
            for support, count, itemsets, is_bound in self.estimates
            if itemsets
        ]
        return [
            Grid("Top items", ["item", "freq", "support"], items),
            Grid("Itemsets to expect", ["support", "min_count", "itemsets"], expected),
        ]

    def __str__(self) -> str:
        return as_text(self.headline(), self.tables(), self.notes())

    def _repr_html_(self) -> str:
        return as_html(self.headline(), self.tables(), self.notes())


def profile(
    runner: Runner,
    baskets: Any,
    *,
    items_col: str = "items",
    supports: Iterable[float] | None = None,
    exclude: Iterable[Any] | None = None,
    max_basket_size: int | None = None,
    settings: Settings | None = None,
    progress: Progress | None = None,
    **reading: Any,
) -> Profile:
    """Describe the baskets, and estimate the itemsets at `supports` (by default, from 0.99 down to 0.00001)."""
    ladder = sorted(as_tuple(supports) or _LADDER, reverse=True)
    for support in ladder:
        check_between("supports", support, 0, 1)
    check_whole("max_basket_size", max_basket_size, optional=True)
    table, items_col = open_baskets(runner, baskets, items_col, (), reading)
    columns = Columns.of(table.schema, items_col)

    def attempt(run: Run) -> Profile:
        packed = PackedBaskets(run, table, columns, max_basket_size)
        db = packed.database(ItemFilter(min_support=ladder[-1], exclude=as_tuple(exclude)))
        found = _describe(packed.sizes, db, ladder, every_count=supports is not None)
        run.free()
        return found

    with notebook_progress() as shown:
        return with_retries(Run(runner, settings or Settings(), progress or shown), attempt)


def _describe(sizes: Counter[int], db: Database, ladder: list[float], *, every_count: bool) -> Profile:
    lengths, totals = np.array(sorted(sizes.items()) or [(0, 1)]).T
    shares = np.cumsum(totals) / totals.sum()
    lower, median, upper, p99 = lengths[np.searchsorted(shares, [0.25, 0.5, 0.75, 0.99])].tolist()
    mean = round(float(np.average(lengths, weights=totals)), 2)
    fence = max(upper + 3 * (upper - lower), 2 * p99)  # Tukey's far fence, which alone flags too much of a long tail.
    top = np.arange(db.item_count)[::-1][:10]
    top_items = zip(db.vocabulary.values.take(top).to_pylist(), db.vocabulary.counts[top].tolist(), strict=True)
    fraction = db.fraction_holding(db.run.settings.small_items)
    estimates = estimate_itemsets(db, ladder, fraction, every_count=every_count)
    return Profile(
        baskets=db.baskets,
        distinct_items=db.run.report.distinct_items,
        sizes={"min": int(lengths[0]), "median": median, "mean": mean, "p99": p99, "max": int(lengths[-1])},
        top_items=list(top_items),
        outlier_size=fence,
        outliers=int(totals[lengths > fence].sum()),
        estimates=estimates,
        sampled=fraction < 1,
        suggested_support=suggest_support(estimates, db.baskets),
        left_out=db.run.report.left_out,
    )
