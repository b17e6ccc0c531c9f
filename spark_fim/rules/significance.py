"""Layered critical values (Webb 2008): how small a p-value must be, given how many rules the search could have found.

The itemsets were chosen for being frequent in the same data, so a correction over them alone would pass noise.
Only the choice of items is free, since Fisher's test takes their counts as given.
"""

from __future__ import annotations

from collections import Counter
from fractions import Fraction
from math import comb

import numpy as np

from spark_fim.engine.family import Family
from spark_fim.kernels.jit import Array
from spark_fim.kernels.rules import Sides
from spark_fim.rules.criteria import Criteria


def critical_values(family: Family, criteria: Criteria, sides: Sides, longest_basket: int) -> Array:
    """For each length of rule, the highest p-value that passes. Each length gets an equal share of the error rate."""
    vocabulary, (shortest, longest) = family.vocabulary, family.lengths_asked
    is_frequent = vocabulary.counts >= family.min_counts[vocabulary.groups]
    left, right = sides.in_antecedent & is_frequent, sides.in_consequent & is_frequent
    sizes = [
        np.bincount(vocabulary.groups, kind, 1).astype(int).tolist()
        for kind in (left & ~right, left & right, right & ~left)
    ]
    shapes = Counter(
        zip(*sizes, strict=True)
    )  # Of each group: its items for the antecedent alone, either side, or not.
    widest = criteria.max_consequent or longest_basket
    reach = max(only_left + either + min(only_right, widest) for only_left, either, only_right in shapes)
    layers = range(max(shortest, 2), min(longest, longest_basket, reach) + 1)

    limits = np.full(max(family.longest, 1) + 1, -1.0)
    for length in layers[: max(family.longest - layers.start + 1, 0)]:
        if rules := sum(groups * _possible_rules(length, widest, *shape) for shape, groups in shapes.items()):
            limits[length] = float(Fraction(criteria.max_p_value or 0) / (len(layers) * rules)) or -1.0
    return limits


def _possible_rules(length: int, widest: int, only_left: int, either: int, only_right: int) -> int:
    return sum(
        comb(either, shared) * comb(only_right, size - shared) * comb(only_left + either - shared, length - size)
        for size in range(1, min(widest, length - 1) + 1)
        for shared in range(min(size, either) + 1)
    )
