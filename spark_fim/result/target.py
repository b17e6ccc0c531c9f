"""A folder that we save in: what it holds, and whether it may be replaced. docs/saved-format.md has the layout."""

from __future__ import annotations

import json
import os
import re
import uuid
import zlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from spark_fim.errors import InputError
from spark_fim.runners.filesystem import FileSystem, place_of, reaching
from spark_fim.runners.protocol import Runner
from spark_fim.runners.table import Table

Manifest = dict[str, Any]

_WRITE = r"(\d{9})-[0-9a-f]{12}"  # A number above all earlier ones in the folder, then a draw that breaks ties.
_OF_A_WRITE = re.compile(rf"(?:^|/)(?:state/({_WRITE})/|(?:part-\d+|being-replaced)-({_WRITE})\.\w+$)")
_LITTER = re.compile(r"\.DS_Store|Thumbs\.db|desktop\.ini|lost\+found|\.nfs.*|.*_\$folder\$")
_MARKER = re.compile(r"_SUCCESS|\..*\.crc|_(committed|started)_.*")  # Spark's, which go with the files they mark.


class Kind(NamedTuple):
    """A kind of folder that we write, and so may replace."""

    name: str
    version: int
    manifest: str
    folders: frozenset[str]
    how_to_overwrite: str
    texts: frozenset[str] = frozenset()  # Small files with fixed names, for other programs.

    @property
    def fixed_names(self) -> set[str]:
        return {*self.texts, *map(csv_name, self.folders - {"state"})}


def csv_name(folder: str) -> str:
    """The same at each save, so that a spreadsheet can link to it. `load` never reads it."""
    return f"{folder}/{folder.rpartition('/')[2]}.csv"


def write_of(name: str) -> str | None:
    """The write that made a file, if its name shows it."""
    return (match[1] or match[3]) if (match := _OF_A_WRITE.search(name)) else None


def is_marker(name: str) -> bool:
    return bool(_MARKER.fullmatch(name.rpartition("/")[2]))


def manifest_checksum(manifest: Manifest) -> int:
    return zlib.crc32(json.dumps({k: v for k, v in manifest.items() if k != "checksum"}, sort_keys=True).encode())


@dataclass(frozen=True)
class Target:
    runner: Runner
    files: FileSystem
    path: str
    kind: Kind

    @classmethod
    def at(cls, runner: Runner, path: str | os.PathLike[str], kind: Kind) -> Target:
        if not (path := os.fspath(path)).strip():
            raise InputError("The path of a result cannot be empty.")
        files = runner.filesystem(path)
        with reaching(path):
            files.exists(path := files.absolute(path).rstrip("/"))
        return cls(runner, files, path, kind)

    @property
    def shown(self) -> str:
        return self.path.removeprefix("file:")

    def record(self, write: str) -> str:
        """The file whose existence commits a write."""
        return f"{self.path}/state/{write}/commit.json"

    def writes(self) -> list[str]:
        """Finished or not, the newest first."""
        return sorted((n for n in self.files.names(f"{self.path}/state") if re.fullmatch(_WRITE, n)), reverse=True)

    def newest_commit(self) -> str:
        return next((write for write in self.writes() if self.files.exists(self.record(write))), "")

    def next_write(self) -> str:
        known = [*self.writes(), *filter(None, map(write_of, self.file_sizes()))]
        return f"{int(max(known, default='0').split('-')[0]) + 1:09d}-{uuid.uuid4().hex[:12]}"

    def read_manifest(self, path: str) -> Manifest | None:
        """The manifest in this file, if it is one of our kind."""
        with suppress(ValueError, FileNotFoundError):
            if self.files.exists(path) and not self.files.is_folder(path):
                manifest = json.loads(self.files.read(path))
                if isinstance(manifest, dict) and manifest.get("format") == self.kind.name:
                    return manifest
        return None

    def published(self) -> Manifest | None:
        return self.read_manifest(f"{self.path}/{self.kind.manifest}")

    def file_sizes(self) -> dict[str, int]:
        """Of the files in our own folders."""
        listings = {folder: self.files.file_sizes(f"{self.path}/{folder}") for folder in sorted(self.kind.folders)}
        return {f"{folder}/{name}": size for folder, sizes in listings.items() for name, size in sizes.items()}

    def check_outside(self, inputs: Iterable[Table]) -> None:
        if not self.files.exists(self.path):
            return
        for file in (file for table in inputs for file in table.inputs()):
            if f"{place_of(file)}/".startswith(f"{place_of(self.path)}/"):
                raise InputError(f"{self.shown} holds the input, so it is never replaced. Give another folder.")

    def check(self, *, overwrite: bool) -> None:
        """Refuse to touch anything but nothing, an empty folder or, with `overwrite`, a result of ours."""
        if self.files.exists(self.path) and not self.files.is_folder(self.path):
            raise InputError(f"{self.shown} is a file. Give a folder for the result.")
        # Listed before the manifests are read, so that a writer who commits meanwhile does not look like a stranger.
        names = [n for n in self.files.names(self.path) if n not in self.kind.folders or not self._has_folder(n)]
        names += self.file_sizes()
        published, newest = self.published(), self.newest_commit()
        has_result = bool(published or (newest and self._is_ours(newest)))
        listed = (
            {self.kind.manifest, *self.kind.fixed_names, *(published or {}).get("files", ())} if has_result else set()
        )
        strangers = [n for n in names if n not in listed and not write_of(n) and not _is_harmless(n)]
        foreign = sorted(name for name in strangers if self.files.exists(f"{self.path}/{name}"))
        if not has_result and (foreign or newest):
            raise InputError(f"{self.shown} is not a {self.kind.name}, so it is never replaced. Give a new folder.")
        if foreign:
            raise InputError(f"{self.shown} also holds {foreign[0]!r}, which is not ours to remove. Move it first.")
        if has_result and not overwrite:
            raise InputError(f"{self.shown} already holds a result. Use {self.kind.how_to_overwrite} to replace it.")

    def _has_folder(self, name: str) -> bool:
        return self.files.size(f"{self.path}/{name}") is None or self.files.is_folder(f"{self.path}/{name}")

    def _is_ours(self, write: str) -> bool:
        """A record that has just gone was replaced by a newer one."""
        return bool(self.read_manifest(self.record(write))) or not self.files.exists(self.record(write))


def _is_harmless(name: str) -> bool:
    return is_marker(name) or bool(_LITTER.fullmatch(name.rpartition("/")[2]))
