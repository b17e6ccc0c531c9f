"""`partners` against self-joins, and `Recommender` against a dictionary."""

import random
import subprocess
import sys
import tempfile
from collections import defaultdict
from functools import partial
from itertools import combinations

import duckdb
import numpy as np
import pyarrow.parquet as pq

import spark_fim as fim
from benchmarks import data
from benchmarks.measure import in_turns, same, timed, versus
from spark_fim import local
from spark_fim.partnering import RANKINGS

ONLINE_RETAIL = data.Input(
    "online-retail-lines",
    lambda spark: spark.read.parquet(str(data.PUBLIC / "real" / "online_retail.parquet")).selectExpr(
        "InvoiceNo AS basket", "trim(StockCode) AS item"
    ),
)
ZIPF = data.quest(
    "zipf-catalogue-lines",
    150_000,
    lambda frame: frame.selectExpr("monotonically_increasing_id() AS basket", "items").selectExpr(
        "basket", "explode(items) AS item"
    ),
    items=200_000,
    patterns=60_000,
    skew=0.8,
    seed=11,
)
_LINES = {"basket_col": "basket", "item_col": "item"}

_CELLS = [("xy", "x", "y"), ("x - xy", "x", "n - y"), ("y - xy", "n - x", "y"), ("n - x - y + xy", "n - x", "n - y")]
_LLR = " + ".join(f"CASE WHEN {k} > 0 THEN ({k}) * ln(({k}) * n / (({r}) * ({c}))) ELSE 0 END" for k, r, c in _CELLS)
# As quick as we could write it: rare items go first, codes replace text, and each pair is counted and scored once.
SELF_JOIN = f"""
WITH bought AS (SELECT DISTINCT basket, item FROM lines),
total AS (SELECT CAST(count(DISTINCT basket) AS DOUBLE) AS n FROM bought),
singles AS (
    SELECT item, CAST(count(*) AS DOUBLE) AS baskets, CAST(row_number() OVER (ORDER BY item) AS INT) AS code
    FROM bought GROUP BY item HAVING count(*) >= 2),
coded AS (SELECT basket, code FROM bought JOIN singles USING (item)),
pairs AS (
    SELECT a.code AS one, b.code AS other, count(*) AS xy
    FROM coded a JOIN coded b ON a.basket = b.basket AND a.code < b.code GROUP BY 1, 2 HAVING count(*) >= 2),
counted AS (
    SELECT one, other, xy, a.baskets AS x, b.baskets AS y, n
    FROM pairs JOIN singles a ON a.code = one JOIN singles b ON b.code = other CROSS JOIN total),
scored AS (SELECT one, other, xy, 2 * ({_LLR}) AS llr FROM counted WHERE xy * n >= x * y),
turned AS (
    SELECT CASE side WHEN 0 THEN one ELSE other END AS own, CASE side WHEN 0 THEN other ELSE one END AS partner, xy, llr
    FROM scored CROSS JOIN (VALUES (0), (1)) AS sides(side)),
ranked AS (
    SELECT *, row_number() OVER (PARTITION BY own ORDER BY round(llr, 8) DESC, xy DESC, partner) AS rank
    FROM turned)
SELECT a.item AS item, b.item AS partner, xy AS freq, llr, rank
FROM ranked JOIN singles a ON a.code = own JOIN singles b ON b.code = partner WHERE rank <= 10
"""


def _sums(frame, item, partner):
    key = f"crc32(concat_ws(' ', {item}, {partner}, freq, rank))"
    return tuple(frame.selectExpr("count(*)", f"sum({key})", "round(avg(llr), 4)").first())


def _spark_self_join(spark, lines, partitions):
    before = spark.conf.get("spark.sql.shuffle.partitions")
    spark.conf.set("spark.sql.shuffle.partitions", partitions)
    lines.createOrReplaceTempView("lines")
    try:
        return _sums(spark.sql(SELF_JOIN), "item", "partner")
    finally:
        spark.conf.set("spark.sql.shuffle.partitions", before)


def against_spark(spark, source):
    lines, cores = source.read(spark), spark.sparkContext.defaultParallelism
    mine = timed(lambda: _sums(fim.partners(lines, **_LINES), "antecedent[0]", "consequent[0]"))
    peer = min(timed(partial(_spark_self_join, spark, lines, tasks), 1) for tasks in (cores, 16 * cores))
    same(mine.answer, peer.answer)
    return versus(f"on Spark: {source.name}", mine.seconds, peer.seconds, "Spark self-join", must=12, aim=30)


def against_duckdb(name, lines):
    database = duckdb.connect()
    database.register("given", lines)
    database.execute("CREATE TABLE lines AS FROM given")
    mine, peer = in_turns(partial(local.partners, lines, **_LINES), lambda: database.sql(SELF_JOIN).df(), rounds=3)
    ours = mine.answer.assign(item=mine.answer["antecedent"].list[0], partner=mine.answer["consequent"].list[0])
    same(*(sorted(each[["item", "rank", "partner", "freq"]].itertuples(index=False)) for each in (ours, peer.answer)))
    return versus(f"in process: {name}", mine.seconds, peer.seconds, "DuckDB self-join", must=5, aim=10)


def partners(spark):
    """Each item's ten best partners from order lines, against the same in SQL on Spark and in DuckDB."""
    for source in (ONLINE_RETAIL, ZIPF):
        yield against_spark(spark, source)
        yield against_duckdb(source.name, pq.read_table(source.path(spark)))


class RuleDictionary:
    """What a programmer would write: each antecedent's rules, best first, looked up for each subset of the cart."""

    def __init__(self, rules):
        self.offers = defaultdict(list)
        rules = rules[rules["lift"] >= 1]
        columns = (rules[name].tolist() for name in ("antecedent", "consequent", "confidence", "lift", "freq"))
        for antecedent, (item,), confidence, lift, freq in zip(*columns, strict=True):
            self.offers[tuple(antecedent)].append((-confidence, -lift, -freq, item, len(antecedent), antecedent))
        for offers in self.offers.values():
            offers.sort()
        self.longest = max(map(len, self.offers))

    def recommend(self, cart, top_n=5):
        cart, found, answer = sorted(seen := set(cart)), [], []
        for length in range(1, min(len(cart), self.longest) + 1):
            for subset in combinations(cart, length):
                if offers := self.offers.get(subset):
                    found += offers[: top_n + len(cart) - length]
        found.sort()
        for confidence, lift, freq, item, _, antecedent in found:
            if item not in seen:
                seen.add(item)
                answer.append((item, -confidence, -lift, -freq, antecedent))
                if len(answer) == top_n:
                    break
        return answer


def million_rules():
    """Baskets, and about 1M rules of them: partners in a large catalogue, and mined rules with longer antecedents."""
    wide = local.generate(1_000_000, items=300_000, patterns=100_000, skew=0.6, seed=12)
    yield "partners", wide, local.partners(wide).head(1_000_000)
    retail = local.read_baskets(data.PUBLIC / "fimi" / "retail.dat")
    yield "mined from retail", retail, local.mine(retail, min_count=5).rules(0.1).head(1_000_000)


_FIRST_CART = "import sys, spark_fim; assert spark_fim.Recommender.load(sys.argv[1]).recommend({!r})"


def _serve(recommender, carts):
    for cart in carts:
        recommender.recommend(cart)


def recommender(_spark):
    """One cart of 5 items against 1M rules, beside a dictionary; and a new process's time to its first answer."""
    for name, baskets, rules in million_rules():
        draw = random.Random(0)
        carts = [draw.sample(basket, 5) for basket in baskets["items"].head(20_000).tolist() if len(basket) >= 5][:5000]
        with tempfile.TemporaryDirectory() as folder:
            local.save_rules(rules, folder)
            ours, theirs = fim.Recommender.load(folder), RuleDictionary(rules)
            command = [sys.executable, "-c", _FIRST_CART.format(next(filter(ours.recommend, carts))), folder]
            cold = timed(partial(subprocess.run, command, check=True))
        same(*([*map(own.recommend, carts)] for own in (ours, theirs)))
        mine, peer = in_turns(*(partial(_serve, own, carts) for own in (ours, theirs)))
        figures = {"µs a cart": round(mine.seconds / len(carts) * 1e6, 1), "new process s": round(cold.seconds, 2)}
        title = f"{len(carts):,} carts, {len(rules):,} rules: {name}"
        yield versus(title, mine.seconds, peer.seconds, "a dictionary", must=1, aim=5, **figures)


_HELD_OUT = {
    "online_retail.parquet": ("real", {"basket_col": "InvoiceNo", "item_col": "StockCode"}),
    "retail.dat": ("fimi", {}),
    "groceries.csv": ("real", {}),
}


def held_out(_spark):
    """Top 5 for every fifth basket, from the ten partners that each ranking finds in the others."""
    for file, (folder, reading) in _HELD_OUT.items():
        baskets = local.read_baskets(data.PUBLIC / folder / file, **reading)
        baskets = baskets.sort_values(reading["basket_col"]) if reading else baskets
        is_held_out = np.arange(len(baskets)) % 5 == 0
        top_ten = set(baskets["items"].list.flatten().value_counts().index[:10])
        for rank_by in RANKINGS:
            if rank_by != "customers":
                found, tried = local.partners(baskets[~is_held_out], rank_by=rank_by), baskets[is_held_out]
                own, usual = (local.evaluate(found, tried, rank_by=by) for by in (rank_by, "confidence"))
                yield {
                    "file": file,
                    "partners by": rank_by,
                    "hit rate": f"{usual.hit_rate:.1%}",
                    "recommended by the same": f"{own.hit_rate:.1%}",
                    "coverage": f"{usual.coverage:.1%}",
                    "bestsellers": f"{usual.baseline_hit_rate:.1%}",
                    "partners that are top-ten sellers": f"{found['consequent'].list[0].isin(top_ten).mean():.0%}",
                    "partners seen only twice": f"{(found['freq'] == 2).mean():.0%}",
                    "baskets": usual.baskets,
                }
