"""Answers go to standard output. Progress, warnings and errors go to standard error."""

from __future__ import annotations

import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from rich.console import Console
from rich.text import Text

from spark_fim.display.tables import Table, as_rich, printable
from spark_fim.engine.run import logger
from spark_fim.errors import FimWarning

_PIPE_WIDTH = 200


class Terminal:
    def __init__(self) -> None:
        self._out = Console(force_terminal=sys.stdout.isatty(), width=None if sys.stdout.isatty() else _PIPE_WIDTH)
        self._err = Console(stderr=True, force_terminal=sys.stderr.isatty())
        self._status = self._err.status("") if sys.stderr.isatty() else None
        self._warned: set[str] = set()

    def progress(self, step: str) -> None:
        if self._status:
            self._status.update(Text(step))
            self._status.start()

    def say(self, text: str) -> None:
        if text not in self._warned:
            self._write(self._out, text)

    def table(self, table: Table) -> None:
        if table.rows:
            self._write(self._out, "")
            self._out.print(as_rich(table))

    def complain(self, kind: str, text: str) -> None:
        self._warned.add(text)
        self._write(self._err, f"{kind}: {text}", "red" if kind == "error" else "yellow")

    def _write(self, console: Console, text: str, style: str = "") -> None:
        if self._status:
            self._status.stop()
        console.print(Text("\n".join(map(printable, text.split("\n"))), style), soft_wrap=True)

    @contextmanager
    def attached(self, *, verbose: bool) -> Iterator[None]:
        """Show our warnings plainly. With no terminal to show progress on, log each pass."""
        handler = logging.StreamHandler(sys.stderr)
        handler.setFormatter(logging.Formatter("%(asctime)s spark-fim %(message)s", "%Y-%m-%d %H:%M:%S"))
        handler.setLevel(logging.WARNING if self._status and not verbose else logging.INFO)
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
        try:
            with warnings.catch_warnings(), nullcontext() if verbose else _other_loggers_muted():
                warnings.simplefilter("default" if verbose else "ignore")
                warnings.simplefilter("always", FimWarning)
                warnings.showwarning = lambda message, *_, **__: self.complain("warning", str(message))
                yield
        finally:
            logger.removeHandler(handler)
            if self._status:
                self._status.stop()


@contextmanager
def _other_loggers_muted() -> Iterator[None]:
    """These print a stack trace for errors that are about to be raised anyway."""
    noisy = [logging.getLogger(name) for name in ("", "SQLQueryContextLogger", "DataFrameQueryContextLogger")]

    def nothing(_record: logging.LogRecord) -> bool:
        return False

    for each in noisy:
        each.addFilter(nothing)
    try:
        yield
    finally:
        for each in noisy:
            each.removeFilter(nothing)
