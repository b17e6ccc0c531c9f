"""`spark-fim profile`."""

from __future__ import annotations

import json

import pyarrow as pa

from spark_fim import profiling
from spark_fim.cli import flags
from spark_fim.cli.arguments import Arguments
from spark_fim.cli.commands.shared import names_of, read_options, settings_of
from spark_fim.cli.engines import on_an_engine
from spark_fim.cli.parser import SWITCH, Parser, share
from spark_fim.cli.terminal import Terminal
from spark_fim.errors import InputError
from spark_fim.io.reading import open_source
from spark_fim.rules.labels import label_rows
from spark_fim.runners.protocol import Runner

SUMMARY = "Describe baskets, and suggest a support."
OPERANDS = "INPUT"


def add_flags(parser: Parser) -> None:
    parser.operand("input", "a file, folder, glob, URI or catalog table")
    add = parser.group("profiling")
    add("--supports", "estimate at this support; repeat", "SHARE", type=share, action="append")
    flags.add_item_filters(add)
    parser.group("output")("--json", "print JSON", action=SWITCH)
    flags.add_reading(parser)
    flags.add_running(parser)


def run(arguments: Arguments, terminal: Terminal) -> None:
    path, options, settings = arguments.require("input"), read_options(arguments), settings_of(arguments)

    def work(runner: Runner) -> None:
        source = open_source(runner, path, options)
        found = profiling.profile(
            runner, source.baskets, **arguments.group("profiling"), settings=settings, progress=terminal.progress
        )
        if found.baskets == 0:
            raise InputError(f"{path} has no baskets.")
        if arguments.get("json"):
            terminal.say(json.dumps(found.to_dict(), default=str))
            return
        terminal.say("\n".join([f"{found.headline()} ({source.layout})", *found.notes()]))
        items, expected = found.tables()
        if (names := names_of(source)) is not None:
            named = label_rows(pa.table({"item": items.column("item")}), names)["item"].to_pylist()
            items = items._replace(rows=[(name, *row[1:]) for name, row in zip(named, items.rows, strict=True)])
        terminal.table(items)
        terminal.table(expected)

    on_an_engine(arguments, terminal, work, inputs=[path])
