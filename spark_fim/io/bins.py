"""The names of numeric ranges as items, such as "age=[35, 48)", and whether two tables agree on them."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from itertools import pairwise

import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.encoding.keys import decoded
from spark_fim.encoding.types import is_text
from spark_fim.errors import InputError
from spark_fim.io.values import as_text
from spark_fim.runners.table import Table

_EDGE = r"-?(?:inf|[0-9]+(?:\.[0-9]+)?(?:e[-+][0-9]+)?)"
_BINNED_ITEM = rf"^(.*)=[\[(]({_EDGE}), ({_EDGE})\)$"

Ranges = dict[str, set[tuple[float, float]]]


def bin_names(edges: list[float]) -> list[str]:
    ends = ["-inf", *map(as_text, edges), "inf"]
    return [f"{'(' if low == '-inf' else '['}{low}, {high})" for low, high in pairwise(ends)]


def check_same_bins(asked: pa.Array, baskets: Table, items_col: str) -> None:
    """Equal-count edges differ from table to table, and an item with other edges would quietly never match."""
    if not (wanted := _ranges(binned(asked))):
        return
    held = _ranges(item for items in baskets.batches([items_col]).map(_binned_in).collect() for item in items)
    for column, own in wanted.items():
        clashes = (
            one != other and one[0] < other[1] and other[0] < one[1] for one in own for other in held.get(column, ())
        )
        if any(clashes):
            edges = [str(as_text(edge)) for edge in sorted({*sum(own, ())}) if math.isfinite(edge)]
            raise InputError(
                f"The baskets have {column} in other bins than the rules or itemsets, so these cannot match. Read them "
                f"with the same edges: bins={{{column!r}: [{', '.join(edges)}]}} (--bins {column}={','.join(edges)},)."
            )


def binned(items: pa.Array) -> list[str]:
    if not is_text(items.type):
        return []
    hopeful = items.filter(pc.ends_with(items, ")")).unique()
    return hopeful.filter(pc.match_substring_regex(hopeful, _BINNED_ITEM)).to_pylist()


def _binned_in(batch: pa.RecordBatch) -> list[str]:
    return binned(decoded(pc.list_flatten(batch.column(0))))


def _ranges(items: Iterable[str]) -> Ranges:
    ranges: Ranges = {}
    for column, low, high in (parts for item in set(items) for parts in re.findall(_BINNED_ITEM, item)):
        ranges.setdefault(column, set()).add((float(low), float(high)))
    return dict(sorted(ranges.items()))
