"""The `spark-fim` command, and the spark-submit jobs, which are its `mine` with the algorithm fixed."""

from spark_fim.cli.running import main, run_job

__all__ = ["main", "run_job"]
