"""Plots and reports. Tasks pick the rows to draw, so they stay quick for any number of rules."""

from __future__ import annotations

import os
from typing import Any

import numpy as np
import pyarrow as pa

from spark_fim.display import figures, report_files
from spark_fim.display.grids import Grid
from spark_fim.encoding.vocabulary import encode_baskets
from spark_fim.errors import InputError, check_whole
from spark_fim.kernels.jit import Array
from spark_fim.profiling import Profile
from spark_fim.result import views
from spark_fim.result.documents import document_of, document_of_rules
from spark_fim.result.result import Result
from spark_fim.rules.labels import commonest_names
from spark_fim.runners.choice import session_of, spark_runner
from spark_fim.runners.protocol import Frame, Runner
from spark_fim.runners.summaries import top_rows
from spark_fim.runners.table import Table
from spark_fim.runners.threads import ThreadRunner

_STEPS_PER_DECADE = 50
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
    table = views.check_rules(runner.table_in(rules), ["support"])
    drawn = table.map(table.schema.append(pa.field(_LOT, pa.uint32())), _with_lots)
    sample = views.as_grid("", top_rows(drawn, [(_LOT, "ascending")], limit).drop([_LOT]), _names(runner, names))
    return figures.rule_scatter(_titled(sample, table, "A sample of {shown:,} of {total:,} rules"))


def _with_lots(batch: pa.RecordBatch) -> list[Any]:
    left, right = (encode_baskets(batch.column(side), []).hashes for side in ("antecedent", "consequent"))
    return [*batch.columns, pa.array((left * np.uint64(31) + right).astype(np.uint32))]


def plot_network(runner: Runner, rules: Any, *, names: Any = None, limit: int = 60) -> Any:
    """The `limit` strongest rules as arrows between their items. The higher the lift, the wider and darker."""
    check_whole("limit", limit)
    table = runner.table_in(rules)
    top = views.top_rules(table, _names(runner, names), limit)
    return figures.item_network(_titled(top, table, "The {shown:,} strongest of {total:,} rules"))


def _names(runner: Runner, names: Any) -> pa.Table | None:
    return None if names is None else commonest_names(runner, names)


def _titled(grid: Grid, table: Table, if_some: str) -> Grid:
    shown, total = len(grid.rows), table.count()
    return grid._replace(title=f"All {total:,} rules" if shown == total else if_some.format(shown=shown, total=total))


def write_report(
    result: Result | Frame,
    path: str | os.PathLike[str],
    rules: Any = None,
    *,
    names: Any = None,
    overwrite: bool = False,
) -> None:
    """Write one file to pass on: a workbook if `path` ends in .xlsx, and otherwise an HTML page that needs no network.

    Args:
        result: A result, or a table of rules by itself, such as partners.
        rules: By default, those that were saved with the result.
        names: Codes and their names, as for `label`. By default, the saved ones.
        overwrite: Replace an earlier report. Nothing else is ever replaced.
    """
    form = report_files.check(path, overwrite=overwrite)
    if isinstance(result, Result):
        document = document_of(result, rules, names, form)
    elif rules is None:
        runner = spark_runner(spark) if (spark := session_of([result, names])) else ThreadRunner()
        document = document_of_rules(runner.table_in(result), _names(runner, names), form)
    else:
        raise InputError("Give a result and its rules, or a table of rules by itself; not two tables.")
    report_files.write(path, document)
