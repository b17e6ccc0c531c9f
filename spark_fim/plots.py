"""Plots and the HTML report. Tasks pick the rows to draw, so they stay quick for any number of rules."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from spark_fim.display import figures, page
from spark_fim.display.grids import Grid
from spark_fim.encoding.vocabulary import encode_baskets
from spark_fim.errors import InputError, check_whole
from spark_fim.kernels.jit import Array
from spark_fim.profiling import Profile
from spark_fim.result import views
from spark_fim.result.result import Result
from spark_fim.rules.labels import commonest_names
from spark_fim.runners.protocol import Runner
from spark_fim.runners.summaries import top_rows
from spark_fim.runners.table import Table

_TABLE_ROWS = 10_000
_STEPS_PER_DECADE = 50
_BY_LIFT = "The {shown:,} rules with the highest lift, of {total:,}"
_LOT = "spark_fim_lot"


def plot_support(source: Result | Profile) -> Any:
    """How many itemsets each minimum support gives: counted in a result, or estimated in a profile."""
    if isinstance(source, Profile):
        known = [each for each in source.estimates if each.itemsets and not each.is_lower_bound]
        sizes = [float(each.itemsets) for each in known]
        return figures.support_curve("Itemsets to expect", [each.support for each in known], sizes)
    parts = source.contents.itemsets.batches(["support"]).map(_batch_steps).collect()
    supports, itemsets = _steps(*np.concatenate([np.empty((2, 0)), *parts], axis=1))[:, ::-1]
    return figures.support_curve(
        "Itemsets by minimum support", supports.tolist(), itemsets.cumsum().astype(int).tolist()
    )


def _batch_steps(batch: pa.RecordBatch) -> Array:
    return _steps(np.asarray(batch.column(0)), np.ones(batch.num_rows))


def _steps(supports: Array, itemsets: Array) -> Array:
    """The lowest support in each step of the axis, and the step's itemsets."""
    order = np.argsort(supports)
    starts = np.flatnonzero(np.diff(np.floor(np.log10(supports[order]) * _STEPS_PER_DECADE), prepend=np.inf))
    return np.array([supports[order][starts], np.add.reduceat(itemsets[order], starts)])


def plot_rules(runner: Runner, rules: Any, *, names: Any = None, limit: int = 3000) -> Any:
    """Rules by support, confidence and lift. Past `limit`, an even sample of them."""
    check_whole("limit", limit)
    table = runner.table_in(rules)
    drawn = table.map(table.schema.append(pa.field(_LOT, pa.uint32())), _with_lots)
    sample = views.as_grid("", top_rows(drawn, [(_LOT, "ascending")], limit).drop([_LOT]), _names(runner, names))
    return figures.rule_scatter(_titled(sample, table, "rules", "A sample of {shown:,} of {total:,} rules"))


def _with_lots(batch: pa.RecordBatch) -> list[Any]:
    left, right = (encode_baskets(batch.column(side), []).hashes for side in ("antecedent", "consequent"))
    return [*batch.columns, pa.array((left * np.uint64(31) + right).astype(np.uint32))]


def plot_network(runner: Runner, rules: Any, *, names: Any = None, limit: int = 60) -> Any:
    """The items of the `limit` rules with the highest lift, joined where a rule leads from one to the other."""
    check_whole("limit", limit)
    table = runner.table_in(rules)
    top = _titled(views.top_rules(table, _names(runner, names), limit), table, "rules", _BY_LIFT)
    return figures.item_network(top._replace(title=f"Items in {top.title.lower()}"))


def _names(runner: Runner, names: Any) -> pa.Table | None:
    return None if names is None else commonest_names(runner, names)


def _titled(grid: Grid, table: Table, noun: str, if_some: str) -> Grid:
    shown, total = len(grid.rows), table.count()
    return grid._replace(title=f"All {total:,} {noun}" if shown == total else if_some.format(shown=shown, total=total))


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
    rules: Any,
    *,
    names: Any = None,
    overwrite: bool = False,
) -> None:
    """Write one self-contained HTML page with the three plots and searchable tables."""
    file, names, runner = check_page(path, overwrite=overwrite), result.names_or(names), result.runner
    table, listed = runner.table_in(rules), result.contents.itemsets
    top_rules = _titled(views.top_rules(table, names, _TABLE_ROWS), table, "rules", _BY_LIFT)
    itemsets = views.as_grid("", top_rows(listed, views.BY_COUNT, _TABLE_ROWS), names)
    itemsets = _titled(itemsets, listed, "itemsets", "The {shown:,} most frequent itemsets, of {total:,}")
    drawn = [plot_support(result)]
    if top_rules.rows:
        drawn += [plot_rules(runner, table, names=names), plot_network(runner, table, names=names)]
    html = page.render(result.report.headline(), result.report.notes, drawn, top_rules, itemsets)
    with tempfile.TemporaryDirectory(dir=file.parent, prefix=".") as folder:
        draft = Path(folder, file.name)
        draft.write_text(html, encoding="utf-8")
        draft.replace(file)
