"""`spark-fim recommend`."""

from __future__ import annotations

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F  # noqa: N812

from spark_fim.cli import flags
from spark_fim.cli.arguments import Arguments
from spark_fim.cli.commands.shared import (
    check_rule_flags,
    keyed_by,
    names_of,
    read_options,
    rows_to_show,
    rules_of,
    settings_of,
)
from spark_fim.cli.parser import SWITCH, Parser, count
from spark_fim.cli.session import open_session
from spark_fim.cli.terminal import Terminal
from spark_fim.engine.columns import Columns
from spark_fim.errors import InputError
from spark_fim.io.export import write_table
from spark_fim.io.local_data import to_spark
from spark_fim.io.reading import open_source
from spark_fim.io.tables import Source
from spark_fim.result import views
from spark_fim.result.commit import Kind, Target
from spark_fim.result.result import load
from spark_fim.rules import evaluation, recommendation
from spark_fim.rules.labels import with_names

SUMMARY = "Recommend items for baskets, from a saved result."
OPERANDS = "RESULT [INPUT]"
_RECOMMENDATIONS = Kind("spark_fim recommendations", "report.json", frozenset({"recommendations"}), "--overwrite")


def add_flags(parser: Parser) -> None:
    parser.add_argument("result", nargs="?", help="a folder that `mine` saved")
    parser.add_argument("input", nargs="?", help="the baskets to recommend for")
    add = parser.group("recommending")
    add("--top-n", "items to recommend for each basket (default: 5)", "N", type=count)
    add("--rank-by", "the rule column to rank by (default: confidence)", "COLUMN")
    add("--group-by", "the group columns (default: the result's)", "COLUMN", action="append")
    add = parser.group("instead")
    add("--basket", "recommend for one basket with this item; repeat", "ITEM", action="append")
    add("--evaluate", "hide an item of each basket, and print the hit rate", action=SWITCH)
    flags.add_reading(parser)
    flags.add_rules(parser)
    flags.add_output(parser, "save the recommendations in this folder")
    flags.add_running(parser)


def run(arguments: Arguments, terminal: Terminal) -> None:
    path, options = arguments.require("result"), read_options(arguments)
    if ("input" in arguments) == ("basket" in arguments):
        raise InputError("Give either an INPUT of baskets, or one basket as --basket ITEM --basket ITEM.")
    ranking = arguments.group("recommending")
    if "min_lift" in arguments:  # Here it also applies to saved rules.
        ranking["min_lift"] = arguments.pop("min_lift")
    check_rule_flags(arguments)
    with open_session(arguments) as spark, load(spark, path, settings=settings_of(arguments)) as result:
        if (rules := rules_of(result, arguments)) is None:
            raise InputError(f"{path} was saved without rules. Give --min-confidence.")
        if "basket" in arguments:
            source = Source(to_spark([arguments["basket"]], spark), "")
        else:
            source = open_source(spark, arguments["input"], keyed_by(options, result.group_by))
        baskets = _typed_like(result.itemsets, source.baskets)
        if arguments.get("evaluate"):
            terminal.say(str(evaluation.evaluate(rules, baskets, **ranking)))
            return
        target = _check_output(spark, arguments, baskets)
        recommended = recommendation.recommend(rules, baskets, **ranking)
        names = result.names if result.names is not None else names_of(source)
        if target is None:
            shown = views.first_rows("Recommendations (confidence)", recommended, names, rows_to_show(arguments))
            terminal.table(shown)
            return
        table_format = arguments.get("format", "parquet")
        with target.replacing({"format_version": 1, "exact": result.report.exact}) as folder:
            table = recommended if table_format == "parquet" else with_names(recommended, names)
            write_table(table, f"{folder}/recommendations", table_format)
        terminal.say(f"Saved to {arguments['output']}")


def _typed_like(itemsets: DataFrame, baskets: DataFrame) -> DataFrame:
    """Text has no types of its own."""
    wanted, given = (Columns.of(frame, "items").item_type.simpleString() for frame in (itemsets, baskets))
    if wanted == given:
        return baskets
    return baskets.withColumn("items", F.expr(f"transform(items, item -> try_cast(item AS {wanted}))"))


def _check_output(spark: SparkSession, arguments: Arguments, baskets: DataFrame) -> Target | None:
    if "output" not in arguments:
        return None
    target = Target.at(spark, arguments["output"], _RECOMMENDATIONS)
    target.check_outside([baskets])
    target.check(overwrite=arguments.get("overwrite", False))
    if baskets.isEmpty():
        raise InputError(f"{arguments['input']} has no baskets.")
    return target
