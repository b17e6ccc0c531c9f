"""Fast, exact frequent itemsets and association rules on Apache Spark. `spark_fim.local` needs no Spark."""

from spark_fim import comparing, counting, doors, evidence, mining, partnering, plots, profiling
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
from spark_fim.compiling import compile_kernels
from spark_fim.errors import FimError, FimWarning, InputError, LimitError, SourceChangedError
from spark_fim.io import generating, reading
from spark_fim.io.questions import AmbiguousInputError
from spark_fim.plots import plot_support, write_report
from spark_fim.profiling import Profile
from spark_fim.recommender import Recommendation, Recommender
from spark_fim.report import Report
from spark_fim.result import result as results
from spark_fim.result import rules_only, views
from spark_fim.result.result import Result
from spark_fim.rules import evaluation, labels, recommendation
from spark_fim.rules.evaluation import Evaluation
from spark_fim.runners.choice import session
from spark_fim.settings import Settings
from spark_fim.version import __version__

read_baskets = doors.door_with_session(reading.read_baskets)
generate = doors.door_with_session(generating.generate)
load = doors.door_with_session(results.load)

to_baskets = doors.door(reading.to_baskets, doors.on_spark)
mine = doors.door(mining.mine, doors.on_spark)
partners = doors.door(partnering.partners, doors.on_spark)
count = doors.door(counting.count, doors.on_spark)
score = doors.door(counting.score, doors.on_spark)
supporting = doors.door(evidence.supporting, doors.on_spark)
compare = doors.door(comparing.compare, doors.on_spark)
profile = doors.door(profiling.profile, doors.on_spark)
recommend = doors.door(recommendation.recommend, doors.on_spark)
evaluate = doors.door(evaluation.evaluate, doors.on_spark)
label = doors.door(labels.label, doors.on_spark)
save_rules = doors.door(rules_only.save_rules, doors.on_spark)

show = doors.door(views.show, doors.where_the_data_is)
plot_rules = doors.door(plots.plot_rules, doors.where_the_data_is)
plot_network = doors.door(plots.plot_network, doors.where_the_data_is)

__all__ = [
    "DHP",
    "DIC",
    "PCY",
    "SON",
    "AmbiguousInputError",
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
    "Recommendation",
    "Recommender",
    "Report",
    "Result",
    "Sampling",
    "Settings",
    "SourceChangedError",
    "Toivonen",
    "__version__",
    "compare",
    "compile_kernels",
    "count",
    "evaluate",
    "generate",
    "label",
    "load",
    "mine",
    "partners",
    "plot_network",
    "plot_rules",
    "plot_support",
    "profile",
    "read_baskets",
    "recommend",
    "sample_size",
    "save_rules",
    "score",
    "session",
    "show",
    "supporting",
    "to_baskets",
    "write_report",
]
