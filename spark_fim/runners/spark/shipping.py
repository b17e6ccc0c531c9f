"""Pickles of the steps and messages that pass between the driver and the tasks."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from pyspark import cloudpickle

from spark_fim.runners.portable import recipe_for
from spark_fim.version import __version__

BAD_EXECUTOR = "spark_fim cannot run on the executors. "
INSTALL_ADVICE = (
    f"Install spark_fim {__version__} and its dependencies in every executor's Python, or name a Python that has them "
    "in spark.pyspark.python. docs/deployment.md shows how."
)

Task = Callable[[Iterator[Any]], Iterator[Any]]


class _Pickler(cloudpickle.CloudPickler):
    def reducer_override(self, value: Any) -> Any:
        return recipe_for(value) or super().reducer_override(value)


def pickled(value: Any) -> bytes:
    _Pickler(file := io.BytesIO(), protocol=5).dump(value)
    return file.getvalue()


class _Parcel:
    """Arrives as bytes, so that the executor needs nothing of ours to unpickle it."""

    def __init__(self, contents: Any) -> None:
        self._contents = contents

    def __reduce__(self) -> tuple[Any, ...]:
        return bytes, (pickled(self._contents),)


def shipped(task: Task) -> Task:
    """The task, behind a check of the executor's installation."""

    def checked(parcel: Any, version: str, message: str, batches: Iterator[Any]) -> Iterator[Any]:
        # Being nested, this travels as code and not by name. It may use nothing of our package.
        import pickle
        import sys

        try:
            from spark_fim.version import __version__ as installed
        except ImportError as error:
            raise RuntimeError(message.format(f"{sys.executable} says: {error}.")) from None
        if installed != version:
            raise RuntimeError(message.format(f"{sys.executable} has version {installed}."))
        return pickle.loads(parcel)(batches)

    return partial(checked, _Parcel(task), __version__, f"{BAD_EXECUTOR}{{}} {INSTALL_ADVICE}")
