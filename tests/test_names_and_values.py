"""Awkward column names, and items that users name."""

import datetime
import decimal
from zoneinfo import ZoneInfo

import pandas as pd
import pyarrow as pa
import pytest

import spark_fim
from tests.support import contents, found, rows, size, words

NAMES = ["Invoice No.", "milk 1.5%", "a`b", "${x}"]
NEW_YORK = ZoneInfo("America/New_York")


@pytest.mark.parametrize("turn", [pytest.param(0, marks=pytest.mark.core), 1, 2, 3])
def test_any_name_serves_as_key_group_item_or_bystander(fim, tmp_path, turn):
    key, group, item, other = NAMES[turn:] + NAMES[:turn]
    columns = [[1, 1, 2, 2], ["n"] * 4, list("abab"), [0] * 4, [1] * 4]
    lines = fim.table(pa.table(columns, [key, group, item, other, other]))
    baskets = fim.to_baskets(lines, [key, group], item)
    assert (list(baskets.columns), contents(baskets)) == ([key, group, "items"], [["a", "b"]] * 2)

    wide = fim.table(
        pa.table([[["a", "b"], ["a", "b"], ["a"]], ["n"] * 3, [0] * 3, [1] * 3], [item, group, other, other])
    )
    options = {"items_col": item}
    with fim.mine(wide, min_count=2, group_by=group, **options) as result:
        rules = result.rules(0.5)
        result.save(tmp_path / "out", rules, format="csv", names={"a": "Apple"})
    assert {row[group] for row in rows(fim.load(tmp_path / "out").itemsets)} == {"n"}
    recommended = fim.label(fim.recommend(rules, wide, **options), {"b": "Bun"})
    assert list(recommended.columns) == [item, group, other, other, "recommendations"]
    assert (size(recommended), fim.evaluate(rules, wide, **options).hit_rate) == (3, 1)
    assert fim.profile(wide, **options).baskets == 3
    assert len(fim.plot_rules(rules).data[0].x) == 2

    flags = fim.table({key: [True, True], other: [True, False]})
    assert found(fim.mine(fim.to_baskets(flags), min_count=2)) == {(key,): 2}


@pytest.fixture
def in_new_york(fim):
    if fim.name == "spark":
        fim.spark.conf.set("spark.sql.session.timeZone", NEW_YORK.key)
    yield
    if fim.name == "spark":
        fim.spark.conf.unset("spark.sql.session.timeZone")


@pytest.mark.core
@pytest.mark.usefixtures("in_new_york")
@pytest.mark.parametrize(
    "name",
    [datetime.datetime(2024, 3, 1, 8), "2024-03-01 08:00", "2024-03-01T13:00Z", pd.Timestamp("2024-03-01 08:00")],
)
def test_a_time_with_no_zone_is_on_the_datas_clock(fim, name):
    hours = [datetime.datetime(2024, 3, 1, hour, tzinfo=NEW_YORK) for hour in range(12)]
    baskets = fim.table({"items": pa.array([[hour] for hour in hours], pa.list_(pa.timestamp("us", NEW_YORK.key)))})
    left = {item.astimezone(NEW_YORK).hour for (item,) in found(fim.mine(baskets, min_count=1, exclude=[name]))}
    assert left == set(range(12)) - {8}


@pytest.mark.core
@pytest.mark.usefixtures("in_new_york")
def test_a_pandas_date_stays_on_its_day(fim):
    lines = pd.DataFrame({"day": pd.to_datetime(["2024-03-01"]), "sku": ["a"]})
    baskets = fim.to_baskets(lines, "day", "sku")
    if fim.name == "spark":  # On the session's clock. Collecting would show the time on this process's.
        baskets = baskets.selectExpr("CAST(day AS STRING) AS day")
    assert [str(row.day) for row in rows(baskets)] == ["2024-03-01 00:00:00"]


@pytest.mark.parametrize("name", [2, 2.0, "2", decimal.Decimal(2)])
def test_a_decimal_item_matches_any_spelling_of_its_number(fim, name):
    prices = pa.array([[decimal.Decimal("2.00"), decimal.Decimal("2.50")]], pa.list_(pa.decimal128(10, 2)))
    assert list(found(fim.mine(fim.table({"items": prices}), min_count=1, exclude=[name]))) == [
        (decimal.Decimal("2.5"),)
    ]


@pytest.mark.parametrize(
    ("item", "name"), [(True, 2), (2, 2.5), (datetime.date(2024, 3, 1), datetime.datetime(2024, 3, 1, 8))]
)
def test_a_name_is_never_rounded_onto_another_item(fim, item, name):
    with pytest.warns(spark_fim.FimWarning, match="No basket holds"):
        assert found(fim.mine([[item]], min_count=1, exclude=[name])) == {(item,): 1}


def test_a_warning_points_at_the_callers_line(fim):
    with pytest.warns(spark_fim.FimWarning) as caught:
        assert words(fim.mine([["a"]], min_count=1, exclude="x")) == {"a": 1}
    assert caught[0].filename == __file__
