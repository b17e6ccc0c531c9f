"""Failed Spark jobs whose cause is the user's input, as our own errors."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

from pyspark.errors import AnalysisException, PySparkException

from spark_fim.errors import FimError, InputError
from spark_fim.runners.spark.internals import java_messages
from spark_fim.runners.spark.shipping import BAD_EXECUTOR, INSTALL_ADVICE
from spark_fim.runners.spark.tasks import REFUSAL

_UNREADABLE_INPUT = re.compile(
    r"\[(FAILED_READ_FILE|MALFORMED_RECORD|CAST_INVALID_INPUT|CANNOT_READ_FILE_FOOTER|CANNOT_MERGE)[^\n]*"
    r"|[^\s]+ is not a Parquet file|No FileSystem for scheme[^\n]*|Class [\w.]+FileSystem not found"
)
_NEW_JAVA = "java.nio.DirectByteBuffer.<init>(long, int) not available"
_EXECUTOR_PROBLEM = re.compile(  # Spark's worker needs Arrow before it can run our own check.
    f"RuntimeError: {BAD_EXECUTOR}(.*) {re.escape(INSTALL_ADVICE)}"
    r"|(No module named '(?:numba|numpy|pandas|pyarrow)'|(?:Pandas|PyArrow) >= [\d.]+ must be installed[^\n]*)"
)


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except FimError:
        raise
    except Exception as error:
        if message := _refusal(error):
            raise InputError(message) from None
        if _NEW_JAVA in str(error):
            raise FimError(
                "Spark 3.5 cannot use Arrow on Java 21 or later. Set JAVA_HOME to a Java 17, or use Spark 4."
            ) from None
        if problem := _EXECUTOR_PROBLEM.search(str(error)):
            raise FimError(f"{BAD_EXECUTOR}{problem[1] or problem[2].rstrip('.') + '.'} {INSTALL_ADVICE}") from None
        if causes := [match[0] for match in _UNREADABLE_INPUT.finditer(str(error))]:
            raise InputError("Spark cannot read the input. " + " ".join([*dict.fromkeys(causes)][:2])[:600]) from error
        if isinstance(error, AnalysisException):
            raise InputError(str(error).strip().splitlines()[0]) from error
        raise


def _refusal(error: Exception) -> str | None:
    """What a frame of ours passed to `raise_error`. Spark 4 keeps it as a parameter, and Spark 3 as a cause."""
    parameters = error.getMessageParameters() if isinstance(error, PySparkException) else None
    messages = [(parameters or {}).get("errorMessage", ""), *java_messages(error)]
    return next((each.removeprefix(REFUSAL) for each in messages if each.startswith(REFUSAL)), None)
