"""`spark-fim supporting`."""

from __future__ import annotations

from typing import Any

from spark_fim import evidence
from spark_fim.cli import flags
from spark_fim.cli.arguments import Arguments
from spark_fim.cli.commands.answers import answer
from spark_fim.cli.parser import Parser
from spark_fim.cli.terminal import Terminal
from spark_fim.errors import InputError
from spark_fim.runners.protocol import Runner
from spark_fim.runners.table import Table

SUMMARY = "List the baskets that hold some items."
OPERANDS = "INPUT"


def add_flags(parser: Parser) -> None:
    add = parser.group("items")
    add("--item", "an item that the baskets must hold; repeat for all of several", "ITEM", action="append")
    flags.add_hierarchy(add)
    flags.add_answer(parser, "baskets")


def run(arguments: Arguments, terminal: Terminal) -> None:
    if "item" not in arguments:
        raise InputError("Name the items, as --item tea --item jam.")

    def ask(runner: Runner, baskets: Table, _asked: None, common: dict[str, Any]) -> Table:
        return evidence.supporting(runner, arguments["item"], baskets, hierarchy=common["hierarchy"])

    answer(arguments, terminal, "baskets", ask)
