"""Order lines for the tests of customers, value, hierarchies and counting."""

import random

import pyarrow as pa

import spark_fim
from tests.support import random_baskets, rows, tiny

L = [
    (1, "c1", "mon", {"tea": [3], "jam": [2]}),
    (2, "c1", "mon", {"tea": [3], "jam": [2, 2]}),
    (3, "c1", "tue", {"tea": [3], "jam": [2], "bun": [1]}),
    (4, "c2", "tue", {"tea": [3], "bun": [1]}),
    (5, "c3", "tue", {"latte": [4], "bun": [1]}),
]
LINES = {"basket_col": "order", "item_col": "item"}
BOTH = {"customer_col": "customer", "value_col": "amount"}
AISLES = {"item": ["tea", "latte", "jam", "bun"], "aisle": ["drink", "drink", "food", "food"]}


def lines_of_l(fim):
    listed = [(*keys, item, each) for *keys, lines in L for item, amounts in lines.items() for each in amounts]
    return fim.table(dict(zip(("order", "customer", "day", "item", "amount"), zip(*listed, strict=True), strict=True)))


def random_orders(seed, **shape):
    """[(customer or None, [(item, amount)])], with repeated lines, refunds, and one customer with half the orders."""
    draw = random.Random(seed)
    amounts = draw.choice([[1, 2.5, 0.07, -3, None], [0.1, 1 / 3, -2e-7, 12345.678], [1e15, 0.25, -1e15, 3]])
    return [
        (
            draw.choice([None, 0, 0, 0, draw.randrange(12), draw.randrange(12)]),
            [
                (item, draw.choice(amounts))
                for item in basket + draw.sample(basket, min(len(basket), draw.randrange(2)))
            ],
        )
        for basket in random_baskets(seed, **shape)
    ]


def as_baskets(fim, orders, partitions=None, **keys):
    items = pa.array([[item for item, _ in lines] for _, lines in orders], pa.list_(pa.int64()))
    amounts = pa.array(
        [[amount and float(amount) for _, amount in lines] for _, lines in orders], pa.list_(pa.float64())
    )
    customers = pa.array([who for who, _ in orders], pa.int64())
    return fim.table({**keys, "customer": customers, "items": items, "amount": amounts}, partitions)


def random_hierarchy(seed):
    """Some items are missing, some lack a level, and some stand in two rows."""
    draw = random.Random(seed)
    items = [*draw.sample(range(6), 5), draw.randrange(6)]
    return [{"sku": i, "shelf": draw.choice(["a", "b", "c", None]), "floor": draw.choice(["a", "z"])} for i in items]


def budgets(seed):
    lowered = tiny(parallelism=1 + seed % 5, task_items=(60, 200, 10**6)[seed % 3], max_splits=10**4)
    return lowered if seed % 4 else spark_fim.Settings()


def keyed(table, *columns, by=("items",)):
    listed = rows(table)
    found = {tuple(_key(row[name]) for name in by): tuple(_key(row[name]) for name in columns) for row in listed}
    assert len(found) == len(listed)
    return {key[0] if len(by) == 1 else key: figures for key, figures in found.items()}


def _key(value):
    """pandas has NaN where Spark has null."""
    return tuple(value) if isinstance(value, list) else None if value != value else value
