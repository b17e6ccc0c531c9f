"""Dunning's log-likelihood ratio G², for the table of two by two counts behind a rule."""

from __future__ import annotations

import math

import numpy as np

from spark_fim.kernels.jit import Array, inner, kernel

_SPLITTER = 2.0**14 + 1  # Veltkamp's, to round a double to 39 bits.
_REMEMBERED = 1 << 12


def log_likelihood_ratio(both: Array, left: Array, right: Array, total: Array) -> Array:
    """To about 12 digits, so that tables with the same G² tie whatever the logarithms' last bits are."""
    counts = [np.require(np.broadcast_to(n, len(both)), np.float64, "CW") for n in (both, left, right, total)]
    ratios = np.empty(len(both))
    _ratios(counts[0], counts[1], counts[2], counts[3], ratios)
    return ratios


@inner
def _term(observed: float, excess: float, expected: float) -> float:
    """`excess` and `expected` are N times their counts. log1p keeps the digits that a ratio near 1 would lose."""
    return observed * math.log1p(excess / expected) if observed > 0 else 0.0


@kernel
def _ratios(both: Array, left: Array, right: Array, total: Array, ratios: Array) -> None:
    # Most tables have small counts and come again and again, and the logarithms are dear.
    last_rows = np.zeros(_REMEMBERED, np.int64)
    for row in range(len(both)):
        xy, x, y, n = both[row], left[row], right[row], total[row]
        slot = np.int64(xy * 1021 + x * 61 + y) & (_REMEMBERED - 1)
        last, last_rows[slot] = last_rows[slot], row
        if (last < row) & (both[last] == xy) & (left[last] == x) & (right[last] == y) & (total[last] == n):
            ratios[row] = ratios[last]
            continue
        excess = xy * n - x * y
        agreeing = _term(xy, excess, x * y) + _term(n - x - y + xy, excess, (n - x) * (n - y))
        differing = _term(x - xy, -excess, x * (n - y)) + _term(y - xy, -excess, y * (n - x))
        ratio = max(2 * (agreeing + differing), 0.0)
        split = ratio * _SPLITTER
        ratios[row] = split - (split - ratio)
