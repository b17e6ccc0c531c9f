"""The least that a PySpark script with one Python job can do."""

from pyspark.sql import SparkSession

spark = SparkSession.builder.master("local[*]").config("spark.ui.enabled", "false").getOrCreate()
spark.range(10).mapInArrow(lambda batches: batches, "id long").collect()
spark.stop()
