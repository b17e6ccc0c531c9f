"""Any algorithm under spark-submit. It takes the flags of `spark-fim mine`.

spark-submit jobs/mine.py INPUT --min-support 0.01 --output DIR
"""

import sys

from spark_fim.cli import run_job

if __name__ == "__main__":
    sys.exit(run_job())
