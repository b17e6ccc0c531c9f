"""A drop-in for `pyspark.ml.fpm`: change the import and keep the rest."""

from spark_fim.ml.fpgrowth import FPGrowth, FPGrowthModel

__all__ = ["FPGrowth", "FPGrowthModel"]
