"""`spark-fim count`."""

from __future__ import annotations

from typing import Any

from spark_fim import counting
from spark_fim.cli import flags
from spark_fim.cli.arguments import Arguments
from spark_fim.cli.commands.answers import answer
from spark_fim.cli.parser import Parser
from spark_fim.cli.terminal import Terminal
from spark_fim.runners.protocol import Runner
from spark_fim.runners.table import Table

SUMMARY = "Count given itemsets in baskets."
OPERANDS = "ITEMSETS INPUT"


def add_flags(parser: Parser) -> None:
    parser.operand("itemsets", "a saved result, or a table with an items column")
    flags.add_counting(parser)
    flags.add_answer(parser, "counts")


def run(arguments: Arguments, terminal: Terminal) -> None:
    def ask(runner: Runner, baskets: Table, itemsets: Any, common: dict[str, Any]) -> Table:
        return counting.count(runner, itemsets, baskets, **arguments.group("counting") | common)

    answer(arguments, terminal, "counts", ask, arguments.require("itemsets"))
