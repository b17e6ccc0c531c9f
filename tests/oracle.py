"""Brute force straight from the definitions. It shares no code with the package."""

from collections import Counter
from itertools import combinations
from math import comb, fsum


def subsets(items, shortest=1, longest=None):
    ordered = sorted(items)
    for length in range(shortest, min(len(ordered), longest or len(ordered)) + 1):
        yield from combinations(ordered, length)


def count_all(baskets):
    return Counter(subset for basket in baskets for subset in subsets(set(basket)))


def itemsets(
    baskets,
    min_count=1,
    min_support=0,
    top_k=None,
    min_length=1,
    max_length=None,
    kind="all",
    containing=None,
    exclude=(),
    max_basket_size=None,
):
    """{sorted tuple: count}"""
    kept = [set(b) - {None} for b in baskets if b is not None]
    kept = [b - set(exclude or ()) for b in kept if max_basket_size is None or len(b) <= max_basket_size]
    counts = count_all(kept)
    frequent = {s: n for s, n in counts.items() if n >= (min_count or 1) and n / len(kept) >= (min_support or 0)}
    beaten = {
        smaller
        for larger, count in frequent.items()
        for smaller in combinations(larger, len(larger) - 1)
        if kind == "maximal" or (kind == "closed" and frequent.get(smaller) == count)
    }
    found = {
        s: n
        for s, n in frequent.items()
        if s not in beaten
        and min_length <= len(s) <= (max_length or len(s))
        and (not containing or set(s) & set(containing))
    }
    if top_k and len(found) > top_k:
        bar = sorted(found.values(), reverse=True)[top_k - 1]
        found = {s: n for s, n in found.items() if n >= bar}
    return found


def splits(itemset, max_consequent, antecedent_in, consequent_in):
    for consequent in subsets(itemset, 1, max_consequent):
        antecedent = tuple(item for item in itemset if item not in consequent)
        sides = (antecedent, antecedent_in), (consequent, consequent_in)
        if antecedent and all(allowed is None or set(side) <= set(allowed) for side, allowed in sides):
            yield antecedent, consequent


def p_value(both, left, right, total):
    ways = sum(comb(left, shared) * comb(total - left, right - shared) for shared in range(both, right + 1))
    return ways / comb(total, right)


def rules(
    baskets,
    listed,
    min_confidence,
    max_consequent=1,
    antecedent_in=None,
    consequent_in=None,
    drop_redundant=False,
    min_lift=0,
    min_interest=0,
    max_p_value=None,
    searched=None,
):
    """{(antecedent, consequent): (count, confidence, lift)} for the listed itemsets.

    For `max_p_value`, `searched` is the frequent items and the least length that was asked for.
    """
    counts, total, found, sides = count_all(baskets), len(baskets), {}, (max_consequent, antecedent_in, consequent_in)
    if max_p_value:
        could_be = subsets(searched[0], searched[1], max(map(len, baskets)))
        possible = Counter(len(itemset) for itemset in could_be for _ in splits(itemset, *sides))
    for itemset, count in listed.items():
        for antecedent, consequent in splits(itemset, *sides):
            x, y = counts[antecedent], counts[consequent]
            lift, interest = count * total / (x * y), (count * total - x * y) / (x * total)
            if max_p_value and p_value(count, x, y, total) > max_p_value / len(possible) / possible[len(itemset)]:
                continue
            if count / x >= min_confidence and lift >= min_lift and abs(interest) >= min_interest:
                found[antecedent, consequent] = (count, count / x, lift)
    if drop_redundant:
        return {
            (x, y): figures
            for (x, y), figures in found.items()
            if not any(found.get((smaller, y), (0, -1))[1] >= figures[1] for smaller in subsets(x) if smaller != x)
        }
    return found


def recommendations(found_rules, basket, top_n, min_lift=1.0):
    """[(item, confidence, lift, count)], best first."""
    offers = sorted(
        (-confidence, -lift, -count, item)
        for (antecedent, consequent), (count, confidence, lift) in found_rules.items()
        for item in consequent
        if set(antecedent) <= set(basket) and item not in basket and lift >= min_lift
    )
    best = {}
    for confidence, lift, count, item in offers:
        best.setdefault(item, (item, -confidence, -lift, -count))
    return list(best.values())[:top_n]


def figures(orders, itemset):
    """(freq, customers, value). An order is (customer or None, [(item, amount)])."""
    holding = [(at, who, lines) for at, (who, lines) in enumerate(orders) if set(itemset) <= {i for i, _ in lines}]
    customers = {("own", at) if who is None else who for at, who, _ in holding}
    value = fsum(amount or 0 for _, _, lines in holding for item, amount in lines if item in itemset)
    return len(holding), len(customers), value


def with_ancestors(orders, hierarchy):
    """The orders with each line repeated for its item's ancestors, and the pairs that may not share an itemset."""
    named = [[f"{column}={value}" for column, value in row.items() if value is not None] for row in hierarchy]
    leaf = next(iter(hierarchy[0]))

    def lineage(item):
        return {f"{leaf}={item}"}.union(*(row for row in named if f"{leaf}={item}" in row))

    extended = [(who, [(name, amount) for item, amount in lines for name in lineage(item)]) for who, lines in orders]
    return extended, {pair for row in named for pair in combinations(sorted(row), 2)}


def two_sided_p_value(count, size, other_count, other_size):
    total = count + other_count
    ways = [comb(size, own) * comb(other_size, total - own) for own in range(total + 1)]
    return sum(each for each in ways if each <= ways[count]) / sum(ways)


def changes(segments, baseline, min_support, min_count):
    """{(segment, itemset): (count, baseline count, p-value, rest's size)} for {segment: baskets}."""
    found = {}
    for name, own in segments.items():
        others = [b for other in segments if other != name and baseline in (None, other) for b in segments[other]]
        if name != baseline and others:
            counts, other_counts = count_all(own), count_all(others)
            for itemset in {*itemsets(own, min_count, min_support), *itemsets(others, min_count, min_support)}:
                sides = counts[itemset], len(own), other_counts[itemset], len(others)
                found[name, itemset] = sides[0], sides[2], two_sided_p_value(*sides), len(others)
    return found


def q_values(p_values):
    scaled = {p: p * len(p_values) / rank for rank, p in enumerate(sorted(p_values), 1)}
    return [min(q for other, q in scaled.items() if other >= p) for p in p_values]
