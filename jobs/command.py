"""Any `spark-fim` command under spark-submit.

spark-submit jobs/command.py recommend RESULT INPUT --output DIR
"""

import sys

from spark_fim.cli import main

if __name__ == "__main__":
    sys.exit(main())
