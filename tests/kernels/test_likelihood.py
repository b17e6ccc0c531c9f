import math

import numpy as np
import pytest

from spark_fim.kernels.likelihood import log_likelihood_ratio


def by_the_book(xy, x, y, n):
    cells = [(xy, x, y), (x - xy, x, n - y), (y - xy, n - x, y), (n - x - y + xy, n - x, n - y)]
    return 2 * sum(count * math.log(count * n / (row * column)) for count, row, column in cells if count)


def test_tables_that_repeat_or_differ_in_one_count_each_get_their_own_ratio():
    draw = np.random.default_rng(1)
    choices = [1, 2, 4097], [5000, 5001, 9096], [6000, 6061, 10096], [50_000, 60_000]
    tables = [draw.choice(own, 500) for own in choices]
    expected = [by_the_book(*map(int, table)) for table in zip(*tables, strict=True)]
    assert log_likelihood_ratio(*tables).tolist() == pytest.approx(expected, rel=1e-9)
