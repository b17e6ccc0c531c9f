"""Measures of a rule X -> Y, each from four counts. docs/rules.md gives the formulas."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from spark_fim.kernels.fisher import fisher_greater
from spark_fim.kernels.jit import Array
from spark_fim.kernels.likelihood import log_likelihood_ratio


class Counts(NamedTuple):
    """Doubles, whose products are exact up to 2**53. Each measure divides last, so it rounds once."""

    xy: Array
    x: Array
    y: Array
    n: Array

    @property
    def excess(self) -> Array:
        """N times the count of X and Y together beyond what independence would give."""
        return self.xy * self.n - self.x * self.y


def _ratio(top: Array, bottom: Array, *, undefined: float) -> Array:
    """top / bottom, which is infinite for a positive top over 0, and `undefined` for 0 / 0."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where((top == 0) & (bottom == 0), undefined, top / bottom)


MEASURES: dict[str, Callable[[Counts], Array]] = {
    "confidence": lambda c: c.xy / c.x,
    "lift": lambda c: c.xy * c.n / (c.x * c.y),
    "support": lambda c: c.xy / c.n,
    "interest": lambda c: c.excess / (c.x * c.n),
    "leverage": lambda c: c.excess / (c.n * c.n),
    "conviction": lambda c: _ratio(c.x * (c.n - c.y), c.n * (c.x - c.xy), undefined=np.inf),
    "zhangs_metric": lambda c: _ratio(c.excess, np.maximum(c.xy * (c.n - c.x), c.x * (c.y - c.xy)), undefined=0),
    "jaccard": lambda c: c.xy / (c.x + c.y - c.xy),
    "certainty": lambda c: _ratio(c.excess, c.x * (c.n - c.y), undefined=0),
    "kulczynski": lambda c: c.xy * (c.x + c.y) / (2 * c.x * c.y),
    "cosine": lambda c: np.sqrt(c.xy * c.xy / (c.x * c.y)),
    "imbalance": lambda c: np.abs(c.x - c.y) / (c.x + c.y - c.xy),
    "odds_ratio": lambda c: _ratio(c.xy * (c.n - c.x - c.y + c.xy), (c.x - c.xy) * (c.y - c.xy), undefined=np.nan),
    "chi_squared": lambda c: _ratio(c.n * c.excess**2, c.x * c.y * (c.n - c.x) * (c.n - c.y), undefined=0),
    "llr": lambda c: log_likelihood_ratio(*c),
    "p_value": lambda c: fisher_greater(*c),
}

STANDARD_COLUMNS = ("confidence", "lift", "support", "freq", "interest")
LOWEST_FIRST = frozenset({"p_value", "rank"})
"""Any other column ranks its highest values first."""
