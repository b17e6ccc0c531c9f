"""`spark-fim partners`."""

from __future__ import annotations

from functools import partial

import pyarrow as pa

from spark_fim import plots, provenance
from spark_fim.cli import flags
from spark_fim.cli.arguments import Arguments
from spark_fim.cli.commands.shared import carried, check_output, names_of, read_options, rows_to_show, settings_of
from spark_fim.cli.engines import on_an_engine
from spark_fim.cli.parser import Parser, count
from spark_fim.cli.terminal import Terminal
from spark_fim.display import report_files
from spark_fim.errors import InputError, LimitError, check_whole
from spark_fim.io.inputs import open_input
from spark_fim.io.reading import open_source
from spark_fim.partnering import RANKINGS, Wanted, find_partners
from spark_fim.result import views
from spark_fim.result.result import Result
from spark_fim.result.saving import RESULT, RULES_ONLY
from spark_fim.result.target import Target
from spark_fim.runners.protocol import Runner
from spark_fim.runners.summaries import top_rows
from spark_fim.runners.table import Table

SUMMARY = "Find what is bought together with each item."
OPERANDS = "INPUT"
_FIRST_SHOWN = [("rank", "ascending"), ("freq", "descending"), ("antecedent", "ascending")]


def add_flags(parser: Parser) -> None:
    parser.operand("input", "a file, folder, glob, URI or catalog table")
    add = parser.group("partners")
    add("--top-n", f"the most partners for an item (default: {Wanted.top_n})", "N", type=count)
    add("--min-count", f"the least number of baskets with both items (default: {Wanted.min_count})", "N", type=count)
    add("--rank-by", f"{', '.join(RANKINGS)} (default: {Wanted.rank_by})", "MEASURE", type=str.lower)
    add("--min-lift", f"the least lift; 0 allows any (default: {Wanted.min_lift:g})", "X", type=float)
    add("--min-customers", "the least number of customers with both; needs --customer-col", "N", type=count)
    flags.add_measures(add)
    flags.add_item_filters(add)
    add("--group-by", "each group of this column gets its own; repeat for several", "COLUMN", action="append")
    flags.add_reading(parser)
    add = flags.add_output(parser, "save the partners in this folder, as a result's rules")
    add("--min-rules", "fail, replacing nothing, if there are fewer partners in all", "N", type=count)
    flags.add_running(parser)


def run(arguments: Arguments, terminal: Terminal) -> None:
    path, wanted, options = arguments.require("input"), Wanted(**arguments.group("partners")), read_options(arguments)
    wanted.check_customers(options.customer_col)
    check_whole("show", rows_to_show(arguments), 0)

    def work(runner: Runner) -> None:
        terminal.progress("open the input")
        source = open_source(runner, path, options).noting(**provenance.read_from(path, options))
        check_output(runner, arguments, [source.baskets])
        _spare_itemsets(runner, arguments.get("output"))
        baskets, columns = open_input(runner, source.baskets, "items", wanted.group_by, carried(source))
        result, found = find_partners(baskets, columns, wanted, settings_of(arguments), terminal.progress)
        with result:
            report = result.report
            if report.baskets == 0:
                raise InputError(f"{path} has no baskets{' that meet --where' * bool(options.where)}.")
            terminal.say(
                f"Read {report.baskets:,} baskets with {report.distinct_items:,} distinct items ({source.layout})"
            )
            for line in (report.headline(), *report.notes):
                terminal.say(line)
            if found.count() < (least := arguments.get("min_rules", 0)):
                raise LimitError(f"That is fewer than --min-rules {least:,}, so nothing was saved or replaced.")
            _hand_over(result, found, names_of(source), arguments, terminal)

    on_an_engine(arguments, terminal, work, inputs=[path])


def _spare_itemsets(runner: Runner, path: str | None) -> None:
    """A job file that was written for `mine` may suit this command too, with its output and `overwrite`."""
    if path and not report_files.is_report(path):
        target = Target.at(runner, path, RESULT)
        if (saved := target.published()) and saved["kind"] != RULES_ONLY:
            raise InputError(
                f"{target.shown} holds mined itemsets, which partners never replace. Give another --output."
            )


def _hand_over(result: Result, found: Table, names: pa.Table | None, arguments: Arguments, terminal: Terminal) -> None:
    if (path := arguments.get("output")) is None:
        first = top_rows(found, _FIRST_SHOWN, rows_to_show(arguments))
        return terminal.table(views.as_grid("Best partners, the most frequent first", first, names))
    terminal.progress("save")
    how = {name: arguments[name] for name in ("overwrite", "format") if name in arguments}
    write = partial(plots.write_report, result) if report_files.is_report(path) else result.save
    write(path, found, names=names, **how)
    terminal.say(f"Saved to {path}")
