"""What is bought together with each item, under spark-submit. It takes the flags of `spark-fim partners`.

spark-submit jobs/partners.py INPUT --top-n 10 --output DIR
"""

import sys

from spark_fim.cli import main

if __name__ == "__main__":
    sys.exit(main(["partners", "--engine", "spark", *sys.argv[1:]]))
