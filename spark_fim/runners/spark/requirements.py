"""Installations that pip accepts and Spark cannot use. Each is refused at once, with what to change."""

from __future__ import annotations

import warnings
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import pyspark
from pyspark.sql import SparkSession

from spark_fim.errors import FimError
from spark_fim.runners.spark import internals
from spark_fim.runners.spark.failures import explained

_FIRST_JAVA_THAT_BREAKS_ARROW_12 = 21
_tried: weakref.WeakSet[SparkSession] = weakref.WeakSet()


@contextmanager
def without_pandas_warning() -> Iterator[None]:
    """PySpark warns of pandas 3 whenever Arrow is used, though no data of ours passes through pandas."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
        yield


@cache
def check_libraries() -> None:
    try:
        with without_pandas_warning():
            internals.require_arrow_and_pandas()
    except ImportError as error:
        fix = "setuptools" if error.name == "distutils" else f"'pyspark[sql]=={pyspark.__version__}'"
        raise FimError(f"PySpark {pyspark.__version__} cannot use Arrow here: {error} Run: pip install {fix}") from None


def check_session(spark: SparkSession) -> None:
    check_libraries()
    if pyspark.__version__.startswith("3.") and spark not in _tried:
        # Some vendors have mended their Spark 3 for new Javas, so it is tried and not refused.
        if (internals.java_version(spark) or 0) >= _FIRST_JAVA_THAT_BREAKS_ARROW_12:
            with explained():
                spark.range(0, 1, 1, 1).mapInArrow(lambda batches: batches, "id long").collect()
        _tried.add(spark)
