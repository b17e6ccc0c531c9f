"""`spark-fim compile`."""

from __future__ import annotations

from spark_fim.cli.arguments import Arguments
from spark_fim.cli.parser import SWITCH, Parser
from spark_fim.cli.terminal import Terminal
from spark_fim.compiling import compile_kernels

SUMMARY = "Store every kernel in this Python environment, so that an image or a packed copy of it starts warm."
OPERANDS = ""


def add_flags(parser: Parser) -> None:
    parser.group("running")("--verbose", "show full errors", action=SWITCH)


def run(_arguments: Arguments, terminal: Terminal) -> None:
    terminal.say(f"Stored the kernels in {compile_kernels(terminal.progress)}")
