"""`spark-fim rules`."""

from __future__ import annotations

from spark_fim.cli import flags
from spark_fim.cli.arguments import Arguments
from spark_fim.cli.commands.shared import check_output, check_rule_flags, finish, settings_of
from spark_fim.cli.engines import on_an_engine
from spark_fim.cli.parser import Parser
from spark_fim.cli.terminal import Terminal
from spark_fim.errors import InputError
from spark_fim.result.result import load
from spark_fim.runners.protocol import Runner

SUMMARY = "Make rules from a saved result."
OPERANDS = "RESULT"


def add_flags(parser: Parser) -> None:
    parser.operand("result", "a folder that `mine` saved")
    flags.add_rules(parser)
    flags.add_result_output(parser)
    flags.add_running(parser)


def run(arguments: Arguments, terminal: Terminal) -> None:
    path = arguments.require("result")
    if "min_confidence" not in arguments:
        raise InputError("Give --min-confidence. On shop data, 0.1 to 0.5 is a good start.")
    check_rule_flags(arguments)

    def work(runner: Runner) -> None:
        with load(runner, path, settings=settings_of(arguments)) as result:
            check_output(runner, arguments, result.sources)
            finish(result, result.names_or(None), arguments, terminal, show_itemsets=False)

    on_an_engine(arguments, terminal, work, inputs=[path])
