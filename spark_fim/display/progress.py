"""A line that names the current pass, in a notebook."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from spark_fim.engine.run import Progress


@contextmanager
def notebook_progress() -> Iterator[Progress | None]:
    """None outside a notebook. The line is cleared at the end."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if not hasattr(shell, "kernel"):
        yield None
        return
    from IPython.display import display

    line = display({"text/plain": "spark_fim: starting"}, raw=True, display_id=True)
    start, is_open = time.perf_counter(), True

    def show(step: str) -> None:
        if is_open:  # A result may run more passes later, in another cell.
            line.update({"text/plain": f"spark_fim: {step} (at {time.perf_counter() - start:.0f} s)"}, raw=True)

    try:
        yield show
    finally:
        is_open = False
        line.update({"text/plain": ""}, raw=True)
