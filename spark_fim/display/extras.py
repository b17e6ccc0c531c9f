"""Libraries that only some outputs need."""

from __future__ import annotations

import importlib
from typing import Any

from spark_fim.errors import FimError


def optional(module: str, extra: str = "plot") -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise FimError(
            f'This needs {module.split(".")[0]}. In a clone of spark_fim, run: pip install ".[{extra}]"'
        ) from None
