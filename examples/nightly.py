"""A nightly job: store the day's baskets, and replace the partners with those of the last 90 days.

    spark-submit examples/nightly.py 2025-03-01 orders.csv history partners

Running a day again replaces that day. A server that calls `Recommender.load("partners")` at any moment gets the old
partners or the new ones, whole.
"""

import sys
from datetime import date, timedelta

from pyspark.sql import SparkSession

import spark_fim as fim

DAYS = 90


def run_night(spark, day, orders, history, result):
    baskets = fim.read_baskets(spark, orders, basket_col="order", item_col="product")
    baskets.select("items").write.mode("overwrite").parquet(f"{history}/day={day}")

    stored = spark.read.parquet(history)
    partners = fim.partners(stored.where(stored.day.between(day - timedelta(DAYS - 1), day)))
    if partners.isEmpty():
        sys.exit("No partners were found, so the old ones stay.")
    fim.save_rules(partners, result, overwrite=True)


if __name__ == "__main__":
    run_night(SparkSession.builder.getOrCreate(), date.fromisoformat(sys.argv[1]), *sys.argv[2:])
