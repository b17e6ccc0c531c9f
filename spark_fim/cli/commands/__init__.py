"""One module a command, with its SUMMARY, OPERANDS, `add_flags` and `run`.

Each checks its arguments before an engine starts, and its output before any mining.
"""

from spark_fim.cli.commands import (
    compare,
    compile,
    count,
    generate,
    mine,
    partners,
    profile,
    recommend,
    report,
    rules,
    score,
    supporting,
)

COMMANDS = {
    "mine": mine,
    "rules": rules,
    "partners": partners,
    "recommend": recommend,
    "count": count,
    "score": score,
    "supporting": supporting,
    "compare": compare,
    "profile": profile,
    "report": report,
    "generate": generate,
    "compile": compile,
}
