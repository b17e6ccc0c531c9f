"""`spark-fim report`."""

from __future__ import annotations

import os

from spark_fim import plots
from spark_fim.cli import flags
from spark_fim.cli.arguments import Arguments
from spark_fim.cli.commands.shared import check_rule_flags, rules_of, settings_of
from spark_fim.cli.engines import on_an_engine
from spark_fim.cli.parser import Parser
from spark_fim.cli.terminal import Terminal
from spark_fim.display import report_files
from spark_fim.result.result import load
from spark_fim.rules.criteria import Criteria
from spark_fim.runners.protocol import Runner

SUMMARY = "Write a saved result as an interactive HTML page, or an Excel workbook."
OPERANDS = "RESULT"
_REPORT_CONFIDENCE = 0.1


def add_flags(parser: Parser) -> None:
    parser.operand("result", "a folder that `mine` saved")
    flags.add_output(parser, "an .html or .xlsx file (default: the result's name with .html)", tables=False)
    flags.add_rules(parser)
    flags.add_running(parser)


def run(arguments: Arguments, terminal: Terminal) -> None:
    path = arguments.require("result")
    page = arguments.get("output") or os.path.basename(os.path.abspath(path)) + ".html"
    check_rule_flags(arguments)
    report_files.check(page, overwrite=arguments.get("overwrite", False))

    def work(runner: Runner) -> None:
        with load(runner, path, settings=settings_of(arguments)) as result:
            terminal.progress("write the report")
            if (found := rules_of(result, arguments)) is None:
                terminal.say(f"The result has no saved rules. Using --min-confidence {_REPORT_CONFIDENCE}")
                found = result.find_rules(Criteria(_REPORT_CONFIDENCE))
            plots.write_report(result, page, found, overwrite=arguments.get("overwrite", False))
        terminal.say(f"Wrote {page}")

    on_an_engine(arguments, terminal, work, inputs=[path])
