"""What each command does. Arguments are checked before Spark starts, and the output before any mining."""

from __future__ import annotations

import json
import os
from dataclasses import fields
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F  # noqa: N812

from spark_fim import mining, plots, profiling
from spark_fim.algorithms import resolve
from spark_fim.algorithms.base import Algorithm
from spark_fim.algorithms.query import Query
from spark_fim.cli.arguments import Arguments
from spark_fim.cli.session import open_session
from spark_fim.cli.terminal import Terminal
from spark_fim.engine.filesystem import filesystem_for
from spark_fim.engine.session import quote
from spark_fim.engine.settings import Settings
from spark_fim.engine.stage import Stage
from spark_fim.errors import InputError, LimitError, check_whole
from spark_fim.io import generating
from spark_fim.io.export import write_table
from spark_fim.io.local_data import to_spark
from spark_fim.io.options import ReadOptions
from spark_fim.io.reading import open_source
from spark_fim.io.tables import Source
from spark_fim.result import saving, views
from spark_fim.result.commit import Kind, Target
from spark_fim.result.result import Result, load
from spark_fim.rules import evaluation, recommendation
from spark_fim.rules.criteria import Criteria
from spark_fim.rules.labels import commonest_names, label, with_names

_RECOMMENDATIONS = Kind("spark_fim recommendations", "report.json", frozenset({"recommendations"}), "--overwrite")
_THRESHOLDS = {"min_support", "min_count", "top_k"}
_REPORT_CONFIDENCE = 0.1


def mine(arguments: Arguments, terminal: Terminal) -> None:
    path, wanted, algorithm = arguments.require("input"), arguments.group("mining"), _algorithm(arguments)
    algorithm.check(Query(**wanted) if "min_count" in wanted else Query(min_count=1, **wanted))
    options, settings = _read_options(arguments), _settings(arguments)
    _check_rule_flags(arguments)
    with open_session(arguments) as spark:
        terminal.progress("open the input")
        source = open_source(spark, path, options)
        _check_output(spark, arguments, [source.baskets])
        common: dict[str, Any] = {"settings": settings, "progress": terminal.progress}
        if not _THRESHOLDS & set(wanted):
            filters = {name: wanted[name] for name in ("exclude", "max_basket_size") if name in wanted}
            support = profiling.profile(source.baskets, **filters, **common).suggested_support
            # In a small group, a share of the whole data's would be a count of 1.
            wanted |= {"min_support": support} | ({"min_count": 5} if "group_by" in wanted else {})
            floor = " --min-count 5" if "group_by" in wanted else ""
            terminal.say(f"No threshold was given. Using the suggested --min-support {support:g}{floor}")
        with mining.mine(source.baskets, algorithm=algorithm, **wanted, **common) as result:
            if result.report.baskets == 0:
                raise InputError(f"{path} has no baskets{' that meet --where' * bool(options.where)}.")
            baskets, items = result.report.baskets, result.report.distinct_items
            terminal.say(f"Read {baskets:,} baskets with {items:,} distinct items ({source.layout})")
            _finish(result, _names(source), arguments, terminal)


def rules(arguments: Arguments, terminal: Terminal) -> None:
    path = arguments.require("result")
    if "min_confidence" not in arguments:
        raise InputError("Give --min-confidence. On shop data, 0.1 to 0.5 is a good start.")
    _check_rule_flags(arguments)
    with open_session(arguments) as spark, load(spark, path, settings=_settings(arguments)) as result:
        _check_output(spark, arguments, [result.itemsets])
        _finish(result, result.names, arguments, terminal, show_itemsets=False)


def _finish(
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
        terminal.table(views.top_itemsets(result.itemsets, names, arguments.get("show", 20)))
    if found is not None:
        terminal.table(views.top_rules(found, names, arguments.get("show", 20)))


def recommend(arguments: Arguments, terminal: Terminal) -> None:
    path, options = arguments.require("result"), _read_options(arguments)
    if ("input" in arguments) == ("basket" in arguments):
        raise InputError("Give either an INPUT of baskets, or one basket as --basket ITEM --basket ITEM.")
    ranking = arguments.group("recommending") | (
        {"min_lift": arguments.pop("min_lift")} if "min_lift" in arguments else {}
    )
    _check_rule_flags(arguments)
    with open_session(arguments) as spark, load(spark, path, settings=_settings(arguments)) as result:
        if (found := _rules_of(result, arguments)) is None:
            raise InputError(f"{path} was saved without rules. Give --min-confidence.")
        if "basket" in arguments:
            source = Source(to_spark([arguments["basket"]], spark), "")
        else:
            source = open_source(spark, arguments["input"], _keyed_by(options, result.group_by))
        baskets, list_type = source.baskets, result.itemsets.schema["items"].dataType.simpleString()
        if baskets.schema["items"].dataType.simpleString() != list_type:  # Text has no types of its own.
            cast = f"transform(items, item -> try_cast(item AS {list_type[len('array<') : -1]}))"
            baskets = baskets.withColumn("items", F.expr(cast))
        if arguments.get("evaluate"):
            terminal.say(str(evaluation.evaluate(found, baskets, **ranking)))
            return
        target = _check_recommendations_output(spark, arguments, baskets)
        recommended = recommendation.recommend(found, baskets, **ranking)
        names = result.names if result.names is not None else _names(source)
        if target is None:
            terminal.table(
                views.first_rows("Recommendations (confidence)", recommended, names, arguments.get("show", 20))
            )
            return
        table_format = arguments.get("format", "parquet")
        with target.replacing({"format_version": 1, "exact": result.report.exact}) as folder:
            table = recommended if table_format == "parquet" else with_names(recommended, names)
            write_table(table, f"{folder}/recommendations", table_format)
        terminal.say(f"Saved to {arguments['output']}")


def _check_recommendations_output(spark: SparkSession, arguments: Arguments, baskets: DataFrame) -> Target | None:
    if "output" not in arguments:
        return None
    target = Target.at(spark, arguments["output"], _RECOMMENDATIONS)
    target.check_outside([baskets])
    target.check(overwrite=arguments.get("overwrite", False))
    if baskets.isEmpty():
        raise InputError(f"{arguments['input']} has no baskets.")
    return target


def profile(arguments: Arguments, terminal: Terminal) -> None:
    path, options, settings = arguments.require("input"), _read_options(arguments), _settings(arguments)
    with open_session(arguments) as spark:
        source = open_source(spark, path, options)
        found = profiling.profile(
            source.baskets, **arguments.group("profiling"), settings=settings, progress=terminal.progress
        )
        if found.baskets == 0:
            raise InputError(f"{path} has no baskets.")
        if arguments.get("json"):
            terminal.say(json.dumps(found.to_dict(), default=str))
            return
        terminal.say("\n".join([f"{found.headline()} ({source.layout})", *found.notes()]))
        items, expected = found.tables()
        if (names := _names(source)) is not None:
            codes = to_spark([items.column("item")], spark)
            named = label(codes, names).collect()[0]["items"]
            items = items._replace(rows=[(name, *row[1:]) for name, row in zip(named, items.rows, strict=True)])
        terminal.table(items)
        terminal.table(expected)


def report(arguments: Arguments, terminal: Terminal) -> None:
    path = arguments.require("result")
    page = arguments.get("output") or os.path.basename(os.path.abspath(path)) + ".html"
    _check_rule_flags(arguments)
    plots.check_page(page, overwrite=arguments.get("overwrite", False))
    with open_session(arguments) as spark, load(spark, path, settings=_settings(arguments)) as result:
        terminal.progress("draw the report")
        if (found := _rules_of(result, arguments)) is None:
            terminal.say(f"The result has no saved rules. Using --min-confidence {_REPORT_CONFIDENCE}")
            found = result.rules(_REPORT_CONFIDENCE)
        plots.write_report(result, page, found, overwrite=True)
        terminal.say(f"Wrote {page}")


def generate(arguments: Arguments, terminal: Terminal) -> None:
    folder, shape = (
        arguments.get("output") or arguments.require("folder"),
        {"baskets": 100_000} | arguments.group("generating"),
    )
    with open_session(arguments) as spark:
        baskets = generating.generate(spark, **shape)
        files = filesystem_for(spark, folder)
        if files.exists(path := files.absolute(folder)):
            raise InputError(f"{folder} already exists. Give a new folder.")
        terminal.progress("generate")
        if arguments.get("format") == "text":
            baskets.select(F.array_join(quote("items"), " ")).write.text(path)
        else:
            write_table(baskets, path, arguments.get("format", "parquet"))
        terminal.say(f"Wrote {shape['baskets']:,} baskets to {folder}")


def _algorithm(arguments: Arguments) -> Algorithm:
    given = arguments.group("algorithm")
    given.pop("algorithm", None)
    kind: Any = type(resolve(arguments.get("algorithm", "auto")))
    if foreign := set(given) - {field.name for field in fields(kind)}:
        raise InputError(
            f"--{min(foreign).replace('_', '-')} is no setting of {kind.name}. --help says which algorithm has it."
        )
    return kind(**given)


def _settings(arguments: Arguments) -> Settings:
    return Settings(**arguments.group("budgets"))


def _read_options(arguments: Arguments) -> ReadOptions:
    return _keyed_by(ReadOptions(**arguments.group("reading")), arguments.get("group_by", ()))


def _keyed_by(options: ReadOptions, group_by: list[str]) -> ReadOptions:
    """Group columns must outlive the forming of baskets, so they join the key."""
    if options.layout is not None and (options.named_columns or options.layout == "onehot"):
        options.basket_col = (*options.basket_col, *group_by)
    return options


def _check_rule_flags(arguments: Arguments) -> None:
    given = arguments.group("rules")
    check_whole("show", arguments.get("show", 1), 0)
    if "min_confidence" in given:
        Criteria(**given)
    elif stray := [*given, *{"min_rules"} & set(arguments)]:
        raise InputError(f"--{stray[0].replace('_', '-')} is about rules, which need --min-confidence.")


def _check_output(spark: SparkSession, arguments: Arguments, inputs: list[DataFrame]) -> None:
    if "output" in arguments:
        overwrite, table_format = arguments.get("overwrite", False), arguments.get("format", "parquet")
        saving.check_target(spark, arguments["output"], overwrite=overwrite, format=table_format, inputs=inputs)
    elif "format" in arguments:
        raise InputError("--format says how to save the tables. Give --output as well.")


def _rules_of(result: Result, arguments: Arguments) -> DataFrame | None:
    return result.rules(**arguments.group("rules")) if "min_confidence" in arguments else result.saved_rules


def _names(source: Source) -> DataFrame | None:
    """Held by the driver, so that the input is read for them once."""
    if source.labels is None:
        return None
    names = commonest_names(source.labels)
    batches = Stage(names).collect()
    return Stage.of(names.sparkSession, batches, 1).to_frame(names.schema)
