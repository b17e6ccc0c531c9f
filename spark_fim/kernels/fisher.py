"""Fisher's exact test. SciPy's takes up to milliseconds a table, too slow for millions of rules."""

from __future__ import annotations

import math

import numpy as np

from spark_fim.kernels.jit import Array, inner, kernel

_NEGLIGIBLE, _TIE = 1e-17, 1e-7


def fisher_greater(both: Array, left: Array, right: Array, total: Array) -> Array:
    """The chance that sets of sizes `left` and `right`, drawn from `total`, share at least `both` members."""
    return _test(both, left, right, total, two_sided=False)


def fisher_two_sided(both: Array, left: Array, right: Array, total: Array) -> Array:
    """The chance of an overlap that is no more likely than `both`."""
    return _test(both, left, right, total, two_sided=True)


def _test(*counts: Array, two_sided: bool) -> Array:
    p_values = np.empty(len(counts[0]))
    both, left, right, total = (np.broadcast_to(n, len(p_values)).astype(np.float64) for n in counts)
    _fisher(both, left, right, total, two_sided, p_values)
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


@inner
def _both_tails(both: float, left: float, right: float, total: float) -> float:
    """For `both` at or above the mean."""
    bar = _log_choose(left, both) + _log_choose(total - left, right - both) + _TIE
    low, high = max(left + right - total, 0.0) - 1, float(math.floor(left * right / total))
    while low < high:  # Find the largest overlap under the mean that is as unlikely.
        middle = float(math.ceil((low + high) / 2))
        if _log_choose(left, middle) + _log_choose(total - left, right - middle) <= bar:
            low = middle
        else:
            high = middle - 1
    return min(_upper_tail(both, left, right, total) + _upper_tail(right - low, total - left, right, total), 1.0)


@kernel
def _fisher(overlaps: Array, lefts: Array, rights: Array, totals: Array, two_sided: bool, p_values: Array) -> None:
    for row in range(len(p_values)):
        both, left, right, total = overlaps[row], lefts[row], rights[row], totals[row]
        if both * total > left * right:
            p_values[row] = (
                _both_tails(both, left, right, total) if two_sided else _upper_tail(both, left, right, total)
            )
        elif two_sided:  # The lower tail is the upper tail of the overlap with the complement of `left`.
            p_values[row] = _both_tails(right - both, total - left, right, total) if total else 1.0
        else:
            p_values[row] = 1 - _upper_tail(right - both + 1, total - left, right, total)
