"""Items that a person would take for one."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.encoding.keys import encode, positions_in
from spark_fim.encoding.types import is_text

_SHORTEST, _LONGEST = 3, 100  # Bytes. Others are codes or addresses, where case matters.
_SHOWN = 3


def notes_on_lookalikes(items: pa.Array) -> list[str]:
    """On distinct items that differ only in letter case, Unicode form, spacing or a final period."""
    if not is_text(items.type):
        return []
    items, plain = _with_plain_forms(items)
    codes, distinct = encode(plain)
    if len(shared := np.flatnonzero(np.bincount(codes) > 1)) == 0:
        return []
    first = shared[pc.sort_indices(distinct.take(shared))[:_SHOWN].to_numpy()]
    shown = [" and ".join(map(repr, sorted(items.filter(pa.array(codes == code)).to_pylist())[:4])) for code in first]
    more = f"; {len(shared) - _SHOWN:,} more" * (len(shared) > _SHOWN)
    return [
        f"Some items differ only in case, spacing or form, and count apart: {'; '.join(shown)}{more}. If they are "
        "one, spell them alike."
    ]


def notes_on_near_misses(items: pa.Array, listed: pa.Array, holder: str, outcome: str) -> list[str]:
    """On items that are listed only in another spelling."""
    if len(strangers := items.filter(pa.array(positions_in(items, listed) < 0))) == 0:
        return []
    (strangers, own), (listed, theirs) = map(_with_plain_forms, (strangers, listed))
    places = positions_in(own, theirs)
    if len(near := np.flatnonzero(places >= 0)) == 0:
        return []
    pairs = sorted(zip(strangers.take(near).to_pylist(), listed.take(places[near]).to_pylist(), strict=True))
    shown = "; ".join(f"{item!r} as {other!r}" for item, other in pairs[:_SHOWN])
    more = f"; {len(pairs) - _SHOWN:,} more" * (len(pairs) > _SHOWN)
    return [
        f"Some items have another case, spacing or form in {holder}, so they {outcome}: {shown}{more}. If they are "
        "the same, spell them alike."
    ]


def _with_plain_forms(items: pa.Array) -> tuple[pa.Array, pa.Array]:
    sizes = np.asarray(pc.binary_length(items))
    plain = items = items.filter(pa.array((sizes >= _SHORTEST) & (sizes <= _LONGEST)))
    if pc.string_is_ascii(plain).false_count:
        plain = pc.utf8_lower(pc.utf8_normalize(plain, "NFKD"))
    return items, pc.replace_substring(pc.ascii_trim(pc.ascii_rtrim(pc.ascii_lower(plain), "."), " \t\0"), "  ", " ")
