"""A small grouped result, and rules for it with every kind of column and with hostile names."""

import pyarrow as pa

HOSTILE = [
    '</script><img src=x onerror="document.title=1">',
    "=HYPERLINK(1)",
    "<r><t>x</t></r>",
    '<!-- "a", $data \\',
]
NAMES = {"1": "Crème", "2": "Tea", "3": "Tea", "4": "Jam", **dict(zip("5678", HOSTILE, strict=True))}
GROUP = "<i>shop"
COLUMNS = [
    GROUP,
    "antecedent",
    "consequent",
    "confidence",
    "lift",
    "support",
    "freq",
    "conviction",
    "customers",
    "value",
    "rank",
]
ROWS = [
    ("North", ["1"], ["2"], 0.5, 2.0, 0.1, 100, 1.5, 90, 1234.5, 1),
    ("North", ["1", "4"], ["3"], 0.07, 3.0, 0.05, 50, 1.25, 40, 20.0, 2),
    ("North", ["5"], ["6"], 1.0, 400.0, 0.002, 2, float("inf"), 1, 9000.0, 1),
    ("=South", ["6"], ["7"], 0.25, 1.5, 0.3, 30, float("nan"), 30, -5.0, 1),
    (None, ["7"], ["8"], 0.125, 0.5, 0.2, 20, 0.75, 10, 0.0, 1),
]
BY_STRENGTH = [0, 1, 3, 2, 4]


def rules_table(rows=ROWS):
    return pa.table(list(map(list, zip(*rows, strict=True))), COLUMNS)


def mined(fim):
    baskets = {GROUP: ["North", "North", "=South"], "items": [["1", "2"], ["1", "2", "3"], ["5", "6"]]}
    return fim.mine(fim.table(baskets), min_count=1, group_by=GROUP)
