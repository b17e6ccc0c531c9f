"""`spark-fim recommend`."""

from __future__ import annotations

from typing import Any

import pyarrow as pa

from spark_fim.cli import flags
from spark_fim.cli.arguments import Arguments
from spark_fim.cli.commands.answers import checked_target, save_table
from spark_fim.cli.commands.shared import (
    check_rule_flags,
    names_of,
    read_options,
    rows_to_show,
    rules_of,
    settings_of,
)
from spark_fim.cli.engines import on_an_engine
from spark_fim.cli.parser import SWITCH, Parser, count
from spark_fim.cli.terminal import Terminal
from spark_fim.encoding.batches import with_values
from spark_fim.encoding.columns import Columns
from spark_fim.encoding.keys import encode
from spark_fim.encoding.named_values import as_type
from spark_fim.errors import InputError
from spark_fim.io.reading import open_source
from spark_fim.io.tables import Source
from spark_fim.recommender import Recommender
from spark_fim.result import views
from spark_fim.result.result import load
from spark_fim.rules import evaluation, recommendation
from spark_fim.rules.matcher import DEFAULT_TOP_N, explanation_type
from spark_fim.runners.protocol import Runner
from spark_fim.runners.table import Table

SUMMARY = "Recommend items for baskets, from a saved result."
OPERANDS = "RESULT [INPUT]"
_NOUN = "recommendations"


def add_flags(parser: Parser) -> None:
    parser.operand("result", "a folder that `mine`, `rules` or `partners` saved")
    parser.operand("input", "the baskets to recommend for")
    add = parser.group("recommending")
    add("--top-n", "items to recommend for each basket (default: 5)", "N", type=count)
    add("--rank-by", "the rule column to rank by (default: confidence)", "COLUMN")
    add("--group-by", "the group columns (default: the result's)", "COLUMN", action="append")
    add = parser.group("instead")
    add("--basket", "recommend for one basket with this item; repeat", "ITEM", action="append")
    add("--group", "that basket's group, if the result has groups; repeat for each column", "VALUE", action="append")
    add("--evaluate", "hide an item of each basket, and print the hit rate", action=SWITCH)
    flags.add_reading(parser)
    flags.add_rules(parser)
    flags.add_output(parser, "save the recommendations in this folder")
    flags.add_running(parser)


def run(arguments: Arguments, terminal: Terminal) -> None:
    path, options = arguments.require("result"), read_options(arguments)
    if ("input" in arguments) == ("basket" in arguments):
        raise InputError("Give either an INPUT of baskets, or one basket as --basket ITEM --basket ITEM.")
    if "basket" in arguments and (stray := list(arguments.group("reading"))):
        raise InputError(f"--{stray[0].replace('_', '-')} says how to read an INPUT, so it has no effect on --basket.")
    ranking = arguments.group("recommending")
    if "min_lift" in arguments:  # Here it also applies to saved rules.
        ranking["min_lift"] = arguments.pop("min_lift")
    check_rule_flags(arguments)

    is_one_answer = "basket" in arguments and "output" not in arguments and not arguments.get("evaluate")
    indexing = {name: value for name, value in ranking.items() if name != "top_n"}

    def work(runner: Runner) -> None:
        if is_one_answer and runner.shares_memory and "min_confidence" not in arguments:
            return _answer(Recommender.load(path, **indexing), arguments, terminal)
        with load(runner, path, settings=settings_of(arguments)) as result:
            if (rules := rules_of(result, arguments)) is None:
                raise InputError(f"{path} was saved without rules. Give --min-confidence.")
            groups = ranking.setdefault("group_by", result.group_by)
            hierarchy = ranking["hierarchy"] = result.contents.columns.hierarchy
            if is_one_answer:
                held = Recommender(
                    rules, **indexing | {"group_by": groups}, hierarchy=hierarchy, names=result.names_or(None)
                )
                return _answer(held, arguments, terminal)
            if "basket" in arguments:
                source = Source(runner.table_in(_one_basket(arguments, groups)), "")
            else:
                source = open_source(runner, arguments["input"], options.keyed_by(groups))
            baskets = source.baskets if hierarchy else _typed_like(result.contents.columns.item_type, source.baskets)
            if arguments.get("evaluate"):
                terminal.say(str(evaluation.evaluate(runner, rules, baskets, **ranking)))
                return
            target = checked_target(runner, arguments, _NOUN, baskets)
            recommended = recommendation.recommend(runner, rules, baskets, **ranking)
            names = result.names_or(None if result.contents.names else names_of(source))
            if target is None:
                first = recommended.head(rows_to_show(arguments))
                terminal.table(views.as_grid("Recommendations (confidence)", first, names))
            else:
                save_table(target, _NOUN, recommended, names, {"exact": result.report.exact}, arguments)
                terminal.say(f"Saved to {arguments['output']}")

    on_an_engine(arguments, terminal, work, inputs=[path, *filter(None, [arguments.get("input")])])


def _answer(recommender: Recommender, arguments: Arguments, terminal: Terminal) -> None:
    groups, item_type = recommender.group_by, recommender.item_type
    basket = _one_basket(arguments, groups)
    cart = [text if (item := as_type(text, item_type)) is None else item[0].as_py() for text in arguments["basket"]]
    group = tuple(arguments.get("group", ())) or None
    answer = recommender.recommend(cart, arguments.get("top_n", DEFAULT_TOP_N), group=group)
    if not answer:
        terminal.say("No rule has anything to add to this basket.")
    offers = pa.array([[each._asdict() for each in answer]], pa.list_(explanation_type(item_type)))
    shown = basket.append_column("recommendations", offers)
    terminal.table(views.as_grid("Recommendations (confidence)", shown, recommender.name_table))


def _one_basket(arguments: Arguments, groups: list[str]) -> pa.Table:
    if len(keys := arguments.get("group", [])) != len(groups):
        advice = f"Give the basket's {' and '.join(groups)}, each as --group VALUE." if groups else "Leave out --group."
        raise InputError(f"The result has {'groups' if groups else 'no groups'}. {advice}")
    return pa.table([*([key] for key in keys), [arguments["basket"]]], [*groups, "items"])


def _typed_like(item_type: pa.DataType, baskets: Table) -> Table:
    """Text has no types of its own."""
    if Columns.of(baskets.schema, "items").item_type == item_type:
        return baskets
    at = baskets.columns.index("items")
    return baskets.map(baskets.schema.set(at, pa.field("items", pa.list_(item_type))), _retyped, at, item_type)


def _retyped(at: int, item_type: pa.DataType, batch: pa.RecordBatch) -> list[Any]:
    codes, values = encode(batch.column(at).flatten())
    typed = [as_type(value, item_type) or pa.nulls(1, item_type) for value in values.to_pylist()]
    lists = with_values(batch.column(at), pa.concat_arrays([pa.array([], item_type), *typed]).take(codes))
    return [*batch.columns[:at], lists, *batch.columns[at + 1 :]]
