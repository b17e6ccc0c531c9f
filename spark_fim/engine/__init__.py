"""Packed baskets on Spark, and the passes over them. Uses the DataFrame API alone."""
