"""Commands that read baskets, and print or save one table."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import pyarrow as pa

from spark_fim import provenance
from spark_fim.cli.arguments import Arguments
from spark_fim.cli.commands.shared import carried, names_of, read_options, rows_to_show, settings_of
from spark_fim.cli.engines import on_an_engine
from spark_fim.cli.terminal import Terminal
from spark_fim.encoding.hierarchy import Hierarchy
from spark_fim.errors import InputError, check_whole
from spark_fim.io.inputs import open_hierarchy
from spark_fim.io.reading import open_source
from spark_fim.result import views
from spark_fim.result.commit import replacing
from spark_fim.result.result import Result, load
from spark_fim.result.target import Kind, Target
from spark_fim.rules.labels import with_names
from spark_fim.runners.protocol import Runner
from spark_fim.runners.table import Table

Ask = Callable[[Runner, Table, Any, dict[str, Any]], Table]
"""Given the baskets, the result or the path that was asked about, and the options that all these verbs take."""


def answer(arguments: Arguments, terminal: Terminal, noun: str, ask: Ask, asked: str | None = None) -> None:
    path, options = arguments.require("input"), read_options(arguments)
    options = options.keyed_by([*options.group_by, *filter(None, [arguments.get("by")])])
    check_whole("show", rows_to_show(arguments), 0)
    if "format" in arguments and "output" not in arguments:
        raise InputError("--format says how to save the table. Give --output as well.")

    def work(runner: Runner) -> None:
        terminal.progress("open the input")
        source, saved = open_source(runner, path, options), _saved_result(runner, asked)
        target = checked_target(runner, arguments, noun, source.baskets)
        hierarchy: Hierarchy | None = open_hierarchy(runner, arguments.get("hierarchy"))
        hierarchy = hierarchy or (saved.contents.columns.hierarchy if saved else None)
        common = {"hierarchy": hierarchy, "settings": settings_of(arguments), "progress": terminal.progress}
        table = ask(runner, source.baskets, saved or asked, common | carried(source))
        names = names_of(source) or (saved.names_or(None) if saved else None)
        names = hierarchy.keying(names) if hierarchy and noun != "baskets" else names
        if target is None:
            shown = views.show(runner, table, names=names, limit=max(rows_to_show(arguments), 1))
            terminal.say(shown.headline)
            terminal.table(shown.table)
        else:
            made = {"source": provenance.plain(path), "reading": provenance.given(options), "time": provenance.now()}
            save_table(target, noun, table, names, {"provenance": made}, arguments)
            terminal.say(f"Saved to {arguments['output']}")

    inputs = filter(None, [path, asked, arguments.get("hierarchy")])
    on_an_engine(arguments, terminal, work, inputs=list(inputs))


def _saved_result(runner: Runner, path: str | None) -> Result | None:
    files = runner.open_files(path) if path else None
    return load(runner, path) if path and files and files.any_holds([files.root], "report.json") else None


def checked_target(runner: Runner, arguments: Arguments, noun: str, baskets: Table) -> Target | None:
    if "output" not in arguments:
        return None
    kind = Kind(f"spark_fim {noun}", 2, "report.json", frozenset({noun, "state"}), "--overwrite")
    target = Target.at(runner, arguments["output"], kind)
    target.check_outside([baskets])
    target.check(overwrite=arguments.get("overwrite", False))
    if len(baskets.head(1)) == 0:
        raise InputError(f"{arguments['input']} has no baskets.")
    return target


def save_table(
    target: Target, noun: str, table: Table, names: pa.Table | None, report: dict[str, Any], arguments: Arguments
) -> None:
    table_format = arguments.get("format", "parquet")
    with replacing(target, report, overwrite=arguments.get("overwrite", False)) as draft:
        draft.add_table(noun, table if table_format == "parquet" else with_names(table, names), table_format)
