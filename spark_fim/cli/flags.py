"""The command line's flags. Each is a keyword of the API, with hyphens."""

from __future__ import annotations

import argparse
import inspect
import re
from collections.abc import Callable, Iterable
from dataclasses import fields
from typing import Any, NoReturn

from spark_fim.algorithms import ALGORITHMS
from spark_fim.algorithms.query import KINDS
from spark_fim.engine.settings import Settings
from spark_fim.errors import InputError
from spark_fim.io.export import FORMATS
from spark_fim.io.options import LAYOUTS
from spark_fim.version import __version__

SWITCH = argparse.BooleanOptionalAction


class Parser(argparse.ArgumentParser):
    """Sets only what was given, so that a job file and the API's own defaults can fill in the rest."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options, argument_default=argparse.SUPPRESS, allow_abbrev=False)
        self.groups: dict[str, list[str]] = {}

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See {self.prog} --help.")

    def group(self, title: str) -> Callable[..., None]:
        """A function that adds flags under this title, and remembers their names."""
        section, names = self.add_argument_group(title), self.groups.setdefault(title, [])

        def add(flag: str, help: str, metavar: str | None = None, **options: Any) -> None:
            shown: dict[str, Any] = {"metavar": metavar} if metavar else {}
            names.append(section.add_argument(flag, help=help.replace("%", "%%"), **shown, **options).dest)

        return add


def share(text: str) -> float:
    return float(f"{text.removesuffix('%').strip()}e-2") if text.endswith("%") else float(text)


def count(text: str) -> int:
    """A whole number, also as 1_000, 1,000 or 1e6."""
    plain = text.replace(",", "") if re.fullmatch(r"\d{1,3}(,\d{3})+", text) else text
    return int(float(plain)) if re.fullmatch(r"\d+e\d{1,2}", plain) else int(plain)


def count_or_any(text: str) -> int | None:
    return None if text.lower() in ("any", "none", "all") else count(text)


def _reading(parser: Parser) -> None:
    add = parser.group("reading")
    add("--layout", "one basket a row, one item a row, or a one-hot table", choices=LAYOUTS, type=str.lower)
    add("--basket-col", "the basket's key column, by name or position; repeat for several", "COLUMN", action="append")
    add("--item-col", "the item column, for one item a row", "COLUMN")
    add("--items-col", "the column that holds whole baskets", "COLUMN")
    add("--item-sep", "what separates the items, if --items-col is text", "TEXT")
    add("--label-col", "show each item by its commonest name in this column", "COLUMN")
    add("--sep", "the separator: a character, or comma, semicolon, tab, bar or space", "SEP")
    add("--header", "whether the text starts with a header", action=SWITCH)
    add("--encoding", "of text files (default: utf-8)", "NAME")
    add("--where", "keep only rows that meet this Spark SQL condition", "SQL")


def _item_filters(add: Callable[..., None]) -> None:
    add("--exclude", "ignore this item; repeat for several", "ITEM", action="append")
    add("--max-basket-size", "leave out larger baskets", "N", type=count)


def _mining(parser: Parser) -> None:
    add = parser.group("mining")
    add("--min-support", "the least share of baskets, as 0.01 or 1% (default: suggested)", "SHARE", type=share)
    add("--min-count", "the least number of baskets", "N", type=count)
    add("--top-k", "only the k most frequent itemsets, and their ties", "K", type=count)
    add("--min-length", "the fewest items in an itemset", "N", type=count)
    add("--max-length", "the most items in an itemset", "N", type=count)
    add("--kind", "which itemsets to list (default: all)", choices=KINDS, type=str.lower)
    add("--containing", "only itemsets with this item; repeat for any of several", "ITEM", action="append")
    _item_filters(add)
    add("--group-by", "mine each group of this column by itself; repeat for several", "COLUMN", action="append")
    add("--max-itemsets", "more itemsets than this are an error (default: 100,000,000)", "N", type=count)


def _dataclass_flags(add: Callable[..., None], classes: Iterable[type], *, name_owners: bool = False) -> None:
    """A flag for each field, with the field's docstring as its help."""
    owners: dict[str, list[Any]] = {}
    for owner in classes:
        for field in fields(owner):
            owners.setdefault(field.name, []).append((owner, field))
    for name, ((owner, field), *others) in owners.items():
        source = "".join(inspect.getsource(base) for base in owner.__mro__ if name in vars(base))
        text = re.findall(rf'\n    {name}: .*\n    """(.*)"""', source)[0]
        if name_owners:
            text = f"{', '.join(each.name for each in (owner, *(other for other, _ in others)))}: {text}"
        kind = {"int": count, "float": float, "str": str}.get(str(field.type).split()[0])
        options = {"type": kind, "metavar": "N" if kind is count else "VALUE"} if kind else {"action": SWITCH}
        default = "" if field.default is None else f" (default: {field.default})"
        add(f"--{name.replace('_', '-')}", text + default, **options)


def _rules(parser: Parser) -> None:
    add = parser.group("rules")
    add("--min-confidence", "make rules with at least this confidence", "SHARE", type=share)
    add("--min-lift", "the least lift", "X", type=float)
    add("--min-interest", "the least absolute interest", "X", type=float)
    add("--max-consequent", "the most items in a consequent, or 'any' (default: 1)", "N", type=count_or_any)
    add("--antecedent-in", "antecedents use only these items; repeat", "ITEM", action="append")
    add("--consequent-in", "consequents use only these items; repeat", "ITEM", action="append")
    add("--measures", "add this measure as a column, or 'all'; repeat", "NAME", action="append")
    add("--drop-redundant", "leave out a rule if a simpler one is as confident", action=SWITCH)
    add("--max-p-value", "the error rate for Fisher's test, Bonferroni-corrected", "P", type=float)
    add("--max-rules", "more rules than this are an error (default: 500,000,000)", "N", type=count)


def _output(parser: Parser, what: str, *, tables: bool = True) -> Callable[..., None]:
    add = parser.group("output")
    add("--output", what, "PATH")
    add("--overwrite", "replace an earlier output of this kind", action=SWITCH)
    if tables:
        add("--format", "of the saved tables (default: parquet)", choices=FORMATS, type=str.lower)
        add("--show", "rows to print when there is no --output (default: 20)", "N", type=count)
    return add


def _result_output(parser: Parser) -> None:
    add = _output(parser, "save the result in this folder")
    add("--min-rules", "fail, replacing nothing, if there are fewer rules", "N", type=count)
    add("--subset-counts", "if the result omits subsets, save the counts that later rules need", action=SWITCH)


def _running(parser: Parser) -> None:
    add = parser.group("running")
    add("--config", "read settings from this TOML file; flags take precedence", "FILE")
    add("--master", "a Spark master (default: all local cores). spark-submit's own stands", "URL")
    add("--remote", "a Spark Connect server", "URL")
    add("--memory", "the local JVM's heap, such as 8g (default: sized to the machine)", "SIZE")
    add("--conf", "a Spark setting; repeat", "NAME=VALUE", action="append")
    add("--verbose", "show Spark's log and full errors", action=SWITCH)
    _dataclass_flags(parser.group("budgets"), [Settings])


def add_mine(parser: Parser, algorithm: str | None = None) -> None:
    parser.add_argument("input", nargs="?", help="a file, folder, glob, URI or catalog table")
    _mining(parser)
    _reading(parser)
    _rules(parser)
    _result_output(parser)
    add = parser.group("algorithm")
    if algorithm is None:
        add("--algorithm", f"{', '.join(ALGORITHMS)} (default: auto)", "NAME")
    _dataclass_flags(add, [ALGORITHMS[algorithm]] if algorithm else ALGORITHMS.values(), name_owners=not algorithm)
    _running(parser)


def _add_rules(parser: Parser) -> None:
    parser.add_argument("result", nargs="?", help="a folder that `mine` saved")
    _rules(parser)
    _result_output(parser)
    _running(parser)


def _add_recommend(parser: Parser) -> None:
    parser.add_argument("result", nargs="?", help="a folder that `mine` saved")
    parser.add_argument("input", nargs="?", help="the baskets to recommend for")
    add = parser.group("recommending")
    add("--top-n", "items to recommend for each basket (default: 5)", "N", type=count)
    add("--rank-by", "the rule column to rank by (default: confidence)", "COLUMN")
    add("--group-by", "the group columns (default: the result's)", "COLUMN", action="append")
    add = parser.group("instead")
    add("--basket", "recommend for one basket with this item; repeat", "ITEM", action="append")
    add("--evaluate", "hide an item of each basket, and print the hit rate", action=SWITCH)
    _reading(parser)
    _rules(parser)
    _output(parser, "save the recommendations in this folder")
    _running(parser)


def _add_profile(parser: Parser) -> None:
    parser.add_argument("input", nargs="?", help="a file, folder, glob, URI or catalog table")
    add = parser.group("profiling")
    add("--supports", "estimate at this support; repeat", "SHARE", type=share, action="append")
    _item_filters(add)
    parser.group("output")("--json", "print JSON", action=SWITCH)
    _reading(parser)
    _running(parser)


def _add_report(parser: Parser) -> None:
    parser.add_argument("result", nargs="?", help="a folder that `mine` saved")
    _output(parser, "the HTML file (default: the result's name with .html)", tables=False)
    _rules(parser)
    _running(parser)


def _add_generate(parser: Parser) -> None:
    parser.add_argument("folder", nargs="?", help="a new folder; the same as --output")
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
    _running(parser)


COMMANDS: dict[str, tuple[str, Callable[[Parser], None]]] = {
    "mine": ("Find frequent itemsets, and rules.", add_mine),
    "rules": ("Make rules from a saved result.", _add_rules),
    "recommend": ("Recommend items for baskets, from a saved result.", _add_recommend),
    "profile": ("Describe baskets, and suggest a support.", _add_profile),
    "report": ("Write a saved result as one interactive HTML page.", _add_report),
    "generate": ("Make synthetic baskets.", _add_generate),
}


def top_parser() -> Parser:
    listing = "\n".join(f"  {name:11}{summary}" for name, (summary, _) in COMMANDS.items())
    parser = Parser(
        prog="spark-fim",
        description="Exact frequent itemsets and association rules on Apache Spark.",
        epilog=f"commands:\n{listing}\n\nExample: spark-fim mine baskets.csv --min-support 0.01 --min-confidence 0.5",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help="COMMAND --help lists its flags")
    parser.add_argument("--version", action="version", version=f"spark-fim {__version__}")
    return parser
