"""`spark-fim generate`."""

from __future__ import annotations

from spark_fim.cli import flags
from spark_fim.cli.arguments import Arguments
from spark_fim.cli.engines import on_an_engine
from spark_fim.cli.parser import Parser, count
from spark_fim.cli.terminal import Terminal
from spark_fim.errors import InputError
from spark_fim.io import generating
from spark_fim.io.export import write_table
from spark_fim.runners.protocol import Runner

SUMMARY = "Make synthetic baskets."
OPERANDS = "FOLDER"


def add_flags(parser: Parser) -> None:
    parser.operand("folder", "a new folder; the same as --output")
    add = parser.group("generating")
    add("--baskets", "how many to make (default: 100,000)", "N", type=count)
    add("--items", "the size of the vocabulary (default: 1,000)", "N", type=count)
    add("--patterns", "hidden itemsets that baskets are made from (default: 2,000)", "N", type=count)
    add("--basket-length", "the mean length of a basket (default: 10)", "X", type=float)
    add("--pattern-length", "the mean length of a pattern (default: 4)", "X", type=float)
    add("--skew", "a Zipf exponent for the items' popularity", "X", type=float)
    add("--seed", "the same seed gives the same baskets (default: 0)", "N", type=count)
    add = parser.group("output")
    add("--output", "a new folder", "PATH")
    add("--format", "text is one basket a line (default: parquet)", choices=("parquet", "text", "jsonl"))
    flags.add_running(parser)


def run(arguments: Arguments, terminal: Terminal) -> None:
    folder = arguments.get("output") or arguments.require("folder")
    shape = {"baskets": 100_000} | arguments.group("generating")

    def work(runner: Runner) -> None:
        baskets = generating.generate(runner, **shape)
        files = runner.filesystem(folder)
        if files.exists(path := files.absolute(folder)):
            raise InputError(f"{folder} already exists. Give a new folder.")
        terminal.progress("generate")
        kept = {file.name for file in write_table(baskets, path, arguments.get("format", "parquet"))}
        for stray in {name for name in files.names(path) if name.startswith("part-")} - kept:  # Of a killed task.
            files.delete(f"{path}/{stray}")
        terminal.say(f"Wrote {shape['baskets']:,} baskets to {folder}")

    on_an_engine(arguments, terminal, work, outputs=[folder])
