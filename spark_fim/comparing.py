"""`compare`: what differs between segments of the baskets, from exact counts on both sides."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from spark_fim.algorithms.query import Query, as_tuple
from spark_fim.algorithms.segments import Candidates, Segments, find_candidates
from spark_fim.display.progress import notebook_progress
from spark_fim.encoding.columns import Columns
from spark_fim.encoding.keys import positions_in, value_keys
from spark_fim.encoding.named_values import as_type
from spark_fim.encoding.vocabulary import to_lists
from spark_fim.engine.asking import Asking
from spark_fim.engine.packed import PackedBaskets
from spark_fim.engine.run import Progress, Run, with_retries
from spark_fim.errors import InputError, LimitError, check_between, some_of, warn
from spark_fim.io.inputs import check_group_names, open_hierarchy, open_input
from spark_fim.io.options import CARRIED, option
from spark_fim.kernels.fisher import fisher_two_sided
from spark_fim.kernels.jit import Array
from spark_fim.kernels.sets import Sets, even_ranges, group_rows, offsets_of, take_rows
from spark_fim.runners.protocol import Runner
from spark_fim.runners.table import Table
from spark_fim.settings import Settings

_FIGURES = ("freq", "support", "baseline_freq", "baseline_support", "growth", "p_value", "q_value")


def compare(
    runner: Runner,
    baskets: Any,
    by: str,
    baseline: Any = None,
    min_support: float | None = None,
    max_fdr: float | None = None,
    *,
    min_count: int | None = None,
    items_col: str = "items",
    min_length: int = 1,
    max_length: int | None = None,
    containing: Iterable[Any] | None = None,
    exclude: Iterable[Any] | None = None,
    max_basket_size: int | None = None,
    group_by: str | Sequence[str] | None = None,
    hierarchy: Any = None,
    settings: Settings | None = None,
    progress: Progress | None = None,
    **reading: Any,
) -> Table:
    """Each segment against the baseline, for the itemsets that are frequent on either side. The surest come first.

    The table is [group columns, segment, items, freq, support, baseline_freq, baseline_support, growth, p_value,
    q_value]. The p-value is Fisher's, two-sided, and the q-value is Benjamini and Hochberg's over all the rows.

    Args:
        by: The column whose values are the segments.
        baseline: One of those values. With None, each segment is set against all the others together.
        max_fdr: Only rows whose q-value is at most this.
        group_by: Compare within each group. The other arguments are those of `mine`.
    """
    settings, keys = settings or Settings(), (*as_tuple(group_by), by)
    if min_support is None and min_count is None:
        raise InputError(f"Give {option('min_support')} or {option('min_count')}.")
    if unused := [name for name in CARRIED if reading.get(name) is not None]:
        raise InputError(f"compare counts baskets, so {option(unused[0])} has no effect. `count` takes it, by group.")
    check_between("max_fdr", max_fdr, 0, 1, optional=True, above=True)
    items = as_tuple(containing), as_tuple(exclude)
    query = Query(
        min_support,
        min_count,
        None,
        min_length,
        max_length,
        "all",
        *items,
        max_basket_size,
        keys,
        settings.max_candidates,
    )
    table, columns = open_input(runner, baskets, items_col, keys, reading, open_hierarchy(runner, hierarchy))
    if len(columns.groups) < len(keys):
        raise InputError(f"by={by!r} is also in group_by, which leaves nothing to compare within a group.")
    check_group_names(columns, ["items", *_FIGURES])
    query = query.under(columns.hierarchy)

    def attempt(run: Run) -> pa.Table:
        packed = PackedBaskets(run, table, columns, max_basket_size)
        packed.warn_of_left_out()
        db = packed.database(query.item_filter)
        is_baseline = _find_baseline(segments := Segments.of(db), columns.group_names[-1], baseline)
        candidates = find_candidates(packed, db, query, in_rests=baseline is None)
        rows = _counted(Asking(packed, candidates.items), segments, is_baseline, candidates, query)
        run.free()
        return _as_table(rows, segments, candidates, columns, max_fdr)

    with notebook_progress() as shown:
        return Table.of_arrow(runner, with_retries(Run(runner, settings, progress or shown), attempt))


class _Rows(NamedTuple):
    candidates: Array
    segments: Array
    counts: Array
    baseline_counts: Array
    baseline_sizes: Array


def _find_baseline(segments: Segments, by: str, baseline: Any) -> Array | None:
    values = segments.values[-1]
    shown = some_of(sorted(set(map(repr, values.to_pylist()))), 10)
    if len(values) == 0 or np.bincount(segments.parents).max() < 2:
        raise InputError(
            f"by={by!r} gives nothing to compare: no two segments share a group. It has {shown or 'none'}."
        )
    if baseline is None:
        return None
    typed = as_type(baseline, values.type)
    if typed is None or not (is_baseline := positions_in(value_keys(values), value_keys(typed)) >= 0).any():
        raise InputError(f"baseline={baseline!r} is not a value of {by!r}, which has {shown}.")
    if lacking := len(set(segments.parents)) - int(is_baseline.sum()):
        warn(f"{lacking:,} of the groups have no baskets in the baseline, and are not compared.")
    return is_baseline


def _counted(asking: Asking, segments: Segments, is_baseline: Array | None, found: Candidates, query: Query) -> _Rows:
    parts, total, bars = [_Rows(*[np.empty(0, np.int64)] * 5)], 0, query.item_filter.min_counts
    groups = positions_in(segments.keys, asking.vocabulary.codebook.group_keys)
    for candidate, segment in _pairs(segments, found, asking.db.run.settings.slice_candidates):
        counts, sizes = asking.tally(take_rows(found.sets, candidate), groups[segment]).counts, segments.sizes[segment]
        is_base = np.zeros(len(segment), np.bool_) if is_baseline is None else is_baseline[segment]
        row, in_sum = candidate - candidate[0], is_base | (is_baseline is None)
        other_counts, other_sizes = (_sum_of_others(row, each * in_sum) for each in (counts, sizes))
        kept = ~is_base & (other_sizes > 0) & ((counts >= bars(sizes)) | (other_counts >= bars(other_sizes)))
        parts.append(_Rows(*(each[kept] for each in (candidate, segment, counts, other_counts, other_sizes))))
        if (total := total + int(kept.sum())) > query.max_itemsets:
            raise LimitError(
                f"The comparison has more than {query.max_itemsets:,} rows (Settings.max_candidates). Raise "
                "min_support or min_count, set max_length, or compare fewer segments."
            )
    return _Rows(*map(np.concatenate, zip(*parts, strict=True)))


def _sum_of_others(row: Array, numbers: Array) -> Array:
    return np.bincount(row, numbers).astype(np.int64)[row] - numbers


def _pairs(segments: Segments, found: Candidates, room: int) -> Iterator[tuple[Array, Array]]:
    """Each candidate with every segment of its parent, a pass's worth at a time."""
    starts, order = group_rows(segments.parents, int(segments.parents.max()) + 1)
    for start, stop in even_ranges(offsets_of(np.diff(starts)[found.parents] * found.sets.lengths), room):
        own = take_rows(Sets(starts, order.astype(np.uint32)), found.parents[start:stop])
        yield np.repeat(np.arange(start, stop), own.lengths), own.items.astype(np.int64)


def _as_table(rows: _Rows, segments: Segments, found: Candidates, columns: Columns, max_fdr: float | None) -> pa.Table:
    _, _, counts, other_counts, other_sizes = rows
    sizes = segments.sizes[rows.segments]
    p_values = fisher_two_sided(counts, sizes, counts + other_counts, sizes + other_sizes)
    order = np.argsort(p_values, kind="stable")
    q_values = np.minimum.accumulate((p_values[order] * len(order) / np.arange(1, len(order) + 1))[::-1])[::-1]
    order = order[q_values <= (max_fdr or np.inf)]
    with np.errstate(divide="ignore"):
        growth = counts * 1.0 * other_sizes / (other_counts * 1.0 * sizes)
    figures = [
        each[order] for each in (counts, counts / sizes, other_counts, other_counts / other_sizes, growth, p_values)
    ]
    own = [values.take(rows.segments[order]) for values in segments.values]
    own += [to_lists(take_rows(found.sets, rows.candidates[order]), found.items), *figures, q_values[: len(order)]]
    fields = [pa.field(name, pa.int64() if name.endswith("freq") else pa.float64(), False) for name in _FIGURES]
    return pa.table(own, schema=pa.schema([*columns.groups, columns.list_field("items"), *fields]))
