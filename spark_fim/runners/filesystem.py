"""Small file operations, on a local path or through PyArrow."""

from __future__ import annotations

import glob
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from typing import Protocol

import pyarrow as pa
from pyarrow import fs

from spark_fim.errors import InputError, SparkOnlyError

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+):/")  # One letter would be a Windows drive.
# Databricks mounts its volumes here, and its Spark takes them only without `file:`. On macOS these are plain disks.
_VOLUME = re.compile("(?:dbfs:|file:)?(/Volumes/.*)" if sys.platform != "darwin" else "dbfs:(/Volumes/.*)")


class FileSystem(Protocol):
    def absolute(self, path: str) -> str: ...
    def exists(self, path: str) -> bool: ...
    def is_folder(self, path: str) -> bool: ...
    def size(self, path: str) -> int | None: ...
    def names(self, folder: str) -> list[str]: ...
    def file_sizes(self, folder: str) -> dict[str, int]: ...
    def read(self, path: str) -> bytes: ...
    def write(self, path: str, content: bytes) -> None: ...
    def make_folder(self, path: str) -> None: ...
    def move(self, source: str, target: str) -> None: ...  # One file, over any that is there.
    def delete(self, path: str) -> None: ...
    def delete_if_empty(self, folder: str) -> None: ...


def scheme_of(path: str) -> str | None:
    return match[1].lower() if (match := _SCHEME.match(path)) else None


def is_local(path: str) -> bool:
    return scheme_of(path) in (None, "file")


def local_path(path: str) -> str:
    return os.path.realpath(os.path.expanduser(re.sub("^file:(//(localhost)?(?=/))?", "", path)))


def volume_path(path: str) -> str | None:
    return match[1] if (match := _VOLUME.fullmatch(path)) else None


def place_of(path: str) -> str:
    """One spelling for all the names of a file."""
    return local_path(volume_path(path) or path) if volume_path(path) or is_local(path) else _as_s3(path)


def fixed_folder(pattern: str) -> str:
    """The part of a glob above its first wildcard."""
    return re.sub(r"/[^/]*[*?\[].*", "", pattern)


def unreachable(path: str, cause: object) -> InputError:
    return InputError(f"Cannot reach {path}. Check the path and its permissions. {cause}")


@contextmanager
def reaching(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise unreachable(path, error) from None


def _as_s3(path: str) -> str:
    return re.sub("^s3[an]:", "s3:", path)


class ArrowFileSystem:
    def __init__(self, path: str) -> None:
        self._root, self._inner_root = "", ""
        if is_local(path):
            self.arrow = fs.LocalFileSystem()
            return
        # Only the root goes through the URI parser: Hadoop's paths are not percent-encoded.
        self._root = re.match(r"[^:]+:(//[^/]*)?", path)[0]  # type: ignore[index]
        try:
            self.arrow, self._inner_root = fs.FileSystem.from_uri(_as_s3(self._root) + "/")
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError) as error:
            raise SparkOnlyError(
                f"This process cannot reach {path}: {error}. Use classic Spark, a mounted folder, or a path that "
                "PyArrow can open."
            ) from None

    def inner(self, path: str) -> str:
        """The path as PyArrow names it."""
        return self._inner_root.rstrip("/") + path[len(self._root) :].rstrip("/") if self._root else local_path(path)

    def absolute(self, path: str) -> str:
        return path.rstrip("/") if self._root else "file:" + local_path(path)

    def exists(self, path: str) -> bool:
        return self._info(path).type != fs.FileType.NotFound

    def is_folder(self, path: str) -> bool:
        return self._info(path).type == fs.FileType.Directory

    def size(self, path: str) -> int | None:
        return self._info(path).size

    def _info(self, path: str) -> fs.FileInfo:
        return self.arrow.get_file_info(self.inner(path))

    def _listing(self, folder: str, *, recursive: bool) -> list[fs.FileInfo]:
        selector = fs.FileSelector(self.inner(folder), allow_not_found=True, recursive=recursive)
        return self.arrow.get_file_info(selector) if self.is_folder(folder) else []

    def names(self, folder: str) -> list[str]:
        return [info.base_name for info in self._listing(folder, recursive=False)]

    def file_sizes(self, folder: str) -> dict[str, int]:
        start = len(self.inner(folder).rstrip("/")) + 1
        return {info.path[start:]: info.size for info in self._listing(folder, recursive=True) if info.is_file}

    def matches(self, pattern: str) -> list[str]:
        if not self._root:
            return glob.glob(local_path(pattern), recursive=True)
        found = [folder := fixed_folder(pattern)]
        for part in pattern.rstrip("/")[len(folder) + 1 :].split("/"):
            found = [f"{each}/{name}" for each in found for name in self.names(each) if fnmatchcase(name, part)]
        return found if folder != pattern else []

    def read(self, path: str) -> bytes:
        with self.arrow.open_input_stream(self.inner(path), compression=None) as stream:
            return stream.read()

    def write(self, path: str, content: bytes) -> None:
        with self.arrow.open_output_stream(self.inner(path), compression=None) as stream:
            stream.write(content)

    def make_folder(self, path: str) -> None:
        if self.arrow.type_name in ("local", "hdfs"):  # An object store has none, and its markers would be litter.
            self.arrow.create_dir(self.inner(path))

    def move(self, source: str, target: str) -> None:
        self.arrow.move(self.inner(source), self.inner(target))

    def delete(self, path: str) -> None:
        with suppress(FileNotFoundError):
            (self.arrow.delete_dir if self.is_folder(path) else self.arrow.delete_file)(self.inner(path))

    def delete_if_empty(self, folder: str) -> None:
        if not self._root:
            with suppress(OSError):
                os.rmdir(self.inner(folder))
