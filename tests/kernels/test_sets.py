import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from spark_fim.encoding.vocabulary import encode_baskets
from spark_fim.kernels import quest
from spark_fim.kernels.projection import projection_sizes, route
from spark_fim.kernels.row_index import index_rows
from spark_fim.kernels.sets import DROPPED, ROW_WEIGHT, concatenate, narrow, recode, tiles
from tests.kernels.support import ITEMS, databases, to_arrays, to_rows


@given(st.lists(st.lists(st.integers(0, 199), unique=True, max_size=120), max_size=5), st.permutations(range(200)))
def test_recoding_drops_and_sorts_short_and_long_rows(rows, order):
    codes = np.array([DROPPED if code % 5 == 0 else code for code in order], np.uint32)
    expected = [tuple(sorted(order[item] for item in row if order[item] % 5)) for row in rows]
    assert to_rows(recode(to_arrays(rows), codes)) == expected


@given(databases, st.integers(1, 30))
def test_tiles_and_narrow_types_lose_nothing(baskets, size):
    assert to_rows(concatenate([narrow(tile) for tile in tiles(to_arrays(baskets), size)])) == list(map(tuple, baskets))


@given(databases, st.lists(st.integers(0, 3), min_size=ITEMS, max_size=ITEMS), st.booleans())
def test_a_task_gets_each_row_with_one_of_its_items_once(baskets, task_of, whole_rows):
    for task, piece in enumerate(route(to_arrays(baskets), np.array(task_of), 3, whole_rows=whole_rows)):
        starts = [
            (row, [task_of[item] for item in row].index(task))
            for row in baskets
            if task in map(task_of.__getitem__, row)
        ]
        assert to_rows(piece) == [tuple(row if whole_rows else row[start:]) for row, start in starts]


@given(databases, databases)
def test_the_row_index_finds_the_first_equal_row(rows, wanted):
    index, firsts = index_rows(to_arrays(rows))
    assert firsts.tolist() == [rows.index(row) for row in rows]
    assert index.find(to_arrays(wanted)).tolist() == [rows.index(row) if row in rows else -1 for row in wanted]


def test_projection_sizes():
    baskets = to_arrays([[0, 1, 2], [1, 2]])
    assert projection_sizes(baskets, 3, whole_rows=False).tolist() == [
        3 + ROW_WEIGHT,
        4 + 2 * ROW_WEIGHT,
        2 + 2 * ROW_WEIGHT,
    ]
    assert projection_sizes(baskets, 3, whole_rows=True).tolist() == [
        3 + ROW_WEIGHT,
        5 + 2 * ROW_WEIGHT,
        5 + 2 * ROW_WEIGHT,
    ]


def test_a_baskets_hash_follows_its_set_of_items_and_its_group():
    lists = pa.array([["a", "b"], ["b", None, "a", "a"], ["a", "c"], ["a", "b"], []])
    hashes = encode_baskets(lists, [pa.array([1, 1, 1, None, 1])]).hashes.tolist()
    assert hashes[0] == hashes[1] == encode_baskets(pa.array([["z"], ["b", "a"]]), [pa.array([7, 1])]).hashes[1]
    assert len(set(hashes)) == 4


def test_generated_baskets_are_seeded_sets_of_the_asked_length():
    patterns = quest.make_patterns(1000, 2000, 4, 0, seed=1)
    rows = to_rows(quest.make_baskets(patterns, 2000, 10, (1, 0)))
    assert rows == to_rows(quest.make_baskets(patterns, 2000, 10, (1, 0)))
    assert rows != to_rows(quest.make_baskets(patterns, 2000, 10, (1, 1)))
    assert all(row and list(row) == sorted(set(row)) for row in rows)
    assert 9.5 < np.mean([len(row) for row in rows]) < 10.5
