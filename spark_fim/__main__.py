import sys

from spark_fim.cli import main

sys.exit(main())
