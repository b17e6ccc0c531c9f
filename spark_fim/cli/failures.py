"""What goes wrong, as an exit status and a short message."""

from __future__ import annotations

import re

from pyspark.errors import AnalysisException

from spark_fim import errors

DONE, FAILED, BAD_INPUT, LIMIT_REACHED = 0, 1, 2, 3

# One of ours that a task raised under a plain Spark action, where it arrives as text.
_OWN_ERROR = re.compile(r"spark_fim\.errors\.(\w+): (.*)")
_UNREADABLE_INPUT = re.compile(
    r"\[(FAILED_READ_FILE|MALFORMED_RECORD|CAST_INVALID_INPUT|CANNOT_READ_FILE_FOOTER|CANNOT_MERGE)[^\n]*"
    r"|[^\s]+ is not a Parquet file|No FileSystem for scheme[^\n]*|Class [\w.]+FileSystem not found"
)


def explain(error: Exception) -> tuple[int, str]:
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
