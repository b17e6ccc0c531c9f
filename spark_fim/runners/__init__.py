"""Where steps run: on Spark, or in this process's threads. All above this package is written once, for both."""
