"""Partners by brute force, with exact arithmetic for the order. It shares no code with the package."""

import math
from collections import Counter, defaultdict
from fractions import Fraction
from itertools import permutations


def cells(xy, x, y, n):
    """Each cell of the table, after its row's and its column's totals."""
    return [(x, y, xy), (x, n - y, x - xy), (n - x, y, y - xy), (n - x, n - y, n - x - y + xy)]


def llr(xy, x, y, n):
    return 2 * sum(k * math.log(k * n / (row * column)) for row, column, k in cells(xy, x, y, n) if k)


def ratio(top, bottom, undefined):
    return Fraction(top, bottom) if bottom else math.inf if top else undefined


ORDERS = {  # Each rises just as its measure does.
    "freq": lambda xy, x, y, n: xy,
    "confidence": lambda xy, x, y, n: Fraction(xy, x),
    "lift": lambda xy, x, y, n: Fraction(xy * n, x * y),
    "leverage": lambda xy, x, y, n: xy * n - x * y,
    "cosine": lambda xy, x, y, n: Fraction(xy * xy, x * y),
    "jaccard": lambda xy, x, y, n: Fraction(xy, x + y - xy),
    "conviction": lambda xy, x, y, n: ratio(x * (n - y), n * (x - xy), math.inf),
    "odds_ratio": lambda xy, x, y, n: ratio(xy * (n - x - y + xy), (x - xy) * (y - xy), -math.inf),
    "llr": lambda *counts: math.prod(Fraction(k * counts[3], r * c) ** k for r, c, k in cells(*counts) if k),
}


def partners(
    baskets, top_n=10, min_count=2, rank_by="llr", min_lift=1.0, exclude=(), max_basket_size=None, **by_customer
):
    """[(item, rank, partner, count, confidence, lift)], sorted. With `customers`, each ends with their number."""
    customers, min_customers = by_customer.get("customers"), by_customer.get("min_customers") or 1
    owned = zip(baskets, customers or [None] * len(baskets), strict=True)
    kept = [(set(basket), customer) for basket, customer in owned if len(set(basket)) <= (max_basket_size or math.inf)]
    singles, buyers = Counter(item for basket, _ in kept for item in basket), defaultdict(list)
    for row, (basket, customer) in enumerate(kept):
        for pair in permutations(basket - set(exclude), 2):
            buyers[pair].append(("alone", row) if customer is None else customer)
    lists, n = defaultdict(list), len(kept)
    for (item, partner), own in buyers.items():
        xy, x, y = len(own), singles[item], singles[partner]
        if xy >= min_count and xy * n / (x * y) >= (min_lift or 0) and len(set(own)) >= min_customers:
            score = len(set(own)) if rank_by == "customers" else ORDERS[rank_by](xy, x, y, n)
            figures = (xy, xy / x, xy * n / (x * y), *[len(set(own))] * bool(customers))
            lists[item].append((-score, -xy, partner, figures))
    return sorted(
        (item, rank, partner, *figures)
        for item, own in lists.items()
        for rank, (*_, partner, figures) in enumerate(sorted(own)[:top_n], 1)
    )
