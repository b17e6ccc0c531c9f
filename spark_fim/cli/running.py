"""Running a command, and turning what goes wrong into a short message and an exit status."""

from __future__ import annotations

import re
import sys
import traceback
from collections.abc import Sequence

from pyspark.errors import AnalysisException

from spark_fim import errors
from spark_fim.cli import commands, flags
from spark_fim.cli.arguments import Arguments
from spark_fim.cli.terminal import Terminal

DONE, FAILED, BAD_INPUT, LIMIT_REACHED = 0, 1, 2, 3

# One of ours that a task raised under a plain Spark action, where it arrives as text.
_OWN_ERROR = re.compile(r"spark_fim\.errors\.(\w+): (.*)")
_UNREADABLE_INPUT = re.compile(
    r"\[(FAILED_READ_FILE|MALFORMED_RECORD|CAST_INVALID_INPUT|CANNOT_READ_FILE_FOOTER|CANNOT_MERGE)[^\n]*"
    r"|[^\s]+ is not a Parquet file|No FileSystem for scheme[^\n]*|Class [\w.]+FileSystem not found"
)


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        command = flags.top_parser().parse_args(words[:1] or ["--help"]).command
    except errors.InputError as error:
        Terminal().complain("error", str(error))
        return BAD_INPUT
    summary, add_flags = flags.COMMANDS[command]
    parser = flags.Parser(prog=f"spark-fim {command}", description=summary, usage=_usage(command))
    add_flags(parser)
    return _run(command, parser, words[1:])


def run_job(algorithm: str | None = None, argv: Sequence[str] | None = None) -> int:
    """`spark-fim mine` for spark-submit, with the algorithm fixed if one is named."""
    parser = flags.Parser(
        prog=f"jobs/{algorithm or 'mine'}.py", description=flags.COMMANDS["mine"][0], usage=_usage("mine")
    )
    flags.add_mine(parser, algorithm)
    if algorithm:
        parser.set_defaults(algorithm=algorithm)
    return _run("mine", parser, sys.argv[1:] if argv is None else argv)


def _usage(command: str) -> str:
    operands = {"rules": "RESULT", "report": "RESULT", "recommend": "RESULT [INPUT]", "generate": "FOLDER"}
    return f"%(prog)s {operands.get(command, 'INPUT')} [flags]"


def _run(command: str, parser: flags.Parser, argv: Sequence[str]) -> int:
    terminal, verbose = Terminal(), False
    try:
        arguments = Arguments(parser, argv)
        verbose = bool(arguments.get("verbose"))
        with terminal.attached(verbose=verbose):
            getattr(commands, command)(arguments, terminal)
        return DONE
    except KeyboardInterrupt:
        terminal.complain("error", "Interrupted. The Spark jobs were cancelled.")
        return FAILED
    except Exception as error:
        if verbose:
            traceback.print_exc()
        status, message = _explain(error)
        terminal.complain("error", message)
        return status


def _explain(error: Exception) -> tuple[int, str]:
    text, kind = str(error).strip(), type(error)
    if not isinstance(error, errors.FimError) and (own := _OWN_ERROR.search(text)):
        kind, text = getattr(errors, own[1]), own[2]
    if issubclass(kind, errors.FimError):
        statuses = ((errors.InputError, BAD_INPUT), (errors.LimitError, LIMIT_REACHED))
        return next((status for base, status in statuses if issubclass(kind, base)), FAILED), text
    if causes := [match[0] for match in _UNREADABLE_INPUT.finditer(text)]:
        return BAD_INPUT, "Spark cannot read the input. " + " ".join(list(dict.fromkeys(causes))[:2])[:600]
    lines = [line for line in text.splitlines() if line.strip() and not line.startswith((" ", "\t"))] or [""]
    if isinstance(error, AnalysisException):
        return BAD_INPUT, lines[0]
    if "OutOfMemoryError" in text:
        return FAILED, "The JVM ran out of memory. Give it more, with --memory or spark-submit's own flags."
    return FAILED, f"{kind.__name__}: {' '.join(dict.fromkeys([*lines[:2], lines[-1]]))[:800]}\n--verbose shows it all."
