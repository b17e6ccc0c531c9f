"""`spark-fim mine`."""

from __future__ import annotations

from dataclasses import fields
from typing import Any

from spark_fim import mining, profiling, provenance
from spark_fim.algorithms import ALGORITHMS, resolve
from spark_fim.algorithms.base import Algorithm
from spark_fim.algorithms.query import Query
from spark_fim.cli import flags
from spark_fim.cli.arguments import Arguments
from spark_fim.cli.commands.shared import (
    carried,
    check_output,
    check_rule_flags,
    finish,
    names_of,
    read_options,
    settings_of,
)
from spark_fim.cli.engines import on_an_engine
from spark_fim.cli.parser import Parser, add_fields
from spark_fim.cli.terminal import Terminal
from spark_fim.errors import InputError
from spark_fim.io.reading import open_source
from spark_fim.runners.protocol import Runner
from spark_fim.runners.table import Table

SUMMARY = "Find frequent itemsets, and rules."
OPERANDS = "INPUT"
_THRESHOLDS = {"min_support", "min_count", "top_k", "min_customers"}
_GROUP_FLOOR = 5


def add_flags(parser: Parser, algorithm: str | None = None) -> None:
    parser.operand("input", "a file, folder, glob, URI or catalog table")
    flags.add_mining(parser)
    flags.add_reading(parser)
    flags.add_rules(parser)
    flags.add_result_output(parser)
    add = parser.group("algorithm")
    if algorithm is None:
        add("--algorithm", f"{', '.join(ALGORITHMS)} (default: auto)", "NAME")
    add_fields(add, [ALGORITHMS[algorithm]] if algorithm else ALGORITHMS.values(), name_owners=not algorithm)
    flags.add_running(parser)


def run(arguments: Arguments, terminal: Terminal) -> None:
    path, wanted, algorithm = arguments.require("input"), arguments.group("mining"), _chosen_algorithm(arguments)
    hierarchy = wanted.pop("hierarchy", None)
    if "across" in arguments and hierarchy is None:
        raise InputError("--across names a column of the --hierarchy. Give that as well.")
    has_threshold = not _THRESHOLDS.isdisjoint(wanted)
    algorithm.check(Query(**wanted) if has_threshold else Query(min_count=1, **wanted))
    options, settings = read_options(arguments), settings_of(arguments)
    check_rule_flags(arguments)

    def work(runner: Runner) -> None:
        terminal.progress("open the input")
        source, thresholds = open_source(runner, path, options).noting(**provenance.read_from(path, options)), {}
        check_output(runner, arguments, [source.baskets])
        common: dict[str, Any] = {"settings": settings, "progress": terminal.progress}
        if not has_threshold:
            thresholds = _suggested_thresholds(source.baskets, wanted, common)
            as_flags = " ".join(f"--{name.replace('_', '-')} {value:g}" for name, value in thresholds.items())
            terminal.say(f"No threshold was given. Using the suggested {as_flags}")
        common |= carried(source) | {"algorithm": algorithm, "hierarchy": hierarchy}
        with mining.mine(runner, source.baskets, **wanted, **thresholds, **common) as result:
            if result.report.baskets == 0:
                raise InputError(f"{path} has no baskets{' that meet --where' * bool(options.where)}.")
            baskets, items = result.report.baskets, result.report.distinct_items
            terminal.say(f"Read {baskets:,} baskets with {items:,} distinct items ({source.layout})")
            finish(result, result.names_or(names_of(source)), arguments, terminal)

    on_an_engine(arguments, terminal, work, inputs=[path, *filter(None, [hierarchy])])


def _chosen_algorithm(arguments: Arguments) -> Algorithm:
    given = arguments.group("algorithm")
    given.pop("algorithm", None)
    kind: Any = type(resolve(arguments.get("algorithm", "auto")))
    if foreign := set(given) - {field.name for field in fields(kind)}:
        raise InputError(
            f"--{min(foreign).replace('_', '-')} is no setting of {kind.name}. --help says which algorithm has it."
        )
    return kind(**given)


def _suggested_thresholds(baskets: Table, wanted: dict[str, Any], common: dict[str, Any]) -> dict[str, Any]:
    filters = {name: wanted[name] for name in ("exclude", "max_basket_size") if name in wanted}
    thresholds = {"min_support": profiling.profile(baskets.runner, baskets, **filters, **common).suggested_support}
    # In a small group, a share of the whole data's would be a count of 1.
    return thresholds | {"min_count": _GROUP_FLOOR} if "group_by" in wanted else thresholds
