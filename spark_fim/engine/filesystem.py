"""Small file operations on the paths that Spark reads and writes."""

from __future__ import annotations

import os
import re
from typing import Any, Protocol

from pyarrow import fs
from pyspark.sql import SparkSession

from spark_fim.engine.session import spark_context


class FileSystem(Protocol):
    def absolute(self, path: str) -> str: ...
    def exists(self, path: str) -> bool: ...
    def is_folder(self, path: str) -> bool: ...
    def names(self, folder: str) -> list[str]: ...
    def file_sizes(self, folder: str) -> dict[str, int]: ...
    def read(self, path: str) -> bytes: ...
    def write(self, path: str, content: bytes) -> None: ...
    def make_folder(self, path: str) -> None: ...
    def rename(self, source: str, target: str) -> None: ...
    def delete(self, path: str) -> None: ...


def filesystem_for(spark: SparkSession, path: str) -> FileSystem:
    """Spark's own Hadoop client where there is one. On Connect, the client must reach the path itself."""
    context = spark_context(spark)
    return _Hadoop(context, path) if context else _Arrow(path)


class _Hadoop:
    def __init__(self, context: Any, path: str) -> None:
        self._jvm = context._jvm
        self._path = context._jvm.org.apache.hadoop.fs.Path
        self._fs = self._path(path).getFileSystem(context._jsc.hadoopConfiguration())
        self._is_local = self._fs.getUri().getScheme() == "file"
        if self._is_local:  # The raw one writes no checksum files, and renames atomically.
            self._fs = self._fs.getRaw()

    def absolute(self, path: str) -> str:
        if self._is_local and not path.startswith("file:"):
            path = os.path.abspath(os.path.expanduser(path))  # The JVM does not follow Python's os.chdir.
        qualified = self._fs.makeQualified(self._path(path)).toString()
        return "file:" + os.path.realpath(qualified[5:]) if qualified.startswith("file:") else qualified

    def exists(self, path: str) -> bool:
        return self._fs.exists(self._path(path))

    def is_folder(self, path: str) -> bool:
        return self._fs.isDirectory(self._path(path))

    def names(self, folder: str) -> list[str]:
        return [status.getPath().getName() for status in self._fs.listStatus(self._path(folder))]

    def file_sizes(self, folder: str) -> dict[str, int]:
        sizes: dict[str, int] = {}
        for status in self._fs.listStatus(self._path(folder)):
            name = status.getPath().getName()
            if status.isDirectory():
                sizes |= {f"{name}/{inner}": n for inner, n in self.file_sizes(f"{folder}/{name}").items()}
            else:
                sizes[name] = status.getLen()
        return sizes

    def read(self, path: str) -> bytes:
        stream = self._fs.open(self._path(path))
        try:
            return bytes(self._jvm.org.apache.hadoop.io.IOUtils.readFullyToByteArray(stream))
        finally:
            stream.close()

    def write(self, path: str, content: bytes) -> None:
        stream = self._fs.create(self._path(path))
        try:
            stream.write(bytearray(content))
        finally:
            stream.close()

    def make_folder(self, path: str) -> None:
        if not self._fs.mkdirs(self._path(path)):
            raise OSError(f"Cannot create {path}")

    def rename(self, source: str, target: str) -> None:
        # Given a folder that exists, Hadoop would move the source inside it.
        if self.exists(target) or not self._fs.rename(self._path(source), self._path(target)):
            raise OSError(f"Cannot rename {source} to {target}")

    def delete(self, path: str) -> None:
        self._fs.delete(self._path(path), True)


class _Arrow:
    def __init__(self, path: str) -> None:
        self._fs = fs.FileSystem.from_uri(self._uri(path))[0] if self._is_remote(path) else fs.LocalFileSystem()

    @staticmethod
    def _is_remote(path: str) -> bool:
        return "://" in path and not path.startswith("file:")

    @staticmethod
    def _uri(path: str) -> str:
        return re.sub("^s3[an]:", "s3:", path)

    def _inner(self, path: str) -> str:
        if self._is_remote(path):
            return fs.FileSystem.from_uri(self._uri(path))[1]
        return os.path.realpath(os.path.expanduser(re.sub("^file:(//)?", "", path)))

    def absolute(self, path: str) -> str:
        return path.rstrip("/") if self._is_remote(path) else "file:" + self._inner(path)

    def exists(self, path: str) -> bool:
        return self._fs.get_file_info(self._inner(path)).type != fs.FileType.NotFound

    def is_folder(self, path: str) -> bool:
        return self._fs.get_file_info(self._inner(path)).type == fs.FileType.Directory

    def names(self, folder: str) -> list[str]:
        return [info.base_name for info in self._fs.get_file_info(fs.FileSelector(self._inner(folder)))]

    def file_sizes(self, folder: str) -> dict[str, int]:
        root = self._inner(folder)
        found = self._fs.get_file_info(fs.FileSelector(root, recursive=True))
        return {info.path[len(root) + 1 :]: info.size for info in found if info.is_file}

    def read(self, path: str) -> bytes:
        with self._fs.open_input_stream(self._inner(path)) as stream:
            return stream.read()

    def write(self, path: str, content: bytes) -> None:
        with self._fs.open_output_stream(self._inner(path)) as stream:
            stream.write(content)

    def make_folder(self, path: str) -> None:
        self._fs.create_dir(self._inner(path))

    def rename(self, source: str, target: str) -> None:
        if not self._is_remote(source) or self._fs.type_name == "hdfs":
            self._fs.move(self._inner(source), self._inner(target))
            return
        # An object store cannot move a folder.
        fs.copy_files(
            self._inner(source), self._inner(target), source_filesystem=self._fs, destination_filesystem=self._fs
        )
        self.delete(source)

    def delete(self, path: str) -> None:
        if self.is_folder(path):
            self._fs.delete_dir(self._inner(path))
        elif self.exists(path):
            self._fs.delete_file(self._inner(path))
