"""How large a search is, from random walks through it."""

from __future__ import annotations

import math
from itertools import count

import numpy as np

from spark_fim.kernels.jit import Array
from spark_fim.kernels.merging import Weighted
from spark_fim.kernels.search import search
from spark_fim.kernels.search_state import Goal, Walks

_SKEWS = (0.5, 0.7, 0.9, 1.0)  # From deep, dense searches to wide, sparse ones.
_WALKS, _ROOTS, _ROUNDS = 128, 8, 200
_CERTAINTY_BITS = 64


def count_entries(data: Weighted, goal: Goal, roots: Array) -> float:
    """About how many entries a dense search makes."""
    return _estimate(data, goal, roots, Walks(_WALKS, 0.6, counts_entries=True))


def surely_exceeds(data: Weighted, goal: Goal, roots: Array, suspect: int, limit: int) -> bool:
    """Whether these roots have more than `limit` itemsets. If they have not, it says so but for a chance of 2**-64.

    Each round bets on an unbiased estimate. Under the limit no bet is favourable, so by Ville's inequality the
    stake hardly ever grows that far, however the skews are chosen.
    """
    others, random = roots[roots != suspect], np.random.default_rng(0)
    gains: dict[float, list[float]] = {skew: [] for skew in _SKEWS}
    for seed in count():
        bits = sum(map(sum, gains.values()))
        if bits >= _CERTAINTY_BITS or bits <= -len(_SKEWS) + 0.5 or seed == _ROUNDS:
            return bits >= _CERTAINTY_BITS
        skew = _SKEWS[seed] if seed < len(_SKEWS) else max(gains, key=lambda each: float(np.mean(gains[each])))
        drawn = np.sort(random.choice(others, min(len(others), _ROOTS), replace=False))
        size = _estimate(data, goal, np.array([suspect]), Walks(_WALKS, skew, 2 * seed))
        size += _estimate(data, goal, drawn, Walks(_WALKS, skew, 2 * seed + 1)) * len(others) / max(len(drawn), 1)
        gains[skew].append(math.log2((1 + size / limit) / 2))
    raise AssertionError


def _estimate(data: Weighted, goal: Goal, roots: Array, walks: Walks) -> float:
    whole = goal._replace(walks=walks, share=0, shares=1, top_k=0)
    return sum(float(found.sizes.sum()) for found in search(data, whole, roots))
