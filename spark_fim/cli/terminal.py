"""Answers go to standard output. Progress, warnings and errors go to standard error."""

from __future__ import annotations

import io
import logging
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.text import Text

from spark_fim.display.grids import Grid, as_rich, printable
from spark_fim.errors import FimWarning
from spark_fim.runners.choice import launcher_errors, under_spark_submit

_PIPE_WIDTH = 200


class Terminal:
    def __init__(self) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):  # An item's name must not crash an ASCII terminal.
            sys.stdout.reconfigure(errors="backslashreplace")
        self._out = Console(force_terminal=sys.stdout.isatty(), width=None if sys.stdout.isatty() else _PIPE_WIDTH)
        self._err = Console(
            file=launcher_errors() if under_spark_submit() else sys.stderr, force_terminal=sys.stderr.isatty()
        )
        self._status = self._err.status("") if sys.stderr.isatty() else None
        self._warned: set[str] = set()

    def progress(self, step: str) -> None:
        """A spinner on a terminal, and otherwise a log line."""
        if self._status:
            self._status.update(Text(step))
            self._status.start()
        else:
            self._write(self._err, f"{time.strftime('%Y-%m-%d %H:%M:%S')} spark-fim {step}")

    def say(self, text: str) -> None:
        if text not in self._warned or not sys.stdout.isatty():  # A terminal shows both streams.
            self._write(self._out, text)

    def table(self, table: Grid) -> None:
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
        """Show our warnings plainly, and other libraries' only on request."""
        if not verbose:  # PySpark and Py4J log a stack trace for errors that are about to be raised anyway.
            logging.disable(logging.CRITICAL)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("default" if verbose else "ignore")
                warnings.simplefilter("always", FimWarning)
                warnings.showwarning = lambda message, *_, **__: self.complain("warning", str(message))
                yield
        finally:
            logging.disable(logging.NOTSET)
            if self._status:
                self._status.stop()
