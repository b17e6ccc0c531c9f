"""MLlib's side of the cold runs: `rules INPUT FOLDER SUPPORT PARTITIONS`, then `recommend INPUT FOLDER`."""

import sys

from pyspark.ml.fpm import FPGrowth, FPGrowthModel
from pyspark.sql import SparkSession

task, source, folder, *settings = sys.argv[1:]
spark = SparkSession.builder.getOrCreate()
baskets = spark.read.parquet(source)
if task == "rules":
    model = FPGrowth(minSupport=float(settings[0]), minConfidence=0.5, numPartitions=int(settings[1])).fit(baskets)
    model.freqItemsets.cache()
    model.save(f"{folder}/model")
    model.associationRules.write.parquet(f"{folder}/rules")
else:
    FPGrowthModel.load(f"{folder}/model").transform(baskets).write.parquet(f"{folder}/predictions")
spark.stop()
