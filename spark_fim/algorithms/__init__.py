"""The mining algorithms. They speak to the engine's packed database, never to a runner."""

from __future__ import annotations

from spark_fim.algorithms.apriori import Apriori, AprioriTid
from spark_fim.algorithms.base import Algorithm
from spark_fim.algorithms.dhp import DHP
from spark_fim.algorithms.dic import DIC
from spark_fim.algorithms.eclat import Eclat
from spark_fim.algorithms.pcy import PCY, Multihash, Multistage
from spark_fim.algorithms.planner import Auto
from spark_fim.algorithms.sampling import Sampling
from spark_fim.algorithms.son import SON
from spark_fim.algorithms.toivonen import Toivonen
from spark_fim.errors import check_choice
from spark_fim.settings import use_python_numbers

_ALL = (Auto, SON, PCY, Multistage, Multihash, DHP, Apriori, AprioriTid, DIC, Toivonen, Sampling, Eclat)
ALGORITHMS: dict[str, type[Algorithm]] = {algorithm.name: algorithm for algorithm in _ALL}


def resolve(algorithm: str | Algorithm) -> Algorithm:
    if isinstance(algorithm, Algorithm):
        use_python_numbers(algorithm)
        return algorithm
    name = algorithm.lower().replace("_", "-") if isinstance(algorithm, str) else algorithm
    check_choice("algorithm", name, ALGORITHMS)
    return ALGORITHMS[name]()
