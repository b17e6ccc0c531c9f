"""`spark-fim score`."""

from __future__ import annotations

from typing import Any

from spark_fim import counting
from spark_fim.cli import flags
from spark_fim.cli.arguments import Arguments
from spark_fim.cli.commands.answers import answer
from spark_fim.cli.parser import Parser
from spark_fim.cli.terminal import Terminal
from spark_fim.errors import InputError
from spark_fim.result.result import Result
from spark_fim.runners.protocol import Runner
from spark_fim.runners.table import Table

SUMMARY = "Measure given rules on other baskets."
OPERANDS = "RULES INPUT"


def add_flags(parser: Parser) -> None:
    parser.operand("rules", "a result that was saved with rules, or a table with antecedent and consequent columns")
    flags.add_measures(flags.add_counting(parser))
    flags.add_answer(parser, "scores")


def run(arguments: Arguments, terminal: Terminal) -> None:
    def ask(runner: Runner, baskets: Table, asked: Any, common: dict[str, Any]) -> Table:
        if (rules := asked.contents.rules if isinstance(asked, Result) else asked) is None:
            raise InputError(f"{arguments['rules']} was saved without rules. `spark-fim rules` makes them.")
        return counting.score(runner, rules, baskets, **arguments.group("counting") | common)

    answer(arguments, terminal, "scores", ask, arguments.require("rules"))
