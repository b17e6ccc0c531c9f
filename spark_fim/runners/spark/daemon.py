"""Spark's Python daemon, warmed up before it forks, so that the command's workers share one set of imports."""

import gc
import importlib

from pyspark import daemon

if __name__ == "__main__":
    for module in ("pandas", "pyspark.worker", "spark_fim.kernels.compiler"):
        importlib.import_module(module)
    gc.freeze()
    daemon.manager()
