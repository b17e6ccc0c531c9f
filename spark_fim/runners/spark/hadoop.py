"""Small file operations through Spark's own Hadoop client, which has the session's credentials."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any

from pyspark.sql import SparkSession

from spark_fim.runners.filesystem import ArrowFileSystem, FileSystem, scheme_of, volume_path
from spark_fim.runners.spark import internals
from spark_fim.runners.spark.failures import explained


def escape_glob(path: str) -> str:
    """Spark reads every path as a glob."""
    return re.sub(r"([\\\[\]{}*?])", r"\\\1", path)


def for_hadoop(path: str) -> str:
    """It takes a bucket's root only with a closing slash."""
    return f"{path}/" if re.fullmatch("[^/]+://[^/]+", path) else path


def filesystem_for(spark: SparkSession, path: str) -> FileSystem:
    """Local paths need no JVM. On Connect, this process must reach any path itself."""
    if volume_path(path):
        return _Volume("/")
    if scheme_of(path) != "file" and (hadoop := internals.hadoop(spark)):
        package, configuration = hadoop
        if scheme_of(path) or scheme_of(configuration.get("fs.defaultFS")) not in (None, "file"):
            with explained():
                return _HadoopFileSystem(package, configuration, path)
    return ArrowFileSystem(path)


class _Volume(ArrowFileSystem):
    """This process uses the mount, and Spark does the tasks' reading and writing."""

    def inner(self, path: str) -> str:
        return os.path.normpath(volume_path(path) or path)

    absolute = inner


def _with_os_errors(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def call(*arguments: Any) -> Any:
        try:
            return method(*arguments)
        except Exception as error:
            if not (cause := getattr(error, "java_exception", None)):  # A Connect client may have no Py4J to import.
                raise
            said = str(cause).splitlines()[0]
            raise (FileNotFoundError if "FileNotFound" in said else OSError)(said) from error

    return call


class _HadoopFileSystem:
    def __init__(self, package: Any, configuration: Any, path: str) -> None:
        self._package, self._path_class = package, package.fs.Path
        self._fs = self._path(path if scheme_of(path) else "/").getFileSystem(configuration)

    def _path(self, path: str) -> Any:
        return self._path_class(for_hadoop(path))

    def absolute(self, path: str) -> str:
        spelt = path if scheme_of(path) or path[0] == "/" else f"./{path}"
        return self._fs.makeQualified(self._path(spelt)).toString().rstrip("/")

    @_with_os_errors
    def exists(self, path: str) -> bool:
        return self._fs.exists(self._path(path))

    @_with_os_errors
    def is_folder(self, path: str) -> bool:
        return self._fs.isDirectory(self._path(path))

    @_with_os_errors
    def size(self, path: str) -> int | None:
        return self._fs.getFileStatus(self._path(path)).getLen() if self.exists(path) else None

    def _listing(self, folder: str) -> list[Any]:
        try:
            return list(self._fs.listStatus(self._path(folder))) if self.is_folder(folder) else []
        except Exception:
            if self.exists(folder):
                raise
            return []  # Another writer has just removed it.

    @_with_os_errors
    def names(self, folder: str) -> list[str]:
        return [status.getPath().getName() for status in self._listing(folder)]

    @_with_os_errors
    def file_sizes(self, folder: str) -> dict[str, int]:
        sizes: dict[str, int] = {}
        for status in self._listing(folder):
            name = status.getPath().getName()
            if status.isDirectory():
                sizes |= {f"{name}/{inner}": n for inner, n in self.file_sizes(f"{folder}/{name}").items()}
            else:
                sizes[name] = status.getLen()
        return sizes

    @_with_os_errors
    def read(self, path: str) -> bytes:
        if not self.exists(path):
            raise FileNotFoundError(path)
        stream = self._fs.open(self._path(path))
        try:
            return bytes(self._package.io.IOUtils.readFullyToByteArray(stream))
        finally:
            stream.close()

    @_with_os_errors
    def write(self, path: str, content: bytes) -> None:
        stream = self._fs.create(self._path(path))
        try:
            stream.write(bytearray(content))
        finally:
            stream.close()

    @_with_os_errors
    def make_folder(self, path: str) -> None:
        if not self._fs.mkdirs(self._path(path)):
            raise OSError(f"Cannot create {path}")

    @_with_os_errors
    def move(self, source: str, target: str) -> None:
        if self.exists(target) and self.exists(source):  # Hadoop renames onto nothing.
            self._fs.delete(self._path(target), False)
        if not self._fs.rename(self._path(source), self._path(target)):
            raise OSError(f"Cannot move {source} to {target}")

    @_with_os_errors
    def delete(self, path: str) -> None:
        self._fs.delete(self._path(path), True)

    def delete_if_empty(self, folder: str) -> None:
        if self.is_folder(folder) and not self.names(folder):
            with suppress(Exception):  # It has just been filled.
                self._fs.delete(self._path(folder), False)
