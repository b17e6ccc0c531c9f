"""Fisher's exact test, one-sided. SciPy's takes up to milliseconds a table, too slow for millions of rules."""

from __future__ import annotations

import math

import numpy as np

from spark_fim.kernels.jit import Array, inner, kernel

_NEGLIGIBLE = 1e-17


def fisher_greater(both: Array, left: Array, right: Array, total: Array) -> Array:
    """The chance that sets of sizes `left` and `right`, drawn from `total`, share at least `both` members."""
    p_values = np.empty(len(both))
    both, left, right, total = (np.broadcast_to(n, len(both)).astype(np.float64) for n in (both, left, right, total))
    _fisher(both, left, right, total, p_values)
    return p_values


@inner
def _log_choose(n: float, k: float) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


@inner
def _upper_tail(both: float, left: float, right: float, total: float) -> float:
    """For `both` at or above the mean, where the hypergeometric terms only shrink."""
    if both > min(left, right):
        return 0.0
    first = _log_choose(left, both) + _log_choose(total - left, right - both) - _log_choose(total, right)
    term = tail = 1.0
    while term > _NEGLIGIBLE * tail:
        term *= (left - both) * (right - both) / ((both + 1) * (total - left - right + both + 1))
        tail += term
        both += 1
    return min(math.exp(first) * tail, 1.0)


@kernel
def _fisher(both: Array, left: Array, right: Array, total: Array, p_values: Array) -> None:
    for row in range(len(both)):
        if both[row] * total[row] > left[row] * right[row]:
            p_values[row] = _upper_tail(both[row], left[row], right[row], total[row])
        else:  # The lower tail is the upper tail of the overlap with the complement of `left`.
            p_values[row] = 1 - _upper_tail(right[row] - both[row] + 1, total[row] - left[row], right[row], total[row])
