"""What goes wrong, as an exit status and a short message."""

from __future__ import annotations

from spark_fim.errors import FimError, InputError, LimitError

DONE, FAILED, BAD_INPUT, LIMIT_REACHED = 0, 1, 2, 3


def explain(error: Exception) -> tuple[int, str]:
    text, kind = str(error).strip(), type(error)
    if isinstance(error, FimError):
        statuses = ((InputError, BAD_INPUT), (LimitError, LIMIT_REACHED))
        return next((status for base, status in statuses if isinstance(error, base)), FAILED), text
    lines = [line for line in text.splitlines() if line.strip() and not line.startswith((" ", "\t"))] or [""]
    if "OutOfMemoryError" in text:
        return FAILED, "The JVM ran out of memory. Give it more, with --memory or spark-submit's own flags."
    return FAILED, f"{kind.__name__}: {' '.join(dict.fromkeys([*lines[:2], lines[-1]]))[:800]}\n--verbose shows it all."
