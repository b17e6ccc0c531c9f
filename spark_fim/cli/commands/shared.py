"""The steps that several commands have in common."""

from __future__ import annotations

from collections.abc import Sequence

import pyarrow as pa

from spark_fim import plots
from spark_fim.cli.arguments import Arguments
from spark_fim.cli.terminal import Terminal
from spark_fim.display import report_files
from spark_fim.errors import InputError, LimitError, check_whole
from spark_fim.io.options import CARRIED, ReadOptions
from spark_fim.io.tables import Source
from spark_fim.result import saving, views
from spark_fim.result.commit import check_writable
from spark_fim.result.result import Result
from spark_fim.rules.criteria import Criteria
from spark_fim.rules.labels import commonest_names
from spark_fim.runners.protocol import Runner
from spark_fim.runners.table import Table
from spark_fim.settings import Settings


def settings_of(arguments: Arguments) -> Settings:
    return Settings(**arguments.group("budgets"))


def read_options(arguments: Arguments) -> ReadOptions:
    given = arguments.group("reading")
    for name in ("basket_col", "missing"):
        if given.pop(f"no_{name}", False) and given.setdefault(name, []):
            raise InputError(f"Give --{name.replace('_', '-')} or its --no- form, not both.")
    if "bins" in given:
        given["bins"] = dict(given["bins"])
    return ReadOptions(**given).keyed_by(arguments.get("group_by", ()))


def check_rule_flags(arguments: Arguments) -> None:
    given = arguments.group("rules")
    check_whole("show", arguments.get("show", 1), 0)
    if "min_confidence" in given:
        Criteria.of(**given)
    elif stray := [*given, *{"min_rules"} & set(arguments)]:
        raise InputError(f"--{stray[0].replace('_', '-')} is about rules, which need --min-confidence.")


def check_output(runner: Runner, arguments: Arguments, inputs: Sequence[Table]) -> None:
    if report_files.is_report(arguments.get("output", "")):
        if "format" in arguments:
            raise InputError(f"--format is for a folder of tables, and {arguments['output']} is a report.")
        report_files.check(arguments["output"], overwrite=arguments.get("overwrite", False))
    elif "output" in arguments:
        overwrite, table_format = arguments.get("overwrite", False), arguments.get("format", "parquet")
        path = arguments["output"]
        check_writable(saving.check_target(runner, path, overwrite=overwrite, format=table_format, inputs=inputs))
    elif "format" in arguments:
        raise InputError("--format says how to save the tables. Give --output as well.")


def rules_of(result: Result, arguments: Arguments) -> Table | None:
    if "min_confidence" in arguments:
        return result.find_rules(Criteria.of(**arguments.group("rules")))
    return result.contents.rules


def carried(source: Source) -> dict[str, str]:
    """The customer and value columns, as they are named among the baskets."""
    return {name: column for name in CARRIED if (column := source.baskets.reading.get(name)) is not None}


def names_of(source: Source) -> pa.Table | None:
    return source.labels and commonest_names(source.labels.runner, source.labels)


def finish(
    result: Result, names: pa.Table | None, arguments: Arguments, terminal: Terminal, *, show_itemsets: bool = True
) -> None:
    for line in (result.report.headline(), *result.report.notes):
        terminal.say(line)
    found = None
    if "min_confidence" in arguments:
        terminal.progress("make rules")
        found = result.find_rules(Criteria.of(**arguments.group("rules")))
        terminal.say(f"{(total := found.count()):,} rules")
        if total < arguments.get("min_rules", 0):
            raise LimitError(
                f"That is fewer than --min-rules {arguments['min_rules']:,}, so nothing was saved or replaced."
            )
    if report_files.is_report(arguments.get("output", "")):
        terminal.progress("write the report")
        plots.write_report(result, arguments["output"], found, names=names, overwrite=arguments.get("overwrite", False))
        terminal.say(f"Wrote {arguments['output']}")
        return
    if "output" in arguments:
        terminal.progress("save")
        options = {name: arguments[name] for name in ("overwrite", "format", "subset_counts") if name in arguments}
        result.save(arguments["output"], found, names=names, **options)
        terminal.say(f"Saved to {arguments['output']}")
        return
    terminal.progress("fetch the top rows")
    if show_itemsets:
        terminal.table(views.top_itemsets(result.contents.itemsets, names, rows_to_show(arguments)))
    if found is not None:
        terminal.table(views.top_rules(found, names, rows_to_show(arguments), result.group_by))


def rows_to_show(arguments: Arguments) -> int:
    return arguments.get("show", views.SHOWN_ROWS)
