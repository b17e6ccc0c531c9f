"""The same calls in this process, less the `spark` argument. They need no Java, and give pandas frames."""

from spark_fim import (
    DHP,
    DIC,
    PCY,
    SON,
    AmbiguousInputError,
    Apriori,
    AprioriTid,
    Eclat,
    Evaluation,
    FimError,
    FimWarning,
    InputError,
    LimitError,
    Multihash,
    Multistage,
    Profile,
    Recommendation,
    Recommender,
    Report,
    Result,
    Sampling,
    Settings,
    SourceChangedError,
    Toivonen,
    __version__,
    comparing,
    compile_kernels,
    counting,
    doors,
    evidence,
    mining,
    partnering,
    plot_network,
    plot_rules,
    plot_support,
    profiling,
    sample_size,
    show,
    write_report,
)
from spark_fim.io import generating, reading
from spark_fim.result import result as results
from spark_fim.result import rules_only
from spark_fim.rules import evaluation, labels, recommendation

read_baskets = doors.door(reading.read_baskets, doors.in_process)
to_baskets = doors.door(reading.to_baskets, doors.in_process)
generate = doors.door(generating.generate, doors.in_process)
load = doors.door(results.load, doors.in_process)
mine = doors.door(mining.mine, doors.in_process)
partners = doors.door(partnering.partners, doors.in_process)
count = doors.door(counting.count, doors.in_process)
score = doors.door(counting.score, doors.in_process)
supporting = doors.door(evidence.supporting, doors.in_process)
compare = doors.door(comparing.compare, doors.in_process)
profile = doors.door(profiling.profile, doors.in_process)
recommend = doors.door(recommendation.recommend, doors.in_process)
evaluate = doors.door(evaluation.evaluate, doors.in_process)
label = doors.door(labels.label, doors.in_process)
save_rules = doors.door(rules_only.save_rules, doors.in_process)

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
    "show",
    "supporting",
    "to_baskets",
    "write_report",
]
