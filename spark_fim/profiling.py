"""`profile`: the shape of the data, and how many itemsets each support would give."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from pyspark.sql import DataFrame

from spark_fim.algorithms.query import DEFAULT_MAX_ITEMSETS, as_tuple
from spark_fim.display.progress import notebook_progress
from spark_fim.display.tables import Table, as_html, as_text
from spark_fim.engine.census import ItemFilter, least_counts
from spark_fim.engine.database import Database, collect_exchange
from spark_fim.engine.packed import Columns, PackedBaskets
from spark_fim.engine.projections import map_copies
from spark_fim.engine.report import describe_left_out
from spark_fim.engine.run import Progress, Run, with_retries
from spark_fim.engine.settings import Settings
from spark_fim.errors import check_between, check_whole
from spark_fim.io.tables import as_basket_frame
from spark_fim.kernels.baskets import DROPPED, Baskets, recode
from spark_fim.kernels.merging import merge_if_dense
from spark_fim.kernels.projection import count_items
from spark_fim.kernels.search import search
from spark_fim.kernels.search_state import plain_goal

_LADDER = (0.99, 0.95, *(n / 10 for n in range(9, 0, -1)), *(n / 10**e for e in range(2, 6) for n in (5, 2, 1)))
_WORK_LIMIT = 3_000_000  # Search nodes for one support: about a second.
_FEWEST_HITS = 8  # In a sample, lower counts are mostly chance.
_READABLE_ITEMSETS = 20_000


class Estimate(NamedTuple):
    support: float
    min_count: int
    itemsets: int
    is_lower_bound: bool  # Counting stopped early.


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

    def tables(self) -> list[Table]:
        items = [(item, count, count / self.baskets) for item, count in self.top_items]
        about = "about " if self.sampled else ""
        expected = [
            (support, count, f"{'over ' if is_bound else about}{itemsets:{',' if itemsets < 10**15 else '.1e'}}")
            for support, count, itemsets, is_bound in self.estimates
            if itemsets
        ]
        return [
            Table("Top items", ["item", "freq", "support"], items),
            Table("Itemsets to expect", ["support", "min_count", "itemsets"], expected),
        ]

    def __str__(self) -> str:
        return as_text(self.headline(), self.tables(), self.notes())

    def _repr_html_(self) -> str:
        return as_html(self.headline(), self.tables(), self.notes())


def profile(
    baskets: DataFrame | Any,
    *,
    items_col: str = "items",
    supports: Iterable[float] | None = None,
    exclude: Iterable[Any] | None = None,
    max_basket_size: int | None = None,
    settings: Settings | None = None,
    progress: Progress | None = None,
) -> Profile:
    """Describe the baskets, and estimate the itemsets at `supports` (by default, from 0.99 down to 0.00001)."""
    ladder = sorted(as_tuple(supports) or _LADDER, reverse=True)
    for support in ladder:
        check_between("supports", support, 0, 1)
    check_whole("max_basket_size", max_basket_size, optional=True)
    frame = as_basket_frame(baskets, items_col)
    columns = Columns.of(frame, items_col)

    def attempt(run: Run) -> Profile:
        packed = PackedBaskets(run, frame, columns, max_basket_size)
        db = packed.database(ItemFilter(min_support=ladder[-1], exclude=as_tuple(exclude)))
        found = _describe(packed.sizes, db, ladder, every_count=supports is not None)
        run.free()
        return found

    with notebook_progress() as shown:
        return with_retries(Run(frame.sparkSession, settings or Settings(), progress or shown), attempt)


def _describe(sizes: Counter[int], db: Database, ladder: list[float], *, every_count: bool) -> Profile:
    lengths, totals = np.array(sorted(sizes.items()) or [(0, 1)]).T
    shares = np.cumsum(totals) / totals.sum()
    lower, median, upper, p99 = lengths[np.searchsorted(shares, [0.25, 0.5, 0.75, 0.99])].tolist()
    mean = round(float(np.average(lengths, weights=totals)), 2)
    fence = max(upper + 3 * (upper - lower), 2 * p99)  # Tukey's far fence, which alone flags too much of a long tail.
    top = np.arange(db.item_count)[::-1][:10]
    fraction = 1.0 if db.small_blocks else min(db.run.settings.small_items / max(db.items, 1), 1.0)
    estimates = _estimate(db, ladder, fraction, fewest=1 if every_count else 2 if fraction == 1 else _FEWEST_HITS)
    return Profile(
        baskets=db.baskets,
        distinct_items=db.run.report.distinct_items,
        sizes={"min": int(lengths[0]), "median": median, "mean": mean, "p99": p99, "max": int(lengths[-1])},
        top_items=list(
            zip(db.vocabulary.values.take(top).to_pylist(), db.vocabulary.counts[top].tolist(), strict=True)
        ),
        outlier_size=fence,
        outliers=int(totals[lengths > fence].sum()),
        estimates=estimates,
        sampled=fraction < 1,
        suggested_support=_suggest(estimates, db.baskets),
        left_out=db.run.report.left_out,
    )


def _estimate(db: Database, ladder: list[float], fraction: float, fewest: int) -> list[Estimate]:
    counts = {max(int(least_counts(s, np.array([db.baskets]))[0]), 1): s for s in reversed(ladder)}
    levels = [(s, count) for count, s in sorted(counts.items(), reverse=True) if math.ceil(count * fraction) >= fewest]
    if not levels or db.baskets == 0:
        return []
    tasks = min(db.run.workers, 4)
    with db.run.step("estimate itemsets"):
        work = partial(_count_levels, db.item_count, fraction)
        stage = map_copies(db.sample(fraction, 0, db.min_counts), work, [levels[at::tasks] for at in range(tasks)])
        estimates = sorted(collect_exchange(stage)[0], reverse=True)
    exploded = next((at for at, estimate in enumerate(estimates) if _has_exploded(estimate)), len(estimates))
    return estimates[: exploded + 1]


def _has_exploded(estimate: Estimate) -> bool:
    return estimate.is_lower_bound or estimate.itemsets > DEFAULT_MAX_ITEMSETS


def _count_levels(
    item_count: int, fraction: float, baskets: Baskets, levels: list[tuple[float, int]]
) -> Iterator[Estimate]:
    """Perfect extensions give the size of a family without listing it."""
    item_counts = count_items(baskets, item_count)
    for support, min_count in levels:
        threshold = math.ceil(min_count * fraction)
        is_frequent = item_counts >= threshold
        size = int(is_frequent.sum())
        data = merge_if_dense(recode(baskets, np.where(is_frequent, np.cumsum(is_frequent) - 1, DROPPED)), size)
        itemsets = work = 0.0
        for found in search(data, plain_goal(size, threshold), np.arange(size)):
            itemsets, work = itemsets + found.sizes.sum(), work + len(found.sizes)
            if work > _WORK_LIMIT:
                break
        estimate = Estimate(support, min_count, int(min(itemsets, 1e300)), bool(work > _WORK_LIMIT or itemsets > 1e300))
        yield estimate
        if _has_exploded(estimate):
            return


def _suggest(estimates: list[Estimate], baskets: int) -> float:
    """The lowest support whose answer one can still browse, and whose counts are more than chance."""
    readable = [each for each in estimates if each.itemsets <= _READABLE_ITEMSETS and not each.is_lower_bound]
    solid = [each for each in readable if each.min_count >= min(10, baskets // 10) and each.itemsets]
    found_some = [each for each in readable if each.itemsets][:1]
    return (solid or found_some or readable or [Estimate(1.0, baskets, 0, False)])[-1].support
