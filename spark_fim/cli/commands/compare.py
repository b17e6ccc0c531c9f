"""`spark-fim compare`."""

from __future__ import annotations

from typing import Any

from spark_fim import comparing
from spark_fim.cli import flags
from spark_fim.cli.arguments import Arguments
from spark_fim.cli.commands.answers import answer
from spark_fim.cli.parser import Parser, count, share
from spark_fim.cli.terminal import Terminal
from spark_fim.errors import InputError
from spark_fim.runners.protocol import Runner
from spark_fim.runners.table import Table

SUMMARY = "Find the itemsets that differ between segments."
OPERANDS = "INPUT"


def add_flags(parser: Parser) -> None:
    add = parser.group("comparing")
    add("--by", "the column whose values are the segments", "COLUMN")
    add("--baseline", "the segment to compare with (default: for each, all the others)", "VALUE")
    add("--min-support", "the least share of the baskets on either side, as 0.01 or 1%", "SHARE", type=share)
    add("--min-count", "the least number of them", "N", type=count)
    add("--max-fdr", "only changes with at most this q-value", "SHARE", type=share)
    flags.add_itemset_filters(add)
    add("--group-by", "compare within each group of this column; repeat for several", "COLUMN", action="append")
    flags.add_hierarchy(add)
    flags.add_answer(parser, "changes")


def run(arguments: Arguments, terminal: Terminal) -> None:
    if "by" not in arguments:
        raise InputError("Give --by, the column whose values are the segments.")

    def ask(runner: Runner, baskets: Table, _asked: None, common: dict[str, Any]) -> Table:
        return comparing.compare(runner, baskets, **arguments.group("comparing") | common)

    answer(arguments, terminal, "changes", ask)
