"""From the words of a command line to an exit status."""

from __future__ import annotations

import argparse
import sys
import traceback
from collections.abc import Sequence
from types import ModuleType

from spark_fim.cli.arguments import Arguments
from spark_fim.cli.commands import COMMANDS, mine
from spark_fim.cli.failures import BAD_INPUT, DONE, FAILED, explain
from spark_fim.cli.parser import Parser
from spark_fim.cli.terminal import Terminal
from spark_fim.errors import InputError
from spark_fim.version import __version__


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        name = _top_parser().parse_args(words[:1] or ["--help"]).command
    except InputError as error:
        Terminal().complain("error", str(error))
        return BAD_INPUT
    command = COMMANDS[name]
    parser = _parser(command, f"spark-fim {name}")
    command.add_flags(parser)
    return _run(command, parser, words[1:])


def run_job(algorithm: str | None = None, argv: Sequence[str] | None = None) -> int:
    """`spark-fim mine` for spark-submit, with the algorithm fixed if one is named."""
    parser = _parser(mine, f"jobs/{algorithm or 'mine'}.py")
    mine.add_flags(parser, algorithm)
    if algorithm:
        parser.set_defaults(algorithm=algorithm)
    parser.set_defaults(engine="spark")
    return _run(mine, parser, sys.argv[1:] if argv is None else argv)


def _top_parser() -> Parser:
    listing = "\n".join(f"  {name:11}{command.SUMMARY}" for name, command in COMMANDS.items())
    parser = Parser(
        prog="spark-fim",
        description="Exact frequent itemsets and association rules on Apache Spark.",
        epilog=f"commands:\n{listing}\n\nExample: spark-fim mine baskets.csv --min-support 0.01 --min-confidence 0.5",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help="COMMAND --help lists its flags")
    parser.add_argument("--version", action="version", version=f"spark-fim {__version__}")
    return parser


def _parser(command: ModuleType, program: str) -> Parser:
    return Parser(prog=program, description=command.SUMMARY, usage=f"%(prog)s {command.OPERANDS} [flags]")


def _run(command: ModuleType, parser: Parser, argv: Sequence[str]) -> int:
    terminal, verbose = Terminal(), False
    try:
        arguments = Arguments(parser, argv)
        verbose = bool(arguments.get("verbose"))
        with terminal.attached(verbose=verbose):
            command.run(arguments, terminal)
        return DONE
    except KeyboardInterrupt:
        terminal.complain("error", "Interrupted. The work was cancelled.")
        return FAILED
    except Exception as error:
        if verbose:
            traceback.print_exc()
        status, message = explain(error)
        terminal.complain("error", message)
        return status
