"""Keeping a frame between jobs, and freeing it once nothing refers to it."""

from __future__ import annotations

import atexit
import os
import queue
import shutil
import tempfile
import threading
import uuid
import weakref
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial

import pyspark
from pyspark import StorageLevel
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession

from spark_fim.errors import InputError
from spark_fim.runners.spark import cluster, internals
from spark_fim.runners.spark.cells import STORED, Form
from spark_fim.runners.spark.hadoop import escape_glob, filesystem_for
from spark_fim.runners.spark.tasks import NOTE, PAYLOAD, REFUSAL
from spark_fim.runners.storage import Lease

# Rows are megabytes each, so Parquet must check its buffers after every one.
_BLOB_OPTIONS = {
    "parquet.block.size": str(1 << 24),  # The JVM holds a whole row group, to write it and to read it.
    "parquet.page.size.row.check.min": "1",
    "parquet.page.size.row.check.max": "1",
    "parquet.enable.dictionary": "false",
}
_FREED = f"{REFUSAL}This result was freed, and its working files with it. Use its tables before unpersist."
_FOLDER_VARIABLE = "SPARK_FIM_CHECKPOINT_DIR"
_POLL_SECONDS = 1


@dataclass(eq=False)
class _Kept:
    frees: list[Callable[[], object]] = field(default_factory=list)
    forgets: list[Callable[[], object]] = field(default_factory=list)  # Only once no frame can name it any more.
    is_in_use: Callable[[], bool] | None = None
    is_on_disk: bool = False
    lock: threading.Lock = field(default_factory=threading.Lock)

    def free(self) -> None:
        with self.lock:
            while self.frees:
                with suppress(Exception):  # The session may have stopped.
                    self.frees.pop()()

    def dispose(self) -> bool:
        with suppress(Exception):
            if self.frees and self.is_in_use and self.is_in_use():
                return False
        self.frees[:0] = self.forgets
        self.free()
        _live.discard(self)
        return True


_live: set[_Kept] = set()
_unreferenced: queue.SimpleQueue[_Kept] = queue.SimpleQueue()


class _SparkLease(Lease):
    def __init__(self, kept: _Kept, frame: DataFrame) -> None:
        super().__init__(kept.free)
        self._kept, self._frame = kept, frame
        # A finaliser may run in the middle of a call to the JVM, so it leaves the work to a thread.
        weakref.finalize(self, _unreferenced.put, kept)

    def hand_out(self) -> None:
        """On classic Spark, frames derived from a user's hold no Python object of ours, so the JVM is watched."""
        if self._kept.is_in_use is None and internals.spark_context(self._frame.sparkSession):
            self._kept.is_in_use = internals.watch(self._frame) or (lambda: True)


def keep(
    spark: SparkSession, rows: Callable[[Form], DataFrame], checkpoint_dir: str | None, *, outlasts_source: bool
) -> tuple[Callable[[str], DataFrame], Lease]:
    """Compute these rows at most once, short of a lost executor. Gives each column's cells, beside the notes."""
    _start_sweeping()
    checkpoint_dir = checkpoint_dir or os.environ.get(_FOLDER_VARIABLE) or None
    _live.add(kept := _Kept())
    is_padded = False
    try:
        if checkpoint_dir is None:
            form = STORED._replace(folder=_local_folder(kept) if _is_one_process(spark) else None)
            stored = _persisted(rows(form), kept) if internals.spark_context(spark) else None
            if stored is None:
                stored, is_padded = _cached(rows(form._replace(is_padded=True)), kept, outlasts_source), True
        else:
            stored = _in_files(rows(STORED._replace(in_lists=True)), checkpoint_dir, kept)
    except BaseException:
        kept.dispose()
        raise
    return partial(_cells_of, stored, checkpoint_dir is not None, is_padded), _SparkLease(kept, stored)


def _cells_of(stored: DataFrame, in_lists: bool, is_padded: bool, column: str) -> DataFrame:
    cells = stored.selectExpr(f"{f'explode_outer({column})' if in_lists else column} AS {PAYLOAD}", NOTE)
    return cells.where(f"{PAYLOAD} IS NOT NULL OR {NOTE} IS NOT NULL") if is_padded else cells


def folder_for_tasks(spark: SparkSession) -> tuple[str, object] | None:
    """In local mode, a new folder and a token. The folder stays while any plan or RDD holds a step with the token."""
    if not _is_one_process(spark) or not (watched := internals.watched_broadcast(spark)):
        return None
    _start_sweeping()
    token, is_in_use = watched
    folder = _local_folder(kept := _Kept(is_in_use=is_in_use))
    weakref.finalize(token, _unreferenced.put, kept)
    return folder, token


def _is_one_process(spark: SparkSession) -> bool:
    return bool(internals.spark_context(spark) and cluster.local_cores(spark))


def _local_folder(kept: _Kept) -> str:
    """In local mode, a file reaches the next task several times as fast as a row does."""
    root = pyspark.SparkFiles.getRootDirectory()  # Spark removes it when the session stops.
    folder = tempfile.mkdtemp(prefix="spark_fim-", dir=root)
    kept.frees.append(lambda: shutil.rmtree(folder))
    return folder


def _persisted(frame: DataFrame, kept: _Kept) -> DataFrame | None:
    if not (persisted := internals.persist_rows(frame)):
        return None
    rows, unpersist = persisted
    kept.frees.append(partial(unpersist, bool(kept.frees)))  # If rows name files, none may outlive its file.
    return rows


def _cached(frame: DataFrame, kept: _Kept, outlasts_source: bool) -> DataFrame:
    spark, view = frame.sparkSession, _pin(frame, kept)
    # Spark drops a cache when the session writes to a folder that it reads, but does not look into subqueries.
    hidden = f"SELECT kept.* FROM (SELECT 1), LATERAL (TABLE {view}) kept"  # The join costs a job.
    cached = spark.sql(hidden) if outlasts_source else spark.table(view)
    try:
        cached.persist(StorageLevel.DISK_ONLY)  # On the heap, such large arrays take up to twice what Spark counts.
    except PySparkException as error:
        if "PERSIST" not in str(error).upper():
            raise
        raise InputError(
            "This Spark does not allow persist. Give a folder for working files: "
            f'os.environ["{_FOLDER_VARIABLE}"] = "/Volumes/..." for every call, or checkpoint_dir in fim.Settings.'
        ) from error
    kept.frees.append(lambda: cached.unpersist(blocking=True))
    return cached


def _pin(frame: DataFrame, kept: _Kept) -> str:
    """A view of the frame. Connect analyses a plan anew for each action, with new seeds and files, but not a view."""
    name, catalog = f"spark_fim_{uuid.uuid4().hex}", frame.sparkSession.catalog
    frame.createTempView(name)
    kept.forgets.append(lambda: catalog.dropTempView(name))
    return name


def _in_files(frame: DataFrame, checkpoint_dir: str, kept: _Kept) -> DataFrame:
    spark = frame.sparkSession
    files = filesystem_for(spark, checkpoint_dir)
    folder = f"{files.absolute(checkpoint_dir)}/spark_fim-{uuid.uuid4().hex}-until-unpersist"
    kept.frees.append(lambda: files.delete(folder))
    kept.is_on_disk = True
    frame.write.options(**_BLOB_OPTIONS).parquet(f"{folder}/rows")
    spark.range(0, 1, 1, 1).selectExpr("'Deleted when its result is freed.'").write.text(sign := f"{folder}/in-use")
    rows = spark.read.schema(frame.schema).parquet(escape_glob(f"{folder}/rows"))
    # In a Cartesian product each task first reads the right side, so a freed folder gives our message and not a
    # missing file. A broadcast or a shuffle would not do, since a frame that has run keeps their outcome.
    signs = spark.read.option("ignoreMissingFiles", True).text(escape_glob(sign)).coalesce(1)
    guard = signs.selectExpr(f"assert_true(count(*) > 0, '{_FREED}') AS spark_fim_freed")
    guarded = rows.crossJoin(guard.where("spark_fim_freed IS NULL").select().hint("shuffle_replicate_nl"))
    return guarded if internals.spark_context(spark) else spark.table(_pin(guarded, kept))


@cache
def _start_sweeping() -> None:
    threading.Thread(target=_sweep, name="spark_fim storage", daemon=True).start()
    atexit.register(_delete_files)


def _delete_files() -> None:
    for kept in list(_live):
        if kept.is_on_disk:
            kept.free()


def _sweep() -> None:
    waiting: list[_Kept] = []
    while True:
        with suppress(queue.Empty):
            if not (kept := _unreferenced.get(timeout=_POLL_SECONDS if waiting else None)).dispose():
                waiting.append(kept)
            continue
        waiting = [kept for kept in waiting if not kept.dispose()]
