"""Where working data is kept between Spark jobs, and its release."""

from __future__ import annotations

import uuid
from collections.abc import Callable
from contextlib import suppress

from pyspark import StorageLevel
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame

from spark_fim.engine.filesystem import filesystem_for
from spark_fim.errors import InputError

# Rows are megabytes each, so Parquet must check its buffers after every one.
_BLOB_OPTIONS = {
    "parquet.page.size.row.check.min": "1",
    "parquet.page.size.row.check.max": "1",
    "parquet.enable.dictionary": "false",
}


class Storage:
    def __init__(self, checkpoint_dir: str | None) -> None:
        self._checkpoint_dir = checkpoint_dir
        self._releases: list[Callable[[], object]] = []

    def keep(self, frame: DataFrame) -> DataFrame:
        """A frame with the same rows that is computed at most once, short of a lost executor."""
        if self._checkpoint_dir is None:
            try:
                frame.persist(StorageLevel.MEMORY_AND_DISK_DESER)
            except PySparkException as error:
                if "PERSIST" not in str(error).upper():
                    raise
                raise InputError(
                    "This Spark does not allow persist. Give a folder for working files: "
                    "settings=fim.Settings(checkpoint_dir=...)."
                ) from error
            self._releases.append(frame.unpersist)
            return frame
        files = filesystem_for(frame.sparkSession, self._checkpoint_dir)
        folder = f"{files.absolute(str(self._checkpoint_dir))}/spark_fim-{uuid.uuid4().hex}"
        self._releases.append(lambda: files.delete(folder))
        frame.write.options(**_BLOB_OPTIONS).parquet(folder)
        return frame.sparkSession.read.schema(frame.schema).parquet(folder)

    def adopt(self, other: Storage) -> None:
        self._releases.append(other.free)

    def free(self) -> None:
        while self._releases:
            # This runs while other errors unwind, and after a session has stopped: it must not hide them.
            with suppress(Exception):
                self._releases.pop()()
