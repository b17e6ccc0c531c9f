"""Brute force straight from the definitions. It shares no code with the package."""

from collections import Counter
from itertools import combinations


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


def rules(
    baskets, listed, min_confidence, max_consequent=1, antecedent_in=None, consequent_in=None, drop_redundant=False
):
    """{(antecedent, consequent): (count, confidence, lift)} for the listed itemsets."""
    counts, found = count_all(baskets), {}
    for itemset, count in listed.items():
        for consequent in subsets(itemset, 1, max_consequent):
            antecedent = tuple(item for item in itemset if item not in consequent)
            allowed = all(
                ok is None or set(side) <= set(ok)
                for side, ok in ((antecedent, antecedent_in), (consequent, consequent_in))
            )
            if antecedent and allowed and count / counts[antecedent] >= min_confidence:
                lift = count * len(baskets) / (counts[antecedent] * counts[consequent])
                found[antecedent, consequent] = (count, count / counts[antecedent], lift)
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
