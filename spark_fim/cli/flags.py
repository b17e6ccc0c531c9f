"""The flags that commands share. Each is a keyword of the API, with hyphens."""

from __future__ import annotations

from collections.abc import Callable

from spark_fim.algorithms.query import KINDS
from spark_fim.cli.parser import SWITCH, Parser, add_fields, bins, count, count_or_any, share
from spark_fim.io.export import FORMATS
from spark_fim.io.options import LAYOUTS
from spark_fim.settings import Settings


def add_reading(parser: Parser) -> None:
    add = parser.group("reading")
    add("--layout", "a basket or an item a row, one-hot, or column=value items", choices=LAYOUTS, type=str.lower)
    add("--basket-col", "the basket's key column, by name or position; repeat for several", "COLUMN", action="append")
    add("--no-basket-col", "no column is a key", action="store_true")
    add("--item-col", "the item column, for one item a row", "COLUMN")
    add("--items-col", "the column that holds whole baskets", "COLUMN")
    add("--item-sep", "what separates the items within a cell", "TEXT")
    add(
        "--bins", "equal-count bins as spend=4, or edges as spend=10,50; repeat", "COLUMN=N", type=bins, action="append"
    )
    add("--quantities", "every column of numbers in a one-hot table is an item", action=SWITCH)
    add("--missing", "a cell that means no value, such as NA; repeat", "TEXT", action="append")
    add("--no-missing", "only blank cells mean no value", action="store_true")
    add("--span-folders", "a basket's rows may lie in several key=value folders", action=SWITCH)
    add("--label-col", "show each item by its commonest name in this column", "COLUMN")
    add("--customer-col", "the column that names each basket's customer; adds `customers`", "COLUMN")
    add("--value-col", "the column of each line's amount; adds `value`", "COLUMN")
    add("--decimal", "the decimal mark of amounts in text: point or comma", "MARK")
    add("--sep", "the separator: a character, or comma, semicolon, tab, bar or space", "SEP")
    add("--header", "whether the text starts with a header", action=SWITCH)
    add("--skip-rows", "lines to skip at the top of each file, not counting blank ones", "N", type=count)
    add("--units-row", "whether the row under the header gives units", action=SWITCH)
    add("--sheet", "a workbook's sheet, by name or position", "SHEET")
    add("--encoding", "of text files (default: utf-8)", "NAME")
    add("--where", "keep only rows that meet this Spark SQL condition", "SQL")


def add_item_filters(add: Callable[..., None]) -> None:
    add("--exclude", "ignore this item; repeat for several", "ITEM", action="append")
    add("--max-basket-size", "leave out larger baskets", "N", type=count)


def add_itemset_filters(add: Callable[..., None]) -> None:
    add("--min-length", "the fewest items in an itemset", "N", type=count)
    add("--max-length", "the most items in an itemset", "N", type=count)
    add("--containing", "only itemsets with this item; repeat for any of several", "ITEM", action="append")
    add_item_filters(add)


def add_hierarchy(add: Callable[..., None]) -> None:
    add("--hierarchy", "a table of each item and then its ancestors, from narrow to broad", "PATH")


def add_measures(add: Callable[..., None]) -> None:
    add("--measures", "add this measure as a column, or 'all'; repeat", "NAME", action="append")


def add_counting(parser: Parser) -> Callable[..., None]:
    add = parser.group("counting")
    add("--group-by", "count in each group of this column; repeat for several", "COLUMN", action="append")
    add("--max-basket-size", "leave out larger baskets", "N", type=count)
    add_hierarchy(add)
    return add


def add_answer(parser: Parser, noun: str) -> None:
    """For a command that reads baskets and gives one table."""
    parser.operand("input", "the baskets: a file, folder, glob, URI or catalog table")
    add_reading(parser)
    add_output(parser, f"save the {noun} in this folder")
    add_running(parser)


def add_mining(parser: Parser) -> None:
    add = parser.group("mining")
    add("--min-support", "the least share of baskets, as 0.01 or 1% (default: suggested)", "SHARE", type=share)
    add("--min-count", "the least number of baskets", "N", type=count)
    add("--top-k", "only the k most frequent itemsets, and their ties", "K", type=count)
    add("--min-customers", "the least number of customers; needs --customer-col", "N", type=count)
    add("--kind", "which itemsets to list (default: all)", choices=KINDS, type=str.lower)
    add_itemset_filters(add)
    add_hierarchy(add)
    add("--group-by", "mine each group of this column by itself; repeat for several", "COLUMN", action="append")
    add("--max-itemsets", "more itemsets than this are an error (default: 100,000,000)", "N", type=count)


def add_rules(parser: Parser) -> None:
    add = parser.group("rules")
    add("--min-confidence", "make rules with at least this confidence", "SHARE", type=share)
    add("--min-lift", "the least lift", "X", type=float)
    add("--min-interest", "the least absolute interest", "X", type=float)
    add("--max-consequent", "the most items in a consequent, or 'any' (default: 1)", "N", type=count_or_any)
    add("--antecedent-in", "antecedents use only these items; repeat", "ITEM", action="append")
    add("--consequent-in", "consequents use only these items; repeat", "ITEM", action="append")
    add("--across", "only rules whose sides share no ancestor in this column of the hierarchy", "COLUMN")
    add_measures(add)
    add("--drop-redundant", "leave out a rule if a simpler one is as confident", action=SWITCH)
    add("--max-p-value", "the error rate for Fisher's test, over all possible rules", "P", type=float)
    add("--max-rules", "more rules than this are an error (default: 500,000,000)", "N", type=count)


def add_output(parser: Parser, what: str, *, tables: bool = True) -> Callable[..., None]:
    add = parser.group("output")
    add("--output", what, "PATH")
    add("--overwrite", "replace an earlier output of this kind", action=SWITCH)
    if tables:
        add("--format", "of the saved tables (default: parquet)", choices=FORMATS, type=str.lower)
        add("--show", "rows to print when there is no --output (default: 20)", "N", type=count)
    return add


def add_result_output(parser: Parser) -> None:
    add = add_output(parser, "save the result in this folder, or write an .html or .xlsx report")
    add("--min-rules", "fail, replacing nothing, if there are fewer rules", "N", type=count)
    add("--subset-counts", "if the result omits subsets, save the counts that later rules need", action=SWITCH)


def add_running(parser: Parser) -> None:
    add = parser.group("running")
    add("--config", "read settings from this TOML file; flags take precedence", "FILE")
    add("--engine", "where to run (default: in this process if it can)", choices=("local", "spark"), type=str.lower)
    add("--master", "a Spark master (default: all local cores). spark-submit's own stands", "URL")
    add("--remote", "a Spark Connect server", "URL")
    add("--memory", "the local JVM's heap, such as 8g (default: sized to the machine)", "SIZE")
    add("--conf", "a Spark setting; repeat", "NAME=VALUE", action="append")
    add("--verbose", "show Spark's log and full errors", action=SWITCH)
    add_fields(parser.group("budgets"), [Settings])
