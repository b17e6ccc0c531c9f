"""Plots and the HTML report. Spark picks the rows to draw, so they stay quick for any number of rules."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F  # noqa: N812

from spark_fim.display import figures, page
from spark_fim.display.tables import Table
from spark_fim.errors import InputError, check_whole
from spark_fim.profiling import Profile
from spark_fim.result import views
from spark_fim.result.result import Result

_TABLE_ROWS = 10_000
_STEPS_PER_DECADE = 50
_BY_LIFT = "The {shown:,} rules with the highest lift, of {total:,}"


def plot_support(source: Result | Profile) -> Any:
    """How many itemsets each minimum support gives: counted in a result, or estimated in a profile."""
    if isinstance(source, Profile):
        known = [each for each in source.estimates if each.itemsets and not each.is_lower_bound]
        sizes = [float(each.itemsets) for each in known]
        return figures.support_curve("Itemsets to expect", [each.support for each in known], sizes)
    steps = source.itemsets.groupBy(F.floor(F.log10("support") * _STEPS_PER_DECADE)).agg(F.min("support"), F.count("*"))
    supports, totals = [], [0]
    for _, support, itemsets in sorted(steps.collect(), reverse=True):
        supports.append(support)
        totals.append(totals[-1] + itemsets)
    return figures.support_curve("Itemsets by minimum support", supports, totals[1:])


def plot_rules(rules: DataFrame, *, names: DataFrame | None = None, limit: int = 3000) -> Any:
    """Rules by support, confidence and lift. Past `limit`, an even sample of them."""
    check_whole("limit", limit)
    sample = views.first_rows("", rules.orderBy(F.xxhash64("antecedent", "consequent")), names, limit)
    return figures.rule_scatter(_titled(sample, rules, "rules", "A sample of {shown:,} of {total:,} rules"))


def plot_network(rules: DataFrame, *, names: DataFrame | None = None, limit: int = 60) -> Any:
    """The items of the `limit` rules with the highest lift, joined where a rule leads from one to the other."""
    check_whole("limit", limit)
    top = _titled(views.top_rules(rules, names, limit), rules, "rules", _BY_LIFT)
    return figures.item_network(top._replace(title=f"Items in {top.title.lower()}"))


def _titled(table: Table, frame: DataFrame, noun: str, if_some: str) -> Table:
    shown, total = len(table.rows), frame.count()
    return table._replace(title=f"All {total:,} {noun}" if shown == total else if_some.format(shown=shown, total=total))


def check_page(path: str | os.PathLike[str], *, overwrite: bool) -> Path:
    figures.optional("plotly")
    file = Path(path)
    if not file.parent.is_dir() or not os.access(file.parent, os.W_OK):
        raise InputError(f"Cannot write in {file.parent}. The report is a local file: give a folder that exists.")
    if file.exists():
        if file.is_dir() or page.MARKER.encode() not in file.read_bytes()[:200]:
            raise InputError(f"{file} is not a spark_fim report, so it is never replaced. Give another name.")
        if not overwrite:
            raise InputError(f"{file} already exists. Use overwrite=True (--overwrite) to replace it.")
    return file


def write_report(
    result: Result,
    path: str | os.PathLike[str],
    rules: DataFrame,
    *,
    names: DataFrame | None = None,
    overwrite: bool = False,
) -> None:
    """Write one self-contained HTML page with the three plots and searchable tables."""
    file, names = check_page(path, overwrite=overwrite), result.names if names is None else names
    top_rules = _titled(views.top_rules(rules, names, _TABLE_ROWS), rules, "rules", _BY_LIFT)
    itemsets = views.first_rows("", result.itemsets.orderBy(F.desc("freq"), "items"), names, _TABLE_ROWS)
    itemsets = _titled(itemsets, result.itemsets, "itemsets", "The {shown:,} most frequent itemsets, of {total:,}")
    drawn = [plot_support(result)]
    if top_rules.rows:
        drawn += [plot_rules(rules, names=names), plot_network(rules, names=names)]
    html = page.render(result.report.headline(), result.report.notes, drawn, top_rules, itemsets)
    with tempfile.TemporaryDirectory(dir=file.parent, prefix=".") as folder:
        draft = Path(folder, file.name)
        draft.write_text(html, encoding="utf-8")
        draft.replace(file)
