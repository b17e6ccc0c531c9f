"""`spark-fim report`."""

from __future__ import annotations

import os

from spark_fim import plots
from spark_fim.cli import flags
from spark_fim.cli.arguments import Arguments
from spark_fim.cli.commands.shared import check_rule_flags, rules_of, settings_of
from spark_fim.cli.parser import Parser
from spark_fim.cli.session import open_session
from spark_fim.cli.terminal import Terminal
from spark_fim.result.result import load

SUMMARY = "Write a saved result as one interactive HTML page."
OPERANDS = "RESULT"
_REPORT_CONFIDENCE = 0.1


def add_flags(parser: Parser) -> None:
    parser.add_argument("result", nargs="?", help="a folder that `mine` saved")
    flags.add_output(parser, "the HTML file (default: the result's name with .html)", tables=False)
    flags.add_rules(parser)
    flags.add_running(parser)


def run(arguments: Arguments, terminal: Terminal) -> None:
    path = arguments.require("result")
    page = arguments.get("output") or os.path.basename(os.path.abspath(path)) + ".html"
    check_rule_flags(arguments)
    plots.check_page(page, overwrite=arguments.get("overwrite", False))
    with open_session(arguments) as spark, load(spark, path, settings=settings_of(arguments)) as result:
        terminal.progress("draw the report")
        if (found := rules_of(result, arguments)) is None:
            terminal.say(f"The result has no saved rules. Using --min-confidence {_REPORT_CONFIDENCE}")
            found = result.rules(_REPORT_CONFIDENCE)
        plots.write_report(result, page, found, overwrite=True)
        terminal.say(f"Wrote {page}")
