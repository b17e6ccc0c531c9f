"""Items that a person would take for one."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.encoding.keys import encode
from spark_fim.encoding.types import is_text

_SHORTEST, _LONGEST = 3, 100  # Bytes. Others are codes or addresses, where case matters.
_SHOWN = 3


def notes_on_lookalikes(items: pa.Array) -> list[str]:
    """On distinct items that differ only in letter case, Unicode form, spacing or a final period."""
    if not is_text(items.type):
        return []
    sizes = np.asarray(pc.binary_length(items))
    plain = items = items.filter(pa.array((sizes >= _SHORTEST) & (sizes <= _LONGEST)))
    if pc.string_is_ascii(plain).false_count:
        plain = pc.utf8_lower(pc.utf8_normalize(plain, "NFKD"))
    plain = pc.replace_substring(pc.ascii_trim(pc.ascii_rtrim(pc.ascii_lower(plain), "."), " \t\0"), "  ", " ")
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
