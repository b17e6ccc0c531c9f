"""The Spark runner: all that knows PySpark."""
