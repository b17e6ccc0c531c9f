"""Replacing a folder so that, wherever the run stops, a whole result can be loaded.

A result is written under a hidden folder beside the target, with its manifest last. Then the old result moves
there, the new one moves to the target, and the hidden folder goes. The manifest lists every file, so a
half-moved copy, which an object store can leave, is never taken for a whole one.
"""

from __future__ import annotations

import json
import os
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any
from urllib.parse import unquote

from pyspark.sql import DataFrame, SparkSession

from spark_fim.engine.filesystem import FileSystem, filesystem_for
from spark_fim.engine.session import input_files
from spark_fim.errors import InputError

_DESKTOP_LITTER = frozenset({".DS_Store", "Thumbs.db"})


@dataclass(frozen=True)
class Kind:
    """A kind of folder that we write, and so may replace."""

    name: str
    manifest: str
    entries: frozenset[str]  # Beside the manifest.
    how_to_overwrite: str


@dataclass(frozen=True)
class Target:
    spark: SparkSession
    files: FileSystem
    path: str
    kind: Kind

    @classmethod
    def at(cls, spark: SparkSession, path: str, kind: Kind) -> Target:
        if not path.strip():
            raise InputError("The path of a result cannot be empty.")
        files = filesystem_for(spark, path)
        return cls(spark, files, files.absolute(path).rstrip("/"), kind)

    @property
    def shown(self) -> str:
        return self.path.removeprefix("file:")

    @property
    def spare(self) -> str:
        parent, _, name = self.path.rpartition("/")
        return f"{parent}/.{name}.spark_fim"

    def manifest(self, folder: str) -> dict[str, Any] | None:
        """The folder's manifest, if it is one of ours."""
        path = f"{folder}/{self.kind.manifest}"
        if not self.files.exists(path) or self.files.is_folder(path):
            return None
        with suppress(ValueError):
            manifest = json.loads(self.files.read(path))
            if isinstance(manifest, dict) and manifest.get("format") == self.kind.name:
                return manifest
        return None

    def _data_files(self, folder: str) -> dict[str, int]:
        """The files that Spark would read, so not markers or checksums, which copying may lose."""
        own = self.kind.entries
        sizes = self.files.file_sizes(folder).items()
        return {n: size for n, size in sizes if n.split("/")[0] in own and not n.split("/")[-1].startswith((".", "_"))}

    def _whole_manifest(self, folder: str) -> dict[str, Any] | None:
        manifest = self.manifest(folder)
        return manifest if manifest and manifest.get("files") == self._data_files(folder) else None

    def _spares(self) -> list[str]:
        """Newest first."""
        names = self.files.names(self.spare) if self.files.exists(self.spare) else []
        return [f"{self.spare}/{name}" for name in sorted(names, reverse=True)]

    def open(self, newest_version: int) -> tuple[str, dict[str, Any]]:
        """The folder to load and its manifest: the target, or else what an interrupted commit left."""
        whole = ((folder, self._whole_manifest(folder)) for folder in chain([self.path], self._spares()))
        folder, manifest = next((each for each in whole if each[1]), (None, self.manifest(self.path)))
        if manifest is None:
            problem = f"is not a {self.kind.name}" if self.files.exists(self.path) else "does not exist"
            raise InputError(f"{self.shown} {problem}.")
        if (version := manifest["format_version"]) > newest_version:
            raise InputError(f"{self.shown} has format version {version}. Upgrade spark_fim to read it.")
        if folder is None:
            raise InputError(
                f"{self.shown} is damaged: its files differ from the list in {self.kind.manifest}. Restore it, or "
                "mine again."
            )
        return folder, manifest

    def check_outside(self, inputs: Iterable[DataFrame]) -> None:
        if not self.files.exists(self.path):
            return
        for file in (unquote(file) for frame in inputs for file in input_files(frame)):
            where = "file:" + os.path.realpath("/" + file[5:].lstrip("/")) if file.startswith("file:") else file
            if where == self.path or where.startswith(f"{self.path}/"):
                raise InputError(f"{self.shown} holds the input, so it is never replaced. Give another folder.")

    def check(self, *, overwrite: bool) -> None:
        """Refuse to touch anything but nothing, an empty folder or, with `overwrite`, a result of ours."""
        names: set[str] = set()
        if self.files.exists(self.path):
            if not self.files.is_folder(self.path):
                raise InputError(f"{self.shown} is a file. Give a folder for the result.")
            names = set(self.files.names(self.path)) - _DESKTOP_LITTER
        own = self.kind.entries | {self.kind.manifest}
        interrupted = any(self._whole_manifest(folder) for folder in self._spares())
        if names and not (self.manifest(self.path) or (interrupted and names <= own)):
            raise InputError(f"{self.shown} is not a {self.kind.name}, so it is never replaced. Give a new folder.")
        if foreign := sorted(names - own):
            raise InputError(f"{self.shown} also holds {foreign[0]!r}, which is not ours to remove. Move it first.")
        if (names or interrupted) and not overwrite:
            raise InputError(f"{self.shown} already holds a result. Use {self.kind.how_to_overwrite} to replace it.")

    def check_writable(self) -> None:
        probe = f"{self.spare}/probe-{uuid.uuid4().hex}"
        try:
            self.files.make_folder(probe)
            self.files.delete(probe)
            self._remove_spare_if_empty()
        except Exception as error:  # Each filesystem has its own errors.
            parent = self.shown.rpartition("/")[0] or "/"
            raise InputError(f"Cannot write in {parent}. Check the path and its permissions.") from error

    def _remove_spare_if_empty(self) -> None:
        if self.files.exists(self.spare) and not self.files.names(self.spare):
            self.files.delete(self.spare)

    @contextmanager
    def replacing(self, manifest: dict[str, Any]) -> Iterator[str]:
        """Give a folder to write in. On a clean exit it gets the manifest and becomes the target."""
        stamp = f"{self.spare}/{time.time_ns():020d}-{uuid.uuid4().hex[:8]}"
        draft = f"{stamp}-new"
        try:
            self.files.make_folder(draft)
            yield draft
            self.check(overwrite=True)  # The target may have changed while Spark was writing.
            content = {"format": self.kind.name, **manifest, "files": self._data_files(draft)}
            self.files.write(f"{draft}/{self.kind.manifest}", json.dumps(content, indent=2).encode())
        except BaseException:
            with suppress(Exception):
                self.files.delete(draft)
                self._remove_spare_if_empty()
            raise
        if self.files.exists(self.path):
            self.files.rename(self.path, f"{stamp}-earlier")
        self.files.rename(draft, self.path)
        self.files.delete(self.spare)
