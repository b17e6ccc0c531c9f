"""Fast, exact frequent itemsets and association rules on Apache Spark."""

from spark_fim.algorithms import (
    DHP,
    DIC,
    PCY,
    SON,
    Apriori,
    AprioriTid,
    Eclat,
    Multihash,
    Multistage,
    Sampling,
    Toivonen,
)
from spark_fim.algorithms.sampling import sample_size
from spark_fim.engine.report import Report
from spark_fim.engine.settings import Settings
from spark_fim.errors import FimError, FimWarning, InputError, LimitError, SourceChangedError
from spark_fim.io.generating import generate
from spark_fim.io.reading import read_baskets
from spark_fim.io.tables import to_baskets
from spark_fim.mining import mine
from spark_fim.plots import plot_network, plot_rules, plot_support, write_report
from spark_fim.profiling import Profile, profile
from spark_fim.result.result import Result, load
from spark_fim.rules.evaluation import Evaluation, evaluate
from spark_fim.rules.labels import label
from spark_fim.rules.recommendation import recommend
from spark_fim.version import __version__

__all__ = [
    "DHP",
    "DIC",
    "PCY",
    "SON",
    "Apriori",
    "AprioriTid",
    "Eclat",
    "Evaluation",
    "FimError",
    "FimWarning",
    "InputError",
    "LimitError",
    "Multihash",
    "Multistage",
    "Profile",
    "Report",
    "Result",
    "Sampling",
    "Settings",
    "SourceChangedError",
    "Toivonen",
    "__version__",
    "evaluate",
    "generate",
    "label",
    "load",
    "mine",
    "plot_network",
    "plot_rules",
    "plot_support",
    "profile",
    "read_baskets",
    "recommend",
    "sample_size",
    "to_baskets",
    "write_report",
]
