"""The steps that several commands have in common."""

from __future__ import annotations

from pyspark.sql import DataFrame, SparkSession

from spark_fim.cli.arguments import Arguments
from spark_fim.cli.terminal import Terminal
from spark_fim.engine.settings import Settings
from spark_fim.engine.stage import Stage
from spark_fim.errors import InputError, LimitError, check_whole
from spark_fim.io.options import ReadOptions
from spark_fim.io.tables import Source
from spark_fim.result import saving, views
from spark_fim.result.result import Result
from spark_fim.rules.criteria import Criteria
from spark_fim.rules.labels import commonest_names

_SHOWN_ROWS = 20


def settings_of(arguments: Arguments) -> Settings:
    return Settings(**arguments.group("budgets"))


def read_options(arguments: Arguments) -> ReadOptions:
    return keyed_by(ReadOptions(**arguments.group("reading")), arguments.get("group_by", ()))


def keyed_by(options: ReadOptions, group_by: list[str]) -> ReadOptions:
    """Group columns must outlive the forming of baskets, so they join the key."""
    if options.layout is not None and (options.named_columns or options.layout == "onehot"):
        options.basket_col = (*options.basket_col, *group_by)
    return options


def check_rule_flags(arguments: Arguments) -> None:
    given = arguments.group("rules")
    check_whole("show", arguments.get("show", 1), 0)
    if "min_confidence" in given:
        Criteria(**given)
    elif stray := [*given, *{"min_rules"} & set(arguments)]:
        raise InputError(f"--{stray[0].replace('_', '-')} is about rules, which need --min-confidence.")


def check_output(spark: SparkSession, arguments: Arguments, inputs: list[DataFrame]) -> None:
    if "output" in arguments:
        overwrite, table_format = arguments.get("overwrite", False), arguments.get("format", "parquet")
        saving.check_target(spark, arguments["output"], overwrite=overwrite, format=table_format, inputs=inputs)
    elif "format" in arguments:
        raise InputError("--format says how to save the tables. Give --output as well.")


def rules_of(result: Result, arguments: Arguments) -> DataFrame | None:
    return result.rules(**arguments.group("rules")) if "min_confidence" in arguments else result.saved_rules


def names_of(source: Source) -> DataFrame | None:
    """Held by the driver, so that the input is read for them once."""
    if source.labels is None:
        return None
    names = commonest_names(source.labels)
    batches = Stage(names).collect()
    return Stage.of(names.sparkSession, batches, 1).to_frame(names.schema)


def finish(
    result: Result, names: DataFrame | None, arguments: Arguments, terminal: Terminal, *, show_itemsets: bool = True
) -> None:
    for line in (result.report.headline(), *result.report.notes):
        terminal.say(line)
    found = None
    if "min_confidence" in arguments:
        terminal.progress("make rules")
        found = result.rules(**arguments.group("rules"))
        terminal.say(f"{(total := found.count()):,} rules")
        if total < arguments.get("min_rules", 0):
            raise LimitError(
                f"That is fewer than --min-rules {arguments['min_rules']:,}, so nothing was saved or replaced."
            )
    if "output" in arguments:
        terminal.progress("save")
        options = {name: arguments[name] for name in ("overwrite", "format", "subset_counts") if name in arguments}
        result.save(arguments["output"], found, names=names, **options)
        terminal.say(f"Saved to {arguments['output']}")
        return
    terminal.progress("fetch the top rows")
    if show_itemsets:
        terminal.table(views.top_itemsets(result.itemsets, names, rows_to_show(arguments)))
    if found is not None:
        terminal.table(views.top_rules(found, names, rows_to_show(arguments)))


def rows_to_show(arguments: Arguments) -> int:
    return arguments.get("show", _SHOWN_ROWS)
